"""Choosing among the nodes' candidates, one node after another, in a way that leaves their joint distribution alone."""

from __future__ import annotations

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blockfit.regression.density.assemble import Density
from blockfit.regression.density.tape import Indices, Integers, Matrix, Reals
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.unknowns.crowd import Crowd, Crowds, log_likelihood, move
from blockfit.regression.unknowns.tables import Tables


class Turns:
    """The dyads that the density visits speak through `tables`, and those of a sparse likelihood through a crowd."""

    def __init__(self, density: Density, nodes: Nodes, n_candidates: int, column_rows: Nodes) -> None:
        """`column_rows` are the dyad predictors that depend on the candidates."""
        pairs, self._nodes = density.design.pairs, nodes
        self._unsure = np.isin(np.arange(pairs.n_nodes), nodes)
        touched = any((self._unsure[s.first] | self._unsure[s.second]).any() for s in density.problem.shards)
        self.tables = Tables(density, self._unsure, n_candidates, column_rows) if touched else None
        self._crowds = None if density.sparse is None else Crowds(density.sparse)
        first = self._second = np.zeros(0, np.uint32)
        if self.tables is not None:
            first, self._second = self.tables.dyads.first, self.tables.dyads.second
        # Dyads come in runs that share their first node, in this order, and a second node always comes later.
        self._order = np.argsort(pairs.group, kind="stable")
        self._run_ends = np.cumsum(np.bincount(first, minlength=pairs.n_nodes)[self._order])

    def choose(self, totals: Array, classes: Indices, log_weights: Array, rng: np.random.Generator) -> Nodes:
        """A candidate for each of the nodes. Candidate 0 is its present state.

        `totals` (candidate, row, node) and `classes` cover all nodes, and the log prior weights only the unsure ones.
        """
        fields = np.zeros(classes.shape)
        fields[:, self._nodes] = log_weights
        tables = np.zeros((len(classes) ** 2, 0)) if self.tables is None else self.tables.fill(totals, classes)
        crowd = None if self._crowds is None else self._crowds.around(totals, classes, fields)
        luck = rng.random((len(self._order), 2))
        return _sweep(tables, self._order, self._run_ends, self._second, self._unsure, fields, luck, crowd)[self._nodes]


@njit(cache=True, nogil=True, error_model="numpy")
def _leave(weights: Reals, pick: float, accept: float) -> int:
    """Liu's (1996) Metropolised Gibbs step from candidate 0. It takes log weights, and overwrites them."""
    top = weights[0]
    for s in range(1, len(weights)):
        top = weights[s] if weights[s] > top else top
    others = 0.0
    for s in range(len(weights)):
        weights[s] = 0.0 if math.isnan(weights[s]) else math.exp(weights[s] - top)
        others += weights[s] * (s > 0)
    proposed, left = 1, pick * others - weights[1]
    while left > 0 and proposed + 1 < len(weights):
        proposed += 1
        left -= weights[proposed]
    rest = 0.0
    for s in range(len(weights)):
        rest += weights[s] * (s != proposed)
    return proposed if accept * rest < others else 0


@njit(cache=True, nogil=True)
def _sweep(
    tables: Matrix,
    order: Integers,
    run_ends: Integers,
    second: Indices,
    unsure: NDArray[np.bool_],
    fields: Matrix,
    luck: Matrix,
    crowd: Crowd | None,
) -> Integers:
    """At its turn a node has heard from every earlier one through `fields`, and every later one is still at 0."""
    n_candidates, start = len(fields), 0
    chosen, weights = np.zeros(len(order), np.int64), np.zeros(n_candidates)
    for turn in range(len(order)):
        node, end = order[turn], run_ends[turn]
        if unsure[node]:
            for s in range(n_candidates):
                gain, moved, present = fields[s, node], tables[s * n_candidates, start:end], tables[0, start:end]
                for m in range(len(moved) if s else 0):
                    gain += moved[m] - present[m]
                if crowd is not None:
                    gain += log_likelihood(crowd, node, s, chosen)
                weights[s] = gain
            chosen[node] = _leave(weights, luck[node, 0], luck[node, 1])
            if crowd is not None:
                move(crowd, node, chosen[node])
        own, partners = chosen[node] * n_candidates, second[start:end]
        for t in range(1, n_candidates):
            moved, present = tables[own + t, start:end], tables[own, start:end]
            for m in range(len(partners)):
                fields[t, partners[m]] += moved[m] - present[m]
        start = end
    return chosen
