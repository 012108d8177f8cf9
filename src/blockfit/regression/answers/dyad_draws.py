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

from blockfit.regression.answers.links import LOG, likelihood_slope, log_likelihood
from blockfit.regression.answers.propagation import (
    Approximation,
    Rows,
    blank_approximation,
    is_less,
    marginal,
    propagate,
    row_likelihood,
    uncounted,
    where,
)
from blockfit.regression.density.lanes import WIDTH, Lanes, lanes, load, splat, sqrt, store, total, where_less
from blockfit.regression.density.special import log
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


class _Ellipse(NamedTuple):
    """Working space for the slice steps of four dyads. Its points are offsets from their means, by row and lane."""

    factor: Array
    current: Array
    other: Array
    proposal: Array
    #: Rows: the angle, its cosine and its sine.
    turn: Array


@inline
def _cholesky(matrix: Array, factor: Array, size: int) -> None:
    """Both are laid out like `Approximation.covariance`. A row that has no variance left gets a column of zeros."""
    for row in range(size):
        for column in range(row + 1):
            rest = load(matrix, row * size + column, 0)
            for k in range(column):
                rest -= load(factor, row * size + k, 0) * load(factor, column * size + k, 0)
            if row == column:
                store(factor, row * size + row, 0, where_less(1e-20, rest, sqrt(rest), 0.0))
            else:
                pivot = load(factor, column * size + column, 0)
                store(factor, row * size + column, 0, where(pivot, rest / pivot, 0.0))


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
def _fit_tangents(rows: Rows, q: Approximation, tangents: _Tangents, draw: int, slopes: Array, heights: Array) -> None:
    """Touch each likelihood near the mode of the posterior in `q`. Later draws will be much like this one.

    `slopes` and `heights` are working space.
    """
    height, log_bound, n_measured = splat(0.0), splat(0.0), splat(0.0)
    for row, link in enumerate(rows.links):
        y, amount, has_site = load(q.outcomes, row, 0), load(q.amounts, row, 0), load(q.has_site, row, 0)
        # One Newton step from the mean.
        x, variance = marginal(q, row)
        x += (likelihood_slope(link, y, amount, x) - load(q.b, row, 0) + load(q.w, row, 0) * x) * variance
        slope = where(has_site, likelihood_slope(link, y, amount, x), 0.0)
        store(slopes, row, 0, slope)
        height += where(has_site, row_likelihood(link, q, row, x) - slope * x, 0.0)
        eta = rows.eta[row, draw]
        centre = lanes(eta[q.dyads[0]], eta[q.dyads[1]], eta[q.dyads[2]], eta[q.dyads[3]])
        log_bound += where(has_site, slope * (centre + 0.5 * slope * rows.covariances[draw, row, row]), 0.0)
        for other in range(row):
            log_bound += slope * rows.covariances[draw, row, other] * load(slopes, other, 0)
        n_measured += is_less(0.0, amount) - has_site
    log_acceptance = load(q.log_evidence, 0, 0) - (height + log_bound)
    is_worthwhile = is_less(math.log(_LEAST_ACCEPTANCE), log_acceptance) * is_less(n_measured, 1.0)
    store(heights, 0, 0, where(is_worthwhile, height, np.inf))
    for lane, dyad in enumerate(q.dyads):
        tangents.heights[dyad] = heights[0, lane]
        for row in range(len(slopes)):
            tangents.slopes[row, dyad] = slopes[row, lane]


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
    for m in range(count if rows.visible.size else 0):
        batch.visible[0, m] = rows.visible[draw, batch.dyads[m]]
    for row in range(size):
        for m in range(0, count, WIDTH):
            x = load(batch.x, row, m)
            for k in range(size):
                x += load(factor, row * size + k, 0) * load(batch.normals, k, m)
                x += rows.covariances[draw, row, k] * load(batch.slopes, k, m)
            store(batch.x, row, m, x)
            y, amount, visible = load(batch.outcomes, row, m), load(batch.amounts, row, m), load(batch.visible, 0, m)
            gap = log_likelihood(rows.links[row], y, amount, visible, x) - load(batch.slopes, row, m) * x
            store(batch.margins, 0, m, load(batch.margins, 0, m) + where(amount, gap, 0.0))


@inline
def _draw_normals(factor: Array, rng: np.random.Generator, result: Array) -> None:
    size = len(result)
    for row in range(size):
        for lane in range(WIDTH):
            result[row, lane] = rng.standard_normal()
    for row in range(size - 1, -1, -1):
        value = splat(0.0)
        for k in range(row + 1):
            value += load(factor, row * size + k, 0) * load(result, k, 0)
        store(result, row, 0, value)


@inline
def _uniforms(rng: np.random.Generator) -> Lanes:
    return lanes(rng.random(), rng.random(), rng.random(), rng.random())


@inline
def _log_excess(rows: Rows, q: Approximation, offset: Array) -> Lanes:
    """The log likelihood at the mean plus `offset`, less that of the sites."""
    result = splat(0.0)
    for row, link in enumerate(rows.links):
        has_site = load(q.has_site, row, 0)
        if total(has_site) > 0:
            x = load(q.mean, row, 0) + load(offset, row, 0)
            site = x * (load(q.b, row, 0) - 0.5 * load(q.w, row, 0) * x)
            result = result + where(has_site, row_likelihood(link, q, row, x) - site, 0.0)
    return result


@inline
def _slice_step(rows: Rows, q: Approximation, ellipse: _Ellipse, excess: Lanes, rng: np.random.Generator) -> Lanes:
    """Move `ellipse.current`, which has this excess, and return the new one."""
    factor, current, other, proposal, turn = ellipse
    _draw_normals(factor, rng, other)
    level, angle = excess + log(1.0 - _uniforms(rng)), 2 * math.pi * _uniforms(rng)
    low, high = angle - 2 * math.pi, angle
    while True:
        store(turn, 0, 0, angle)
        for lane in range(WIDTH):
            turn[1, lane], turn[2, lane] = math.cos(turn[0, lane]), math.sin(turn[0, lane])
        for row in range(len(current)):
            store(proposal, row, 0, load(turn, 1, 0) * load(current, row, 0) + load(turn, 2, 0) * load(other, row, 0))
        excess = _log_excess(rows, q, proposal)
        is_waiting = is_less(excess, level)
        if total(is_waiting) == 0:
            break
        low, high = where_less(angle, 0.0, angle, low), where_less(angle, 0.0, high, angle)
        # A lane that has been accepted keeps its angle, and so is accepted again.
        angle = where(is_waiting, low + (high - low) * _uniforms(rng), angle)
    for row in range(len(current)):
        store(current, row, 0, load(proposal, row, 0))
    return excess


@uncounted
def _draw_by_rejection(
    rows: Rows,
    tangents: _Tangents,
    batch: _Proposals,
    draw: int,
    factor: Array,
    rng: np.random.Generator,
    result: Array,
) -> int:
    """Fill in this draw of `result`. Return the number of dyads that are left over, which now lead `batch`."""
    count = 0
    for dyad in range(len(tangents.heights)):
        batch.dyads[count] = dyad
        count += tangents.heights[dyad] < np.inf
    for _ in range(_TRIES):
        _propose(rows, tangents, batch, count, draw, factor, rng)
        tried, count = count, 0
        for m in range(tried):
            # Writing every proposal is quicker than a branch that cannot be foreseen.
            place = batch.dyads[count] = batch.dyads[m]
            for row in range(len(result)):
                result[row, draw, place] = batch.x[row, m]
            count += not batch.margins[0, m] > 0
        if count == 0:
            break
    for dyad in range(len(tangents.heights)):
        if not tangents.heights[dyad] < np.inf:
            batch.dyads[count], count = dyad, count + 1
    return count


@uncounted
def _draw_by_slices(
    rows: Rows,
    q: Approximation,
    ellipse: _Ellipse,
    tangents: _Tangents,
    draw: int,
    rng: np.random.Generator,
    result: Array,
) -> None:
    """Fill in this draw of `result` for the dyads of `q`, and give them better tangents for the next."""
    propagate(rows, q, draw)
    _cholesky(q.covariance, ellipse.factor, len(result))
    _draw_normals(ellipse.factor, rng, ellipse.current)
    excess = _log_excess(rows, q, ellipse.current)
    # Without sites, the normal is exact.
    for _ in range(_SLICE_STEPS if q.has_site.any() else 0):
        excess = _slice_step(rows, q, ellipse, excess, rng)
    for row in range(len(result)):
        for lane, dyad in enumerate(q.dyads):
            result[row, draw, dyad] = q.mean[row, lane] + ellipse.current[row, lane]
    # Missed animals make the likelihood convex in places.
    if not rows.visible.size:
        _fit_tangents(rows, q, tangents, draw, ellipse.other, ellipse.turn)


@njit(cache=True, nogil=True, error_model="numpy")
def draw_predictors(rows: Rows, rng: np.random.Generator) -> Array:
    """By row, draw and dyad."""
    size, n_draws, n_dyads = rows.eta.shape
    q, tangents, result = blank_approximation(rows), _flat_tangents(rows), np.empty(rows.eta.shape)
    wide, single = np.zeros((5, size, n_dyads + WIDTH)), np.ones((2, 1, n_dyads + WIDTH))
    batch = _Proposals(np.empty(n_dyads, np.uint32), wide[0], wide[1], wide[2], wide[3], wide[4], single[0], single[1])
    points, prior = np.zeros((3, size, WIDTH)), np.zeros_like(q.covariance)
    ellipse = _Ellipse(np.zeros_like(prior), points[0], points[1], points[2], np.zeros((3, WIDTH)))
    for draw in range(n_draws):
        for row in range(size):
            for other in range(row + 1):
                store(prior, row * size + other, 0, splat(rows.covariances[draw, row, other]))
        _cholesky(prior, prior, size)
        count = _draw_by_rejection(rows, tangents, batch, draw, prior, rng, result)
        for start in range(0, count, WIDTH):
            for lane in range(WIDTH):
                q.dyads[lane] = batch.dyads[min(start + lane, count - 1)]
            _draw_by_slices(rows, q, ellipse, tangents, draw, rng, result)
    return result
