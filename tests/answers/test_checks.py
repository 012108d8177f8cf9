"""Predictive checks, prior sensitivity and the printed result."""

import fitted
import made_up
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from arviz_stats import psense
from hypothesis import given
from hypothesis import strategies as st

import blockfit as bf
from blockfit.regression.answers import checks, replicas
from blockfit.regression.answers.shapes import shape_of


@given(st.sets(st.tuples(st.integers(0, 8), st.integers(0, 8)).filter(lambda pair: pair[0] != pair[1]), min_size=1))
def test_statistics_match_networkx(ties):
    graph = nx.empty_graph(9, nx.DiGraph)
    graph.add_edges_from(ties)
    expected = [np.std([degree for _, degree in degrees]) for degrees in (graph.out_degree, graph.in_degree)]
    expected += [nx.reciprocity(graph), nx.transitivity(graph.to_undirected())]
    assert list(shape_of(*np.array(list(ties)).T.copy(), 9, directed=True).values()) == pytest.approx(expected)


def test_triangles_that_the_model_lacks_are_named():
    graph = nx.random_geometric_graph(60, 0.25, seed=1)
    fit = fitted.briefly(bf.Model(bf.read(nx.to_numpy_array(graph), directed=False)))
    table = fit.check()
    assert table.observed["transitivity"] == pytest.approx(nx.transitivity(graph))
    assert table.observed["density"] == pytest.approx(nx.density(graph))
    assert list(table.index[table.missed]) == ["transitivity"]
    assert "closes more triangles" in checks.check_sentences(fit)[0]


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
def test_the_true_model_passes_and_one_without_reciprocity_does_not(family):
    pairs, nodes = made_up.tables(40, family, dyad_sd=3)
    network, arguments = bf.read(pairs, nodes=nodes, directed=True), made_up.arguments(family)
    assert not fitted.briefly(bf.Model(network, **arguments)).check().missed.any()
    assert fitted.briefly(bf.Model(network, **arguments, dyad_effects=False)).check().missed["reciprocity"]


def test_drawing_only_ties_gives_the_same_checks(pretend, monkeypatch):
    model = bf.Model(bf.sbm([40, 40], [[0.1, 0.02], [0.02, 0.1]], directed=True, seed=1), blocks="block")
    every = pretend(model, {"intercept": -3.5}, count=200).check()
    monkeypatch.setattr(replicas, "MOST_PAIRS", 100)
    only_ties = pretend(model, {"intercept": -3.5}, count=200).check()
    np.testing.assert_allclose(only_ties.observed, every.observed)
    assert np.all(np.abs(only_ties["mean"] - every["mean"]) < 0.2 * (every["hdi_94.5%"] - every["hdi_5.5%"]))


def test_simulated_networks_are_seeded_and_look_like_the_checks():
    fit = fitted.fit("plain")
    networks = fit.simulate(200, seed=1)
    pd.testing.assert_frame_equal(fit.simulate(3, seed=2)[2].edges, fit.simulate(3, seed=2)[2].edges)
    assert networks[0].edges.y.isna().sum() == 3
    assert np.mean([one.edges.y.mean() for one in networks]) == pytest.approx(
        fit.check()["mean"]["mean outcome"], rel=0.1
    )


def test_prior_sensitivity_matches_arviz_and_a_refit():
    def fit_under(sd):
        plain = {"blocks": (), "sender": None, "node_effects": False, "dyad_effects": False}
        priors = {"dyad[kin]": bf.Normal(0, sd), "intercept": bf.Normal(0, 100)}
        return fitted.briefly(made_up.model(14, "poisson", priors=priors, **plain), 2000)

    fit, stronger = fit_under(0.2), fit_under(0.2 / np.sqrt(2))
    row, trace = fit.prior_sensitivity().loc["dyad[kin]"], fit.trace.copy()
    posterior = trace.posterior
    trace["log_prior"] = xr.Dataset(
        {"all": -0.5 * ((posterior.dyad.squeeze(drop=True) / 0.2) ** 2 + (posterior.intercept / 100) ** 2)}
    )
    assert row.sensitivity == pytest.approx(psense(trace, var_names=["dyad"]).dyad.item(), rel=0.01)
    before, after = (one.summary().loc["dyad[kin]"] for one in (fit, stronger))
    assert row["shift"] == pytest.approx((after["mean"] - before["mean"]) / before.sd, rel=0.3)
    assert row.sensitive
    assert not fit_under(10).prior_sensitivity().sensitive["dyad[kin]"]


def test_a_flat_prior_on_a_value_over_tau_sways_nothing(pretend):
    """Its Jacobian depends on dyad_sd, but is no part of what the prior says."""
    fit = pretend(made_up.model(8), jitter=0.5, count=200)
    for entry in fit.design.parameters.entries:
        entry.prior = bf.Normal(0, 1000)
    assert fit.prior_sensitivity()["shift"].abs().max() < 1e-3


@pytest.mark.parametrize("name", fitted.MODELS)
def test_every_design_prints_and_answers(name):
    fit = fitted.fit(name)
    text = repr(fit)
    assert text.startswith("Network: ")
    assert " ".join(text.split()).count("Take more draws") == 1
    assert "nan" not in text.split()
    assert text.index("Do not trust") < text.index("to ", text.index("\n\n", text.index("Do not trust")))
    tables = [fit.assortativity(), fit.effects(), fit.variance_partition(), fit.predict(), fit.centrality()]
    tables += [fit.check(), fit.prior_sensitivity(), *(fit.block_matrix(g.name) for g in fit.design.groupings)]
    for table in tables:
        assert np.isfinite(table["mean"]).all()
        assert (table["hdi_5.5%"] <= table["hdi_94.5%"]).all()
    assert 0 < fit.loo().p < -fit.loo().elpd
