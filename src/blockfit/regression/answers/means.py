"""The expected tie of a pair whose own effect is not known: the inverse link, averaged over that effect."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
from numba import njit

from blockfit.regression.answers.links import invert_in_place
from blockfit.regression.density.pair_table import smoothed_curve
from blockfit.regression.families import LATENT_VARIANCE, Family
from blockfit.regression.pairs import Array
from blockfit.regression.parameters import Draws
from blockfit.regression.predictors import Predictor

# The logit of E[logistic(η + d)] is nearly straight in z = η/√(σ² + v), so straight lines between these points and
# between rows at steps in asinh(σ/√v) give the mean to about one part in a thousand.
_REACH, _POINTS_A_UNIT, _ROWS_A_UNIT = 12, 16, 32
_NOISE_SD = math.sqrt(LATENT_VARIANCE["logit"])


@cache
def _log_odds(row: int) -> Array:
    sd = _NOISE_SD * math.sinh(row / _ROWS_A_UNIT)
    z = np.arange(-_REACH * _POINTS_A_UNIT, 1) / _POINTS_A_UNIT
    mean = smoothed_curve("logit", z * math.hypot(sd, _NOISE_SD), sd)
    left = np.log(mean) - np.log1p(-mean)
    return np.r_[left, -left[-2::-1]]


@njit(cache=True, nogil=True)
def _look_up(eta: Array, points_a_unit: Array, table: Array, rows: Array) -> Array:
    result, last = np.empty(eta.shape), table.shape[1] - 2
    # Each stretch of a draw's line, as its value at place zero and its slope.
    starts, slopes = np.empty(last + 1), np.empty(last + 1)
    for draw in range(len(eta)):
        row = int(rows[draw])
        below, above, share = table[row], table[row + 1], rows[draw] - row
        for cell in range(last + 1):
            left = below[cell] + share * (above[cell] - below[cell])
            slopes[cell] = below[cell + 1] + share * (above[cell + 1] - below[cell + 1]) - left
            starts[cell] = left - cell * slopes[cell]
        scale, given, found = points_a_unit[draw], eta[draw], result[draw]
        for k in range(len(given)):
            place = given[k] * scale + _REACH * _POINTS_A_UNIT
            # NaN fails the test, so it never becomes an index. Beyond the table the last stretch goes on.
            stretch = np.uint32(min(place, float(last)) if place > 0 else 0.0)
            found[k] = starts[stretch] + place * slopes[stretch]
    return result


def expected_tie(family: Family, eta: Array, sd: Array) -> Array:
    """The probability, rate or mean by draw and pair, where each draw's pair effects have the spread `sd`."""
    if family.link == "identity" or not sd.any():
        linked = eta.copy()
    elif family.link == "log":
        linked = np.add(eta, 0.5 * sd[:, None] ** 2, order="C")
    elif family.link == "probit":
        linked = np.multiply(eta, 1 / np.hypot(1, sd)[:, None], order="C")
    else:
        rows = np.arcsinh(sd / _NOISE_SD) * _ROWS_A_UNIT
        first = int(rows.min())
        table = np.array([_log_odds(row) for row in range(first, int(rows.max()) + 2)])
        linked = _look_up(np.ascontiguousarray(eta), _POINTS_A_UNIT / np.hypot(sd, _NOISE_SD), table, rows - first)
    return invert_in_place(family.link, linked)


def expected_ties(predictor: Predictor, draws: Draws) -> Array:
    """By draw and pair."""
    design, layer = predictor.design, predictor.layer
    return expected_tie(design.layers[layer].family, predictor.eta(draws), design.pair_sd(draws["parameters"], layer))
