"""Text in whatever encoding it was saved."""

from pathlib import Path

from blockfit.errors import InputError
from blockfit.io.limits import read_bytes


def as_utf8(data: bytes) -> bytes:
    if data.isascii() and b"\0" not in data:
        return data
    from charset_normalizer import from_bytes

    # Among all code pages, a few accented names are too little to choose by.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"], threshold=1.0)
    # Left to itself, it can take valid UTF-8 with one Greek or Cyrillic name for Windows-1252.
    best = next(
        (match for match in matches if "utf_8" in match.could_be_from_charset and b"\0" not in data), matches.best()
    )
    if best is None or "\0" in str(best):
        raise InputError("It is not text in a known encoding. Save it as CSV UTF-8.")
    return str(best).removeprefix("\ufeff").encode()


def read_decoded(path: Path) -> str:
    return as_utf8(read_bytes(path)).decode()
