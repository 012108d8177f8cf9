"""What a dyad's own outcomes say: how likely they are, and what its ties are once they are known."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockfit.regression.answers import propagation
from blockfit.regression.answers.dyad_draws import draw_predictors
from blockfit.regression.answers.links import LINKS, invert_in_place
from blockfit.regression.answers.means import expected_ties
from blockfit.regression.density.binary import add_log_probabilities, surface
from blockfit.regression.density.lanes import padded
from blockfit.regression.density.tape import Tape, run
from blockfit.regression.design import Design
from blockfit.regression.detectability import Detectability
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws
from blockfit.regression.predictors import Predictor
from blockfit.regression.reporting import Reporting

#: Integrating or drawing a pair's effect takes about this many times as long as working out its expected tie.
EFFORT = 4
#: A count whose variance is above this has a likelihood that is normal in η, and too sharp to be integrated on a grid.
SHARP = 1e6


def is_tabulated(design: Design) -> bool:
    """Whether the dyads' likelihood can be read from the sampler's table, which is far quicker."""
    return len(design.layers) == 1 and design.directions == 2 and design.layers[0].family.name == "bernoulli"


def pair_covariances(design: Design, draws: Draws) -> Array:
    """By draw, the covariance of a dyad's effects, or of the residuals that stand in for them."""
    values = draws["parameters"]
    if design.dyad_covariance is not None:
        return design.dyad_covariance.matrices(values)
    sds = np.column_stack([design.pair_sd(values, layer) for layer in range(len(design.layers))])
    return np.repeat(sds, design.directions, axis=1)[:, None] ** 2 * np.eye(sds.shape[1] * design.directions)


def _binary_log_probabilities(eta: Array, signs: Array, covariances: Array, link: str) -> Array:
    """From the table that the sampler uses, by draw and dyad. `signs` are +1 for a tie, −1 for none, 0 if unknown."""
    count, tape = eta.shape[2], Tape()
    predictor, spread = tape.signal(2, padded(count)), tape.signal(1, 2)
    wide_signs = np.zeros_like(predictor.value)
    wide_signs[:, :count] = signs
    pointwise = add_log_probabilities(tape, predictor, wide_signs, surface(tape, spread, link))
    steps, variances, result = tape.steps(gradient=False), covariances[:, 0, 0], np.empty(eta.shape[1:])
    spreads = np.c_[np.sqrt(variances), covariances[:, 0, 1] / np.where(variances > 0, variances, 1)]
    for draw, row in enumerate(result):
        predictor.value[:, :count], spread.value[0] = eta[:, draw], spreads[draw]
        run(steps)
        row[:] = pointwise.value[0, :count]
    tape.check()
    return result


class _Measurements(NamedTuple):
    """Outcomes as the kernels take them. Gaussian ties and sharp counts are normal measurements of η + d."""

    #: By row and dyad, as in `propagation.Rows`.
    outcomes: Array
    noise: Array
    #: By dyad, the part of the log likelihood that the kernels leave out.
    constant: Array


class OwnData:
    """Some dyads and their outcomes. Rows run by layer, then by direction: first → second, and back."""

    def __init__(self, design: Design, first: Nodes, second: Nodes) -> None:
        self.design, self.first, self.second = design, first, second
        ends = [(first, second), (second, first)][: design.directions]
        self.rows = [(layer, *end) for layer in range(len(design.layers)) for end in ends]
        self.families = [design.layers[layer].family for layer, _, _ in self.rows]
        observed = np.array([design.layers[layer].observe(i, j) for layer, i, j in self.rows])
        #: By row and dyad. Both are zero where a pair was not observed.
        self.outcomes, self.amounts = np.nan_to_num(observed[:, 0]), observed[:, 1].copy()

    @cached_property
    def _predictors(self) -> list[Predictor]:
        return [Predictor(self.design, i, j, layer) for layer, i, j in self.rows]

    def predictors(self, draws: Draws) -> Array:
        """η by row, draw and dyad."""
        return np.array([predictor.eta(draws) for predictor in self._predictors])

    def expected_ties(self, draws: Draws) -> Array:
        """By row, draw and dyad, for pairs just like these of which nothing was seen."""
        return np.array([expected_ties(predictor, draws) for predictor in self._predictors])

    @cached_property
    def _measurements(self) -> _Measurements:
        outcomes, noise, constants = self.outcomes.copy(), np.zeros_like(self.outcomes), np.zeros_like(self.outcomes)
        may_be_sharp = self.design.dyad_covariance is not None and self.design.observation is None
        for row, (family, y, amount) in enumerate(zip(self.families, self.outcomes, self.amounts, strict=True)):
            if family.name == "gaussian":
                continue
            noise[row], constants[row] = np.inf, family.log_constant(y, amount)
            variance = y if family.name == "poisson" else y * (1 - y / np.maximum(amount, 1))
            sharp = (variance > SHARP) & may_be_sharp
            outcomes[row, sharp] = family.estimate(y[sharp], amount[sharp])
            noise[row, sharp] = 1 / family.curvature(y[sharp], outcomes[row, sharp], amount[sharp])[1]
            # The likelihood's area over η: a normal's peak in the count, over that of the measurement.
            constants[row, sharp] = 0.5 * np.log(noise[row, sharp] / variance[sharp])
        return _Measurements(outcomes, noise, constants.sum(axis=0))

    def _for_kernels(self, draws: Draws, eta: Array, covariances: Array) -> propagation.Rows:
        observation, visible = self.design.observation, np.zeros((0, 0))
        if isinstance(observation, Detectability):
            visible = np.ascontiguousarray(observation.visible(draws, self.first, self.second))
        links, (outcomes, noise, _) = np.array([LINKS[family.link] for family in self.families]), self._measurements
        return propagation.Rows(links, outcomes, self.amounts, noise, eta, np.ascontiguousarray(covariances), visible)

    def _true_states(self, reporting: Reporting, draws: Draws, eta: Array, covariances: Array) -> Array:
        """The joint probability of the answers and each true state, by tie there, tie back, draw and dyad."""
        count, link = len(self.first), self.families[0].link
        signs = np.repeat([[-1.0, -1.0, 1.0, 1.0], [-1.0, 1.0, -1.0, 1.0]], count, axis=1)
        states = np.exp(_binary_log_probabilities(np.tile(eta, 4), signs, covariances, link))
        return states.reshape(-1, 2, 2, count).transpose(1, 2, 0, 3) * reporting.likelihoods(
            draws, self.first, self.second
        )

    def log_likelihood(self, draws: Draws, covariances: Array) -> Array:
        """By draw and dyad, with the dyad's own effects integrated out."""
        design, eta = self.design, self.predictors(draws)
        if isinstance(design.observation, Reporting):
            return np.log(self._true_states(design.observation, draws, eta, covariances).sum(axis=(0, 1)))
        if is_tabulated(design):
            return _binary_log_probabilities(eta, 2 * self.outcomes - self.amounts, covariances, self.families[0].link)
        return propagation.integrate(self._for_kernels(draws, eta, covariances)) + self._measurements.constant

    def ties(self, draws: Draws, covariances: Array, rng: np.random.Generator, *, realised: bool = False) -> Array:
        """Each pair's probability, rate or mean given its dyad's outcomes, by row, draw and dyad.

        With two reports it is the probability of a true tie or, if `realised`, a draw of that tie.
        """
        design, eta = self.design, self.predictors(draws)
        if isinstance(design.observation, Reporting):
            states = self._true_states(design.observation, draws, eta, covariances)
            states /= states.sum(axis=(0, 1))
            if not realised:
                return np.array([states[1].sum(axis=0), states[:, 1].sum(axis=0)])
            state = (np.cumsum(states.reshape(4, *eta.shape[1:])[:3], axis=0) < rng.random(eta.shape[1:])).sum(axis=0)
            return np.where(np.isnan(states[0, 0]), np.nan, np.divmod(state, 2))
        whole = eta
        if design.dyad_covariance is not None:
            whole = draw_predictors(self._for_kernels(draws, eta, covariances), rng)
        for row, family in enumerate(self.families):
            if family.name == "gaussian":
                # An observed Gaussian tie would only repeat its outcome, since its effect is its residual.
                whole[row] = np.where(self.amounts[row] > 0, eta[row], whole[row])
            invert_in_place(family.link, whole[row])
        return whole
