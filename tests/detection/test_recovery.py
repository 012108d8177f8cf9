"""One default call finds each kind of structure, and none in noise."""

import networkx as nx
import numpy as np
import pytest

import blockfit as bf

THREE = np.repeat([0, 1, 2], 20)
SAME = THREE[:, None] == THREE
CYCLE = np.roll(np.eye(3), 1, axis=1)


def symmetric(matrix):
    return np.triu(matrix, 1) + np.triu(matrix, 1).T * 1.0


@pytest.mark.parametrize(
    ("sizes", "matrix", "options", "least", "decided_by"),
    [
        pytest.param([60] * 4, 0.03 + 0.25 * np.eye(4), {}, 0.95, "description", id="assortative"),
        pytest.param([60] * 3, 0.2 - 0.19 * np.eye(3), {}, 0.95, "description", id="disassortative"),
        pytest.param([40, 90], [[0, 0.15], [0.15, 0]], {}, 0.95, "description", id="bipartite"),
        pytest.param([30, 120], [[0.6, 0.15], [0.15, 0.02]], {}, 0.9, "plain block model", id="core-periphery"),
        pytest.param([500, 60, 20], np.diag([0.03, 0.2, 0.6]) + 0.003, {}, 0.95, "description", id="unequal"),
        pytest.param([1500] * 2, np.array([[8, 2], [2, 8]]) / 3000, {}, 0.25, "belief", id="sparse and weak"),
        pytest.param([100] * 2, [[0.58, 0.42], [0.42, 0.58]], {}, 0.6, "mean-field", id="dense and weak"),
        pytest.param([30] * 2, [[0.95, 0.65], [0.65, 0.95]], {}, 0.85, "mean-field", id="nearly complete"),
        pytest.param(
            [70] * 3, 0.16 * CYCLE + 0.08 * np.eye(3) + 0.01, {"directed": True}, 0.95, "description", id="direction"
        ),
        pytest.param([25] * 3, 3 + 2 * np.eye(3), {"family": "poisson"}, 0.9, "description", id="counts"),
    ],
)
def test_planted_blocks_are_found(sizes, matrix, options, least, decided_by, agreement):
    found = bf.detect(bf.sbm(sizes, matrix, seed=1, **options).permute(seed=2), seed=3)
    assert found.n_blocks == len(sizes)
    assert agreement(found) >= least
    assert decided_by in found.evidence


@pytest.mark.parametrize("method", ["sbm", "spectral"])
def test_the_two_schools_are_found(schools, method, agreement):
    assert agreement(bf.detect(schools, method=method, seed=3)) == pytest.approx(1)


@pytest.mark.parametrize("method", ["sbm", "spectral"])
def test_random_graphs_are_one_block(method):
    cases = [(15, 0.3), (25, 0.85), (60, 0.05), (60, 0.5), (200, 0.01), (200, 0.9), (800, 0.005), (800, 0.03)]
    for seed, (n, p) in enumerate(cases):
        for directed in (False, True):
            found = bf.detect(bf.erdos_renyi(n, p, directed=directed, seed=seed), method=method, seed=seed)
            assert found.n_blocks == 1, (n, p, directed)


@pytest.mark.parametrize(("family", "mean"), [("bernoulli", 0.08), ("poisson", 6)])
@pytest.mark.parametrize("seed", range(3))
def test_unequal_degrees_are_not_groups(family, mean, seed):
    propensity = np.minimum(np.random.default_rng(seed).lognormal(0, 0.6, 70), 3.5)
    network = bf.sbm([70], [[mean]], family=family, propensity=propensity, seed=seed)
    assert bf.detect(network, seed=0).n_blocks == 1


def test_the_plain_model_divides_by_degree():
    propensity = np.random.default_rng(0).lognormal(0, 0.7, 200).clip(max=4)
    found = bf.detect(bf.sbm([200], [[0.05]], propensity=propensity, seed=0), degree_corrected=False, seed=0)
    assert found.n_blocks > 1
    assert "Plain block model" in repr(found)


WEIGHTS = {
    "association index": lambda rng, same: rng.beta(1 + 3 * same, 8),
    "signed": lambda rng, same: rng.normal(2 * same - 1),
    "negative": lambda rng, same: -1.0 * (rng.random(same.shape) < 0.7 - 0.6 * same),
    "overdispersed": lambda rng, same: rng.negative_binomial(1, 1 / (3 + 14 * same)),
}


@pytest.mark.parametrize("method", ["sbm", "spectral"])
@pytest.mark.parametrize("kind", WEIGHTS)
def test_weights_that_are_not_poisson_counts(kind, method, agreement):
    rng = np.random.default_rng(0)
    found = bf.detect(symmetric(WEIGHTS[kind](rng, SAME)), method=method, seed=0)
    assert (found.n_blocks, agreement(found, THREE) > 0.85) == (3, True)
    assert method == "spectral" or "was taken as one tie" in found.notes[0]
    assert bf.detect(symmetric(WEIGHTS[kind](rng, SAME & False)), method=method, seed=0).n_blocks == 1


@pytest.mark.parametrize("method", ["sbm", "spectral"])
def test_a_pattern_of_unobserved_pairs_is_not_groups(method):
    rng = np.random.default_rng(0)
    ties, hidden = symmetric(rng.random((60, 60)) < 0.4), symmetric(~SAME & (rng.random((60, 60)) < 0.8)) > 0
    assert bf.detect(np.where(hidden, 0, ties), method=method, seed=0).n_blocks > 1
    assert bf.detect(np.where(hidden, np.nan, ties), method=method, seed=0).n_blocks == 1


def returned(rng, probabilities):
    """Directed ties, of which 85% are returned."""
    return symmetric(rng.random((60, 60)) < probabilities) * (rng.random((60, 60)) < 0.85)


@pytest.mark.parametrize("seed", range(3))
def test_returned_ties_are_not_groups(seed):
    ties = returned(np.random.default_rng(seed), 0.06)
    found = bf.detect(ties, seed=0)
    assert (found.n_blocks, "counting returned ties twice" in found.evidence) == (1, True)
    forced = bf.detect(ties, n_blocks=2, seed=0)
    assert forced.description_length < found.description_length
    assert "may be noise" in forced.evidence


def test_returned_ties_are_not_spectral_groups():
    for seed in range(12):
        assert bf.detect(returned(np.random.default_rng(seed), 0.06), method="spectral", seed=seed).n_blocks == 1


def test_groups_with_returned_ties_are_confirmed_without_direction(agreement):
    found = bf.detect(returned(np.random.default_rng(1), 0.06 + 0.27 * SAME), seed=0)
    assert agreement(found, THREE) > 0.7
    assert "with each pair counted once" in found.evidence


@pytest.mark.parametrize("mean", [2, 1e6])
def test_repeated_ties_in_a_sparse_network_are_not_groups(mean, agreement):
    rng = np.random.default_rng(0)
    counts = rng.geometric(1 / mean, (60, 60))
    noise = bf.detect(symmetric((rng.random((60, 60)) < 0.08) * counts), seed=0)
    assert (noise.n_blocks, "vary more than Poisson" in noise.notes[0]) == (1, True)
    assert agreement(bf.detect(symmetric((rng.random((60, 60)) < 0.02 + 0.4 * SAME) * counts), seed=0), THREE) > 0.9


@pytest.mark.parametrize("mean", [30, 1e6])
def test_large_poisson_counts_without_self_ties_set_no_node_apart(mean, agreement):
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 0.5, 60)
    found = bf.detect(symmetric(rng.poisson(mean * np.outer(activity, activity) * (1 + 3 * SAME))), restarts=1, seed=0)
    assert agreement(found, THREE) == pytest.approx(1)
    assert "modelled as Poisson" in found.notes[0]


@pytest.mark.parametrize("method", ["sbm", "spectral"])
@pytest.mark.parametrize(
    ("graph", "sizes"),
    [
        pytest.param(nx.path_graph(2), [2], id="two nodes"),
        pytest.param(nx.empty_graph(50), [50], id="empty"),
        pytest.param(nx.complete_graph(40), [40], id="complete"),
        pytest.param(nx.complete_graph(40, nx.DiGraph), [40], id="complete and directed"),
        pytest.param(nx.star_graph(50), [50, 1], id="star"),
        pytest.param(nx.complete_bipartite_graph(3, 20), [20, 3], id="complete bipartite"),
    ],
)
def test_odd_networks(graph, sizes, method):
    assert bf.detect(graph, method=method, seed=0).sizes.tolist() == sizes


def test_components_and_isolated_nodes():
    parts = [nx.gnp_random_graph(40, 0.3, 1), nx.gnp_random_graph(30, 0.4, 2), nx.empty_graph(4)]
    found = bf.detect(nx.disjoint_union_all(parts), seed=0)
    assert len(found.labels) == 74
    assert found.labels.iloc[:40].nunique() == found.labels.iloc[40:70].nunique() == 1
    assert found.labels.iloc[0] != found.labels.iloc[40]
    assert "Nodes without ties: 4" in repr(found)
    assert "The ties form 2 disconnected parts." in found.notes
    assert "Some share a block" in bf.detect(nx.disjoint_union_all([nx.path_graph(2)] * 9), seed=0).notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_overdispersed_counts_with_very_unequal_degrees_are_not_tiers(seed):
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, 1.5, 60)
    counts = symmetric(rng.poisson(3 * np.outer(activity, activity) * rng.gamma(2, 0.5, (60, 60))))
    assert bf.detect(counts, restarts=1, seed=seed).n_blocks == 1


def logistic_ties(rng, n, within=0.0, directed=False):
    """Binary ties with large node effects, as in the regression model. The groups are the odd and the even nodes."""
    sending, receiving = rng.normal(0, 1.2, (2, n))
    same = np.arange(n)[:, None] % 2 == np.arange(n) % 2
    ties = rng.logistic(size=(n, n)) < sending[:, None] + (receiving if directed else sending) + within * (same - 0.5)
    return ties * (1 - np.eye(n)) if directed else symmetric(ties)


@pytest.mark.parametrize("directed", [False, True])
def test_busy_nodes_that_are_all_tied_are_not_groups(directed):
    ties = logistic_ties(np.random.default_rng(0), 300, directed=directed)
    found, forced = (bf.detect(ties, n_blocks=k, seed=0) for k in (None, 3))
    assert (found.n_blocks, "more than one tie" in found.evidence) == (1, True)
    assert forced.description_length < found.description_length
    assert "no evidence" in forced.evidence


def test_groups_are_found_among_very_unequal_degrees(agreement):
    found = bf.detect(logistic_ties(np.random.default_rng(0), 150, within=1), seed=0)
    assert (found.n_blocks, agreement(found, np.arange(150) % 2) > 0.8) == (2, True)
