"""The folder or file that --out names. Check it before the work, so that a wrong name costs no time."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from blockfit.errors import InputError


def require_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give --out another name.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give --out another name.") from error


def make_folder(folder: Path | None, *names: str) -> None:
    """Make the folder, and see that files of these names can be written in it."""
    if folder is not None:
        try:
            folder.expanduser().mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Give --out another name.") from error
        for name in names:
            require_writable(folder.expanduser() / name)


def write_files(folder: Path | None, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write each file in turn. Put first what would cost most to lose."""
    if folder is None:
        return
    for name, write in writers.items():
        write(folder / name)
        print(f"Wrote {folder / name}", file=sys.stderr)


def write_blocks(partition: Any, path: Path) -> None:
    from blockfit.files import write_result_table

    table = partition.labels.to_frame().assign(probability=partition.certainty().round(4))
    write_result_table(table.rename_axis("id"), path)
