"""The O(nodes + ties) path draws each dyad with its exact probability."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import blockfit as bf
from blockfit.regression.simulation import networks
from blockfit.regression.simulation.outcomes import OutcomeSampler
from blockfit.regression.simulation.scopes import columns_read
from blockfit.regression.simulation.sparse import SparseSampler
from blockfit.regression.simulation.truth import draw_truth, given_rows

N = 900
#: Counts from this one up are pooled.
TOP = 3


def sparse_model(directed, n=N, **arguments):
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(n), "sex": rng.choice(["F", "M"], n), "x": rng.normal(size=n)})
    nodes["clan"], nodes["hours"] = rng.choice(list("abc"), n), rng.choice([0.5, 2.0], n)
    nodes["site"] = np.where(rng.random(n) < 0.7, "hill", "shore")
    kin = pd.DataFrame({"node1": np.arange(n - 1), "node2": np.arange(1, n), "kin": rng.random(n - 1)})
    blank = pd.DataFrame({"sender": np.arange(n - 5), "receiver": np.arange(5, n), "y": np.r_[1, [np.nan] * (n - 6)]})
    net = bf.read(blank, nodes=nodes, dyadic={"kin": kin}, directed=directed, separate="site")
    role = "sender" if directed else "node"
    return bf.Model(net, blocks="sex", dyad="kin + same(clan)", **{role: "x"}, **arguments)


def truth_of(design, parameters):
    plain = {row.name: 0.6 for row in design.rows} | {"block_sex[F, F]": 1.2, "block_sex[F, M]": 0, "dyad[kin]": 3}
    return draw_truth(design, given_rows(design, plain | parameters), np.random.default_rng(1))


def exact_chances(design, draw, first, second):
    """By dyad, outcome there and outcome back, from quadrature over the two dyad effects."""
    layer, values = design.layers[0], dict(zip(design.rows, design.reported(draw["parameters"])[0], strict=True))
    values = {row.name: value for row, value in values.items()}
    sd, rho = values.get("dyad_sd", 0), values.get("dyadic_reciprocity", 0)
    z = np.linspace(-8, 8, 81)
    weights = stats.norm.pdf(z) / stats.norm.pdf(z).sum()
    grid = np.arange(-30, 12, 0.02)

    def curves(x):
        if layer.family.name == "poisson":
            return [*(stats.poisson.pmf(k, np.exp(x)) for k in range(TOP)), stats.poisson.sf(TOP - 1, np.exp(x))]
        curve = special.expit if layer.family.link == "logit" else special.ndtr
        return [curve(-x), curve(x)]

    smoothed = [curve @ weights for curve in curves(grid[:, None] + sd * np.sqrt(1 - abs(rho)) * z)]
    given_shared = []
    for (i, j), sign in zip([(first, second), (second, first)][: design.directions], (1, np.sign(rho)), strict=False):
        eta = design.linear_predictor(draw, i, j)[0] + np.log(layer.observe(i, j)[1])
        shifted = eta[:, None] + sign * sd * np.sqrt(abs(rho)) * z[::2]
        given_shared.append(np.array([np.interp(shifted, grid, curve) for curve in smoothed]))
    there, back = given_shared if design.pairs.directed else (given_shared[0], np.ones((1, 1, 1)))
    return np.einsum("adz,bdz,z->dab", there, back, 2 * weights[::2])


def outcome_codes(there, back, kinds):
    return np.minimum(there, TOP).astype(int) * kinds + (np.minimum(back, TOP).astype(int) if kinds > 1 else 0)


CASES = {
    "logit": (True, {}, {"intercept": -5.5, "dyad_sd": 1.5, "dyadic_reciprocity": 0.8}),
    "hubs": (True, {}, {"intercept": -7, "sender_sd": 2, "receiver_sd": 2, "dyadic_reciprocity": -0.7}),
    "wide dyad effects": (True, {}, {"intercept": -10, "dyad_sd": 4, "dyadic_reciprocity": 0.9}),
    "probit": (True, {"link": "probit"}, {"intercept": -4.5, "dyad_sd": 1, "dyadic_reciprocity": 0.7}),
    "no dyad effects": (True, {"dyad_effects": False}, {"intercept": -4.5}),
    "counts": (
        True,
        {"exposure": "sender(hours) + receiver(hours)"},
        {"intercept": -6.5, "dyad_sd": 1.5, "dyadic_reciprocity": 0.8},
    ),
    "undirected": (False, {}, {"intercept": -4}),
    "undirected probit": (False, {"link": "probit"}, {"intercept": -3.8}),
    "undirected counts": (False, {"exposure": 3}, {"intercept": -6, "dyad_sd": 1.5}),
}


@pytest.mark.parametrize("case", CASES)
def test_dyad_outcomes_match_quadrature_and_the_plain_path(case):
    directed, arguments, parameters = CASES[case]
    design, rng, repeats = sparse_model(directed, 600, **arguments).design, np.random.default_rng(2), 12
    draw = truth_of(design, parameters)
    assert SparseSampler.if_quicker(design, draw, columns_read(design))
    first, second = design.pairs.dyads()
    seen = (design.layers[0].observe(first, second)[1] > 0) & (design.layers[0].observe(second, first)[1] > 0)
    first, second = first[seen], second[seen]
    chances = exact_chances(design, draw, first, second)
    kinds, chances = chances.shape[2], chances.reshape(len(first), -1)

    # Strata by the chance of any tie, with more of them among the few likely dyads.
    stratum = np.digitize(1 - chances[:, 0], [0.003, 0.01, 0.03, 0.1, 0.3, 0.6])
    expected, sparse, plain = np.zeros((3, 7, chances.shape[1]))
    np.add.at(expected, stratum, repeats * chances)
    sampler = OutcomeSampler(design, (first, second))
    for _ in range(repeats):
        ties = networks.simulate_network(design, draw, rng).adjacency().toarray()
        np.add.at(sparse, (stratum, outcome_codes(ties[first, second], ties[second, first], kinds)), 1)
        drawn = sampler.draw(draw, rng).reshape(design.directions, -1)
        np.add.at(plain, (stratum, outcome_codes(drawn[0], drawn[-1], kinds)), 1)

    used = expected > 10
    freedom = used.sum() - used.any(axis=1).sum()
    assert freedom >= 5
    assert expected[:5, -1].sum() > 100
    for counts in (sparse, plain):
        assert stats.chi2.sf(((counts - expected)[used] ** 2 / expected[used]).sum(), freedom) > 1e-3
    assert stats.chi2.sf(((sparse - plain)[used] ** 2 / (sparse + plain)[used]).sum(), freedom) > 1e-3


@pytest.mark.parametrize("directed", [True, False])
def test_pairs_stand_once_within_their_groups_and_blanks_stay(directed):
    model = sparse_model(directed)
    draw = truth_of(model.design, {"intercept": -7.5})
    assert SparseSampler.if_quicker(model.design, draw, columns_read(model.design))
    net = networks.simulate_network(model.design, draw, np.random.default_rng(0))
    edges, real, site = net.edges, model.network.edges, net.nodes.site.to_numpy()
    assert not edges.duplicated(["sender", "receiver"]).any()
    assert (site[net.senders] == site[net.receivers]).all()
    assert (net.senders != net.receivers).all() if directed else (net.senders < net.receivers).all()
    real = real[real.y.isna() & (site[real.sender] == site[real.receiver])]
    assert edges[edges.y.isna()].iloc[:, :2].to_numpy().tolist() == real.iloc[:, :2].to_numpy().tolist()


def large_model(n, **arguments):
    nodes = pd.DataFrame({"id": range(n), "x": np.random.default_rng(0).normal(size=n)})
    return bf.Model(bf.read(None, nodes=nodes, directed=True), **arguments)


def test_a_hundred_thousand_nodes_get_their_mean_degree():
    model = large_model(100_000, family="poisson", node_effects=False)
    net = model.simulate({"intercept": np.log(2 / 100_000) - 0.5, "dyad_sd": 1, "dyadic_reciprocity": 0}, seed=1)
    assert net.totals().sum() == pytest.approx(200_000, abs=4 * 200_000**0.5)
    assert net.senders.mean() == pytest.approx(50_000, rel=0.01)


def test_no_ties_at_all_is_a_network_too():
    assert large_model(2_000).simulate({"intercept": -80}, seed=1).n_edges == 0


@pytest.mark.parametrize(("family", "intercept"), [("bernoulli", 0), ("bernoulli", -4), ("gaussian", 0)])
def test_what_cannot_fit_in_memory_is_refused_with_the_estimate(family, intercept):
    model = large_model(1_000_000, family=family, node_effects=False)
    with pytest.raises(bf.InputError, match=r"about [\d,]{14,} pairs and need [\d,.]+ GB"):
        model.simulate({"intercept": intercept, "dyad_sd": 0.5}, seed=1)


def test_too_many_pairs_to_visit_are_refused():
    with pytest.raises(bf.InputError, match="9,999,900,000 outcomes one by one"):
        large_model(100_000, dyad="absdiff(x)").simulate({"intercept": -40}, seed=1)


def test_batches_cover_each_dyad_once():
    pairs = sparse_model(True, 40).design.pairs
    np.testing.assert_array_equal(np.concatenate(list(pairs.dyad_batches(37)), axis=1), pairs.dyads())
