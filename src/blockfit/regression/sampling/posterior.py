"""What a fit asks of a sampler, and what it gets back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from blockfit import __version__
from blockfit.regression.design import Design
from blockfit.regression.sampling.chains import Arrays
from blockfit.regression.sampling.diagnostics import Mixing
from blockfit.whole_numbers import require_count


@dataclass(frozen=True)
class Request:
    """The arguments of `Model.fit` that decide the draws."""

    draws: int | None
    tune: int | None
    chains: int
    thin: int
    seed: int | None
    likelihood: str

    def __post_init__(self) -> None:
        for name, least in {"draws": 1, "tune": 1, "chains": 1, "thin": 1, "seed": 0}.items():
            value = getattr(self, name)
            if value is None and name not in ("chains", "thin"):
                continue
            object.__setattr__(self, name, require_count(name, value, least))


@dataclass
class Run:
    """How the draws were made. It holds only what JSON can."""

    seed: int
    #: The warm-up steps of a chain, and its target acceptance, in the try that was kept.
    tune: int
    target_accept: float
    thin: int
    #: "exact", or "sparse" if the pairs without ties were summed on a grid.
    likelihood: str
    seconds: float
    #: What was done beyond the first try, in sentences.
    notes: list[str] = field(default_factory=list)
    version: str = __version__
    #: Sentences on the number of unknown groups, and on faults that `Mixing` cannot see.
    evidence: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Posterior(NamedTuple):
    """Arrays have first axes (chain, draw)."""

    draws: Arrays
    statistics: Arrays
    run: Run
    mixing: Mixing


def mixing_of(design: Design, parameters: np.ndarray, diverging: np.ndarray) -> Mixing:
    reported = design.reported(parameters.reshape(-1, parameters.shape[2])).reshape(*parameters.shape[:2], -1)
    return Mixing.of([row.name for row in design.rows], reported, int(diverging.sum()))
