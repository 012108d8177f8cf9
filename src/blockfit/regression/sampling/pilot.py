"""Learning from chains what no optimiser can tell: where the spreads and correlations lie, and how slowly they move.

With layers, waves or two reports, thousands of effects swing quickly while those few parameters drift. NUTS stops when
the effects turn back, so the parameters get a random walk. A trajectory k times as long is then worth k² short ones.
"""

import math
from collections.abc import Sequence

import numpy as np

from blockfit.regression.density.assemble import Density
from blockfit.regression.design import Design
from blockfit.regression.sampling.bends import straighten
from blockfit.regression.sampling.chains import Chain
from blockfit.regression.sampling.modes import may_have_modes
from blockfit.regression.sampling.nuts import Settings
from blockfit.regression.sampling.tuning import tune

PILOT = Settings(tune=40, draws=50, thin=1, target_accept=0.8, most_depth=6)
_DEEPEST = 8
#: A trajectory that is made to go on past its turn doubles once more about half of the time.
OVERSHOOT = 1.5
#: The slowest parameter's typical jump, in its own sds. The first is good enough, and the second is aimed for.
_ENOUGH, _AIM = 0.6, 0.9


def needs_pilot(design: Design) -> bool:
    return (len(design.layers) > 1 or may_have_modes(design)) and not design.terms.has_unknowns


def tune_around(density: Density, chains: Sequence[Chain]) -> None:
    latest = np.concatenate([chain.last["free"] for chain in chains])
    tune(density, dict(enumerate(np.median(latest, axis=0))), rounds=3)
    straighten(density)


def depth_needed(chains: Sequence[Chain], least_so_far: int) -> int:
    """How often a trajectory should at least double."""
    latest = np.array([chain.last["free"] for chain in chains])
    squares = (np.diff(latest, axis=1) ** 2).mean(axis=(0, 1))
    jump = math.sqrt(np.min(squares / np.maximum(latest.var(axis=(0, 1)), 1e-300)))
    if jump > _ENOUGH:
        return least_so_far
    steps = np.mean([chain.statistics["n_steps"] for chain in chains])
    return min(round(math.log2(steps * _AIM / max(jump, 0.01) / OVERSHOOT)), _DEEPEST)
