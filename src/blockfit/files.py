"""Writing files so that a failure never damages what was there."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from blockfit.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def flush_to_disk(path: Path) -> None:
    """A full disk may show only now, and a crash after a rename could leave an empty file otherwise."""
    with path.open("rb+") as written:
        os.fsync(written.fileno())


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds. It may become a folder."""
    target = Path(path).expanduser()
    # A link stays a link. The scratch name ends as the given one does, since writers go by the suffix.
    actual = Path(os.path.realpath(target))
    scratch = actual.parent / f".{uuid.uuid4().hex[:8]}.{target.name[-50:]}"
    try:
        yield scratch
        if scratch.is_file():
            flush_to_disk(scratch)
        if actual.exists():
            shutil.copymode(actual, scratch)
        scratch.replace(actual)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        elif scratch.exists():
            scratch.unlink()


def write_result_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a CSV for people to open: text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell

    flat = table.reset_index(allow_duplicates=True)
    for k, dtype in enumerate(flat.dtypes):
        if dtype.kind == "O":
            flat.isetitem(k, flat.iloc[:, k].astype(object).map(as_text))
    with replacing(path) as scratch:
        flat.rename(columns=as_text).to_csv(scratch, index=False)
