"""Keeping finished chains on disk, so that a fit that was cut short picks them up."""

from __future__ import annotations

import hashlib
import os
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from blockfit import __version__
from blockfit.errors import InputError
from blockfit.files import replacing
from blockfit.regression.density.assemble import Density
from blockfit.regression.sampling.chains import Chain, Task

CheckpointChoice = str | os.PathLike[str] | bool | None
#: Unless a folder is named, a quicker chain is not worth keeping.
_SLOW_SECONDS = 2.0
_PARTS = ("draws", "statistics", "last")


def fingerprint(density: Density, request: object) -> str:
    """The gradient at an arbitrary point depends on every datum and every prior, and on nothing else."""
    value, gradient = density(np.random.default_rng(0).normal(0, 0.1, density.size))
    text = repr((__version__, request, density.design.rows, value))
    return hashlib.sha256(text.encode() + gradient.tobytes()).hexdigest()[:24]


class Checkpoints:
    """The finished chains of one fit. `choice` is a folder, False for none, or else the user's cache folder."""

    def __init__(self, choice: CheckpointChoice, key: str, seed: int) -> None:
        self._named = not isinstance(choice, bool | None)
        parent = user_cache_path("blockfit") / "chains" if isinstance(choice, bool | None) else Path(choice)
        self._folder, self._wanted = parent.expanduser() / key, choice is not False
        #: A fit without a seed of its own goes on with that of the fit that was cut short.
        self.seed = next((int(path.name.partition("-")[0]) for path in self._files()), seed)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*-*.npz")) if self._wanted else []

    def _path(self, task: Task) -> Path:
        return self._folder / f"{self.seed}-{task.seed}.npz"

    def find(self, task: Task) -> Chain | None:
        if self._path(task) not in self._files():
            return None
        # A chain whose file is damaged is simply drawn again.
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(self._path(task)) as saved:
            draws, statistics, last = (
                {key.partition("/")[2]: saved[key] for key in saved if key.startswith(f"{part}/")} for part in _PARTS
            )
            return Chain(draws, statistics, last, float(saved["seconds"]))
        return None

    def keep(self, task: Task, chain: Chain) -> None:
        if not self._wanted or (chain.seconds < _SLOW_SECONDS and not self._named):
            return
        arrays = {f"{part}/{name}": values for part in _PARTS for name, values in getattr(chain, part).items()}
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._path(task)) as scratch:
                np.savez(scratch, seconds=chain.seconds, **arrays)
        except (OSError, InputError) as error:
            self._wanted = False
            warnings.warn(f"Finished chains cannot be kept, so a crash would lose them. {error}", stacklevel=2)

    def clear(self) -> None:
        with suppress(OSError):
            for path in self._files():
                path.unlink()
            self._folder.rmdir()
