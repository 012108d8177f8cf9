"""Binary ties in several layers, against plain quadrature over their dyad effects."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from blockfit.regression.density.lanes import padded
from blockfit.regression.density.tape import Tape, run
from blockfit.regression.density.thresholds import add_thresholds, n_coordinates

CURVES = {"logit": special.expit, "probit": special.ndtr}


def marginal(eta, effects, covariance, signs, links, points):
    """The kernel's density of one dyad, summed over a grid of its free coordinates. `effects` are the given rows'."""
    line = np.linspace(-7, 7, points)
    grid = np.array(list(itertools.product(line, repeat=n_coordinates(links))))
    tape, width = Tape(), padded(len(grid))

    def everywhere(values):
        return np.repeat(np.array(values, float)[:, None], width, axis=1)

    free = tape.reading(np.ascontiguousarray(np.pad(grid.T, ((0, 0), (0, width - len(grid))))))
    signals = tape.reading(everywhere(eta)), tape.reading(everywhere(eta[: len(effects)] + effects))
    pointwise = add_thresholds(tape, *signals, tape.reading(covariance), everywhere(signs), links, free)
    run(tape.steps())
    return np.exp(pointwise[0, : len(grid)]).sum() * ((line[1] - line[0]) / np.sqrt(2 * np.pi)) ** grid.shape[1]


def quadrature(eta, effects, covariance, signs, links, points):
    given = len(effects)
    slopes = covariance[given:, :given] @ np.linalg.inv(covariance[:given, :given])
    factor = np.linalg.cholesky(covariance[given:, given:] - slopes @ covariance[:given, given:])
    line = np.linspace(-8, 8, points)
    z = np.reshape(np.meshgrid(*[line] * len(links)), (len(links), -1))
    whole = (eta[given:] + slopes @ effects)[:, None] + factor @ z
    terms = [CURVES[link](sign * row) for link, sign, row in zip(links, signs, whole, strict=True) if sign]
    return np.prod([*terms, *(stats.norm.pdf(z) * (line[1] - line[0]))], axis=0).sum()


@pytest.mark.parametrize("eta", [-25, -8, -1, 0, 3])
@pytest.mark.parametrize("sd", [0.01, 1, 10])
def test_normal_noise_of_random_size_is_logistic(eta, sd):
    dyad = np.array([eta]), np.zeros(0), np.array([[sd**2]], float), [1], ["logit"]
    assert marginal(*dyad, 200) == pytest.approx(quadrature(*dyad, 2_000), rel=1e-4)


@pytest.mark.parametrize(("sd", "rho"), [(0.01, 0.0), (1, 0.98), (3, -0.6), (10, 0.9)])
@pytest.mark.parametrize("links", [["logit", "logit"], ["probit", "logit"]])
def test_two_ties_beside_a_given_effect(links, sd, rho):
    correlation = np.array([[1, 0.3, 0.3 * rho], [0.3, 1, rho], [0.3 * rho, rho, 1]])
    covariance, scale = correlation * np.outer([0.7, sd, sd], [0.7, sd, sd]), np.hypot(sd, 1.5)
    for signs in itertools.product([1, -1, 0], repeat=2):
        dyad = np.array([2, -1.5 * scale, -0.5 * scale]), np.array([0.9]), covariance, signs, links
        assert marginal(*dyad, 29) == pytest.approx(quadrature(*dyad, 301), rel=1e-3)


def test_three_ties():
    covariance = np.array([[4, 2, -1], [2, 3, 0.5], [-1, 0.5, 2]], float)
    for signs in itertools.product([1, -1], repeat=3):
        dyad = np.array([-2, 1, -0.5]), np.zeros(0), covariance, signs, ["probit", "logit", "probit"]
        assert marginal(*dyad, 29) == pytest.approx(quadrature(*dyad, 61), rel=1e-3)
