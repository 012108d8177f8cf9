"""A group-by-individual matrix: who was seen together."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.cells import is_empty, is_number
from blockfit.io.ids import check_distinct, tidy
from blockfit.io.limits import check_cells
from blockfit.io.listing import Listing
from blockfit.io.margins import TOTALS
from blockfit.io.matrix_tables import numbers_in
from blockfit.io.table import Table

_PRESENCE = ("0", "1", "0.0", "1.0", "true", "false", "x")
_NUMBERED_GROUP = re.compile(rf"({'|'.join(sorted(names.SIGHTINGS))}) ?\d+")


def _is_presence(table: Table, position: int) -> bool:
    return all(is_empty(cell) or cell.lower() in _PRESENCE for cell in table.sample(position))


def _names_sighting(name: str) -> bool:
    return names.is_time(name) or (not names.SIGHTINGS.isdisjoint(names.words(name).split()) and not name[-1].isdigit())


def _label_columns(table: Table) -> int:
    """How many leading columns describe the sighting."""
    for k, name in enumerate(table.header):
        described = _names_sighting(name) or (k == 0 and not name)
        if not described and (_is_presence(table, k) or (k > 0 and table.looks_numeric(k))):
            return k
    return len(table.header)


def _describes(table: Table, position: int) -> bool:
    name = table.header[position]
    if _is_presence(table, position):
        return names.is_prose(name)
    return _names_sighting(name) or names.words(name) in (*TOTALS, "size", "n") or not table.looks_numeric(position)


def _without_trailing(table: Table) -> Table:
    """The table with the columns that describe a sighting, such as its size or a remark, only in front."""
    header = table.header
    end = len(header)
    while end > 2 and _describes(table, end - 1):
        end -= 1
    moved = [k for k in range(end, len(header)) if _names_sighting(header[k])]
    return table.select([*moved, *range(end)])


def looks_like_sightings(table: Table) -> bool:
    """Whether it is a wide table of 0 and 1. That is refused unless the header shows that the rows are the groups."""
    table = _without_trailing(table)
    width = len(table.header)
    if (
        width < 3
        or table.body.empty
        or not all(_is_presence(table, k) for k in range(max(1, width - 20), width) if k >= width - 3 or k > 3)
    ):
        return False
    labels = _label_columns(table)
    if (labels == 2 and not any(map(_names_sighting, table.header[:2]))) or width - labels < 3:
        return False
    # A list of pairs may have columns of 0 and 1 too, but its two ends draw on the same names.
    text = [set(table.sample(k)) - {""} for k in range(labels) if not table.looks_numeric(k)]
    twins = names.find_twins(table.header)
    if (twins and not _is_presence(table, twins[0])) or any(len(a & b) > 1 for a, b in combinations(text, 2)):
        return False
    named = not any(map(is_number, table.header[labels:]))
    if any(map(_names_sighting, table.header[:labels])) or (named and labels == 0):
        return True
    raise InputError(
        "It is a table of 0 and 1 whose rows and columns are not the same nodes. If each row is a group and each "
        "column an individual, pass shape='groups' (--shape groups). A matrix needs the same ids along both sides."
    )


def from_sightings(table: Table, header: bool | None = None) -> Listing:
    """Every pair, with the times that both were seen together out of the times that either was seen."""
    if header is None:
        header = table.typed or not set(table.header) <= {"0", "1", ""}
    table = _without_trailing(table) if header else table.without_header()
    if header and all(_NUMBERED_GROUP.fullmatch(names.words(name)) for name in table.header[1:]):
        raise InputError("Its columns seem to be the groups. Transpose it, so that each individual has a column.")
    table = table.select(range(_label_columns(table) if header else 0, len(table.header)))
    n = len(table.header)
    if n < 2 or table.body.empty:
        raise InputError(
            "A group-by-individual matrix needs a row for each group, and a column of 0 and 1 for each individual."
        )
    check_cells(n, n // 2, 10 * table.body.size)
    ids = tidy(table.header if header else range(n), typed=False)
    check_distinct(ids, "the individuals in the header")

    def place(row: int, column: int) -> str:
        return f"{table.place(row)}, column {str(ids[column])!r}"

    if not table.typed:
        table = replace(table, body=table.body.replace(["x", "X"], "1"))
    seen = numbers_in(table, place).astype(float)
    if not (seen == 0).any():
        # Only presence was marked.
        seen = np.nan_to_num(seen)
    for row, column in np.argwhere((seen != 0) & (seen != 1) & ~np.isnan(seen))[:1]:
        raise InputError(f"{place(row, column)}: {seen[row, column]:g} is neither 1 (in the group) nor 0. Correct it.")
    known, seen = (~np.isnan(seen)).astype(float), np.nan_to_num(seen)
    # A sighting counts for a pair only if it is known for both whether they were there.
    together, seen_while_known = seen.T @ seen, seen.T @ known
    senders, receivers = np.triu_indices(n, 1)
    both = together[senders, receivers].astype(np.int64)
    either = (seen_while_known[senders, receivers] + seen_while_known[receivers, senders]).astype(np.int64) - both
    columns = {"together": both if either.all() else np.where(either > 0, both, np.nan), "either_seen": either}
    return Listing(
        ids,
        senders,
        receivers,
        columns,
        "graph",
        directed=False,
        labelled=header,
        outcomes=("together",),
        trials="either_seen",
    )
