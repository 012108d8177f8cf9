"""Ties as the kernels read them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Labels = NDArray[np.integer]
Floats = NDArray[np.floating]


class Graph(NamedTuple):
    """Neighbour lists of a multigraph.

    A node has one side if the network is undirected, and two (out, in) if it is directed. Side `d` of node `i` is row
    `i * sides + d`, so one loop over sides serves both kinds.
    """

    n_nodes: int
    sides: int
    n_ties: int
    starts: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    counts: NDArray[np.int32]
    #: Self-ties, which the neighbour lists leave out.
    loops: NDArray[np.int64]
    degrees: NDArray[np.int64]
    #: Rows share a class if they have the same side and degree.
    degree_class: NDArray[np.int64]


def graph_from_ties(
    n_nodes: int, senders: Labels, receivers: Labels, counts: NDArray[Any] | None = None, *, directed: bool = False
) -> Graph:
    """The graph with these ties, by node position. Repeated pairs add up, and `counts` must be positive integers."""
    from scipy.sparse import csr_array

    sides = 2 if directed else 1
    counts = np.ones(len(senders), np.int32) if counts is None else counts.astype(np.int32)
    apart = senders != receivers
    loops = np.bincount(senders[~apart], counts[~apart], n_nodes).astype(np.int64)
    senders, receivers, counts = senders[apart].astype(np.int32), receivers[apart].astype(np.int32), counts[apart]
    rows = np.r_[senders * sides, receivers * sides + (sides - 1)]
    lists = csr_array((np.r_[counts, counts], (rows, np.r_[receivers, senders])), shape=(n_nodes * sides, n_nodes))
    degrees = lists.sum(axis=1, dtype=np.int64) + np.repeat(loops * (2 // sides), sides)
    degree_class = np.unique(degrees * sides + np.arange(len(degrees)) % sides, return_inverse=True)[1]
    starts, neighbours = lists.indptr.astype(np.int64), lists.indices.astype(np.uint32)
    n_ties = int(degrees.sum()) // 2
    return Graph(int(n_nodes), sides, n_ties, starts, neighbours, lists.data, loops, degrees, degree_class)


def skeleton(graph: Graph) -> csr_array:
    """The symmetric 0/1 matrix of who is tied to whom, without direction, counts or self-ties."""
    from scipy.sparse import csr_array

    lists = graph.neighbours.astype(np.int32), graph.starts[:: graph.sides].astype(np.int32)
    matrix = csr_array((np.ones(len(graph.neighbours), np.float32), *lists), shape=(graph.n_nodes, graph.n_nodes))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def sent_counts(graph: Graph) -> csr_array:
    """The matrix of ties from row to column, without self-ties."""
    from scipy.sparse import csr_array

    lists = graph.counts.astype(float), graph.neighbours.view(np.int32), graph.starts.astype(np.int32)
    return csr_array(lists, shape=(graph.n_nodes * graph.sides, graph.n_nodes))[:: graph.sides]


def between_blocks(ties: csr_array, labels: Labels) -> Floats:
    """The ties from each block to each block."""
    k, pairs = int(labels.max()) + 1, ties.tocoo()
    cells = labels[pairs.row].astype(np.int64) * k + labels[pairs.col]
    return np.bincount(cells, pairs.data, k * k).reshape(k, k).astype(float)


def sweep_work(graph: Graph) -> int:
    """The cost of visiting every node once, in ties read. Effort is budgeted in this unit, never in seconds."""
    return len(graph.neighbours) + 20 * graph.n_nodes


def renumbered(labels: Labels) -> Labels:
    """The same blocks as 0, 1, 2, ... with none empty."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def matched(labels: Labels, reference: Labels, n_blocks: int) -> Labels:
    """For each block of `labels`, the block of `reference` that it stands for: one to one, with most nodes agreeing."""
    from scipy.optimize import linear_sum_assignment

    overlap = np.bincount(labels.astype(np.int64) * n_blocks + reference, minlength=n_blocks**2)
    return linear_sum_assignment(overlap.reshape(n_blocks, n_blocks), maximize=True)[1]


def reordered(graph: Graph, order: Labels) -> Graph:
    """The same graph, in which node i is the former order[i]."""
    from scipy.sparse import csr_array

    rows = (order[:, None] * graph.sides + np.arange(graph.sides)).ravel()
    lists = graph.counts, graph.neighbours.view(np.int32), graph.starts.astype(np.int32)
    moved = csr_array(lists, shape=(len(rows), graph.n_nodes))[rows]
    return graph._replace(
        starts=moved.indptr.astype(np.int64),
        neighbours=np.argsort(order).astype(np.uint32)[moved.indices],
        counts=moved.data,
        loops=graph.loops[order],
        degrees=graph.degrees[rows],
        degree_class=graph.degree_class[rows],
    )
