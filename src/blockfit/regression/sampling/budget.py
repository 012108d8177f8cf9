"""The time and memory that a fit will need."""

import math
import time
from typing import NamedTuple

import numpy as np
import psutil

from blockfit.errors import InputError
from blockfit.parallel import n_threads
from blockfit.regression.density.assemble import Density
from blockfit.regression.density.dyad_plan import DyadPlan
from blockfit.regression.density.sparsity import Sparsity
from blockfit.regression.design import Design
from blockfit.regression.sampling.pilot import OVERSHOOT

#: Python with the libraries and the compiled kernels.
_FIXED_BYTES = 5e8
#: NUTS holds about this many vectors as long as its position, and passes over them in this many seconds a number.
_SAMPLER_VECTORS, _SAMPLER_SECONDS = 70, 1e-8
#: The numbers that a chain holds for each entry of the sparse likelihood.
_ENTRY_NUMBERS = 12
#: And, to start and sweep unknown attributes, for each visited pair and for each entry.
_UNKNOWN_PAIR_NUMBERS, _UNKNOWN_ENTRY_NUMBERS = 25, 300


class Estimate(NamedTuple):
    """Rough needs of a fit whose first draws are enough."""

    seconds: float
    bytes: float

    def __str__(self) -> str:
        units = [(86_400, "days"), (3_600, "hours"), (60, "minutes"), (1, "seconds")]
        length, name = next((unit for unit in units if self.seconds >= 2 * unit[0]), units[-1])
        return f"about {max(self.seconds / length, 2):,.0f} {name} and {self.bytes / 1e9:,.1f} GB of memory"


def draw_bytes(design: Design) -> int:
    """The memory of one kept draw."""
    effects = sum(e.covariance.size * e.n_units for e in design.effects.values())
    guesses = sum(attribute.values[attribute.nodes].nbytes for attribute in design.terms.unknowns)
    return 8 * len(design.parameters) + 4 * effects + guesses


def memory_needed(design: Design, sparsity: Sparsity, chains: int, draws: int) -> tuple[float, float]:
    """Bytes for the dyads, and for the kept draws."""
    size = len(design.layers) * design.directions
    shared = 12 + 3 * size + 3 * len(design.terms.slopes["dyad"].means) * design.directions * len(design.pairs.waves)
    plan = DyadPlan.of(design)
    each = 6 * size + plan.n_sampled * (plan.n_sampled + 7) + _SAMPLER_VECTORS * plan.n_coordinates
    n_entries, unknown = len(sparsity.listed.table_of) if sparsity.listed else 0, design.terms.has_unknowns
    a_chain = sparsity.n_visited * (each + unknown * size * _UNKNOWN_PAIR_NUMBERS)
    a_chain += n_entries * (_ENTRY_NUMBERS + unknown * _UNKNOWN_ENTRY_NUMBERS)
    for_dyads = 8.0 * (sparsity.n_visited * shared + a_chain * min(chains, n_threads()))
    return for_dyads, draw_bytes(design) * (chains + 1) * draws


def free_memory() -> float:
    return float(psutil.virtual_memory().available)


def require_memory(design: Design, sparsity: Sparsity, chains: int, draws: int) -> float:
    """The bytes needed, or a refusal that says what to change."""
    for_dyads, for_draws = memory_needed(design, sparsity, chains, draws)
    if for_dyads + for_draws <= free_memory():
        return _FIXED_BYTES + for_dyads + for_draws
    if for_draws > for_dyads:
        cause, fix = f"{chains * draws:,} draws", "Keep fewer draws, with thin= to run as long, or fewer chains."
    elif sparsity.listed is not None:
        cause, fix = "its ties", "Run one chain at a time, with NUMBA_NUM_THREADS=1, or fit a part of the network."
    else:
        cause = f"{sparsity.n_visited:,} pairs"
        fix = f"{sparsity.obstacle} Or name groups that could never meet, with separate=, or fit a part of the network."
    raise InputError(
        f"This fit needs about {(for_dyads + for_draws) / 1e9:,.1f} GB, mostly for {cause}, and "
        f"{free_memory() / 1e9:,.1f} GB is free. {fix.strip()}"
    )


def seconds_needed(density: Density, chains: int, steps: int, least_depth: int) -> float:
    """From the time of one gradient. The leapfrog steps of a draw grow as the fourth root of the dimension."""
    position, best = np.zeros(density.size), math.inf
    position[: density.n_core] = 0.1
    for _ in range(2):  # The first call fills tables.
        started = time.perf_counter()
        density(position)
        best = min(best, time.perf_counter() - started)
    gradients = (
        steps * max(3 * density.size**0.25, OVERSHOOT * 2**least_depth) * math.ceil(chains / n_threads()) + 1_000
    )
    return gradients * (best + _SAMPLER_SECONDS * density.size)
