"""Adding up pairs by the cells of a grouping."""

import numpy as np
from numba import njit

from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.predictors import Codes

_TALLIES = 4


@njit(cache=True, nogil=True)
def by_cell(values: Array, codes: Codes, size: int) -> Array:
    """Totals by draw and cell, of values by draw and pair. One row of values may stand for all draws."""
    totals = np.zeros((max(len(values), len(codes)), size * size))
    # Neighbouring pairs often share a cell. With several tallies, one addition need not wait for the last.
    tallies = np.empty((size * size, _TALLIES))
    for draw in range(len(totals)):
        row, places, tallies[:] = values[draw % len(values)], codes[draw % len(codes)], 0.0
        for k in range(len(row)):
            tallies[places[k], k & (_TALLIES - 1)] += row[k]
        for cell in range(len(tallies)):
            for tally in tallies[cell]:
                totals[draw, cell] += tally
    return totals.reshape(len(totals), size, size)


def ratio(above: Array, below: Array) -> Array:
    """NaN for a cell with nothing in it."""
    return above / np.where(below > 0, below, np.nan)


def product_totals(guide: Array, group: Nodes, labels: Nodes, size: int) -> Array:
    """By draw and cell, the total of guide[0][i] × guide[1][j] over all ordered pairs. It factorises over nodes."""
    totals, length = np.zeros((guide.shape[1], size, size)), (group.max() + 1) * size
    for draw, total in enumerate(totals):
        label, (sends, gets) = labels[draw % len(labels)], guide[:, draw]
        out, back = (np.bincount(group * size + label, end, length).reshape(-1, size) for end in (sends, gets))
        total += out.T @ back - np.diag(np.bincount(label, sends * gets, size))
    return totals
