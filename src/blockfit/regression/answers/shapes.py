"""The statistics of one network that predictive checks compare, in O(nodes + ties) apart from triangles."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numba import njit

from blockfit.regression.pairs import Nodes


@njit(cache=True, nogil=True)
def _closure(i: Nodes, j: Nodes, n_nodes: int) -> tuple[int, int, int]:
    """Ignoring direction: the dyads with a tie, the triangles, and the paths of two steps."""
    # Listing each tie at its less connected end keeps hubs' lists short (Chiba and Nishizeki 1985).
    ends = np.bincount(i, minlength=n_nodes) + np.bincount(j, minlength=n_nodes)
    rank = ends * n_nodes + np.arange(n_nodes)
    starts = np.zeros(n_nodes + 1, np.int64)
    for k in range(len(i)):
        starts[(i[k] if rank[i[k]] < rank[j[k]] else j[k]) + 1] += 1
    starts = np.cumsum(starts)
    stops, later = starts[:-1].copy(), np.empty(len(i), np.uint32)
    for k in range(len(i)):
        low, high = (i[k], j[k]) if rank[i[k]] < rank[j[k]] else (j[k], i[k])
        later[stops[low]] = high
        stops[low] += 1
    mark, degree = np.full(n_nodes, -1), np.zeros(n_nodes, np.int64)
    for node in range(n_nodes):
        stops[node] = starts[node]
        for other in later[starts[node] : starts[node + 1]]:
            if mark[other] != node:
                mark[other], later[stops[node]] = node, other
                stops[node] += 1
                degree[node] += 1
                degree[other] += 1
    triangles, mark[:] = 0, -1
    for node in range(n_nodes):
        for k in range(starts[node], stops[node]):
            mark[later[k]] = node
        for k in range(starts[node], stops[node]):
            for m in range(starts[later[k]], stops[later[k]]):
                triangles += mark[later[m]] == node
    return degree.sum() // 2, triangles, (degree * (degree - 1)).sum() // 2


def shape_of(i: Nodes, j: Nodes, n_nodes: int, directed: bool) -> dict[str, float]:
    """From distinct ties. A share of nothing is zero."""
    out, back = np.bincount(i, minlength=n_nodes), np.bincount(j, minlength=n_nodes)
    dyads, triangles, paths = _closure(i, j, n_nodes)
    found = {"degree sd": (out + back).std()}
    if directed:
        returned = 2 * (len(i) - dyads) / max(len(i), 1)
        found = {"out-degree sd": out.std(), "in-degree sd": back.std(), "reciprocity": returned}
    return found | {"transitivity": 3 * triangles / max(paths, 1)}


def shares_within(i: Nodes, j: Nodes, labels: Mapping[str, Nodes]) -> dict[str, float]:
    """For each grouping, the share of ties that stay within a group."""
    return {f"within {name}": np.count_nonzero(own[i] == own[j]) / max(len(i), 1) for name, own in labels.items()}
