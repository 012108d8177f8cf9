"""Block models take the two directions of a pair as independent. As far as ties are returned, they count twice."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from blockfit.detection.description import price
from blockfit.detection.graph import Graph, Labels, between_blocks, graph_from_ties, sent_counts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Chance alone gives a small network a correlation of its two directions up to about this.
HARMLESS = 0.1


def reciprocity(ties: csr_array, labels: Labels) -> float:
    """The correlation of a pair's two directions that degrees and blocks leave, from 0 to 1 (undirected ties)."""
    between = between_blocks(ties, labels)
    sent = ties.sum(axis=1) / np.maximum(between.sum(axis=1), 1)[labels]
    received = ties.sum(axis=0) / np.maximum(between.sum(axis=0), 1)[labels]
    both = np.bincount(labels, sent * received)
    covariance = ties.multiply(ties.T).sum() - both @ (between * between.T) @ both
    variance = ties.data @ ties.data - np.bincount(labels, sent**2) @ between**2 @ np.bincount(labels, received**2)
    return float(np.clip(covariance / variance, 0, 1)) if variance > 0 else 0.0


def counted_twice(graph: Graph, labels: Labels, saving: float) -> float:
    """How much of the nats that these labels save comes from counting returned ties twice."""
    correlation = reciprocity(sent_counts(graph), labels) if graph.sides == 2 else 0.0
    if correlation < HARMLESS:
        return 0.0
    # What the ties say for the labels is the saving, plus the price of the labels themselves.
    return (saving + price(graph, labels)) * correlation / (1 + correlation)


def without_direction(graph: Graph) -> Graph:
    """The undirected graph in which each pair stands once, with the larger of its two counts."""
    from scipy.sparse import diags_array, triu

    sent = sent_counts(graph)
    pairs = triu(sent.maximum(sent.T) + diags_array(graph.loops // 2, dtype=float)).tocoo()
    return graph_from_ties(graph.n_nodes, pairs.row, pairs.col, pairs.data)
