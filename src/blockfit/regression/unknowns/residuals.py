"""The ties that a state leaves unexplained, as a quadratic stand-in for each pair's likelihood."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockfit.regression.density.tape import Indices
from blockfit.regression.pairs import Array
from blockfit.regression.sampling.smoothing import Smoothed
from blockfit.regression.unknowns.scores import layers_by_matrix, scores_of
from blockfit.regression.unknowns.state import State

_STEP = 0.05


class Residuals(NamedTuple):
    """For the pairs that one block matrix covers. Nothing here depends on the outcome's unit."""

    first: Indices
    second: Indices
    #: By direction and dyad: the slope of the log likelihood in η, and how fast it falls as both directions rise.
    scores: Array
    information: Array

    def among(self, inside: NDArray[np.bool_]) -> Residuals:
        """Those of the pairs of some nodes, which are numbered anew."""
        kept, numbers = inside[self.first] & inside[self.second], (np.cumsum(inside) - 1).astype(np.uint32)
        ends = numbers[self.first[kept]], numbers[self.second[kept]]
        return Residuals(*ends, self.scores[:, kept], self.information[:, kept])


def residual_ties(state: State, place: int, core: Array) -> list[Residuals]:
    """For each block matrix of a grouping, averaged over the random effects' doubt around a position."""
    design, smoothed, found = state.design, Smoothed(state.density), []
    centre = state.density.problem.whitening.centre[0]
    for layers in layers_by_matrix(design, place):
        intercepts = state.first_parameter + np.array([design.coefficients[k].intercept for k in layers])
        kept, sides = centre[intercepts], []
        for shift in (-_STEP, _STEP):
            centre[intercepts] = kept + shift
            visits = [scores_of(state, layers, with_empty=True) for _ in smoothed.visits(core)]
            sides.append(design.layers[layers[0]].unit * np.mean([visit.values for visit in visits], axis=0))
        centre[intercepts] = kept
        information = np.maximum(sides[0] - sides[1], 0) / (2 * _STEP)
        scores = (sides[0] + sides[1]) / 2
        # Information is the variance of the scores. Where sampled dyad effects overstate it, it would mute the groups.
        if information.sum() > (squares := (scores**2).sum()):
            information *= squares / information.sum()
        found.append(Residuals(visits[0].first, visits[0].second, scores, information))
    return found
