"""A rare predictor whose pairs have no ties at all."""

import made_up
import numpy as np
import pytest
from plain import tuned_density
from scipy import special, stats

import blockfit as bf
from blockfit.regression.density.assemble import Density
from blockfit.regression.sampling.walls import walls_of

WIDE = {"dyad[rare]": bf.Normal(0, 30)}


@pytest.fixture(scope="module")
def pairs():
    pairs, _ = made_up.tables(40)
    return pairs.assign(rare=1.0 * ((pairs.y == 0) & (pairs.index % 20 == 0)))


def model(pairs, dyad="rare", **arguments):
    nodes = made_up.tables(40)[1]
    nodes.loc[3, "x"] = np.nan
    return bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome="y", dyad=dyad, **arguments)


def test_only_a_wall_gets_a_bend_and_its_gradient_is_right(pairs):
    density = tuned_density(model(pairs, "rare + kin", priors=WIDE).design)
    density.problem.bends = list(walls_of(density).values())
    assert len(density.problem.bends) == 1
    bent, axis = Density(density.problem), density.problem.bends[0].axis[0, : density.size]
    for t in (-6, -1, 0.3, 2, 6):
        position, steps = t * axis / np.linalg.norm(axis), 1e-5 * np.eye(bent.size)[-9:]
        slopes = [(bent(position + step)[0] - bent(position - step)[0]) / 2e-5 for step in steps]
        np.testing.assert_allclose(bent(position)[1][-9:], slopes, atol=1e-4)


@pytest.mark.parametrize("sender", [None, "x"])
def test_the_posterior_is_that_of_quadrature_at_the_first_try(pairs, sender):
    # The gap in x brings the other sampler, and its prior keeps it out of the posterior.
    priors = WIDE | {"intercept": bf.Normal(0, 2)} | ({"sender[x]": bf.Normal(0, 1e-4)} if sender else {})
    fit = model(pairs, sender=sender, node_effects=False, dyad_effects=False, priors=priors).fit(seed=1)
    assert fit.converged
    assert not fit.run.notes
    intercept, slope = np.meshgrid(np.linspace(-1.5, 0.5, 201), np.linspace(-180, 5, 3_701))
    log_density = stats.norm.logpdf(intercept, 0, 2) + stats.norm.logpdf(slope, 0, 30)
    for (y, rare), count in pairs.groupby(["y", "rare"]).size().items():
        log_density += count * special.log_expit((2 * y - 1) * (intercept + rare * slope))
    weights, found = special.softmax(log_density), fit.summary().loc["dyad[rare]"]
    mean = (weights * slope).sum()
    assert found["mean"] == pytest.approx(mean, abs=4 * found.mcse_mean)
    assert found.sd == pytest.approx(np.sqrt((weights * (slope - mean) ** 2).sum()), abs=4 * found.mcse_sd)
