"""The body of a long, regular CSV, parsed straight to numbers and codes. Anything irregular is left to Arrow.

It works in NumPy, a block at a time. Loading Numba alone takes as long as pandas needs for ten million rows.
"""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from blockfit.io.cells import plain_floats
from blockfit.io.ids import whole_numbers
from blockfit.io.labels import Labels

_BLOCK_BYTES = 2**20
_LABEL_BYTES = 64
#: Further threads would only wait for the interpreter's lock.
_THREADS = 4
_NEWLINE, _RETURN, _QUOTE = b'\n\r"'
#: By length, the least number that has no zero in front.
_LEAST = np.array([1, 0, *(10**k for k in range(1, 8))], np.uint32)
#: By word and by length, the bits that belong to a label.
_MASKS = (255 * np.tri(_LABEL_BYTES + 1, _LABEL_BYTES, -1, np.uint8)).view("<u8").T.copy()


class _Cells(NamedTuple):
    """One column's cells in a block, which goes on for at least _LABEL_BYTES after its last line."""

    block: NDArray[np.uint8]
    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]

    def words(self, count: int) -> NDArray[np.uint64]:
        """Each cell and what follows it, as a row of so many little-endian words."""
        everywhere = np.ndarray(len(self.block) - 8 * count + 1, f"V{8 * count}", self.block, strides=(1,))
        return everywhere[self.starts].view("<u8").reshape(-1, count)

    def text(self) -> pa.Array:
        # Every other string is a cell, and those between are the rest of the block.
        bounds = np.column_stack([self.starts, self.starts + self.lengths]).astype(np.int32).ravel()
        pieces = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(self.block))
        return pieces.take(np.arange(0, len(bounds), 2))


def _short_integers(cells: _Cells) -> NDArray[np.uint32] | None:
    """Whole numbers of up to eight digits in their one plain spelling, which 007 and +7 are not."""
    if cells.lengths.max() > 8:
        return None
    digits = cells.words(1).ravel()
    digits ^= 0x3030303030303030
    digits <<= (64 - 8 * cells.lengths).view(np.uint64)
    if digits.view(np.uint8).max() > 9:
        return None
    # Neighbours join into numbers of two digits, then of four, then of eight.
    for bits, factor in ((8, 10), (16, 100), (32, 10_000)):
        joined = digits.view(f"u{bits // 4}")
        joined *= (factor << bits) + 1
        joined >>= bits
    numbers = digits.astype(np.uint32)
    return numbers if (numbers >= _LEAST.take(cells.lengths)).all() else None


def _label_words(cells: _Cells) -> list[NDArray[np.uint64]] | None:
    """Each cell's bytes, filled up with zeros, as a row of words."""
    longest = int(cells.lengths.max())
    if longest > _LABEL_BYTES:
        return None
    words = cells.words(max(longest + 7, 8) // 8).T
    lengths = longest if cells.lengths.min() == longest else cells.lengths
    return [word & masks.take(lengths) for word, masks in zip(words, _MASKS, strict=False)]


def parse_columns(
    data: bytes, start: int, delimiter: str, width: int, decimals: Collection[int]
) -> tuple[dict[int, NDArray[Any]], list[int], pd.Index] | None:
    """The columns from the byte `start` on, those that hold codes, and the sorted labels for which these stand.

    None if rows are ragged. Only the columns in `decimals` may become floats. A column with long text is left out.
    """
    # Once it has freed this much at a time, glibc keeps its heap between blocks, which halves their time.
    np.empty(2**24, np.uint8)
    blocks, labels = _blocks(data, start), Labels()
    offsets = np.cumsum([0, *(np.count_nonzero(block[:-_LABEL_BYTES] == _NEWLINE) for block in blocks)])
    returns, quotes = (data.find(mark, start) >= 0 for mark in (_RETURN, _QUOTE))
    kinds: dict[str, tuple[type, Callable[[_Cells], NDArray[Any] | None]]] = {
        "short": (np.int32, _short_integers),
        "whole": (np.int64, lambda cells: whole_numbers(cells.text())),
        "decimals": (np.float64, lambda cells: plain_floats(cells.text())),
        "labels": (np.int32, lambda cells: labels.number(words) if (words := _label_words(cells)) else None),
    }
    untried = {k: [kind for kind in kinds if kind != "decimals" or k in decimals] for k in range(width)}
    columns: dict[int, NDArray[Any]] = {}
    failed: set[int] = set()

    def parse(block: int) -> bool:
        first, last = offsets[block : block + 2]
        cells = _find_cells(blocks[block], ord(delimiter), width, last - first, returns=returns, quotes=quotes)
        for k in set(pending) - failed if cells else ():
            values = kinds[untried[k][0]][1](cells[k])
            if values is None:
                failed.add(k)
            else:
                columns[k][first:last] = values
        return bool(cells)

    # The first block alone finds most columns' kinds. Later surprises cost one more pass, over those columns only.
    with ThreadPoolExecutor(min(pa.cpu_count(), _THREADS)) as threads:
        for chosen in (range(1), range(len(blocks))):
            pending = [k for k in range(width) if untried[k]]
            while pending:
                columns |= {k: np.empty(offsets[-1], kinds[untried[k][0]][0]) for k in pending}
                if not all(threads.map(parse, chosen)):
                    return None
                for k in failed:
                    del untried[k][0], columns[k]
                pending = [k for k in sorted(failed) if untried[k]]
                failed.clear()
    coded = [k for k in columns if untried[k] == ["labels"]]
    return columns, coded, labels.sort([columns[k] for k in coded])


def _find_cells(
    block: NDArray[np.uint8], delimiter: int, width: int, n_rows: int, *, returns: bool, quotes: bool
) -> list[_Cells]:
    """Each column's cells, without line endings and quotes. Empty unless every row has `width` cells."""
    lines = block[:-_LABEL_BYTES]
    separators = np.flatnonzero((lines == _NEWLINE) | (lines == delimiter))
    if len(separators) != n_rows * width:
        return []
    ends = [separators[k::width].copy() for k in range(width)]
    if (block.take(ends[-1]) != _NEWLINE).any():
        return []
    starts = [np.concatenate([[0], ends[-1][:-1] + 1]), *(end + 1 for end in ends[:-1])]
    if returns:
        ends[-1] -= lines.take(ends[-1] - 1) == _RETURN
    for first, end in zip(starts, ends, strict=True) if quotes else ():
        if (quoted := block.take(first) == _QUOTE).any():
            quoted &= (block.take(end - 1) == _QUOTE) & (end - first > 1)
            first += quoted
            end -= quoted
    return [_Cells(block, first, end - first) for first, end in zip(starts, ends, strict=True)]


def _blocks(data: bytes, start: int) -> list[NDArray[np.uint8]]:
    """Runs of whole lines that fit in the processor's cache, each with _LABEL_BYTES more."""
    blocks = []
    stop = len(data) - 1000 + len(data[-1000:].rstrip(b"\r\n")) if len(data) > 1000 else len(data.rstrip(b"\r\n"))
    while end := data.find(b"\n", start + _BLOCK_BYTES, max(stop - _LABEL_BYTES, 0)) + 1:
        blocks.append(np.frombuffer(data, np.uint8, end - start + _LABEL_BYTES, start))
        start = end
    return [*blocks, np.frombuffer(data[start:stop] + b"\n" + bytes(_LABEL_BYTES), np.uint8)]
