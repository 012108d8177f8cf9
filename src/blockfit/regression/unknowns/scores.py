"""The slope of each pair's log likelihood in η. Its square measures the information that the pair holds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from blockfit.regression.density.tape import Indices
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array
from blockfit.regression.unknowns.state import State

#: Under the sparse likelihood, this many random dyads for each listed one stand for all the empty ones.
_EMPTY_PER_LISTED = 10


class Scores(NamedTuple):
    """A dyad may stand more than once, and its scores then add up."""

    first: Indices
    second: Indices
    #: By direction and dyad.
    values: Array


def layers_by_matrix(design: Design, place: int) -> list[list[int]]:
    """The layers that use each of a grouping's block matrices."""
    sharing: dict[int, list[int]] = {}
    for layer, coefficients in enumerate(design.coefficients):
        sharing.setdefault(int(coefficients.cells[place][0, 0]), []).append(layer)
    return list(sharing.values())


def scores_of(state: State, layers: list[int], *, with_empty: bool) -> Scores:
    """As of the density's last run. A sparse network's empty dyads count in sums of scores, but hardly in squares."""
    density, parts = state.density, []
    for likelihood in density.likelihoods:
        dyads, slopes = likelihood.dyads, np.sum([likelihood.predictor_of(k).grad for k in layers], axis=0)
        parts.append(Scores(dyads.first, dyads.second, slopes[:, : len(dyads.first)]))
    if density.sparse is not None:
        entries = density.sparse.listed.entries
        real = np.flatnonzero(entries.first != entries.second)
        parts.append(Scores(entries.first[real], entries.second[real], density.sparse.eta.grad[:, real]))
        if with_empty:
            first, second, weights = _random_dyads(entries.first, entries.second, state.design.pairs.group)
            parts.append(Scores(first, second, weights * density.sparse.slopes_if_empty(first, second)))
    first, second, values = (np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))
    return Scores(first, second, state.taus()[layers[0] * state.design.directions] * values)


def _random_dyads(first: Indices, second: Indices, group: np.ndarray) -> tuple[Indices, Indices, Array]:
    """Always the same dyads, with the number that each stands for. Busy nodes, whose scores are larger, get more."""
    rng, ends, count = np.random.default_rng(0), np.r_[first, second], _EMPTY_PER_LISTED * len(first)
    ends = ends[np.argsort(group[ends], kind="stable")]
    degrees, sizes = np.bincount(ends), np.bincount(group[ends])
    i = rng.choice(ends, count)
    j = ends[(np.cumsum(sizes) - sizes)[group[i]] + rng.integers(sizes[group[i]])]
    i, j = i[i != j], j[i != j]
    return i, j, len(ends) / (2 * count) * sizes[group[i]] / degrees[i] / degrees[j]
