"""The regular rows under the head of a delimited file, parsed in bulk."""

import re
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from blockfit.io.long_tables import parse_columns

#: Text that starts like this is written with one more apostrophe, so that a spreadsheet does not run it.
GUARDED = "'*[-=+@]"
GUARD = re.compile(f"^'({GUARDED})")


def parse_with_arrow(data: bytes, start: int, delimiter: str, width: int) -> pd.DataFrame | None:
    """The rows from the byte `start` on, as trimmed text, or None if they are ragged."""

    def holds(text: str) -> bool:
        return data.find(text.encode(), start) >= 0

    columns = [str(k) for k in range(width)]
    if start == len(data):
        return pd.DataFrame(columns=range(width), dtype="str")
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=columns, block_size=max(2**22, width * 2**13)),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=holds('"'), ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    arrays = table.columns
    if any(holds(space) for space in " \t\u00a0" if space != delimiter and (space.isascii() or not data.isascii())):
        arrays = [pc.utf8_trim_whitespace(column) for column in arrays]
    if holds("'"):
        arrays = [pc.replace_substring_regex(column, GUARD.pattern, r"\1") for column in arrays]
    return pd.DataFrame({k: pd.array(array, dtype="str") for k, array in enumerate(arrays)}, copy=False)


def parse_long(data: bytes, start: int, delimiter: str, width: int, decimals: Collection[int]) -> pd.DataFrame | None:
    """What `parse_with_arrow` gives, but with plain numbers already parsed, and short text as categories."""
    parsed = parse_columns(data, start, delimiter, width, decimals) if delimiter.isascii() and width > 1 else None
    if parsed is None or not parsed[0]:
        return None
    columns, coded, labels = parsed
    if labels.str.contains('["\r]' if delimiter != " " else '["\r\t]|^$').any():
        return None
    tidied = labels.str.strip()
    if tidied.str.startswith("'").any():
        tidied = tidied.str.replace(GUARD.pattern, r"\1", regex=True)
    merged, labels = (None, labels) if tidied.equals(labels) else tidied.factorize()
    kind = pd.CategoricalDtype(labels) if coded else None
    for k in coded:
        columns[k] = pd.Categorical.from_codes(
            columns[k] if merged is None else merged[columns[k]], dtype=kind, validate=False
        )
    if len(columns) < width:
        text, n_rows = parse_with_arrow(data, start, delimiter, width), len(next(iter(columns.values())))
        if text is None or len(text) < n_rows or (text.iloc[n_rows:] != "").any(axis=None):
            return None
        columns = {k: columns[k] if k in columns else text[k].array[:n_rows] for k in range(width)}
    return pd.DataFrame({k: columns[k] for k in range(width)}, copy=False)
