"""Columns of cells, as numbers or as text."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from blockfit.errors import InputError
from blockfit.io.ids import as_text

#: These mean "no value" in any column. So do MARKS, unless a plus shows that the minus is a sign.
EMPTY = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL")
MARKS = ("?", "??", "-", "--", "---", "–", "—", ".", "n.a.")
#: Among numbers, more spellings do.
_NO_NUMBER = {*map(str.lower, EMPTY), *MARKS, "none", "n.a", "nd", "missing", "unknown", "#nv", r"\n"}
_YES = {"true", "yes", "y", "present", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sim"}
_NO = {"false", "no", "n", "absent", "falsch", "nein", "nee", "faux", "non", "falso", "não"}
TICKS = ("x", "X", "✓", "✔")
TRUTH = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_GROUPING = "[ '’\u00a0\u202f\u2009{}]"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}({_GROUPING.format(other)}\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?%?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def number(cell: str, decimal: str = ".") -> float | None:
    """The number in a cell: NaN if it is empty, None if it holds something else."""
    text = cell.strip().lower().replace("−", "-")
    if text in _NO_NUMBER:
        return np.nan
    text = text.removeprefix("'").replace(" %", "%")
    if not _NUMBER[decimal].fullmatch(text):
        return None
    value = float(re.sub(rf"[^-+\de{decimal}]", "", text).replace(",", "."))
    return value / 100 if text.endswith("%") else value


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    return any(value is not None and value == value for value in (number(cell, "."), number(cell, ",")))


def is_empty(cell: str) -> bool:
    return cell.lower() in _NO_NUMBER


def _cast(text: pa.Array, kind: pa.DataType) -> NDArray[Any] | None:
    try:
        # A failed cast is slow, so try a few first.
        pc.cast(text[:100], kind)
        return np.asarray(pc.cast(text, kind))
    except pa.ArrowInvalid:
        return None


def plain_floats(text: pa.Array) -> NDArray[np.float64] | None:
    """The numbers, if every cell is empty or finite and spelled as programs spell it."""
    values = _cast(text, pa.float64())
    if values is None:
        values = _cast(pc.if_else(pc.is_in(text, pa.array(EMPTY)), None, text), pa.float64())
    return None if values is None or np.isinf(values).any() else values


def parse_numbers(
    cells: pd.Series, decimal: str | None, place: Callable[[int], str], *, truth: bool = True
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Text as numbers, and the positions of the cells that hold none. With `truth`, yes and no are 1 and 0."""
    text = pa.array(cells)
    values = _cast(text, pa.int64())
    if values is None and decimal == ".":
        values = plain_floats(text)
    if values is not None:
        return values, np.empty(0, np.intp)
    codes, distinct = cells.factorize()
    spellings = distinct.tolist()
    if truth and (values := _truth_values([cell.lower() for cell in spellings])) is not None:
        return values[codes], np.empty(0, np.intp)
    readings = {mark: [number(cell, mark) for cell in spellings] for mark in (".", ",")}
    best = min(readings, key=lambda mark: (readings[mark].count(None), mark != decimal))
    if decimal is None and None not in readings["."] + readings[","]:
        for k, (point, comma) in enumerate(zip(*readings.values(), strict=True)):
            if point != comma and point == point:
                raise InputError(
                    f"{place(int(np.argmax(codes == k)))}: {spellings[k]!r} could be {point:g} or {comma:g}. "
                    "Name the decimal mark: decimal='.' or decimal=','."
                )
    bad = np.array([value is None or abs(value) == np.inf for value in readings[best]], dtype=bool)
    return np.array(readings[best], dtype=float)[codes], np.flatnonzero(bad[codes])


def _truth_values(spellings: list[str]) -> NDArray[np.float64] | None:
    # F alone may be a sex.
    meanings = TRUTH | {"1": 1.0, "0": 0.0} | ({"t": 1.0, "f": 0.0} if "t" in spellings and "f" in spellings else {})
    if not set(spellings) - _NO_NUMBER <= meanings.keys():
        return None
    return np.array([meanings.get(cell, np.nan) for cell in spellings])


def clock_to_seconds(cells: pd.Series, *, under_an_hour: bool) -> pd.Series:
    """Durations such as 0:01:30 as seconds, if all are written so. 1:30 is left, since it may be hours or minutes."""
    form = ("0?0" if under_an_hour else r"\d{1,6}") + r":[0-5]\d:[0-5]\d(\.\d+)?"
    if not any(re.fullmatch(form, cell) for cell in cells.iloc[:1000]):
        return cells
    clock = cells.str.fullmatch(form)
    if not (clock | cells.isin(EMPTY)).all():
        return cells
    seconds = cells[clock].str.split(":", expand=True).astype(float) @ np.array([3600, 60, 1])
    # In thousandths, they read the same with either decimal mark.
    return cells.mask(clock, seconds.map(lambda value: f"{value * 1000:.0f}e-3"))


def decimal_mark(sample: list[str], usual: str | None) -> str | None:
    """The mark that some cell proves. Without proof: `usual`, or None if a cell such as 1,234 then leaves doubt."""
    marked = [cell for cell in set(sample) if "," in cell or "." in cell]
    fits = [(number(cell, ".") is not None, number(cell, ",") is not None) for cell in marked]
    points, commas = fits.count((True, False)), fits.count((False, True))
    if points or commas:
        return "." if points >= commas else ","
    doubtful = [cell for cell, fit in zip(marked, fits, strict=True) if all(fit) and not is_empty(cell)]
    return None if any((usual or "x") not in cell for cell in doubtful) else usual or "."


def text_values(cells: pd.Series) -> NDArray[np.object_]:
    """Trimmed text, with None where it is empty."""
    codes, distinct = cells.factorize()
    return np.array([*(as_text(cell) or None for cell in distinct), None], dtype=object)[codes]


def typed_values(column: pd.Series) -> NDArray[Any]:
    """A column that came with a type: numbers with NaN, or text with None."""
    if column.dtype == object:
        column = column.map(lambda cell: str(cell) if isinstance(cell, list | dict | set | np.ndarray) else cell)
        if pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float", "boolean", "decimal"):
            column = column.astype("Float64") if column.hasnans else pd.to_numeric(column)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind not in "biuf":
        return text_values(column)
    whole = column.dtype.kind != "f" and not column.hasnans
    return column.to_numpy(np.int64, copy=True) if whole else column.to_numpy(float, na_value=np.nan, copy=True)
