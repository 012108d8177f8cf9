"""Excel and OpenDocument workbooks."""

import io
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from blockfit.errors import InputError
from blockfit.io.cells import decimal_mark
from blockfit.io.damage import refusing
from blockfit.io.ids import as_text
from blockfit.io.listing import Layout
from blockfit.io.margins import TOTALS
from blockfit.io.matrix_tables import has_row_labels
from blockfit.io.names import words
from blockfit.io.parts import choose_part
from blockfit.io.table import Table, from_cells
from blockfit.io.workbook_formulas import Cell, uncalculated_cells
from blockfit.io.workbook_limits import unpack_workbook


def read_workbook(path: Path, layout: Layout) -> Table:
    data = path.read_bytes()
    with refusing("It is not a workbook that can be opened"):
        members = unpack_workbook(data) if zipfile.is_zipfile(io.BytesIO(data)) else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = choose_part(_likely_sheets(book) if layout.sheet is None else book.sheet_names, layout, "sheet")
        can_merge = path.suffix.lower() not in (".ods", ".xlsb")
        sheet = book.get_sheet_by_name(name, load_merged_cells=can_merge)
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
        formulas = uncalculated_cells(members, name)
    if can_merge:
        _fill_merged_cells(rows, sheet)
    decimal = layout.decimal or decimal_mark([cell for row in rows[:200] for cell in row if isinstance(cell, str)], ".")
    top, left = sheet.start or (0, 0)
    cells = pd.DataFrame([[_text(cell, decimal or ".") for cell in row] for row in rows], dtype="str")
    cells.index += top + 1
    for formula in _needed(formulas, cells.rename(columns=lambda k: k + left + 1))[:1]:
        raise InputError(
            f"The cell {formula.address} of the sheet {name!r} holds a formula that was never calculated. Write "
            "values in the place of formulas, or have a spreadsheet program recalculate the workbook and save it."
        )
    return from_cells(cells, decimal)


def _likely_sheets(book: CalamineWorkbook) -> list[str]:
    """The visible sheets that hold a table, or else anything."""
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    sizes = {sheet.name: (sheet.height, sheet.width) for sheet in sheets}
    return (
        [name for name in visible if min(sizes[name]) > 1]
        or [name for name in visible if sizes[name][0]]
        or visible[:1]
    )


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """A cell that is merged downwards holds its value for each of those rows."""
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width and first - top < len(rows):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]


def _needed(formulas: list[Cell], cells: pd.DataFrame) -> list[Cell]:
    """The formulas outside the titles, notes and totals, which are left out anyway."""
    if not formulas or not (written := (cells != "").any(axis=1)).any():
        return formulas
    table = from_cells(cells, None)
    margins = set(cells.index[written].difference(table.body.index)) - {table.header_line}
    header = cells.loc[table.header_line] if has_row_labels(table) else {}
    totals = {column for column, name in header.items() if words(name) in TOTALS}
    return [cell for cell in formulas if cell.row not in margins and cell.column not in totals]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return as_text(cell).replace(".", decimal)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.value if isinstance(cell, CellError) else as_text(cell)
