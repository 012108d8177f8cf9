"""Limits that stop a tiny file from taking all memory, and the reading of a file's bytes under them."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from blockfit.errors import InputError

#: A file may declare this many nodes, or one for each of its bytes if that is more.
DECLARED_NODES = 10_000_000
#: A compressed file may unpack to this size, or to EXPANSION times its own if that is more.
UNPACKED_BYTES = 64 * 2**20
EXPANSION = 100
#: A sheet may span this many cells, or one for each of its unpacked bytes if that is more.
SHEET_CELLS = 20_000_000

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}


def check_nodes(declared: int, file_size: int) -> None:
    if not 0 <= declared <= max(DECLARED_NODES, file_size):
        raise InputError(
            f"It declares {declared:,} nodes in {file_size:,} bytes. The limit is {DECLARED_NODES:,} nodes, "
            "or one for each byte of a larger file. Check the declared size."
        )


def check_unpacked(unpacked: int, file_size: int) -> None:
    if unpacked > max(UNPACKED_BYTES, EXPANSION * file_size):
        raise InputError(
            f"It unpacks to more than the limit of {UNPACKED_BYTES // 2**20} MB, or {EXPANSION} times its own size. "
            "If it really is that large, save it uncompressed."
        )


def check_cells(rows: int, columns: int, size: int) -> None:
    if rows * columns > max(SHEET_CELLS, size):
        raise InputError(
            f"It spans {rows:,} rows and {columns:,} columns, nearly all empty. The limit is {SHEET_CELLS:,} cells. "
            "Delete the stray cells far from the table."
        )


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is compressed."""
    data = path.read_bytes()
    for magic, opener in _OPENERS.items():
        if data.startswith(magic):
            try:
                with opener(path) as stream:
                    unpacked = stream.read(max(UNPACKED_BYTES, EXPANSION * len(data)) + 1)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"It cannot be unpacked: {error}. Copy or save it again.") from error
            check_unpacked(len(unpacked), len(data))
            return unpacked
    return data
