"""CSV, TSV and space-separated text."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.bodies import parse_long, parse_with_arrow
from blockfit.io.cells import decimal_mark, is_number
from blockfit.io.encoding import as_utf8
from blockfit.io.ids import as_text
from blockfit.io.limits import check_cells
from blockfit.io.lines import split_cells, without_comments
from blockfit.io.listing import Layout
from blockfit.io.margins import is_note
from blockfit.io.table import Table, from_cells

#: Titles, comments and short rows are looked for in this many lines. Arrow parses the rest.
_HEAD_LINES = 200
#: From this size on, a regular list of pairs is parsed straight to numbers.
LONG_BYTES = 4 * 2**20
_LONG_WIDTH = 16
_STATED = {"# directed graph:": True, "# undirected graph:": False, "% asym ": True, "% sym ": False}


def read_delimited(data: bytes, layout: Layout) -> Table:
    data = _with_bare_weights(as_utf8(data))
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    lines: list[str] = []
    quotes = 0
    for line in stream:
        lines.append(line)
        quotes += line.count('"')
        if len(lines) >= _HEAD_LINES and quotes % 2 == 0:
            break
    offsets = np.cumsum([0, *(len(line.encode()) for line in lines)]).tolist()
    start = offsets[-1]
    directed = next((way for words, way in _STATED.items() if lines and lines[0].lower().startswith(words)), None)
    lines, delimiter = without_comments(lines)
    if layout.wants_nodes and delimiter == " " and lines and lines[0].strip().lower() in ("id", "name", "node"):
        # A single column, whose names may hold spaces.
        delimiter = "\t"
    rows = split_cells(lines, delimiter)
    width = max(map(len, rows), default=0)
    written = [line for line in lines if line.strip()]
    _add_corner(rows, quoted=all(line.startswith('"') for line in written))
    stated: dict[str, Any] = {
        "directed": directed,
        "na_is_missing": _quotes_all_text(written, delimiter) and b'"NA"' not in data,
    }
    # Arrow takes a quote after a space for a letter, and one that is never closed for the start of a long cell.
    odd_quotes = data.find(b'"', start) >= 0 and _has_odd_quotes(data, start, delimiter)
    sample = [cell for row in rows[:_HEAD_LINES] for cell in row[:200]]
    decimal = layout.decimal or decimal_mark(sample, "," if delimiter == ";" else ".")
    regular = start < len(data) and width and not odd_quotes
    if regular and len(data) >= LONG_BYTES and len(rows) == len(lines) and width <= _LONG_WIDTH:
        table = _long_table(data, from_cells(_grid(rows, width), decimal), offsets, delimiter, layout)
        if table is not None:
            return replace(table, **stated)
    cells = parse_with_arrow(data, start, delimiter, width) if regular else None
    if cells is None and start < len(data):
        rows += split_cells(stream.readlines(), delimiter, len(rows))
        width = max(map(len, rows))
    check_cells(len(rows), width, len(data))
    head = _grid(rows, width)
    cells = head if cells is None else pd.concat([head, cells]).set_axis(pd.RangeIndex(1, len(head) + len(cells) + 1))
    table = from_cells(cells, decimal)
    _check_overflow(rows, table)
    return replace(table, **stated)


def _with_bare_weights(data: bytes) -> bytes:
    """NetworkX's write_edgelist ends each row with {'weight': 2}, or with {} for a weight of 1."""
    if not re.match(rb"\S+ \S+ \{('weight': [-+.\de]+)?\}\r?\n", data):
        return data
    unweighted = b" 1" if b"'weight'" in data else b""
    return re.sub(rb"(?m)\{'weight': ([-+.\de]+)\}(?=\r?$)", rb"\1", data).replace(b" {}", unweighted)


def _quotes_all_text(lines: list[str], delimiter: str) -> bool:
    bare = re.sub(r'"[^"]*"', "", "".join(lines[:60])).replace(delimiter, " ").split()
    return sum('"' in line for line in lines[:2]) == 2 and all(
        is_number(c) or c in ("NA", "TRUE", "FALSE") for c in bare
    )


def _check_overflow(rows: list[list[str]], table: Table) -> None:
    """A name that holds the separator pushes the rest of its row to the right."""
    if names.find_ends(table.header) and table.header_line <= len(rows):
        width = len(rows[table.header_line - 1])
        for k in table.body.index[table.body.index <= len(rows)] if max(map(len, rows)) > width else ():
            if any(rows[k - 1][width:]):
                raise InputError(
                    f"Row {k} ({', '.join(rows[k - 1][:8])}) has more cells than the header's {width}. "
                    "Name every column, and put quotes around a value that holds the separator."
                )


def _has_odd_quotes(data: bytes, start: int, delimiter: str) -> bool:
    if data.count(b'"', start) % 2:
        return True
    return delimiter != " " and data.find(b" ", start) >= 0 and data.find(f'{delimiter} "'.encode(), start) >= 0


def _grid(rows: list[list[str]], width: int) -> pd.DataFrame:
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], range(1, len(rows) + 1), dtype="str")


def _long_table(data: bytes, head: Table, offsets: list[int], delimiter: str, layout: Layout) -> Table | None:
    """The whole table whose first lines are `head`, if it is a regular list of pairs."""
    bare = all(map(is_number, head.header))
    if layout.wants_nodes or layout.shape not in (None, "pairs") or layout.header == bare:
        return None
    ends = (names.find_ends(head.header) or (0, 1))[:2]
    # The id 1.10 is not 1.1, so ids never become floats.
    by_name = layout.sender_column is None and head.decimal == "." and (bare or names.find_ends(head.header))
    decimals = set(range(len(head.header))) - set(ends) if by_name else ()
    first = head.header_line - bare
    body = parse_long(data, offsets[first], delimiter, len(head.header), decimals)
    if body is None or any((body[k] == "").any() for k in ends if body[k].dtype.kind == "O"):
        return None
    if is_note([as_text(cell) for cell in (body[k].iloc[-1] for k in body)]):
        return None
    body.index += first + 1
    return replace(head, body=body, header_line=0 if bare else head.header_line)


def _add_corner(rows: list[list[str]], *, quoted: bool) -> None:
    """Give R's header, which has no cell above the row names, its corner."""
    filled = [row for row in rows if any(row)]
    if len(filled) < 2:
        return
    header, below = filled[0], filled[1:]
    if all(len(row) == len(header) + 1 for row in below) and any(row[-1] for row in below) and header[0]:
        labels = [row[0] for row in below]
        numbered = labels == [str(k + 1) for k in range(len(labels))] and not any(map(is_number, header))
        are_row_names = quoted or (len(header) > 1 and (numbered or set(labels) <= set(header)))
        if are_row_names and len(set(labels)) == len(labels):
            header.insert(0, "")
