"""A square matrix that was typed into a table, with or without labels."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.cells import is_empty, is_number, parse_numbers, typed_values
from blockfit.io.ids import absent, as_text, check_distinct, locate, text_of, tidy
from blockfit.io.listing import Listing
from blockfit.io.margins import TOTALS
from blockfit.io.matrices import adds_up, corner_shows_totals, from_matrix, is_binary
from blockfit.io.table import Table

_DIAGONAL_MARKS = re.compile(r"[xX*/\\_=#–—-]+|self")


def _as_r_name(label: str) -> str:
    """A label less what R and spreadsheets do to one side: 7 becomes X7, 007 becomes 7, and "a b" becomes a.b."""
    return re.sub(r"^x?0*(?=\d)", "", re.sub(r"\W", ".", label.lower()))


def _are_r_defaults(labels: list[str]) -> bool:
    """Whether these are the names that R gives the columns of a matrix that has none."""
    return any(labels == [f"{letter}{k + 1}" for k in range(len(labels))] for letter in "VX")


def with_labels_first(table: Table) -> Table:
    """A matrix with its row labels in front and its columns of text behind. Any other table stays as it is."""
    width, header = len(table.header), table.header
    if not 2 < len(table.body) < width:
        return table
    if _are_r_defaults(header[1:]) and table.column(0).map(as_text).tolist() == [name[1:] for name in header[1:]]:
        return table.select(range(1, width))
    for k in sorted({0, 1, 2, width - 1}):
        down = {as_text(label) for label in table.column(k).tolist()}
        if len(down) == len(table.body) and down <= set(header) and not any(map(is_number, down if k else ())):
            return table.select([k, *(j for j in range(width) if j != k and (header[j] or j > k))])
    return table


def has_row_labels(table: Table) -> bool:
    """Whether the first column and the first row name the same nodes, or mostly do."""
    if len(table.header) < 3 or len(table.body) > 2 * len(table.header) or is_number(table.header[0]):
        return False
    across = {_as_r_name(label) for label in table.header[1:]}
    down = {_as_r_name(as_text(label)) for label in table.column(0).tolist()}
    cells = [cell for k in (1, 2) for cell in table.sample(k) if not is_empty(cell)]
    numeric = 2 * sum(map(is_number, cells)) >= len(cells)
    cut_triangle = not table.header[0] and len(across) == len(down) == len(across & down) + 1
    return (
        across == down
        or (numeric and cut_triangle)
        or (numeric and 2 * len(across & down) > min(len(across), len(down)) > 1)
    )


def is_square_of_numbers(table: Table) -> bool:
    """Whether the table is a matrix without row labels. A small one could as well be a list of pairs."""
    n, bare = len(table.header), _is_bare(table)
    body = table.without_header() if bare else table
    if not bare and (not table.header[0] or names.words(table.header[0]) in names.SIGHTINGS):
        return False
    if len(body.body) != n or not all(is_number(cell) or is_empty(cell) for cell in body.sample(0)[1:]):
        return False
    if n > 20:
        return True
    rows = [[as_text(cell) for cell in row] for row in body.body.to_numpy(object)]
    if not all(is_number(cell) or is_empty(cell) for k, row in enumerate(rows) for cell in row[:k] + row[k + 1 :]):
        return False
    hollow = all(not is_number(row[k]) or not row[k].strip("0.,") for k, row in enumerate(rows))
    symmetric = all(rows[i][j] == rows[j][i] for i in range(n) for j in range(i))
    if not bare and not table.typed and any(map(is_number, table.header)):
        # Numbers above a square are its labels, or else the first of a list of pairs.
        return hollow and len(set(table.header)) == n
    could_be_ids = all(cell.isdigit() for row in rows for cell in row[:2])
    if hollow or (symmetric and n > 2) or not could_be_ids or (bare and n > 4):
        return True
    if n == 2:
        return False
    raise InputError(
        f"These {n} rows of {n} numbers could be a matrix or a list of pairs. "
        "Say which: shape='matrix' or shape='pairs' (--shape), or shape='groups' for groups by individuals."
    )


def _is_bare(table: Table) -> bool:
    numeric = [is_number(cell) or is_empty(cell) for cell in table.header]
    return not table.typed and len(table.body) != len(table.header) and 2 * sum(numeric) > len(numeric)


def numbers_in(table: Table, place: Callable[[int, int], str], *, square: bool = False) -> NDArray[Any]:
    """All of a table's cells as numbers."""
    body, n = table.body, len(table.body)
    if table.typed and all(dtype.kind in "biuf" for dtype in body.dtypes):
        return np.column_stack([typed_values(column) for _, column in body.items()])
    columns = [
        column if column.dtype == "str" and not table.typed else column.map(as_text).astype("str")
        for _, column in body.items()
    ]
    cells = pd.concat(columns, ignore_index=True)
    values, bad = parse_numbers(cells, table.decimal, lambda k: place(k % n, k // n))
    for k in bad:
        if not (square and k % n == k // n and _DIAGONAL_MARKS.fullmatch(cells.iloc[k])):
            raise InputError(
                f"{place(k % n, k // n)}: {cells.iloc[k]!r} is not a number. "
                "Correct it, or leave the cell empty if it was not observed."
            )
    return values.reshape(len(columns), n).T


def from_matrix_table(table: Table, header: bool | None) -> Listing:
    """A matrix in a table. Columns are matched to rows by label."""
    width = len(table.header)
    if header is False or (header is None and not has_row_labels(table) and _is_bare(table)):
        bare = table.without_header()
        values = numbers_in(bare, lambda row, column: f"{bare.place(row)}, column {column + 1}", square=True)
        if header is None and _starts_with_labels(values):
            raise InputError(
                "The first row and column could be the ids or the ties of a first node. "
                "Say which: header=True or header=False (--header, --no-header)."
            )
        return from_matrix(values)
    attributes: dict[str, Any] = {}
    if len(table.body) == width and not has_row_labels(table):
        if _are_r_defaults(table.header):
            return from_matrix(numbers_in(table, lambda row, k: f"{table.place(row)}, column {k + 1}", square=True))
        down = across = tidy(table.header, typed=False)
    else:
        described = _describing_columns(table)
        attributes = {table.header[k]: table.values(k, of_nodes=True) for k in described if table.header[k]}
        table = table.select(
            [
                k
                for k in range(width)
                if k not in described
                and (k == 0 or names.words(table.header[k]) not in TOTALS or table.header[k] in table.sample(0))
            ]
        )
        down, across = tidy(table.column(0), typed=table.typed), tidy(table.header[1:], typed=False)
        table = table.select(range(1, len(table.header)))
    if table.body.empty:
        raise InputError("The matrix has labels but no cells.")
    values = numbers_in(
        table, lambda row, column: f"Row {as_text(down[row])!r}, column {as_text(across[column])!r}", square=True
    )
    values, down, across = _without_sums(values, down, across)
    check_distinct(down, "the matrix's row labels")
    check_distinct(across, "the matrix's column labels")
    position = locate(across, down)
    if (position < 0).any():
        mangled = locate(text_of(across).map(_as_r_name), text_of(down).map(_as_r_name))
        position = np.where(position < 0, mangled, position)
    lacking = np.setdiff1d(np.arange(len(down)), position)
    if (position < 0).any() or len(lacking) or len(across) != len(down):
        return _from_cut_triangle(values, down, across, position, lacking)
    aligned = values[:, np.argsort(position)]
    # pandas numbers the rows and columns of a matrix that has no labels.
    labelled = not (table.typed and down.equals(pd.RangeIndex(len(down))))
    listing = from_matrix(aligned, down if labelled else None)
    if listing.directed is None and (position != np.arange(len(down))).any() and np.isnan(values).any():
        # The blank triangle may be one in the order of the columns.
        by_columns = from_matrix(values[position], down[position])
        listing = by_columns if by_columns.directed is False else listing
    if attributes:
        listing = replace(listing, attributes=pd.DataFrame(attributes, index=down).reindex(listing.ids))
    if listing.directed is None and _has_blanks_for_zeros(aligned):
        warnings.warn(
            "The matrix has empty cells and no zeros. Empty cells are read as not observed: if they mean no tie, "
            "fill them with 0.",
            stacklevel=2,
        )
    return replace(listing, labelled=labelled)


def _starts_with_labels(values: NDArray[Any]) -> bool:
    """Whether both sides start with the same rising numbers, which are unlike the rest."""
    if values.shape[0] != values.shape[1] or len(values) < 4:
        return False
    rising, rest = np.array_equal(values[0], values[:, 0]) and (np.diff(values[0]) > 0).all(), values[1:, 1:]
    return bool(rising and (not (rest > 1).any() or not np.array_equal(rest, rest.T, equal_nan=True)))


def _without_sums(values: NDArray[Any], down: pd.Index, across: pd.Index) -> tuple[NDArray[Any], pd.Index, pd.Index]:
    """The matrix less a last row and column that add up the others, whatever they are called."""
    n = max(values.shape) - 1
    if min(values.shape) < n or not adds_up(values, n):
        return values, down, across
    rows, columns = text_of(down), text_of(across)
    # Under one label, they could be a node. Then the label or the corner has to show that they are not.
    are_totals = rows[-1] != columns[-1] or names.words(rows[-1]) in ("", *TOTALS) or corner_shows_totals(values, n)
    if not are_totals and np.isnan(values[-1, -1]) and not is_binary(values):
        raise InputError(
            f"The last row and column of the matrix, {rows[-1]!r}, hold the sums of the others, so they could be "
            "totals or a node. If they are totals, delete them. If they are a node, put 0 where they cross."
        )
    if are_totals and set(rows[:n].map(_as_r_name)) == set(columns[:n].map(_as_r_name)):
        return values[:n, :n], tidy(rows[:n], typed=False), tidy(columns[:n], typed=False)
    return values, down, across


def _has_blanks_for_zeros(values: NDArray[Any]) -> bool:
    apart = values[~np.eye(len(values), dtype=bool)]
    return bool(np.isnan(apart).any() and not (apart == 0).any())


def _describing_columns(table: Table) -> list[int]:
    """The columns of text beside a matrix that is complete without them, such as sex or remarks."""
    down = {as_text(label) for label in table.column(0).tolist()}
    if not down <= set(table.header[1:]):
        return []
    extra = [k for k, name in enumerate(table.header) if k and name not in down]
    return [k for k in extra if not any(map(is_number, table.sample(k)))]


def _from_cut_triangle(
    values: NDArray[Any], down: pd.Index, across: pd.Index, position: NDArray[np.intp], lacking: NDArray[np.intp]
) -> Listing:
    """A triangle that was typed without its empty row or column. Any other mismatch of labels is an error."""
    rows, columns = text_of(down).tolist(), text_of(across).tolist()
    for order in (rows[:1] + columns, columns[:1] + rows, rows, columns):
        n = len(order)
        if len(set(order)) == n and all(part in (order, order[1:], order[:-1]) for part in (rows, columns)):
            ids = tidy(order, typed=False)
            full = np.full((n, n), np.nan)
            full[np.ix_(locate(down, ids), locate(across, ids))] = values
            if (listing := from_matrix(full, ids)).directed is False:
                return listing
    fix = "A matrix needs the same ids along both sides."
    if len(lacking) and (position >= 0).all():
        raise absent(down[lacking], across[:0], "the matrix's column labels", fix)
    raise absent(
        across[position < 0] if (position < 0).any() else across[pd.Index(position).duplicated()],
        down[lacking],
        "the matrix's row labels",
        fix,
    )
