"""Slow, plain calculations to check the regression's kernels against."""

from dataclasses import replace

import numpy as np
from scipy import special, stats

from blockfit.regression.density.assemble import Density, Problem
from blockfit.regression.density.sparsity import Sparsity
from blockfit.regression.density.tape import run
from blockfit.regression.sampling import nuts
from blockfit.regression.sampling.ridge import ridge_of
from blockfit.regression.sampling.tuning import tune


def pair_log_probability(family, link, y, eta, amount):
    if np.isnan(y):
        return np.zeros_like(eta)
    if family == "poisson":
        return stats.poisson.logpmf(y, amount * np.exp(eta))
    log_curve = special.log_expit if link == "logit" else special.log_ndtr
    return np.log(special.comb(amount, y)) + y * log_curve(eta) + (amount - y) * log_curve(-eta)


def dyad_log_probability(family, link, y, eta, amount, sd, rho, points=121):
    """One or two outcomes with their dyad effects integrated out, on a square grid of independent normals."""
    z = np.linspace(-9, 9, points)
    log_weights = stats.norm.logpdf(z) + np.log(z[1] - z[0])
    first = pair_log_probability(family, link, y[0], eta[0] + sd * z, amount) + log_weights
    if len(y) == 1:
        return special.logsumexp(first)
    back = eta[1] + sd * (rho * z[:, None] + np.sqrt(1 - rho**2) * z)
    return special.logsumexp(first[:, None] + pair_log_probability(family, link, y[1], back, amount) + log_weights)


def tuned_density(design, likelihood="exact"):
    density = Density(Problem.of(design, Sparsity.of(design, likelihood)))
    tune(density)
    return density


def largest_shift(design, draws):
    """A bound on how far the sparse likelihood of binary ties moves any posterior mean, in that quantity's sds.

    The exact posterior is the sparse one with weights w, so a mean moves by cov(x, w)/E[w]: at most sd(w)/E[w].
    """
    density = tuned_density(design, "sparse")
    density.problem.bends = list(ridge_of(density).values())
    visiting = Problem.of(design)
    sparse = Density(density.problem)
    exact = Density(replace(sparse.problem, shards=visiting.shards, dyad_factors=visiting.dyad_factors, listed=None))
    positions, stop = [], np.zeros(1, np.int64)
    settings, start = nuts.Settings(30, draws, 1, 0.8), nuts.random_start(sparse, 1)
    nuts.sample(sparse, settings, 1, start, lambda _, position: positions.append(position.copy()), stop)
    gaps = np.array([exact(position)[0] - sparse(position)[0] for position in positions[-draws:]])
    return stats.variation(np.exp(gaps - gaps.mean()))


def parameters_and_likelihood(design, likelihood):
    """A plausible draw, the value there of the density's last stage, and the dyads that it leaves to others."""
    density = tuned_density(design, likelihood)
    position = np.random.default_rng(0).normal(0, 0.7, density.size)
    density(position)
    value = run(density.tape.steps(len(density.tape) - 1, gradient=False))
    return {name: x[None] for name, x in density.draw(position).items()}, value, density.problem.listed.visited


def assert_gradient(model, likelihood="exact"):
    density, rng = tuned_density(model.design, likelihood), np.random.default_rng(1)
    position = rng.normal(0, 0.7, density.size)
    value, gradient = density(position)
    assert np.isfinite(value)
    picked = np.r_[np.arange(density.n_core), rng.integers(density.size, size=20)]
    steps = 1e-4 * np.eye(density.size)[picked]
    differences = [(density(position + step)[0] - density(position - step)[0]) / 2e-4 for step in steps]
    np.testing.assert_allclose(gradient[picked], differences, rtol=1e-4, atol=1e-4)
