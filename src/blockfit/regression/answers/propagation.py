"""A dyad's likelihood with its own effects integrated out, given a posterior draw of everything else.

A dyad has a row for each layer and direction. Its whole predictors x = η + d are jointly normal, and each observed row
multiplies that by a likelihood. Expectation propagation (Minka 2001) stands a site exp(−½wx² + bx) in for each. That
is exact for Gaussian rows and for one row of any family, and its cost grows gently with the number of rows.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from blockfit.regression.answers.links import log_likelihood, log_likelihood_at
from blockfit.regression.density.lanes import WIDTH, lanes, load, splat, store, total, where_less
from blockfit.regression.density.special import exp
from blockfit.regression.density.tape import inline
from blockfit.regression.pairs import Array, Nodes

# The trapezoid rule's points, and their number to a standard deviation.
_POINTS, _POINTS_AN_SD = 32, 2.5
# The error in the log likelihood is of second order in the last sweep's moves, which are measured in sds.
_SETTLED, _MOST_SWEEPS = 0.1, 30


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
    """The normal that stands in for one dyad's posterior."""

    mean: Array
    covariance: Array
    #: Each dyad's sites, by dyad and row. They start each draw where the last one left them.
    w: Array
    b: Array
    #: Each site's log scale, and the skewness and excess kurtosis that it cannot stand for.
    scales: Array
    cumulants: Array
    #: Working space: a column of the covariance, and the integrand.
    column: Array
    heights: Array


@inline
def blank_approximation(rows: Rows) -> Approximation:
    size, count = rows.outcomes.shape
    mean, column, scales = np.zeros(size), np.zeros(size), np.zeros(size)
    w, b = np.zeros((count, size)), np.zeros((count, size))
    return Approximation(
        mean, np.zeros((size, size)), w, b, scales, np.zeros((size, 2)), column, np.zeros((2, _POINTS))
    )


@inline
def visibility(rows: Rows, draw: int, dyad: int) -> float:
    return rows.visible[draw, dyad] if rows.visible.size else 1.0


@inline
def _tilted(
    outcome: tuple[int, float, float, float], mean: float, variance: float, centre: float, sd: float, heights: Array
) -> tuple[float, float, float, float, float]:
    """The log integral and four cumulants of a normal times a likelihood. The grid moves until it fits around them."""
    mass = shift = spread = peak = step = 0.0
    for _ in range(60):
        step, highest = sd / _POINTS_AN_SD, splat(-np.inf)
        for k in range(0, _POINTS, WIDTH):
            x = centre + step * (lanes(0.5, 1.5, 2.5, 3.5) + (k - _POINTS / 2))
            height = log_likelihood(*outcome, x) - (x - mean) * (x - mean) * (0.5 / variance)
            store(heights, 0, k, height)
            highest = where_less(highest, height, height, highest)
        store(heights, 1, 0, highest)
        peak = max(heights[1, 0], heights[1, 1], heights[1, 2], heights[1, 3])
        zeroth, first, second = splat(0.0), splat(0.0), splat(0.0)
        for k in range(0, _POINTS, WIDTH):
            place, weight = lanes(0.5, 1.5, 2.5, 3.5) + (k - _POINTS / 2), exp(load(heights, 0, k) - peak)
            store(heights, 0, k, weight)
            zeroth, first, second = zeroth + weight, first + weight * place, second + weight * place * place
        mass = total(zeroth)
        shift = total(first) / mass
        spread = math.sqrt(max(total(second) / mass - shift * shift, 0.25))
        centre += step * shift
        if abs(shift) < _POINTS_AN_SD and 0.6 < spread / _POINTS_AN_SD < 1.2:
            break
        sd = 2 * sd if abs(shift) > 0.4 * _POINTS else step * spread
    third, fourth = splat(0.0), splat(0.0)
    for k in range(0, _POINTS, WIDTH):
        z = (lanes(0.5, 1.5, 2.5, 3.5) + (k - _POINTS / 2 - shift)) * (1 / spread)
        cubed = load(heights, 0, k) * z * z * z
        third, fourth = third + cubed, fourth + cubed * z
    log_mass = peak + math.log(mass * step / math.sqrt(2 * math.pi * variance))
    return log_mass, centre, (step * spread) ** 2, total(third) / mass, total(fourth) / mass - 3


@inline
def _log_overlap(mean: float, variance: float, w: float, b: float) -> float:
    """The log integral of a normal times a site."""
    stretch = 1 + w * variance
    return 0.5 * ((b * b * variance + 2 * b * mean - w * mean * mean) / stretch - math.log(stretch))


@inline
def _condition(q: Approximation, row: int, mean: float, variance: float) -> None:
    """Give one row this mean and variance, and let the others follow it."""
    size, old = len(q.mean), q.covariance[row, row]
    pull, shrink = (mean - q.mean[row]) / old, (old - variance) / (old * old)
    for k in range(size):
        q.column[k] = q.covariance[row, k]
    for k in range(size):
        q.mean[k] += pull * q.column[k]
        factor = shrink * q.column[k]
        for m in range(size):
            q.covariance[k, m] -= factor * q.column[m]
    q.covariance[row, row] = variance


@inline
def has_site(rows: Rows, row: int, draw: int, dyad: int) -> bool:
    return rows.amounts[row, dyad] > 0 and rows.noise[row, dyad] == np.inf and rows.covariances[draw, row, row] > 0


@inline
def _correction(q: Approximation) -> float:
    """The leading terms of what the sites leave out (Opper, Paquet and Winther 2013)."""
    result, c = 0.0, q.cumulants
    for k in range(len(c)):
        for m in range(k):
            if c[k, 1] * c[m, 1] != 0:
                rho = q.covariance[k, m] / math.sqrt(q.covariance[k, k] * q.covariance[m, m])
                result += rho**3 * (c[k, 0] * c[m, 0] / 6 + rho * c[k, 1] * c[m, 1] / 24)
    return result


@inline
def propagate(rows: Rows, q: Approximation, draw: int, dyad: int) -> float:
    """Fit `q` to one dyad in one draw, and return the log likelihood with its effects integrated out."""
    size, visible, result, n_sites = len(q.mean), visibility(rows, draw, dyad), 0.0, 0
    for row in range(size):
        q.mean[row] = rows.eta[row, draw, dyad]
        q.scales[row] = q.cumulants[row, 0] = q.cumulants[row, 1] = 0.0
        for other in range(size):
            q.covariance[row, other] = rows.covariances[draw, row, other]
    for row in range(size):
        y, amount, noise = rows.outcomes[row, dyad], rows.amounts[row, dyad], rows.noise[row, dyad]
        mean, variance = q.mean[row], q.covariance[row, row]
        if has_site(rows, row, draw, dyad):
            w, b, n_sites = q.w[dyad, row], q.b[dyad, row], n_sites + 1
            result += _log_overlap(mean, variance, w, b)
            _condition(q, row, (mean + b * variance) / (1 + w * variance), variance / (1 + w * variance))
        elif amount > 0 and noise < np.inf:
            both = variance + noise
            result -= 0.5 * ((y - mean) ** 2 / both + math.log(2 * math.pi * both))
            _condition(q, row, y + (mean - y) * noise / both, variance * noise / both)
        elif amount > 0:
            result += log_likelihood_at(rows.links[row], y, amount, visible, mean)
    for _ in range(_MOST_SWEEPS if n_sites > 1 else n_sites):
        moved = 0.0
        for row in range(size):
            if not has_site(rows, row, draw, dyad):
                continue
            w, b, now, sd = q.w[dyad, row], q.b[dyad, row], q.mean[row], math.sqrt(q.covariance[row, row])
            # The cavity: what the prior and the other rows say of this one.
            variance = 1 / (1 / (sd * sd) - w)
            mean = variance * (now / (sd * sd) - b)
            outcome = rows.links[row], rows.outcomes[row, dyad], rows.amounts[row, dyad], visible
            log_mass, new_mean, new_variance, skewness, kurtosis = _tilted(outcome, mean, variance, now, sd, q.heights)
            q.cumulants[row, 0], q.cumulants[row, 1] = skewness, kurtosis
            new_variance = min(new_variance, variance)
            q.w[dyad, row], q.b[dyad, row] = 1 / new_variance - 1 / variance, new_mean / new_variance - mean / variance
            overlap = _log_overlap(mean, variance, q.w[dyad, row], q.b[dyad, row])
            result += log_mass - q.scales[row] - _log_overlap(mean, variance, w, b)
            q.scales[row] = log_mass - overlap
            moved = max(moved, abs(new_mean - now) / sd, abs(new_variance / (sd * sd) - 1))
            _condition(q, row, new_mean, new_variance)
        if moved < _SETTLED:
            break
    return result + _correction(q)


@njit(cache=True, nogil=True, error_model="numpy")
def integrate(rows: Rows) -> Array:
    """Each dyad's log likelihood by draw and dyad, without the part that does not depend on η."""
    q, result = blank_approximation(rows), np.empty(rows.eta.shape[1:])
    for draw in range(rows.eta.shape[1]):
        for dyad in range(rows.eta.shape[2]):
            result[draw, dyad] = propagate(rows, q, draw, dyad)
    return result
