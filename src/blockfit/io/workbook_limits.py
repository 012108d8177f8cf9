"""Measuring a workbook first, since Calamine holds the whole rectangle between a sheet's furthest cells."""

import io
import re
import zipfile

from blockfit.io.limits import check_cells, check_unpacked

_RECORD = re.compile(rb"([\x80-\xff]?.)([\x80-\xff]{0,3}.)", re.S)
_ROW_RECORD, _FILLED_CELL_RECORDS = 0, range(2, 12)


def unpack_workbook(data: bytes) -> dict[str, bytes]:
    """The members of a zipped workbook, by name, once its sheets are known to be within the limits."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), len(data))
        # Reading also proves that a member is no larger than it says.
        members = {member.filename: archive.read(member) for member in archive.infolist()}
    shared = next((xml for name, xml in members.items() if name.lower().endswith("sharedstrings.xml")), b"")
    lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
    for name, xml in members.items():
        if name == "content.xml":
            _check_open_document(xml, len(data))
        elif "worksheets/" in name and name.endswith(".bin"):
            check_cells(*_binary_extent(xml), len(xml))
        elif cells := re.findall(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>', xml):
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            check_cells(max(int(row) for _, row in cells), column_number(letters), len(xml))
            # A text is stored once, however many cells show it.
            shown = re.findall(rb'\bt="s"[^<>]*>\s*<(?:\w+:)?v>(\d+)', xml)
            check_unpacked(sum(lengths.get(int(number), 0) for number in shown), len(data))
    return members


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def _binary_extent(sheet: bytes) -> tuple[int, int]:
    """The rows and columns that the filled cells of an .xlsb sheet span."""
    row = n_rows = width = end = 0
    # A record starts with its type and its size, each in groups of seven bits.
    while head := _RECORD.match(sheet, end):
        kind, size = (sum((byte & 127) << 7 * k for k, byte in enumerate(part)) for part in head.groups())
        place, end = int.from_bytes(sheet[head.end() : head.end() + 4], "little"), head.end() + size
        if kind == _ROW_RECORD:
            row = place
        elif kind in _FILLED_CELL_RECORDS:
            n_rows, width = max(n_rows, row + 1), max(width, place + 1)
    return n_rows, width


def _check_open_document(xml: bytes, file_size: int) -> None:
    """Its rows, cells and spaces say how often they repeat."""

    def times(attribute: bytes, element: bytes) -> int:
        found = re.search(rb"%s=.(\d+)" % attribute, element.partition(b">")[0])
        return int(found[1]) if found else 1

    unpacked = 0
    for sheet in re.split(rb"<table:table[\s>]", xml):
        n_rows = width = 0
        for row in sheet.split(b"<table:table-row")[1:]:
            copies, n_cells = times(b"rows-repeated", row), 0
            n_rows += copies
            for cell in re.split(rb"<table:(?:covered-)?table-cell", row)[1:]:
                n_cells += (repeats := times(b"columns-repeated", cell))
                if b"value" in cell:
                    width = max(width, n_cells)
                    check_cells(n_rows, width, len(xml))
                    unpacked += copies * repeats * (len(cell) + sum(map(int, re.findall(rb"text:c=.(\d+)", cell))))
    check_unpacked(unpacked, file_size)
