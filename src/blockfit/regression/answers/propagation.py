"""A dyad's likelihood with its own effects integrated out, given a posterior draw of everything else.

A dyad has a row for each layer and direction. Its whole predictors x = η + d are jointly normal, and each observed row
multiplies that by a likelihood. Expectation propagation (Minka 2001) stands a site exp(−½wx² + bx) in for each. That
is exact for Gaussian rows and for one row of any family, and its cost grows gently with the number of rows.

Four dyads are fitted side by side, one in each lane of a vector. A flag is one in the lanes where it holds, else zero.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blockfit.regression.answers.links import LOG, log_likelihood
from blockfit.regression.density.lanes import WIDTH, Lanes, absolute, load, splat, sqrt, store, total, where_less
from blockfit.regression.density.special import exp, log
from blockfit.regression.density.tape import inline
from blockfit.regression.pairs import Array, Nodes

# The most points of the trapezoid rule, and the standard deviations that they span.
_POINTS, _SPAN = 32, 12.8
# By link, the standard deviation below which half as many points still follow the likelihood's steepest edge.
_NARROW = (1.1, 0.5, 1.1)
# The error in the log likelihood is of second order in the last sweep's moves, which are measured in sds.
_SETTLED, _MOST_SWEEPS, _MOST_GRIDS = 0.1, 30, 60


def uncounted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel that allocates nothing. Counting references to its arrays would take a third of its time."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(error_model="numpy", **options)(function)


class Rows(NamedTuple):
    """What the kernels know about some dyads."""

    links: Nodes
    #: By row and dyad. The amount is zero where a pair was not observed.
    outcomes: Array
    amounts: Array
    #: Where the outcome is a normal measurement of x itself, its variance. Elsewhere infinite.
    noise: Array
    #: By row, draw and dyad.
    eta: Array
    #: By draw.
    covariances: Array
    #: By draw and dyad, the chance that a scan misses neither animal. Empty if it is one.
    visible: Array


class Approximation(NamedTuple):
    """The normals that stand in for the posteriors of four dyads. Arrays run by row and lane, unless it says."""

    dyads: NDArray[np.uint32]
    outcomes: Array
    amounts: Array
    noise: Array
    has_site: Array
    mean: Array
    w: Array
    b: Array
    #: Each site's log scale, and the skewness and excess kurtosis that it cannot stand for.
    scales: Array
    skewness: Array
    kurtosis: Array
    #: Working space for a column of the covariance.
    column: Array
    #: By row × rows + other row, and lane.
    covariance: Array
    #: One row each.
    visible: Array
    log_evidence: Array
    #: The integrand, by point and lane.
    heights: Array
    #: All dyads' w and b, by row and dyad. They start each draw where the last one left them.
    sites: Array


@inline
def blank_approximation(rows: Rows) -> Approximation:
    size, count = rows.outcomes.shape
    r, single = np.zeros((11, size, WIDTH)), np.ones((2, 1, WIDTH))
    by_row = r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8], r[9], r[10]
    others = (
        np.zeros((size * size, WIDTH)),
        single[0],
        single[1],
        np.zeros((_POINTS, WIDTH)),
        np.zeros((2, size, count)),
    )
    return Approximation(np.zeros(WIDTH, np.uint32), *by_row, *others)


@inline
def where(flag: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return where_less(0.0, flag, chosen, otherwise)


@inline
def is_less(x: Lanes, y: Lanes) -> Lanes:
    return where_less(x, y, 1.0, 0.0)


@inline
def _larger(x: Lanes, y: Lanes) -> Lanes:
    return where_less(x, y, y, x)


@inline
def row_likelihood(link: int, q: Approximation, row: int, x: Lanes) -> Lanes:
    return log_likelihood(link, load(q.outcomes, row, 0), load(q.amounts, row, 0), load(q.visible, 0, 0), x)


@inline
def _start_from_prior(rows: Rows, q: Approximation, draw: int) -> None:
    size = len(rows.links)
    for row in range(size):
        for lane, dyad in enumerate(q.dyads):
            amount, noise = rows.amounts[row, dyad], rows.noise[row, dyad]
            q.outcomes[row, lane], q.amounts[row, lane], q.noise[row, lane] = rows.outcomes[row, dyad], amount, noise
            q.has_site[row, lane] = (amount > 0) & (noise == np.inf) & (rows.covariances[draw, row, row] > 0)
            q.mean[row, lane], q.scales[row, lane] = rows.eta[row, draw, dyad], 0.0
            q.w[row, lane], q.b[row, lane] = q.sites[0, row, dyad], q.sites[1, row, dyad]
        for other in range(size):
            store(q.covariance, row * size + other, 0, splat(rows.covariances[draw, row, other]))
    for lane in range(WIDTH if rows.visible.size else 0):
        q.visible[0, lane] = rows.visible[draw, q.dyads[lane]]


@inline
def marginal(q: Approximation, row: int) -> tuple[Lanes, Lanes]:
    """One row's mean and variance."""
    return load(q.mean, row, 0), load(q.covariance, row * (len(q.mean) + 1), 0)


@inline
def _tilted(link: int, q: Approximation, row: int, mean: Lanes, variance: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The log integral, mean and variance of a normal times a row's likelihood. Its higher cumulants go into `q`.

    The grid starts around the row's present marginal, and moves until it fits around the product.
    """
    y, amount, visible = load(q.outcomes, row, 0), load(q.amounts, row, 0), load(q.visible, 0, 0)
    is_needed, centre, sd = load(q.has_site, row, 0), marginal(q, row)[0], sqrt(marginal(q, row)[1])
    half_precision, zero = 0.5 / variance, splat(0.0)
    step = peak = mass = shift = spread = second = third = fourth = zero
    for _ in range(_MOST_GRIDS):
        points = _POINTS if total(is_needed * is_less(_NARROW[link], sd)) > 0 else _POINTS // 2
        step, peak = sd * (_SPAN / points), splat(-np.inf)
        # On an even grid, each expected count is a fixed multiple of the last.
        expected, growth = amount * exp(centre + step * (0.5 - points / 2)), exp(step)
        for k in range(points):
            x = centre + step * (k + 0.5 - points / 2)
            height = y * x - expected if link == LOG else log_likelihood(link, y, amount, visible, x)
            height, expected = height - (x - mean) * (x - mean) * half_precision, expected * growth
            store(q.heights, k, 0, height)
            peak = _larger(peak, height)
        mass = shift = second = third = fourth = zero
        for k in range(points):
            place, weight = k + 0.5 - points / 2, exp(load(q.heights, k, 0) - peak)
            mass, shift, second = mass + weight, shift + weight * place, second + weight * place**2
            third, fourth = third + weight * place**3, fourth + weight * place**4
        shift, second, third, fourth = shift / mass, second / mass, third / mass, fourth / mass
        spread = sqrt(_larger(second - shift * shift, (0.2 * points / _SPAN) ** 2))
        fits = is_less(absolute(step * shift), sd) * is_less(0.6 * sd, step * spread) * is_less(step * spread, 1.2 * sd)
        must_move = is_needed * (1.0 - fits)
        if total(must_move) == 0:
            break
        centre = where(must_move, centre + step * shift, centre)
        sd = where(must_move, where_less(0.4 * points, absolute(shift), 2.0 * sd, step * spread), sd)
    squared, square = spread * spread, shift * shift
    store(q.skewness, row, 0, (third - shift * (3.0 * second - 2.0 * square)) / (squared * spread))
    central_fourth = fourth - 4.0 * shift * third + square * (6.0 * second - 3.0 * square)
    store(q.kurtosis, row, 0, central_fourth / (squared * squared) - 3.0)
    log_mass = peak + log(mass * step * sqrt(half_precision * (1 / math.pi)))
    return log_mass, centre + step * shift, step * step * squared


@inline
def _log_overlap(mean: Lanes, variance: Lanes, w: Lanes, b: Lanes) -> Lanes:
    """The log integral of a normal times a site."""
    stretch = 1.0 + w * variance
    return 0.5 * ((b * b * variance + 2.0 * b * mean - w * mean * mean) / stretch - log(stretch))


@inline
def _condition(q: Approximation, row: int, flag: Lanes, mean: Lanes, variance: Lanes) -> None:
    """In the flagged lanes, give one row this mean and variance, and let the others follow it."""
    size, (old_mean, old) = len(q.mean), marginal(q, row)
    pull, shrink = where(flag, (mean - old_mean) / old, 0.0), where(flag, (old - variance) / (old * old), 0.0)
    for k in range(size):
        store(q.column, k, 0, load(q.covariance, row * size + k, 0))
    for k in range(size):
        store(q.mean, k, 0, load(q.mean, k, 0) + pull * load(q.column, k, 0))
        factor = shrink * load(q.column, k, 0)
        for m in range(size):
            store(q.covariance, k * size + m, 0, load(q.covariance, k * size + m, 0) - factor * load(q.column, m, 0))
    store(q.covariance, row * (size + 1), 0, where(flag, variance, old))


@inline
def _absorb(rows: Rows, q: Approximation, draw: int, row: int) -> Lanes:
    """Multiply in a row's last site, its measurement, or the likelihood of a fixed x. Return the log integral."""
    (mean, variance), is_seen = marginal(q, row), is_less(0.0, load(q.amounts, row, 0))
    has_site = load(q.has_site, row, 0)
    if rows.covariances[draw, row, row] == 0:
        return where(is_seen, row_likelihood(rows.links[row], q, row, mean), 0.0)
    w, b = load(q.w, row, 0), load(q.b, row, 0)
    result = _log_overlap(mean, variance, w, b)
    new_mean, new_variance = (mean + b * variance) / (1.0 + w * variance), variance / (1.0 + w * variance)
    if total(is_seen - has_site) > 0:
        y, noise = load(q.outcomes, row, 0), load(q.noise, row, 0)
        both = variance + noise
        result = where(has_site, result, -0.5 * ((y - mean) * (y - mean) / both + log(2 * math.pi * both)))
        new_mean = where(has_site, new_mean, y + (mean - y) * noise / both)
        new_variance = where(has_site, new_variance, variance * noise / both)
    _condition(q, row, is_seen, new_mean, new_variance)
    return where(is_seen, result, 0.0)


@inline
def _update_site(link: int, q: Approximation, row: int) -> tuple[Lanes, Lanes]:
    """Return the change in the log integral, and how far the row moved."""
    has_site, w, b, (now, width) = load(q.has_site, row, 0), load(q.w, row, 0), load(q.b, row, 0), marginal(q, row)
    # The cavity: what the prior and the other rows say of this one.
    variance = width / (1.0 - w * width)
    mean = variance * (now / width - b)
    log_mass, new_mean, new_variance = _tilted(link, q, row, mean, variance)
    new_variance = where_less(variance, new_variance, variance, new_variance)
    new_w, new_b = 1.0 / new_variance - 1.0 / variance, new_mean / new_variance - mean / variance
    change = log_mass - load(q.scales, row, 0) - _log_overlap(mean, variance, w, b)
    store(q.scales, row, 0, log_mass - _log_overlap(mean, variance, new_w, new_b))
    store(q.w, row, 0, where(has_site, new_w, 0.0))
    store(q.b, row, 0, where(has_site, new_b, 0.0))
    _condition(q, row, has_site, new_mean, new_variance)
    moved = _larger(absolute(new_mean - now) / sqrt(width), absolute(new_variance / width - 1.0))
    return where(has_site, change, 0.0), where(has_site, moved, 0.0)


@inline
def _correction(q: Approximation) -> Lanes:
    """The leading terms of what the sites leave out (Opper, Paquet and Winther 2013)."""
    result, size = splat(0.0), len(q.mean)
    for k in range(size):
        for m in range(k):
            rho = load(q.covariance, k * size + m, 0) / sqrt(marginal(q, k)[1] * marginal(q, m)[1])
            third = load(q.skewness, k, 0) * load(q.skewness, m, 0) * (1 / 6)
            fourth = load(q.kurtosis, k, 0) * load(q.kurtosis, m, 0) * (1 / 24)
            both_have_sites = load(q.has_site, k, 0) * load(q.has_site, m, 0)
            result += where(both_have_sites, rho * rho * rho * (third + rho * fourth), 0.0)
    return result


@uncounted
def propagate(rows: Rows, q: Approximation, draw: int) -> None:
    """Fit `q` to its dyads in one draw. `q.log_evidence` gets their log likelihoods, effects integrated out."""
    _start_from_prior(rows, q, draw)
    result, n_sites = splat(0.0), splat(0.0)
    for row in range(len(rows.links)):
        result, n_sites = result + _absorb(rows, q, draw, row), n_sites + load(q.has_site, row, 0)
    for _ in range(_MOST_SWEEPS):
        farthest = splat(0.0)
        for row in range(len(rows.links)):
            if total(load(q.has_site, row, 0)) > 0:
                change, moved = _update_site(rows.links[row], q, row)
                result, farthest = result + change, _larger(farthest, moved)
        # One site alone is right at once.
        if total(is_less(_SETTLED, farthest) * is_less(1.0, n_sites)) == 0:
            break
    store(q.log_evidence, 0, 0, result + _correction(q))
    for row in range(len(rows.links)):
        for lane, dyad in enumerate(q.dyads):
            q.sites[0, row, dyad], q.sites[1, row, dyad] = q.w[row, lane], q.b[row, lane]


@njit(cache=True, nogil=True, error_model="numpy")
def integrate(rows: Rows) -> Array:
    """Each dyad's log likelihood by draw and dyad, without the part that does not depend on η."""
    q, result, count = blank_approximation(rows), np.empty(rows.eta.shape[1:]), rows.eta.shape[2]
    for draw in range(rows.eta.shape[1]):
        for start in range(0, count, WIDTH):
            for lane in range(WIDTH):
                q.dyads[lane] = min(start + lane, count - 1)
            propagate(rows, q, draw)
            for lane, dyad in enumerate(q.dyads):
                result[draw, dyad] = q.log_evidence[0, lane]
    return result
