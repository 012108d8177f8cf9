"""The linear predictor of the same pairs in many draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws

if TYPE_CHECKING:
    from blockfit.regression.design import Design

#: Places in a table, by draw and pair. One row may stand for all draws. Unsigned, which spares Numba a check.
Codes = NDArray[np.uint32]


def cell_codes(labels: Nodes, size: int, i: Nodes, j: Nodes) -> Codes:
    """Each pair's cell of a grouping, counted row by row, from labels by draw and node."""
    labels = labels.astype(np.uint32)
    return labels.take(i, axis=1) * np.uint32(size) + labels.take(j, axis=1)


@njit(cache=True, nogil=True)
def _add_looked_up(eta: Array, table: Array, codes: Codes) -> None:
    for draw in range(len(eta)):
        row, entries, places = eta[draw], table[draw], codes[draw % len(codes)]
        for k in range(len(row)):
            row[k] += entries[places[k]]


def _distinct(nodes: Nodes, n_nodes: int) -> tuple[Nodes, Codes]:
    """The nodes that occur, and each entry's place among them."""
    occurs = np.zeros(n_nodes, bool)
    occurs[nodes] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1).astype(np.uint32)[nodes][None]


class Predictor:
    """All that does not depend on the draw is worked out once."""

    def __init__(self, design: Design, i: Nodes, j: Nodes, layer: int) -> None:
        self.design, self.i, self.j, self.layer = design, i, j, layer
        self._columns = design.terms.pair_columns(i, j, design.layers[layer].wave)
        self._ends = [_distinct(nodes, design.pairs.n_nodes) for nodes in (i, j)]
        self._known_cells = {
            g.name: cell_codes(g.codes[None], len(g.levels), i, j) for g in design.groupings if g.unknown is None
        }

    def cells(self, draws: Draws) -> list[Codes]:
        """For each grouping."""
        known = self._known_cells
        return [
            known[g.name] if g.name in known else cell_codes(g.labels(draws), len(g.levels), self.i, self.j)
            for g in self.design.groupings
        ]

    def eta(self, draws: Draws) -> Array:
        """Without the pair's own effect, by draw and pair. NaN where a pair's predictor is not known."""
        design, layer, values = self.design, self.layer, draws["parameters"]
        coefficients, wave = design.coefficients[layer], design.layers[layer].wave
        eta = np.dot(values[:, coefficients.slopes["dyad"]], self._columns)
        design.terms.imputation.add_to_pairs(eta, draws, coefficients.slopes["dyad"], self.i, self.j, wave)
        for end, (nodes, codes) in enumerate(self._ends):
            totals = design.node_totals(draws, nodes, end, layer)
            _add_looked_up(eta, totals if end else totals + values[:, [coefficients.intercept]], codes)
        for positions, codes in zip(coefficients.cells, self.cells(draws), strict=True):
            _add_looked_up(eta, values.take(positions.ravel(), axis=1), codes)
        return eta
