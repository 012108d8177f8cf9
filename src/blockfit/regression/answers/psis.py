"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024), for many dyads at once.

ArviZ gives the same numbers one dyad at a time, which would take longer than the sampling.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from blockfit.regression.answers.links import invert_in_place
from blockfit.regression.pairs import Array

LEAST_DRAWS = 25


def largest_trusted_shape(n_draws: int) -> float:
    return min(1 - 1 / math.log10(n_draws), 0.7)


@njit(cache=True, nogil=True, error_model="numpy")
def _shapes(candidates: Array, excess: Array) -> Array:
    """For each row's candidates b, the mean of log(1 − b × excess). A product needs a logarithm only now and then."""
    sums, products = np.zeros(candidates.shape), np.empty(candidates.shape[1])
    for row in range(len(excess)):
        own, products[:] = candidates[row], 1.0
        for x in excess[row]:
            is_extreme = False
            for k in range(len(own)):
                products[k] *= 1 - own[k] * x
                is_extreme |= (products[k] < 1e-100) | (products[k] > 1e100)
            if is_extreme:
                for k in range(len(own)):
                    sums[row, k] += math.log(products[k])
                    products[k] = 1.0
        for k in range(len(own)):
            sums[row, k] += math.log(products[k])
    return sums / excess.shape[1]


def _pareto_fit(excess: Array) -> tuple[Array, Array]:
    """The shape and scale for each sorted row (Zhang and Stephens 2009), with the shape drawn a little towards 0.5."""
    size = excess.shape[1]
    count = 30 + int(math.sqrt(size))
    grid = 1 - np.sqrt(count / (np.arange(count) + 0.5))
    candidates = grid / (3 * excess[:, [int(size / 4 + 0.5) - 1]]) + 1 / excess[:, -1:]
    shapes = _shapes(candidates, excess)
    profile = size * (np.log(-candidates / shapes) - shapes - 1)
    weights = invert_in_place("log", profile - profile.max(axis=1, keepdims=True))
    b = np.vecdot(candidates, weights) / weights.sum(axis=1)
    shape = _shapes(b[:, None], excess)[:, 0]
    return (size * shape + 5) / (size + 10), -shape / b


def leave_one_out(log_likelihood: Array) -> Array:
    """From values by draw and dyad: each dyad's log predictive density when left out, when kept, and Pareto shape."""
    n_draws = len(log_likelihood)
    size = int(3 * math.sqrt(n_draws) if n_draws > 225 else n_draws / 5)
    lowest = log_likelihood.min(axis=0)
    weights = np.subtract(lowest[:, None], log_likelihood.T, order="C")
    invert_in_place("log", np.maximum(weights, -690, out=weights))
    kept = lowest + np.log(np.reciprocal(weights).mean(axis=1))
    weights.partition(n_draws - size - 1, axis=1)
    body, tail = weights[:, :-size], np.sort(weights[:, -size:], axis=1)
    with np.errstate(all="ignore"):
        shape, scale = _pareto_fit(tail - body[:, -1:])
        quantiles = np.expm1(-shape[:, None] * np.log1p(-(np.arange(size) + 0.5) / size)) * (scale / shape)[:, None]
    # No tail can be fitted to weights that repeat. Those of a likelihood that hardly varies need none.
    fitted = np.isfinite(shape) & (scale > 0)
    smoothed = np.where(fitted[:, None], np.minimum(body[:, -1:] + quantiles, 1), tail)
    left_out = np.log((n_draws - size + (smoothed / tail).sum(axis=1)) / (body.sum(axis=1) + smoothed.sum(axis=1)))
    return np.array([lowest + left_out, kept, np.where(fitted, shape, np.where(body[:, -1] > 0.5, 0, np.inf))])
