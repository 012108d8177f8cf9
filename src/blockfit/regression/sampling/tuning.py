"""Finding the changes of variables that make a posterior nearly a standard normal, before any chain starts."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from blockfit.errors import InputError
from blockfit.regression.density.assemble import Density
from blockfit.regression.density.lanes import padded
from blockfit.regression.density.whitening import Whitening
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array
from blockfit.regression.parameters import Parameter
from blockfit.regression.priors import CORRELATION, POSITIVE, REAL, SHARE
from blockfit.regression.sampling.curvature import whitening_at
from blockfit.regression.sampling.dyad_factors import refresh_dyad_factors, start_dyad_factors
from blockfit.regression.sampling.factors import refresh_unit_factors
from blockfit.regression.sampling.smoothing import Smoothed

Objective = Callable[[Array], tuple[float, Array]]
MOST_ROUNDS = 12
#: On the unbounded scale. Binary ties say nothing about it until the correlations are free.
_BINARY_DYAD_SD = 3.0
#: Tuning ends when a round of optimising gains less than this, in nats.
_SETTLED = 0.5
#: How far a spread or a correlation may go towards its edge in one round. Poor factors would send it all the way.
_STRIDE = 2.0


def _free_start(parameter: Parameter) -> float:
    value = parameter.start / parameter.unit
    if parameter.sampled_support == POSITIVE:
        return float(np.log(np.expm1(value)))
    if parameter.support in (CORRELATION, SHARE):
        return float(logit(value if parameter.support == SHARE else (value + 1) / 2))
    return value


def axes_of(density: Density, positions: Sequence[int]) -> Array:
    """Orthonormal columns that span the whitened directions in which these parameters change."""
    whitening, size = density.problem.whitening, density.n_core
    own = size - len(density.design.parameters) + np.array(positions, int)
    axes = whitening.directions[:, :size].T @ (whitening.gains[:, None] * whitening.directions[:, own])
    axes[own, np.arange(len(own))] += 1
    return np.linalg.qr(axes)[0]


def across(density: Objective, axes: Array) -> Objective:
    """The density without its slope along some axes, so that a climb keeps its place on them."""

    def restricted(position: Array) -> tuple[float, Array]:
        value, gradient = density(position)
        return value, gradient - axes @ (gradient @ axes)

    return restricted


def climb(density: Objective, start: Array, iterations: int) -> tuple[Array, float]:
    """A better position in the density's own coordinates, and the gain."""
    first, _ = density(start)
    if not np.isfinite(first):
        raise InputError("The model gives these data no probability at all. Check the outcome's scale and the priors.")

    # A line search that fails leaves the optimiser at its last try, however bad.
    best, gain = start, 0.0

    def objective(position: Array) -> tuple[float, Array]:
        nonlocal best, gain
        value, gradient = density(position)
        # A finite wall lets the line search back away.
        if not np.isfinite(value + gradient.sum()):
            return 1e3 + abs(first), np.zeros_like(gradient)
        if value - first > gain:
            best, gain = position.copy(), value - first
        return first - value, -gradient

    minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations, "gtol": 0.02})
    return best, gain


def held_at_first(design: Design) -> dict[int, float]:
    """Across layers there are so many correlations that an optimiser would fit its own noise with them."""
    if len(design.layers) == 1:
        return {}
    entries = design.parameters.entries
    held = {k: _free_start(entry) for k, entry in enumerate(entries) if entry.support in (CORRELATION, SHARE)}
    return held | {inflation.sd: _BINARY_DYAD_SD for inflation in design.parameters.inflations}


def tune(density: Density, held: Mapping[int, float] | None = None, rounds: int = MOST_ROUNDS) -> None:
    """Alternate between optimising and refreshing the factors and the whitening of the density's problem.

    `held` fixes some parameters, by position, at values on the sampler's unbounded scale.
    """
    problem, smoothed, held = density.problem, Smoothed(density), held or held_at_first(density.design)
    entries, size = problem.design.parameters.entries, density.n_core
    n_effects = size - len(entries)
    centre = np.r_[np.zeros(n_effects), [held.get(k, _free_start(entry)) for k, entry in enumerate(entries)]]
    step_sizes, supports = np.full(len(entries), 0.1), np.array([entry.sampled_support for entry in entries])
    down, up = (np.where(np.isin(supports, free), np.inf, _STRIDE) for free in ([REAL], [REAL, POSITIVE]))
    for likelihood in density.likelihoods:
        start_dyad_factors(problem.design, likelihood)

    gain = np.inf
    for remaining in range(rounds, -1, -1):
        density.whiten(Whitening.identity(padded(size)))
        for _ in range(3 if any(likelihood.effects for likelihood in density.likelihoods) else 0):
            density(centre)
            for likelihood in density.likelihoods:
                refresh_dyad_factors(problem.design, likelihood)
        refresh_unit_factors(smoothed, centre)
        centre[:n_effects] = 0
        density.whiten(whitening_at(smoothed, centre, step_sizes))
        if gain < _SETTLED or not remaining:
            return
        step_sizes = problem.whitening.scale[0, n_effects:size]
        best, gain = climb(across(smoothed, axes_of(density, list(held))), np.zeros(size), 25)
        density(best)
        before, centre = centre[n_effects:], density.free.value[0, :size].copy()
        centre[n_effects:] = centre[n_effects:].clip(np.minimum(before, 0) - down, np.maximum(before, 0) + up)
