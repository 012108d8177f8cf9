"""Every kind of density against central differences, after tuning so that no change of variables is trivial."""

import made_up
import numpy as np
import pandas as pd
import pytest
from plain import assert_gradient

import blockfit as bf
from blockfit.regression.density import shards
from blockfit.regression.density.assemble import Density, Problem

KINDS = [("bernoulli", "logit"), ("bernoulli", "probit"), ("binomial", "logit"), ("binomial", "probit")]
KINDS += [("poisson", None), ("gaussian", None)]


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("family", "link"), KINDS)
@pytest.mark.parametrize("effects", [True, False])
def test_one_layer(family, link, directed, effects):
    assert_gradient(made_up.model(9, family, directed, link, unobserved=7, node_effects=effects, dyad_effects=effects))


def test_every_kind_of_prior():
    priors = {"dyad[kin]": bf.StudentT(3, 1, 2), "sender_sd": bf.Exponential(2), "dyad_sd": bf.Normal(1, 0.5)}
    assert_gradient(made_up.model(9, priors=priors | {"dyadic_reciprocity": bf.LKJ(4)}))
    assert_gradient(made_up.model(9, priors="assortative", blocks=["sex", "troop"], receiver="x + I(x**2)"))


@pytest.mark.parametrize("directed", [True, False])
def test_separate_groups(directed):
    pairs, nodes = made_up.tables(12, directed=directed)
    troop = nodes.set_index("id").troop
    pairs = pairs[pairs.sender.map(troop) == pairs.receiver.map(troop)]
    network = bf.read(pairs, nodes=nodes, directed=directed, separate="troop")
    assert_gradient(bf.Model(network, **made_up.arguments(directed=directed)))


@pytest.mark.parametrize("directed", [True, False])
def test_layers_of_mixed_families(directed):
    pairs, nodes = made_up.tables(8, directed=directed)
    for family in ("poisson", "gaussian"):
        pairs[family] = made_up.tables(8, family, directed, seed=len(family))[0].y
    pairs.loc[:3, "gaussian"] = np.nan
    network = bf.read(pairs, nodes=nodes, directed=directed)
    families = ["bernoulli", "poisson", "gaussian"]
    assert_gradient(bf.Model(network, outcome=["y", "poisson", "gaussian"], family=families, blocks="sex", dyad="kin"))


@pytest.mark.parametrize("directed", [True, False])
def test_binary_layers(directed):
    pairs, nodes = made_up.tables(13, directed=directed)
    pairs["z"] = made_up.tables(13, directed=directed, seed=1)[0].y
    pairs.loc[:5, "y"] = pairs.loc[4:9, "z"] = np.nan
    network = bf.read(pairs, nodes=nodes, directed=directed)
    assert_gradient(bf.Model(network, outcome=["y", "z"], link=["probit", "logit"], blocks="sex", dyad="kin"))


@pytest.mark.parametrize("directed", [True, False])
def test_waves(directed):
    waves = [made_up.tables(7, "binomial", directed, seed=day)[0].assign(day=day) for day in (1, 2, 4)]
    network = bf.read(pd.concat(waves), nodes=made_up.tables(7)[1], directed=directed, time="day")
    assert_gradient(bf.Model(network, **made_up.arguments("binomial", directed), by_wave="dyad"))


@pytest.mark.parametrize("dyad_effects", [True, False])
def test_two_reports(dyad_effects):
    pairs, nodes = made_up.tables(9)
    pairs["got"] = made_up.tables(9, seed=1)[0].y
    pairs.loc[:5, "y"] = pairs.loc[4:9, "got"] = np.nan
    reports = bf.Reports("y", "got", recall="x", duplication="sex")
    network = bf.read(pairs, nodes=nodes, directed=True)
    assert_gradient(bf.Model(network, outcome=reports, blocks="sex", dyad="kin", dyad_effects=dyad_effects))


@pytest.mark.parametrize(("directed", "link"), [(True, "logit"), (False, "probit")])
def test_hidden_animals(directed, link):
    pairs, nodes = made_up.tables(9, "binomial", directed)
    network = bf.read(pairs, nodes=nodes.assign(seen=[*range(40, 48), np.nan]), directed=directed)
    detection = bf.Detection("seen", 50, predictors="x")
    assert_gradient(bf.Model(network, **made_up.arguments("binomial", directed, link), detection=detection))


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_shards_give_the_same_bits_on_any_number_of_threads(family, monkeypatch):
    design = made_up.model(14, family).design
    whole = Density(Problem.of(design))
    monkeypatch.setattr(shards, "SMALLEST_SHARD", 16)
    one, three = (Density(Problem.of(design), threads) for threads in (1, 3))
    assert len(one.likelihoods) == 4
    position = np.random.default_rng(0).normal(0, 0.3, whole.n_core)
    assert one(position)[0] == three(position)[0] == pytest.approx(whole(position)[0], rel=1e-12)
    np.testing.assert_array_equal(one(position)[1], three(position)[1])
    np.testing.assert_allclose(one(position)[1], whole(position)[1], rtol=1e-9, atol=1e-10)
