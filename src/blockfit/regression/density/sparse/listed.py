"""The dyads that are not plainly empty, as entries that each read one table."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from blockfit.regression.density.binary import spline
from blockfit.regression.density.lanes import WIDTH, add_to, load, padded, store, total
from blockfit.regression.density.sparse.tables import UNOBSERVED
from blockfit.regression.density.tape import Indices, Matrix
from blockfit.regression.design import Design
from blockfit.regression.dyads import Dyads
from blockfit.regression.pairs import Array, Nodes

#: A dyad with a larger count is left to the ordinary likelihood.
MOST_TABULATED = 3
#: The grid points that `spline_filter` loses at each end.
MARGIN = 3
#: The empty dyad's place among the states.
EMPTY = 0


@cache
def spline_filter(size: int) -> Array:
    """From values to the coefficients of a cubic B-spline whose error is zero on average: 1/sinc⁴ in differences."""
    identity, series = np.eye(size), (1, -1 / 6, 7 / 240, -41 / 7560)
    terms = [np.diff(identity, 2 * k, axis=0)[MARGIN - k : size - MARGIN - k] for k in range(MARGIN + 1)]
    return np.tensordot(series, terms, 1)


@njit(cache=True, nogil=True, error_model="numpy")
def look_up(eta: Matrix, table_of: Indices, step: float, origin: int, tables: Matrix, in_eta: Matrix) -> Matrix:
    """Add each entry's slopes to `in_eta`, and return the weight that each coefficient of the stacked tables has."""
    size, back, per_step = tables.shape[1], len(eta) - 1, 1 / step
    histogram, w = np.zeros_like(tables), np.empty((2, WIDTH))
    for m in range(len(table_of)):
        down, across = eta[0, m] * per_step - origin, eta[back, m] * per_step - origin
        row, column = math.floor(down), math.floor(across)
        weights, slopes = spline(down - row)
        store(w, 0, 0, weights)
        store(w, 1, 0, slopes)
        weights, slopes = spline(across - column)
        row, column = table_of[m] * size + row - 1, column - 1
        a, b = load(tables, row, column), load(tables, row + 1, column)
        c, d = load(tables, row + 2, column), load(tables, row + 3, column)
        in_eta[0, m] += total((w[1, 0] * a + w[1, 1] * b + w[1, 2] * c + w[1, 3] * d) * weights) * per_step
        in_eta[back, m] += total((w[0, 0] * a + w[0, 1] * b + w[0, 2] * c + w[0, 3] * d) * slopes) * per_step
        for k in range(WIDTH):
            add_to(histogram, row + k, column, w[0, k] * weights)
    return histogram


@dataclass
class Listed:
    #: The entries, of which only the nodes and the predictors' columns are used.
    entries: Dyads
    table_of: Indices
    #: Pairs of outcomes, the empty dyad first, and each table as a combination of their log probabilities.
    states: Nodes
    mixtures: Matrix
    #: The dyads that are taken out of the sum over all, for the ordinary likelihood to visit.
    visited: tuple[Nodes, Nodes]
    #: The sum of the tabulated outcomes' normalising constants.
    constant: float

    @classmethod
    def of(cls, design: Design, first: Nodes, second: Nodes) -> Listed:
        """From dyads that include all with a tie, an unobserved pair, or a predictor that is not zero."""
        # Sweeps through unknown labels take the visited dyads in the order of the separate groups.
        in_turn = np.argsort(design.pairs.group[first], kind="stable")
        first, second = first[in_turn], second[in_turn]
        dyads, count = Dyads.of(design, first, second, keep_unobserved=True), len(first)
        y = np.full((2, count), UNOBSERVED)
        y[: design.directions] = np.where(dyads.amounts[0] > 0, dyads.outcomes[0], UNOBSERVED)[:, :count]
        visited = y.max(axis=0) > MOST_TABULATED
        constant = design.layers[0].family.log_constant(dyads.outcomes[0], dyads.amounts[0])[:, :count][:, ~visited]
        # With the larger outcome first, half as many tables serve.
        swap, columns = y[0] < y[1], dyads.columns[0, ..., :count]
        y, ends = np.where(swap, y[::-1], y), np.where(swap, [second, first], [first, second])
        columns = np.where(swap, columns[:, ::-1], columns)
        empty = np.array([0, 0 if design.pairs.directed else UNOBSERVED])
        shifted, tabulated = columns.any(axis=(0, 1)), ~visited & (y[0] != UNOBSERVED)
        plain = tabulated & ~shifted & (empty != y.T).any(axis=1)
        apart, taken_out = tabulated & shifted, ~tabulated | shifted

        # An entry adds the log probability of its state, and takes away some halves of the empty dyad's.
        codes = (y[0] + 1) * (MOST_TABULATED + 2) + y[1] + 1
        kinds, none = [], np.zeros(design.pairs.n_nodes, np.int64)
        for picked, own, halves in ((plain, codes, 2), (apart, codes, 0), (taken_out, 0 * codes, 2)):
            kinds.append(3 * own[picked] + halves)
        selves = np.tile(np.arange(design.pairs.n_nodes), (2, 1))
        ends = np.hstack([ends[:, plain], ends[:, apart], ends[:, taken_out], selves])
        all_columns = np.zeros((*columns.shape[:2], ends.shape[1]))
        all_columns[..., plain.sum() : plain.sum() + apart.sum()] = columns[..., apart]
        used, table_of = np.unique(np.concatenate([*kinds, none + 1]), return_inverse=True)

        order = np.argsort(ends[0], kind="stable")
        laid_out = np.zeros((1, *columns.shape[:2], padded(len(order))))
        laid_out[..., : len(order)] = all_columns[..., order]
        unused = np.zeros((0, 0, padded(len(order))))
        entries = Dyads(ends[0, order].astype(np.uint32), ends[1, order].astype(np.uint32), unused, unused, laid_out)
        tables = _mixtures(used, empty)
        return cls(
            entries, table_of[order].astype(np.uint32), *tables, (first[visited], second[visited]), constant.sum()
        )


def _mixtures(kinds: Nodes, empty: Nodes) -> tuple[Nodes, Matrix]:
    codes, halves = np.divmod(kinds, 3)
    pairs = [(int(code) // (MOST_TABULATED + 2) - 1, int(code) % (MOST_TABULATED + 2) - 1) for code in codes]
    states = list(dict.fromkeys([tuple(empty.tolist()), *(pair for pair in pairs if pair[0] != UNOBSERVED)]))
    mixtures = np.array([[float(pair == state) for state in states] for pair in pairs])
    mixtures[:, EMPTY] -= halves / 2
    return np.array(states), mixtures
