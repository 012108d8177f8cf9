"""What the description spends on repeated ties and self-ties, against random matchings of the tie ends."""

import networkx as nx
import numpy as np
import pytest

from blockfit.detection.saturation import wasted_nats


@pytest.mark.parametrize(
    "graph", [nx.random_regular_graph(3, 20, 0), nx.gnm_random_graph(30, 55, 0), nx.barabasi_albert_graph(16, 2, 0)]
)
def test_the_waste_is_the_chance_that_a_matching_is_not_binary(graph):
    ties, n = nx.to_scipy_sparse_array(graph, dtype=float), len(graph)
    ends = np.repeat(np.arange(n, dtype=np.int16), np.diff(ties.indptr))
    pairs = np.random.default_rng(0).permuted(np.tile(ends, (100_000, 1)), axis=1).reshape(100_000, -1, 2)
    keys = np.sort(pairs.min(axis=2) * n + pairs.max(axis=2), axis=1)
    is_binary = (pairs[..., 0] != pairs[..., 1]).all(axis=1) & np.diff(keys).all(axis=1)
    assert wasted_nats(ties, np.zeros(n, int), directed=False) == pytest.approx(-np.log(is_binary.mean()), abs=1)
