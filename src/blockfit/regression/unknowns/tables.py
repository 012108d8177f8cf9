"""Each dyad's log density for every pair of candidates of its two nodes.

The tables come from the density's own likelihood stages, so they hold for every family, layer and way of observing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blockfit.regression.density.assemble import Density
from blockfit.regression.density.dyad_plan import DyadPlan
from blockfit.regression.density.effects import Factors
from blockfit.regression.density.lanes import WIDTH, padded
from blockfit.regression.density.likelihood import Inputs, add_likelihood
from blockfit.regression.density.tape import Indices, Integers, Matrix, Reals, Steps, Tape, call, fetch
from blockfit.regression.dyads import Dyads
from blockfit.regression.pairs import Array, Nodes


class Sum(NamedTuple):
    part: Reals
    whole: Reals


def _add(address: int) -> float:
    part, whole = fetch(address, Sum)
    for m in range(len(whole)):
        whole[m] += part[m]
    return 0.0


class Tables:
    """Covers the dyads that touch some nodes. Candidate 0 of each node is its present state."""

    def __init__(self, density: Density, unsure: NDArray[np.bool_], n_candidates: int, column_rows: Nodes) -> None:
        """`column_rows` are the dyad predictors that depend on the candidates."""
        self._density, design, problem = density, density.design, density.problem
        self._unsure, n_nodes = unsure, design.pairs.n_nodes
        self._kept = [np.flatnonzero(unsure[s.first] | unsure[s.second]) for s in problem.shards]
        self._count = sum(map(len, self._kept))
        first, second, outcomes, amounts, columns = (
            self._gather([getattr(shard, name) for shard in problem.shards])
            for name in ("first", "second", "outcomes", "amounts", "columns")
        )
        self.dyads = Dyads(first[: self._count], second[: self._count], outcomes, amounts, columns, n_nodes)
        self._column_rows, width = column_rows, self.dyads.width
        #: The varying predictors for candidates (s, t), by s × candidates + t, wave, predictor, direction and dyad.
        self._columns = np.zeros((n_candidates**2, len(columns), len(column_rows), design.directions, width))
        seen = amounts[..., : self._count]
        self._observed = (seen if design.layers[0].is_wave else seen.sum(axis=0, keepdims=True)) > 0
        self._tables = np.zeros((n_candidates**2, width))

        self._tape = tape = Tape()
        # Each node stands twice: as the second of a dyad, then as the first.
        self._totals = tape.signal(len(density.inputs.nodes.value), 2 * n_nodes)
        self._classes = np.zeros(2 * n_nodes, np.uint32)
        inputs = Inputs(*(tape.reading(signal.value) for signal in density.inputs))._replace(nodes=self._totals)
        factors = self._dyad_factors()
        self._free = tape.signal(DyadPlan.of(design).n_coordinates, width)
        likelihood = add_likelihood(tape, design, self.dyads, self._classes, inputs, self._free, factors)
        self._summed = np.zeros(width)
        for part in likelihood.pointwise:
            tape.add(Sum(part, self._summed), _add)
        self._steps = tape.steps(gradient=False)

    def _gather(self, by_shard: Sequence[NDArray[Any]]) -> NDArray[Any]:
        parts = [values.take(kept, axis=-1) for values, kept in zip(by_shard, self._kept, strict=True)]
        padding = np.zeros((*parts[0].shape[:-1], padded(self._count) - self._count), parts[0].dtype)
        return np.concatenate([*parts, padding], axis=-1)

    def _dyad_factors(self) -> Factors:
        shards = self._density.problem.dyad_factors
        factors = Factors.zeros(len(shards[0].linear), self.dyads.width)
        if factors.linear.size:
            by_entry = [np.hstack(list(f.precision.reshape(len(f.precision), -1, WIDTH))) for f in shards]
            rows, columns = np.tril_indices(len(factors.linear))
            factors.set_precision(rows, columns, self._gather(by_entry))
            factors.linear[:] = self._gather([f.linear for f in shards])
        return factors

    def set_columns(self, wave: int, columns: Array) -> None:
        """The varying predictors, by pair of candidates, predictor, direction and dyad."""
        # A pair that was not observed need not have known predictors, and keeps its zeros.
        np.copyto(self._columns[:, wave, ..., : self._count], columns, where=self._observed[wave])

    def fill(self, totals: Array, classes: Indices) -> Matrix:
        """By pair of candidates and dyad. `totals` are by candidate, row and node, and `classes` lack the rows."""
        density = self._density
        if self._free.value.size:
            self._free.value[:] = self._gather([k.free.value for k in density.likelihoods])
        if density.design.terms.imputation.terms["dyad"]:
            self.dyads.columns[:] = self._gather([shard.columns for shard in density.problem.shards])
        varying = self._columns, self._column_rows, self.dyads.columns
        _fill(self._steps, totals, self._totals.value, classes, self._classes, *varying, self._summed, self._tables)
        self._tape.check()
        return self._tables

    def keep_columns(self, chosen: Nodes) -> None:
        """Give the density the dyad predictors of the chosen candidates."""
        by_node, start = np.zeros(len(self._unsure), np.int64), 0
        by_node[self._unsure] = chosen
        pairs = by_node[self.dyads.first] * math.isqrt(len(self._columns)) + by_node[self.dyads.second]
        for shard, kept in zip(self._density.problem.shards, self._kept, strict=True):
            _scatter(self._columns, pairs, start, self._column_rows, kept, shard.columns)
            start += len(kept)


@njit(cache=True, nogil=True)
def _fill(
    steps: Steps,
    candidate_totals: Array,
    totals: Matrix,
    candidate_classes: Indices,
    classes: Indices,
    candidate_columns: Array,
    column_rows: Integers,
    columns: Array,
    summed: Reals,
    tables: Matrix,
) -> None:
    n_candidates, n_nodes = candidate_classes.shape
    for pair in range(len(tables)):
        first, second = pair // n_candidates, pair % n_candidates
        for node in range(n_nodes):
            classes[node], classes[n_nodes + node] = candidate_classes[second, node], candidate_classes[first, node]
            for row in range(len(totals)):
                totals[row, node] = candidate_totals[second, row, node]
                totals[row, n_nodes + node] = candidate_totals[first, row, node]
        for wave, k, direction in np.ndindex(candidate_columns.shape[1:4]):
            source, target = candidate_columns[pair, wave, k, direction], columns[wave, column_rows[k], direction]
            for m in range(len(source)):
                target[m] = source[m]
        for step in range(len(steps)):
            call(steps[step, 0], steps[step, 1])
        for m in range(len(summed)):
            tables[pair, m], summed[m] = summed[m], 0.0


@njit(cache=True, nogil=True)
def _scatter(candidates: Array, pairs: Integers, start: int, rows: Integers, kept: Integers, columns: Array) -> None:
    for wave, k, direction in np.ndindex(candidates.shape[1:4]):
        for m in range(len(kept)):
            columns[wave, rows[k], direction, kept[m]] = candidates[pairs[start + m], wave, k, direction, start + m]
