"""Formulas that were never calculated, as scripts write them. Calamine cannot tell them from empty cells, or zeros."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from blockfit.io.workbook_limits import column_number

_HAS_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")


class Cell(NamedTuple):
    address: str
    #: Both from 1.
    row: int
    column: int


def uncalculated_cells(members: Mapping[str, bytes], sheet: str) -> list[Cell]:
    """The formulas without a result in one sheet of an .xlsx file."""
    if "xl/workbook.xml" not in members or not any(map(_HAS_FORMULA.search, members.values())):
        return []
    book = ElementTree.fromstring(members["xl/workbook.xml"])
    cells = ElementTree.fromstring(_sheet_xml(members, book, sheet)).iterfind(".//{*}c[@r]")
    formulas = [cell for cell in cells if cell.find("{*}f") is not None]
    results = [cell.findtext("{*}v") for cell in formulas]
    # XlsxWriter stores 0 for every formula, and asks the program that opens the file to calculate them.
    are_stand_ins = set(results) == {"0"} and book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    return [
        _cell_at(cell.attrib["r"])
        for cell, result in zip(formulas, results, strict=True)
        # Empty text is a result.
        if are_stand_ins or result is None or (not result and cell.get("t") != "str")
    ]


def _sheet_xml(members: Mapping[str, bytes], book: ElementTree.Element, sheet: str) -> bytes:
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(members["xl/_rels/workbook.xml.rels"])
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return next(xml for name, xml in members.items() if f"/{name}".lower().endswith(target.lower()))


def _cell_at(address: str) -> Cell:
    letters = address.rstrip("0123456789")
    return Cell(address, int(address[len(letters) :]), column_number(letters.encode()))
