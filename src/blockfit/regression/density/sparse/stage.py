"""The sparse likelihood as a stage of a density."""

import math
from typing import NamedTuple

import numpy as np

from blockfit.regression.density.lanes import padded
from blockfit.regression.density.likelihood import Inputs
from blockfit.regression.density.linear import add_selection
from blockfit.regression.density.predictor import Predictor, add_predictor
from blockfit.regression.density.sparse.empty import EveryDyad
from blockfit.regression.density.sparse.listed import EMPTY, MARGIN, Listed, look_up, spline_filter
from blockfit.regression.density.sparse.meetings import Meetings
from blockfit.regression.density.sparse.tables import Tables
from blockfit.regression.density.tape import Indices, Matrix, Tape
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array

#: The grid's step in η. Interpolation then errs by about a part in a million.
STEP = {"logit": 0.35, "probit": 0.1, "log": 0.3}
#: Only a diverging trajectory spreads η over more steps than this.
_MOST_POINTS = 1_000


class Stretch(NamedTuple):
    """Points of the grid."""

    origin: int
    size: int

    @classmethod
    def for_splines(cls, low: float, high: float) -> "Stretch":
        """Enough to interpolate between two places, which are in steps."""
        origin = math.floor(low) - 2 - MARGIN
        return cls(origin, padded(math.floor(high) + 4 + MARGIN - origin))

    def joined(self, origin: int, size: int) -> "Stretch":
        first = min(self.origin, origin)
        return Stretch(first, padded(max(self.origin + self.size, origin + size) - first))


class SparseLikelihood:
    """It adds its stages to the tape. `classes` may change between runs."""

    def __init__(self, tape: Tape, design: Design, listed: Listed, classes: Indices, inputs: Inputs) -> None:
        self.listed, self.classes, self.inputs = listed, classes, inputs
        self._layer, self.meetings = design.layers[0], Meetings(design, classes)
        self.step, entries, source = STEP[self._layer.family.link], listed.entries, self.meetings.source
        cells = add_selection(tape, inputs.cells, source[:, None] * len(inputs.cells.value) + source)
        #: Between the classes of `meetings`.
        self.cells = cells.part(0, len(source), len(source))
        covariance = design.dyad_covariance
        self._spread = add_selection(tape, inputs.parameters, covariance.positions if covariance else [])
        #: Of the listed entries.
        self.eta = tape.signal(design.directions, entries.width)
        ends, columns = (*entries.runs(), entries.second), entries.columns.reshape(-1, entries.width)
        add_predictor(tape, Predictor(inputs.nodes, inputs.cells, classes, *ends, inputs.slopes, columns, self.eta))
        tape.add_python(self._log_likelihood)

    @property
    def _sd_and_rho(self) -> tuple[float, float]:
        """Of the dyad effects, and zero where the model has none."""
        sd, rho = (*self._spread.value[0], 0.0, 0.0)[:2]
        return sd, rho

    def tables(self, stretch: Stretch) -> Tables:
        """At the parameters of the last run."""
        layer, (sd, rho) = self._layer, self._sd_and_rho
        assert isinstance(layer.amount, float)
        x = self.step * (stretch.origin + np.arange(stretch.size, dtype=float))
        return Tables(layer.family, layer.amount, self.listed.states, x, sd, rho)

    def splines(self, tables: Tables) -> Array:
        """The coefficients that the listed entries read. They start `MARGIN` points further on."""
        smooth = spline_filter(tables.log_p.shape[1])
        return smooth @ np.tensordot(self.listed.mixtures, tables.log_p, 1) @ smooth.T

    def slopes_if_empty(self, first: Indices, second: Indices) -> Matrix:
        """The slopes in η, by direction, that some dyads would have had in the last run without ties or predictors."""
        nodes, cells, classes = self.inputs.nodes.value, self.inputs.cells.value, self.classes
        ends = [(first, second), (second, first)][: len(nodes)]
        eta = np.array([nodes[0, i] + nodes[-1, j] + cells[classes[i], classes[j]] for i, j in ends])
        stretch = Stretch.for_splines(eta.min(initial=0) / self.step, eta.max(initial=0) / self.step)
        smooth, slopes = spline_filter(stretch.size), np.zeros_like(eta)
        spline = smooth @ self.tables(stretch).log_p[EMPTY] @ smooth.T
        look_up(eta, np.zeros(len(first), np.uint32), self.step, stretch.origin + MARGIN, spline, slopes)
        return slopes

    def _log_likelihood(self, _: int) -> float:
        listed, step, nodes, cells, spread = self.listed, self.step, self.inputs.nodes, self.cells, self._spread
        used = self.eta.value[:, : len(listed.table_of)]
        (low, high), (sd, rho) = (used.min(), used.max()), self._sd_and_rho
        # Each node's entry with itself is in `eta`, so this catches NaN in the nodes' totals too.
        reach = max(abs(low), abs(high), 2 * np.abs(nodes.value).max() + np.abs(cells.value).max())
        if not (high - low < math.inf and reach < _MOST_POINTS * step and sd < math.inf and abs(rho) < 1):
            return math.nan
        every = EveryDyad(nodes.value, cells.value, self.meetings.split(self.classes), self.meetings.pairs, step)
        origin, size = stretch = Stretch.for_splines(low / step, high / step).joined(every.origin, every.size)
        if size > _MOST_POINTS:
            return math.nan
        tables, smooth = self.tables(stretch), spline_filter(size)
        splines = self.splines(tables).reshape(-1, len(smooth))
        weights = look_up(self.eta.value, listed.table_of, step, origin + MARGIN, splines, self.eta.grad)
        in_log_p = np.tensordot(listed.mixtures.T, smooth.T @ weights.reshape(-1, len(smooth), len(smooth)) @ smooth, 1)
        covered = slice(every.origin - origin, every.origin - origin + every.size)
        in_log_p[EMPTY, covered, covered] += every.sum(tables.log_p[EMPTY, covered, covered], nodes, cells.grad)
        if sd > 0:
            spread.grad[0] += tables.spread_gradient(in_log_p)[: spread.grad.size]
        return float(np.vdot(in_log_p, tables.log_p)) + listed.constant
