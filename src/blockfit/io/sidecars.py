"""The node table and the description that stand beside a written CSV or Matrix Market file."""

import csv
import io
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from blockfit.errors import InputError
from blockfit.io import delimited
from blockfit.io.bodies import GUARDED, parse_long, parse_with_arrow
from blockfit.io.limits import read_bytes
from blockfit.io.listing import Layout
from blockfit.io.table import Table


def sidecar_paths(path: Path) -> tuple[Path, Path]:
    """The node table and the description: net.nodes.csv and net.csv.json for net.csv."""
    return path.with_name(f"{path.name.removesuffix('.csv')}.nodes.csv"), path.with_name(f"{path.name}.json")


def read_sidecars(path: Path) -> tuple[dict[str, Any], Table] | None:
    nodes_path, description_path = sidecar_paths(path)
    if not os.path.isfile(description_path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        return None
    from blockfit.io.stored import parse_description

    description = parse_description(description_path.read_bytes())
    if description is None:
        return None
    if not nodes_path.is_file():
        raise InputError(
            f"Its node table {nodes_path.name} is missing. Put it back, or delete {description_path.name} "
            "to read the pairs alone."
        )
    return description, read_written(read_bytes(nodes_path), ["id", *description.get("attributes", ())])


def _header_line(header: list[str], delimiter: str) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(_guarded(pa.array(header)).to_pylist())
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def _guarded(cells: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which reading takes off again."""
    return pc.replace_substring_regex(cells, f"^({GUARDED})", r"'\1")


def write_table(table: pa.Table, path: Path, delimiter: str = ",") -> None:
    columns = [_guarded(column) if pa.types.is_large_string(column.type) else column for column in table.columns]
    with pa.output_stream(path) as stream:
        stream.write(_header_line(table.column_names, delimiter))
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, batch_size=2**16)
        pyarrow.csv.write_csv(pa.Table.from_arrays(columns, table.column_names), stream, options)


def read_written(data: bytes, header: list[str], delimiter: str = ",", floats: Collection[int] | None = None) -> Table:
    """A table that `write_table` wrote, with nothing guessed. One that was saved again is read like any other.

    A pair table gives the positions of its columns of `floats`.
    """
    line, body = _header_line(header, delimiter), None
    if data.startswith(line):
        if floats is not None and len(data) >= max(delimited.LONG_BYTES, len(line) + 1):
            body = parse_long(data, len(line), delimiter, len(header), floats)
        if body is None:
            body = parse_with_arrow(data, len(line), delimiter, len(header))
    if body is None:
        # As a node table, it is read as text throughout.
        return delimited.read_delimited(data, Layout(wants_nodes=True))
    body.index += 2
    if body[0].dtype.kind == "O" and (blank := body[0] == "").any() and (body[blank] == "").all(axis=None):
        body = body[~blank]
    return Table(header, body)
