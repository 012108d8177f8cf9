"""Draws of a dyad's whole predictors x = η + d, given its outcomes and a posterior draw of everything else.

A log likelihood is concave, so it lies under any of its tangents. The prior times e^(slope × x) is the prior shifted
by covariance × slope, and rejection from that normal gives exact draws. Where few would be accepted, a dyad starts from
its normal approximation and takes some elliptical slice steps around it (Murray, Adams and MacKay 2010).
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blockfit.regression.answers.links import LOG, log_likelihood, log_likelihood_at, slope_at
from blockfit.regression.answers.propagation import (
    Approximation,
    Rows,
    blank_approximation,
    has_site,
    propagate,
    visibility,
)
from blockfit.regression.density.lanes import WIDTH, load, store, where_less
from blockfit.regression.density.tape import inline
from blockfit.regression.pairs import Array

_TRIES, _LEAST_ACCEPTANCE, _SLICE_STEPS = 32, 0.06, 6


class _Tangents(NamedTuple):
    """For each dyad, a plane above its log likelihood."""

    #: By row and dyad.
    slopes: Array
    #: Its height at x = 0, or infinity if rejection is not worth trying.
    heights: Array


class _Proposals(NamedTuple):
    """The dyads that still wait for their draw, side by side. The arrays of numbers have a row for each of theirs."""

    dyads: NDArray[np.uint32]
    normals: Array
    x: Array
    outcomes: Array
    amounts: Array
    slopes: Array
    #: One row each. A proposal is accepted if its margin ends above zero.
    visible: Array
    margins: Array


@inline
def _cholesky(matrix: Array, factor: Array) -> None:
    """A row that has no variance left gets a column of zeros."""
    for row in range(len(matrix)):
        for column in range(row + 1):
            rest = matrix[row, column]
            for k in range(column):
                rest -= factor[row, k] * factor[column, k]
            if row == column:
                factor[row, row] = math.sqrt(rest) if rest > 1e-20 else 0.0
            else:
                factor[row, column] = rest / factor[column, column] if factor[column, column] > 0 else 0.0


@inline
def _normal(factor: Array, rng: np.random.Generator, result: Array) -> None:
    for row in range(len(result)):
        result[row] = rng.standard_normal()
    for row in range(len(result) - 1, -1, -1):
        value = 0.0
        for k in range(row + 1):
            value += factor[row, k] * result[k]
        result[row] = value


@inline
def _flat_tangents(rows: Rows) -> _Tangents:
    """The plane at zero serves wherever the likelihood is at most one, and often near it."""
    heights = np.zeros(rows.outcomes.shape[1])
    for row in range(len(rows.links)):
        for dyad in range(len(heights)):
            y, amount = rows.outcomes[row, dyad], rows.amounts[row, dyad]
            is_count = amount > 1 or rows.links[row] == LOG
            if amount > 0 and (rows.noise[row, dyad] < np.inf or (y > 0 and is_count)):
                heights[dyad] = np.inf
    return _Tangents(np.zeros(rows.outcomes.shape), heights)


@inline
def _fit_tangent(rows: Rows, q: Approximation, log_evidence: float, tangents: _Tangents, draw: int, dyad: int) -> None:
    """Touch the likelihood near the mode of the posterior that `q` was fitted to. Later draws will be much like it."""
    slopes, height, log_bound = tangents.slopes, 0.0, 0.0
    for row in range(len(rows.links)):
        if rows.amounts[row, dyad] == 0:
            continue
        if not has_site(rows, row, draw, dyad):
            tangents.heights[dyad] = np.inf
            return
        link, y, amount, x = rows.links[row], rows.outcomes[row, dyad], rows.amounts[row, dyad], q.mean[row]
        # One Newton step from the mean.
        x += (slope_at(link, y, amount, x) - q.b[dyad, row] + q.w[dyad, row] * x) * q.covariance[row, row]
        slope = slopes[row, dyad] = slope_at(link, y, amount, x)
        height += log_likelihood_at(link, y, amount, 1.0, x) - slope * x
        log_bound += slope * (rows.eta[row, draw, dyad] + 0.5 * slope * rows.covariances[draw, row, row])
        for other in range(row):
            log_bound += slope * rows.covariances[draw, row, other] * slopes[other, dyad]
    is_worthwhile = log_evidence - (height + log_bound) > math.log(_LEAST_ACCEPTANCE)
    tangents.heights[dyad] = height if is_worthwhile else np.inf


@inline
def _propose(
    rows: Rows, tangents: _Tangents, batch: _Proposals, count: int, draw: int, factor: Array, rng: np.random.Generator
) -> None:
    """One try for each of the first `count` dyads of the batch. `factor` is the Cholesky factor of their prior."""
    size = len(rows.links)
    for row in range(size):
        for m in range(count):
            dyad = batch.dyads[m]
            batch.normals[row, m], batch.x[row, m] = rng.standard_normal(), rows.eta[row, draw, dyad]
            batch.outcomes[row, m], batch.amounts[row, m] = rows.outcomes[row, dyad], rows.amounts[row, dyad]
            batch.slopes[row, m] = tangents.slopes[row, dyad]
    for m in range(count):
        batch.margins[0, m] = rng.standard_exponential() - tangents.heights[batch.dyads[m]]
        batch.visible[0, m] = visibility(rows, draw, batch.dyads[m])
    for row in range(size):
        for m in range(0, count, WIDTH):
            x = load(batch.x, row, m)
            for k in range(size):
                x += factor[row, k] * load(batch.normals, k, m)
                x += rows.covariances[draw, row, k] * load(batch.slopes, k, m)
            store(batch.x, row, m, x)
            y, amount, visible = load(batch.outcomes, row, m), load(batch.amounts, row, m), load(batch.visible, 0, m)
            gap = log_likelihood(rows.links[row], y, amount, visible, x) - load(batch.slopes, row, m) * x
            store(batch.margins, 0, m, load(batch.margins, 0, m) + where_less(0.0, amount, gap, 0.0))


@inline
def _log_excess(rows: Rows, q: Approximation, draw: int, dyad: int, offset: Array) -> float:
    """The log likelihood at the mean plus `offset`, less that of the sites."""
    result, visible = 0.0, visibility(rows, draw, dyad)
    for row in range(len(offset)):
        if has_site(rows, row, draw, dyad):
            x = q.mean[row] + offset[row]
            result += log_likelihood_at(rows.links[row], rows.outcomes[row, dyad], rows.amounts[row, dyad], visible, x)
            result -= x * (q.b[dyad, row] - 0.5 * q.w[dyad, row] * x)
    return result


class _Ellipse(NamedTuple):
    """Working space. The points are offsets from the approximation's mean."""

    factor: Array
    current: Array
    other: Array
    proposal: Array


@inline
def _slice_steps(
    rows: Rows, q: Approximation, ellipse: _Ellipse, draw: int, dyad: int, rng: np.random.Generator
) -> None:
    """Leave a draw in `ellipse.current`."""
    factor, current, other, proposal = ellipse
    _cholesky(q.covariance, factor)
    _normal(factor, rng, current)
    excess = _log_excess(rows, q, draw, dyad, current)
    # Without sites nothing is in excess, and the normal is exact.
    for _ in range(_SLICE_STEPS if excess != 0 else 0):
        _normal(factor, rng, other)
        level, angle = excess - rng.standard_exponential(), 2 * math.pi * rng.random()
        low, high = angle - 2 * math.pi, angle
        while True:
            cosine, sine = math.cos(angle), math.sin(angle)
            for row in range(len(current)):
                proposal[row] = cosine * current[row] + sine * other[row]
            excess = _log_excess(rows, q, draw, dyad, proposal)
            if not excess < level:
                break
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = low + (high - low) * rng.random()
        for row in range(len(current)):
            current[row] = proposal[row]


@njit(cache=True, nogil=True, error_model="numpy")
def draw_predictors(rows: Rows, rng: np.random.Generator) -> Array:
    """By row, draw and dyad."""
    size, n_draws, n_dyads = rows.eta.shape
    q, tangents, result = blank_approximation(rows), _flat_tangents(rows), np.empty(rows.eta.shape)
    wide, single = np.zeros((5, size, n_dyads + WIDTH)), np.ones((2, 1, n_dyads + WIDTH))
    batch = _Proposals(np.empty(n_dyads, np.uint32), wide[0], wide[1], wide[2], wide[3], wide[4], single[0], single[1])
    ellipse = _Ellipse(np.zeros((size, size)), np.zeros(size), np.zeros(size), np.zeros(size))
    prior, is_drawn = np.zeros((size, size)), np.empty(n_dyads, np.bool_)
    for draw in range(n_draws):
        _cholesky(rows.covariances[draw], prior)
        count = 0
        for dyad in range(n_dyads):
            batch.dyads[count], is_drawn[dyad] = dyad, False
            count += tangents.heights[dyad] < np.inf
        for _ in range(_TRIES):
            _propose(rows, tangents, batch, count, draw, prior, rng)
            tried, count = count, 0
            for m in range(tried):
                # Writing every proposal is quicker than a branch that cannot be foreseen.
                place, is_accepted = batch.dyads[m], batch.margins[0, m] > 0
                for row in range(size):
                    result[row, draw, place] = batch.x[row, m]
                batch.dyads[count], is_drawn[place] = place, is_accepted
                count += not is_accepted
            if count == 0:
                break
        for dyad in range(n_dyads):
            if is_drawn[dyad]:
                continue
            log_evidence = propagate(rows, q, draw, dyad)
            _slice_steps(rows, q, ellipse, draw, dyad, rng)
            for row in range(size):
                result[row, draw, dyad] = q.mean[row] + ellipse.current[row]
            # Missed animals make the likelihood convex in places.
            if not rows.visible.size:
                _fit_tangent(rows, q, log_evidence, tangents, draw, dyad)
    return result
