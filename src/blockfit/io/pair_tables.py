"""A table with a row for each pair or event."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.cells import number
from blockfit.io.ids import as_text, check_case, encode, text_of
from blockfit.io.listing import Layout, Listing
from blockfit.io.margins import names_ends
from blockfit.io.pair_headers import end_columns, starts_with_header
from blockfit.io.table import Table


def from_pair_table(table: Table, layout: Layout) -> Listing:
    if len(table.header) < 2:
        raise InputError(
            f"It has only one column, which starts with {table.header[0][:60]!r}. A list of pairs needs two columns "
            "of ids, parted by commas, semicolons, tabs or spaces."
        )
    has_header = starts_with_header(table, layout) if layout.header is None else layout.header
    table = table.without_units().without_row_numbers() if has_header else table.without_header()
    first, second, roles = end_columns(table, layout, has_header)
    if has_header and not table.typed:
        # Files that were joined end to end repeat their header.
        again = _repeats_header(table, first)
        if again.any():
            table = replace(table, body=table.body[~(again & _repeats_header(table, second))])
    if not table.typed and len(table.body) > 1:
        _check_one_table(table)
        table = _without_sum(table, first, second)
    ids, senders, receivers = encode(table.column(first), table.column(second), typed=table.typed)
    missing = ["", "NA"] if table.na_is_missing else [""]
    for empty in np.flatnonzero(text_of(ids).isin(missing)) if ids.dtype.kind != "i" else ():
        row = int(np.argmax((senders == empty) | (receivers == empty)))
        cells = ", ".join(as_text(cell) for cell in table.body.iloc[row, :8])
        raise InputError(
            f"{table.place(row)} ({cells}) lacks an id. Fill it in or delete the row. "
            "A node without ties belongs in the node table."
        )
    others = [k for k in range(len(table.header)) if k not in (first, second)]
    columns = _columns(table, others, has_header)
    _check_one_id_a_cell(ids)
    for k, (name, values) in zip(others, columns.items(), strict=True):
        if values.dtype == object and not layout.keep_case and not names.is_prose(name):
            _note_case(table.column(k), name)
    directed = _stated_by_type(columns) if table.directed is None else table.directed
    return Listing(ids, senders, receivers, columns, directed=directed, roles=roles)


def _note_case(cells: pd.Series, name: str) -> None:
    if cells.dtype in ("str", "category") and len(spellings := cells.unique()) <= 50:
        check_case(pd.Index(list(map(as_text, spellings))).unique(), f"values of {name!r}", declared=True)


def _repeats_header(table: Table, position: int) -> NDArray[np.bool_]:
    cells, name = table.column(position), table.header[position]
    if cells.dtype.kind != "O" or (cells.dtype == "category" and not cells.cat.categories.isin(_cases(name)).any()):
        return np.zeros(len(cells), bool)
    return cells.isin(_cases(name)).to_numpy()


def _cases(name: str) -> list[str]:
    # In another case, a short name such as A or B may well be an id.
    return [name, name.lower(), name.upper(), name.title()] if len(name) > 1 else [name]


def _check_one_table(table: Table) -> None:
    """A second table under the first, such as the node table, would turn into ties."""
    rows = table.body.index
    for k in np.flatnonzero(np.diff(rows) > 1)[:100] + 1 if rows[-1] - rows[0] >= len(rows) else ():
        row = [as_text(table.column(j).iloc[k]) for j in range(len(table.header))]
        if names.words(row[0]) in ("id", "name", "node", "individual", "animal") or names_ends(row, table.first_rows()):
            raise InputError(
                f"{table.place(k)} ({', '.join(row[:4])}) starts a second table. Give each its own file or sheet."
            )


def _without_sum(table: Table, first: int, second: int) -> Table:
    """The table less a last row that has no ids, and the sum of a column."""
    if table.column(first).iloc[-1] == table.column(second).iloc[-1] == "":
        for _, cells in table.body.items():
            *above, total = (number(as_text(cell), table.decimal or ".") or np.nan for cell in cells)
            if np.isclose(np.nansum(above), total, rtol=1e-3):
                return replace(table, body=table.body.iloc[:-1])
    return table


def _check_one_id_a_cell(ids: pd.Index) -> None:
    for cell in ids[ids.str.contains("[,;]")][:100] if ids.dtype == "str" else ():
        if all(part.strip() in ids for part in re.split("[,;]", cell)):
            raise InputError(f"The cell {cell!r} names several nodes. Give each pair a row of its own.")


def _stated_by_type(columns: dict[str, NDArray[Any]]) -> bool | None:
    """Gephi's edge tables state the direction in a column."""
    kinds = columns.get("Type", np.empty(0))
    if kinds.dtype == object and len(kinds) and kinds[0] in ("Directed", "Undirected") and (kinds == kinds[0]).all():
        return bool(kinds[0] == "Directed")
    return None


def _unnamed(table: Table, position: int, *, only: bool) -> str:
    if not only or not table.looks_numeric(position):
        return f"column{position + 1}"
    # Seconds since 1970, as public lists of messages and contacts have them.
    return "time" if all(re.fullmatch(r"[89]\d{8}|[12]\d{9}", cell) for cell in table.sample(position)) else "weight"


def _columns(table: Table, positions: list[int], has_header: bool) -> dict[str, NDArray[Any]]:
    header = list(table.header)
    for k in positions:
        if has_header and not header[k] and not table.typed:
            filled = np.flatnonzero(table.column(k) != "")
            if len(filled) and table.looks_numeric(k):
                raise InputError(
                    f"{table.place(filled[0])} has a value, {table.column(k).iloc[filled[0]]!r}, in column {k + 1}, "
                    "which has no name. Name the column, or put quotes around a value that holds the separator."
                )
        header[k] = header[k] or _unnamed(table, k, only=len(positions) == 1)
        if header[k] in ("sender", "receiver"):
            header[k] += "_value"
    named, columns = replace(table, header=header), {}
    for k in positions:
        if header[k] in columns:
            raise InputError(f"Two columns are named {header[k]!r}. Rename one.")
        columns[header[k]] = named.values(k)
    return columns
