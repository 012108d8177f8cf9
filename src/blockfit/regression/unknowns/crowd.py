"""What the sparse likelihood says about a node's candidates, at a cost that does not grow with the number of nodes.

Each class keeps a field: for a node of that class, as a spline in its two totals, the log probability that it has no
tie with anyone. A node that moves takes its share out of the fields and puts it back in its new place. Its listed dyads
correct the field one by one.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from blockfit.regression.density.binary import spline
from blockfit.regression.density.lanes import WIDTH, add_to, load, padded, splat, store, total
from blockfit.regression.density.sparse.listed import EMPTY, MARGIN, spline_filter
from blockfit.regression.density.sparse.stage import SparseLikelihood, Stretch
from blockfit.regression.density.tape import Indices, Integers, Matrix, inline
from blockfit.regression.pairs import Array

#: A candidate whose totals lie this many steps beyond every node's is refused, since the grid would have to cover it.
_TOO_FAR = 100
_kernel: Any = njit(cache=True, nogil=True, error_model="numpy")


class Crowd(NamedTuple):
    """All is measured in steps of the grid."""

    #: By candidate, role (sender, receiver) and node, from the first point of the fields.
    places: Array
    #: By candidate and node, and each class's range of the classes that it meets.
    classes: Indices
    met: Integers
    #: With what it takes to turn a sum of two places and a cell into a place in `splines`.
    cells: Matrix
    #: The listed entries' tables, stacked, and the coefficients of the coefficients of the empty dyad's.
    splines: Matrix
    empty: Matrix
    #: Each node's stretch of `ends`, which holds twice the number of an entry, plus one if the node is its second.
    starts: Integers
    ends: Indices
    partners: Indices
    table_of: Indices
    #: What its predictors add to each entry, by direction.
    offsets: Matrix
    #: Stacked by class.
    fields: Matrix
    scratch: Matrix


class Crowds:
    """Makes the `Crowd` of each sweep."""

    def __init__(self, likelihood: SparseLikelihood) -> None:
        self._likelihood, entries, group = likelihood, likelihood.listed.entries, likelihood.meetings.group
        nodes = np.column_stack([entries.first, entries.second])
        ends = np.argsort(nodes.ravel(), kind="stable")
        starts = np.r_[0, np.cumsum(np.bincount(nodes.ravel()))]
        self._lists = starts, ends.astype(np.uint32), nodes[:, ::-1].ravel()[ends], likelihood.listed.table_of
        self._met = np.column_stack([np.searchsorted(group, group, side) for side in ("left", "right")])

    def around(self, totals: Array, classes: Indices, log_weights: Array) -> Crowd:
        """Everyone at candidate 0, with the parameters of the density's last run. Arrays are by candidate first."""
        likelihood, step = self._likelihood, self._likelihood.step
        exact = np.nan_to_num(totals[:, [0, -1]] / step, nan=np.inf)
        places = exact.clip(exact[0].min() - _TOO_FAR, exact[0].max() + _TOO_FAR)
        log_weights[(places != exact).any(axis=1)] = -np.inf
        corner = np.floor(places.min(axis=(0, 2))) - 1
        places = np.ascontiguousarray(places - corner[:, None])
        size = padded(int(places.max()) + 3)

        columns, cells = likelihood.listed.entries.columns[0], likelihood.cells.value / step + corner.sum()
        offsets = np.tensordot(likelihood.inputs.slopes.value[0] / step, columns, 1)
        low, high = cells.min() + min(offsets.min(), 0), cells.max() + max(offsets.max(), 0) + 2 * size + WIDTH
        stretch = Stretch.for_splines(low - MARGIN, high + MARGIN)
        tables = likelihood.tables(stretch)
        splines = likelihood.splines(tables)
        twice = spline_filter(splines.shape[1]) @ spline_filter(stretch.size)
        crowd = Crowd(
            places,
            likelihood.meetings.split(classes),
            self._met,
            cells - (stretch.origin + MARGIN),
            splines.reshape(-1, splines.shape[1]),
            twice @ tables.log_p[EMPTY] @ twice.T,
            *self._lists,
            offsets,
            np.zeros((len(cells) * size, size)),
            np.zeros((size + WIDTH, size)),
        )
        _enter_everyone(crowd)
        return crowd


@inline
def _interpolate(tables: Matrix, first_row: int, down: float, across: float, w: Matrix) -> float:
    row, column = math.floor(down), math.floor(across)
    store(w, 0, 0, spline(down - row)[0])
    line = splat(0.0)
    for k in range(WIDTH):
        line += w[0, k] * load(tables, first_row + row - 1 + k, column - 1)
    return total(line * spline(across - column)[0])


@_kernel
def _enter(crowd: Crowd, node: int, candidate: int, sign: float) -> None:
    """Add a node's share to the fields. It is the empty dyad's table, shifted, so it takes one pass along each axis."""
    fields, empty, work = crowd.fields, crowd.empty, crowd.scratch
    size, own = fields.shape[1], crowd.classes[candidate, node]
    last = len(work) - 1
    for other in range(crowd.met[own, 0], crowd.met[own, 1]):
        down = crowd.places[candidate, 1, node] + crowd.cells[other, own] - MARGIN
        across = crowd.places[candidate, 0, node] + crowd.cells[own, other] - MARGIN
        row, column = math.floor(down), math.floor(across)
        store(work, last, 0, spline(across - column)[0])
        a, b, c, d = work[last, 0], work[last, 1], work[last, 2], work[last, 3]
        for line in range(size + 3):
            for m in range(0, size, WIDTH):
                r, k = row - 1 + line, column + m
                early = a * load(empty, r, k - 1) + b * load(empty, r, k)
                store(work, line, m, early + c * load(empty, r, k + 1) + d * load(empty, r, k + 2))
        store(work, last, 0, sign * spline(down - row)[0])
        a, b, c, d = work[last, 0], work[last, 1], work[last, 2], work[last, 3]
        for line in range(size):
            for m in range(0, size, WIDTH):
                early = a * load(work, line, m) + b * load(work, line + 1, m)
                late = c * load(work, line + 2, m) + d * load(work, line + 3, m)
                add_to(fields, other * size + line, m, early + late)


@_kernel
def _enter_everyone(crowd: Crowd) -> None:
    for node in range(crowd.classes.shape[1]):
        _enter(crowd, node, 0, 1.0)


@_kernel
def move(crowd: Crowd, node: int, candidate: int) -> None:
    if candidate:
        _enter(crowd, node, 0, -1.0)
        _enter(crowd, node, candidate, 1.0)


@_kernel
def log_likelihood(crowd: Crowd, node: int, candidate: int, chosen: Integers) -> float:
    """Of all dyads of a node that has not moved yet, with the others at their chosen candidates.

    The field counts the node as its own partner. Its entry with itself, which is read from both ends, takes that out.
    """
    places, cells, offsets, own = crowd.places, crowd.cells, crowd.offsets, crowd.classes[candidate, node]
    sending, receiving = places[candidate, 0, node], places[candidate, 1, node]
    result = _interpolate(crowd.fields, own * crowd.fields.shape[1], sending, receiving, crowd.scratch)
    for k in range(crowd.starts[node], crowd.starts[node + 1]):
        entry, partner = crowd.ends[k] // 2, crowd.partners[k]
        theirs = chosen[partner]
        other = crowd.classes[theirs, partner]
        ahead = sending + places[theirs, 1, partner] + cells[own, other]
        back = receiving + places[theirs, 0, partner] + cells[other, own]
        if crowd.ends[k] % 2:
            ahead, back = back, ahead
        table = crowd.table_of[entry] * crowd.splines.shape[1]
        result += _interpolate(
            crowd.splines, table, ahead + offsets[0, entry], back + offsets[-1, entry], crowd.scratch
        )
    return result
