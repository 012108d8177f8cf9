"""The first lines of a delimited file, one by one: their comments, their delimiter and their cells."""

import csv
import re

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.bodies import GUARD
from blockfit.io.cells import is_number


def without_comments(lines: list[str]) -> tuple[list[str], str]:
    """The lines with comments emptied, and their delimiter. A comment that names the columns stays, as the header."""
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return ["", *lines[1:]], stated[1]
    marked = [line.startswith(("#", "%")) for line in lines]
    leading = next((k for k, line in enumerate(lines) if line.strip() and not marked[k]), 0)
    # Ids may start with # too, as hashtags do.
    comment = [
        bool(re.match(r"[#%]+(\s|$)", line))
        or (k < leading and not any(marked[leading:]) and not re.match(r"#\w*[,;\t]", line))
        for k, line in enumerate(lines)
    ]
    kept = ["" if is_comment else line for line, is_comment in zip(lines, comment, strict=True)]
    delimiter = _delimiter([line for line in kept if line.strip()])
    for k in range(min(5, len(kept) - 2)):
        if not _is_title(kept[k], kept[k + 1 :], delimiter):
            break
        kept[k] = ""
    if leading and lines[leading - 1].startswith(("#", "%")):
        header = lines[leading - 1].lstrip("#% ")
        fields, below = (
            split_cells([header], delimiter)[0],
            split_cells([lines[leading]], delimiter)[0] if lines[leading].count('"') % 2 == 0 else [],
        )
        if len(fields) == len(below) and names.find_ends(fields) and not names.find_ends(below):
            kept[leading - 1] = header
    return kept, delimiter


def _is_title(line: str, below: list[str], delimiter: str) -> bool:
    """Whether a line is prose, with a space after each comma, above a header and rows that have none."""
    if not line.strip():
        return True
    cells = line.strip().split(f"{delimiter} ")
    if delimiter not in ",;" or len(cells) < 2 or '"' in line or any(delimiter in cell for cell in cells):
        return False
    tight = [row.strip().split(delimiter) for row in below if delimiter in row and f"{delimiter} " not in row]
    is_header = names.find_ends(cells) or names.find_twins(cells) or any(map(names.is_id, cells))
    if len(tight) < 2 or is_header or " " not in "".join(cells) or any(map(is_number, tight[0])):
        return False
    return len(cells) != len(tight[0]) or any(map(is_number, cells)) or any(map(names.is_id, tight[0]))


def _delimiter(lines: list[str]) -> str:
    sample = [line[:500].rstrip("\r\n") + "\n" for line in lines[:30]]
    marks = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in sample) >= len(sample) > 0] or [" "]
    if len(marks) == 1:
        return marks[0]
    # It takes a tenth of a second to load.
    from clevercsv import Detector

    dialect = Detector().detect("".join(sample), delimiters=marks)
    return dialect.delimiter if dialect and dialect.delimiter in marks else marks[0]


def split_cells(lines: list[str], delimiter: str, offset: int = 0) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            rows.append([GUARD.sub(r"\1", cell.strip()) if "'" in cell else cell.strip() for cell in row])
            if (
                row
                and row[-1].endswith(("\n", "\r"))
                and reader.line_num == len(lines)
                and not lines[-1].rstrip().endswith('"')
            ):
                raise InputError(f"Row {offset + len(rows)}: a quotation mark is never closed. Close or remove it.")
    except csv.Error as error:
        raise InputError(f"Row {offset + len(rows) + 1}: {error}. Is a quotation mark left open?") from error
    return rows
