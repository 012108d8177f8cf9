"""The sampler's coordinates for the present guesses.

Tuning whitens the posterior for one set of labels and values. Two things change with them. The cells of a group are
sharp when it is full and as wide as their prior when it is empty. And a cell or a slope can trade places with the
effects of the nodes that it applies to, which are no longer the same nodes. So the rest is whitened once, given the
cells, and before each trajectory a few directions are rebuilt from a small Gaussian stand-in for the model. The labels
stay fixed during a trajectory, so no choice made here changes the posterior.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.linalg import lapack

from blockfit.regression.density.bend import Bend
from blockfit.regression.density.lanes import padded
from blockfit.regression.density.tape import Indices
from blockfit.regression.density.whitening import Whitening
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.sampling.bends import bends_of
from blockfit.regression.unknowns.latent import MOST_LATENT_GROUPS
from blockfit.regression.unknowns.scores import Scores, layers_by_matrix, scores_of
from blockfit.regression.unknowns.state import State


@dataclass
class Cells:
    """One block matrix of a grouping with unknown labels, and the layers that share it. All is in sampled units."""

    place: int
    #: A square of the cells' places in the position.
    square: Nodes
    intercepts: Nodes
    unit: float
    scores: Scores
    #: From (each group's mean effects, the intercept, the distinct cells) to η, with a row for each pair of groups.
    loadings: Array
    prior: Array
    #: The prior precision that each member adds to its group's mean effects.
    member_precision: Array
    #: By end, row and node: the move of the free coordinates that raises a node's effects at that end by one.
    lifts: Array

    def __post_init__(self) -> None:
        self.places = np.unique(self.square)
        squares = self.scores.values**2
        self._whole, self._typical = squares.sum(), (squares**2).sum() / max(squares.sum(), 1e-300)

    def root(self, labels: Nodes) -> Array:
        """A column for each cell. They move the stand-in's variables as independent standard normals would."""
        count, ends = len(self.square), len(self.member_precision)
        information = _information(*self.scores, labels.astype(np.uint32), count)
        sizes = np.bincount(labels, minlength=count)
        shares = np.outer(sizes, sizes).ravel() / len(labels) ** 2
        # A cell without ties has tiny scores, but is as stiff as one with a single tie.
        information.flat[:: count * count + 1] += np.minimum(shares * self._whole, self._typical)
        precision = self.loadings.T @ information @ self.loadings + self.prior
        members = np.diag(np.maximum(sizes, 1))
        means = (self.member_precision[:, None, :, None] * members[:, None]).reshape(ends * count, ends * count)
        precision[: ends * count, : ends * count] += means
        return lapack.dtrtri(lapack.dpotrf(precision)[0])[0][:, -len(self.places) :]


@njit(cache=True, nogil=True)
def _information(first: Indices, second: Indices, scores: Array, labels: Indices, count: int) -> Array:
    """The sum of the scores' outer products, for η by pair of groups."""
    information, sums = np.zeros((count * count, count * count)), np.zeros((count, count, 3))
    for m in range(len(first)):
        own, ahead, back = sums[labels[first[m]], labels[second[m]]], scores[0, m], scores[-1, m]
        own[0], own[1], own[2] = own[0] + ahead * ahead, own[1] + back * back, own[2] + ahead * back
    for k, m in np.ndindex(count, count):
        there, back = k * count + m, m * count + k
        information[there, there] += sums[k, m, 0]
        if len(scores) == 2:
            information[back, back] += sums[k, m, 1]
            information[there, back] += sums[k, m, 2]
            information[back, there] += sums[k, m, 2]
    return information


def _cells(state: State, place: int, layers: list[int]) -> Cells:
    density, design, taus = state.density, state.design, state.taus()
    square, ends = design.coefficients[layers[0]].cells[place], design.directions
    intercepts = np.array([design.coefficients[k].intercept for k in layers])
    tau, count, scores = taus[layers[0] * ends], len(square), scores_of(state, layers, with_empty=False)

    distinct, codes = np.unique(square.ravel(), return_inverse=True)
    sending, receiving = (np.eye(count)[groups] for groups in np.divmod(np.arange(count * count), count))
    means = [sending, receiving] if ends == 2 else [sending + receiving]
    member_precision, lifts = np.zeros((0, 0)), np.zeros((0, 0, 0))
    if state.node_effects is None:
        means = []
    else:
        rows = np.kron(np.isin(np.arange(len(design.layers)), layers)[:, None], np.eye(ends))
        prior = state.node_effects.prior_precision.value
        member_precision = rows.T @ prior @ rows
        lifts = (np.linalg.cholesky(prior + state.node_information()).mT @ rows).transpose(2, 1, 0).copy()
    loadings = np.column_stack([*means, np.ones(count * count), np.eye(len(distinct))[codes]])
    widths = design.parameters.prior_scales(density.parameters.value[0]) / tau
    precisions = [(widths[k] * design.parameters[k].prior.shape().scale) ** -2 for k in (*intercepts, *distinct)]
    diagonal = np.r_[np.zeros(len(means) * count), sum(precisions[: len(layers)]), precisions[len(layers) :]]
    start, unit = state.first_parameter, design.layers[layers[0]].unit
    return Cells(
        place, start + square, start + intercepts, unit, scores, loadings, np.diag(diagonal), member_precision, lifts
    )


def _given(whitening: Whitening, places: Nodes) -> Whitening:
    """The whitening, around zero, of the other coordinates when these are held. It passes these through."""
    directions, scale = whitening.directions.astype(float), whitening.scale.copy()
    scale[0, places] = 1
    rest = directions.copy()
    rest[:, places] = 0
    _, lengths, basis = np.linalg.svd(rest, full_matrices=False)
    basis = basis[lengths > 1e-6]
    overlap = np.r_[basis @ directions.T, directions.T[places]]
    inverse = np.linalg.inv(np.eye(len(overlap)) + overlap * whitening.gains @ overlap.T)
    axes, roots, _ = np.linalg.svd(inverse[: len(basis)], full_matrices=False)
    kept = np.flatnonzero(np.abs(np.log(roots)) > 0.1)
    rank = padded(len(kept))
    given = Whitening(np.zeros_like(scale), scale, np.zeros((rank, scale.shape[1]), np.float32), np.zeros(rank))
    given.directions[: len(kept)], given.gains[: len(kept)] = axes.T[kept] @ basis, 1 / roots[kept] - 1
    return given


class Slope(NamedTuple):
    """The slope of a node predictor with gaps."""

    place: int
    role: str
    row: int
    #: The predictor as it was in tuning.
    tuned: Array
    #: By row and node: the move of the free coordinates that makes up for a unit of slope on a unit of predictor.
    answers: Array


def _slopes(state: State) -> list[Slope]:
    if state.node_effects is None:
        return []
    design, information, found = state.design, state.node_information(), dict[int, Slope]()
    answers = -np.linalg.solve(np.linalg.cholesky(state.node_effects.prior_precision.value + information), information)
    for layer, end in np.ndindex(len(design.layers), design.directions):
        role = design.terms.roles[end]
        slopes = design.terms.slopes[role]
        for row in slopes.formula.rows_of(design.terms.imputation.terms[role]):
            position = int(design.coefficients[layer].slopes[role][row])
            empty = np.zeros(state.node_places.shape)
            slope = Slope(state.first_parameter + position, role, row, slopes.columns[row].copy(), empty)
            own = found.setdefault(position, slope).answers
            own += design.parameters[position].unit * answers[:, :, layer * design.directions + end].T
    return list(found.values())


class Metric:
    """Built from a state whose density has just been tuned. Chains share one."""

    def __init__(self, state: State) -> None:
        density, design = state.density, state.design
        density(np.zeros(density.size))
        self.centre = density.problem.whitening.centre[0, : density.n_core].copy()
        self.cells: list[Cells] = []
        for place in state.labels:
            # With more groups the stand-in would cost more than it saves, and known members keep each of them filled.
            if len(design.groupings[place].levels) <= MOST_LATENT_GROUPS:
                self.cells += [_cells(state, place, layers) for layers in layers_by_matrix(design, place)]
        self._slopes = _slopes(state)
        held = [place for cells in self.cells for place in cells.places]
        self.whitening = _given(density.problem.whitening, np.array(held, np.int64))
        #: The coordinates that have a direction of their own, in the order of `update`.
        self.places = np.array(held + [slope.place for slope in self._slopes], np.int64)

    def update(self, state: State, directions: Array) -> None:
        """Write what a unit step in each of `places` adds to the position, beyond that step itself."""
        start = 0
        for cells in self.cells:
            labels, size, count = state.labels[cells.place], len(cells.places), len(cells.square)
            root, own = cells.root(labels), directions[start : start + size]
            own[:, cells.places] = root[-size:].T / cells.unit - np.eye(size)
            own[:, cells.intercepts] = root[-size - 1, :, None] / cells.unit
            if state.node_effects is not None:
                means = root[: -size - 1].reshape(-1, count, size)[:, labels]
                own[:, state.node_places] = np.einsum("ern,enc->crn", cells.lifts, means)
            start += size
        for own, slope in zip(directions[start:], self._slopes, strict=True):
            change = state.design.terms.slopes[slope.role].columns[slope.row] - slope.tuned
            own[state.node_places] = slope.answers * change


def unwhitened_bends(state: State, metric: Metric) -> list[Bend]:
    """The bends for a position that is not whitened. Each then reads only its own parameter, which no sweep moves."""
    (_, scale, directions, gains), bends = state.density.problem.whitening, []
    for position, bend in bends_of(state.density).items():
        rows = np.r_[bend.axis, bend.coefficients]
        rows = scale * (rows + rows @ directions.T * gains @ directions)
        own, axis = state.first_parameter + position, np.zeros_like(bend.axis)
        axis[0, own] = (bend.axis**2).sum() / rows[0, own]
        # A cell may belong to other nodes by the time that it is used.
        rows[:, [place for cells in metric.cells for place in cells.places]] = 0
        bends.append(Bend(axis, rows[1:]))
    return bends
