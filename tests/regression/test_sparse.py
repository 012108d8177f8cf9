"""The O(nodes + ties) likelihood against the one that visits every pair, and against quadrature."""

import made_up
import numpy as np
import pytest
from plain import assert_gradient, dyad_log_probability, largest_shift, parameters_and_likelihood

import blockfit as bf
from blockfit.regression.density.sparsity import Sparsity

KINDS = [("bernoulli", "logit"), ("bernoulli", "probit"), ("poisson", None)]


def sparse_model(family, link, directed, separate=None, n=16, **changes):
    pairs, nodes = made_up.tables(n, family, directed, link, intercept=-1.5)
    pairs.loc[3:8, "y"] = np.nan
    kin = pairs.loc[pairs.kin > 0.8, ["sender", "receiver", "kin"]]
    if separate:
        troop = nodes.set_index("id").troop
        pairs = pairs[pairs.sender.map(troop) == pairs.receiver.map(troop)]
    ties = pairs.loc[pairs.y != 0, ["sender", "receiver", "y"]]
    network = bf.read(ties, nodes=nodes, dyadic={"kin": kin}, directed=directed, separate=separate)
    exposure = {"exposure": 1.5} if family == "poisson" else {}
    return bf.Model(network, **made_up.arguments(family, directed, link) | exposure | changes)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("family", "link"), KINDS)
@pytest.mark.parametrize("effects", [True, False])
def test_gradient(family, link, directed, effects):
    assert_gradient(sparse_model(family, link, directed, dyad_effects=effects), "sparse")


def test_gradient_with_an_interaction_of_pair_predictors():
    assert_gradient(sparse_model("bernoulli", "logit", True, dyad="kin + kin:same(sex)"), "sparse")


@pytest.mark.parametrize("separate", [None, "troop"])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("family", "link"), KINDS)
@pytest.mark.parametrize("effects", [True, False])
def test_value_is_the_plain_sum_over_dyads(family, link, directed, effects, separate):
    model = sparse_model(family, link, directed, separate, dyad_effects=effects)
    design, layer = model.design, model.design.layers[0]
    draw, value, visited = parameters_and_likelihood(design, "sparse")
    i, j = design.pairs.dyads()
    kept = ~np.isin(i * 100 + j, visited[0] * 100 + visited[1])
    ends = [(i[kept], j[kept]), (j[kept], i[kept])][: design.directions]
    eta = np.array([design.linear_predictor(draw, *end)[0] for end in ends])
    y = np.array([layer.observe(*end)[0] for end in ends])
    sd, rho = (*(draw["parameters"][0, design.dyad_covariance.positions] if effects else ()), 0, 0)[:2]
    expected = [
        dyad_log_probability(family, link, *pair, layer.amount, sd, rho) for pair in zip(y.T, eta.T, strict=True)
    ]
    assert value == pytest.approx(sum(expected), abs=5e-3)


def test_same_posterior_as_the_exact_likelihood():
    model = sparse_model("poisson", None, True, n=24)
    exact, sparse = (model.fit(seed=1, chains=2, draws=500, likelihood=how).summary() for how in ("exact", "sparse"))
    assert ((exact["mean"] - sparse["mean"]).abs() < 4 * np.hypot(exact.mcse_mean, sparse.mcse_mean)).all()
    np.testing.assert_allclose(sparse.sd, exact.sd, rtol=0.2)


def test_no_mean_moves_by_a_twentieth_of_its_sd():
    assert largest_shift(sparse_model("bernoulli", "logit", True, n=100).design, 40) < 0.05


def test_chosen_for_large_sparse_networks_only():
    def chosen(n, **arguments):
        network = bf.sbm([n // 2, n // 2], np.full((2, 2), 5 / n), directed=True, seed=1)
        return Sparsity.of(bf.Model(network, **arguments).design, "auto").name

    assert chosen(2_000, blocks="block") == "sparse"
    assert chosen(100, blocks="block") == "exact"
    assert chosen(2_000, dyad="same(block)") == "exact"


def test_a_dense_predictor_is_named_when_it_rules_the_sparse_likelihood_out():
    with pytest.raises(bf.InputError, match=r"absdiff\(x\)"):
        sparse_model("bernoulli", "logit", True, dyad="absdiff(x)").fit(likelihood="sparse")
