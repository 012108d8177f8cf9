"""Estimating the Gaussian factor (W, b) that each pair's outcome puts on its whole predictor."""

import numpy as np
from scipy.special import softmax, xlog1py, xlogy

from blockfit.regression.density.likelihood import PINNED, Likelihood
from blockfit.regression.design import Design
from blockfit.regression.families import Family
from blockfit.regression.pairs import Array

#: Where a pair's likelihood is looked at, in sds of its effect.
_GRID = np.linspace(-4, 4, 13)[:, None, None]
#: All pairs are updated at once, so a full step can overshoot.
_DAMPING = 0.8


def start_dyad_factors(design: Design, likelihood: Likelihood) -> None:
    """Match each pair's likelihood around its own outcome."""
    if likelihood.effects is None:
        return
    factors, dyads = likelihood.effects.factors, likelihood.dyads
    for k in likelihood.plan.sampled:
        layer, rows, y, amount = design.layers[k], _rows(likelihood, k), dyads.outcomes[k], dyads.amounts[k]
        if layer.family.name == "gaussian":
            estimate, slope, precision = y, np.zeros_like(y), amount / (PINNED * layer.unit) ** 2
        else:
            estimate = layer.family.estimate(y, np.where(amount > 0, amount, 1))
            estimate = np.where(y == 0, np.minimum(estimate, layer.centre), estimate)
            slope, precision = layer.family.curvature(y, estimate, amount)
        factors.set_precision(rows, rows, precision)
        factors.linear[rows] = precision * estimate + slope


def refresh_dyad_factors(design: Design, likelihood: Likelihood) -> None:
    """A step of expectation propagation, from a forward pass with u = 0.

    Each factor is moved until it gives the effect the mean and variance that the true likelihood does. The likelihood
    of a zero is a wall on one side only, which the curvature at any one point misses.
    """
    stage, dyads = likelihood.effects, likelihood.dyads
    if stage is None:
        return
    variances = stage.variances()
    for k in likelihood.plan.sampled:
        if (layer := design.layers[k]).family.name == "gaussian":
            continue
        rows, seen = _rows(likelihood, k), dyads.amounts[k] > 0
        mean, variance = np.where(seen, stage.result.value[rows], 0), variances[rows]
        precision, linear = stage.factors.diagonal(rows), stage.factors.linear[rows]
        offsets = np.sqrt(variance) * _GRID
        outcome = _log_likelihood(layer.family, dyads.outcomes[k], mean + offsets, dyads.amounts[k], likelihood)
        without_factor = (0.5 * (precision - 1 / variance) * offsets + precision * mean - linear) * offsets
        weights = softmax(outcome + without_factor, axis=0)
        shift = (weights * offsets).sum(axis=0)
        matched = np.maximum((weights * offsets**2).sum(axis=0) - shift**2, 0.1 * variance)
        gain = np.maximum(1 / matched - 1 / variance, -precision)
        stage.factors.set_precision(rows, rows, precision + _DAMPING * seen * gain)
        stage.factors.linear[rows] += _DAMPING * seen * (gain * (mean + shift) + shift / variance)


def _rows(likelihood: Likelihood, layer: int) -> np.ndarray:
    return likelihood.plan.first_row(layer) + np.arange(likelihood.plan.design.directions)


def _log_likelihood(family: Family, y: Array, eta: Array, amount: Array, likelihood: Likelihood) -> Array:
    if likelihood.log_visible is None:
        return np.nan_to_num(family.log_probability(y, np.minimum(eta, 500), amount))
    p = np.clip(family.inverse_link(eta) * np.exp(likelihood.log_visible.value), 1e-300, 1 - 1e-12)
    return xlogy(y, p) + xlog1py(amount - y, -p)
