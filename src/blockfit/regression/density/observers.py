"""Wiring the stages of `observing` into a density."""

import numpy as np
from scipy import sparse

from blockfit.regression.density import counts, observing
from blockfit.regression.density.binary import add_log_probabilities, surface
from blockfit.regression.density.lanes import padded
from blockfit.regression.density.linear import add_linear, add_selection
from blockfit.regression.density.observing import PATTERNS, STATES
from blockfit.regression.density.tape import Reals, Signal, Tape
from blockfit.regression.design import Design
from blockfit.regression.dyads import Dyads
from blockfit.regression.families import Binomial, Family
from blockfit.regression.reporting import Reporting


def add_observers(tape: Tape, design: Design, parameters: Signal, effects: dict[str, Signal]) -> Signal:
    """For two reports, each respondent's table of answers. For hidden animals, each one's log chance of being seen."""
    observation, n_nodes = design.observation, design.pairs.n_nodes
    if observation is None:
        return tape.signal(0, 0)
    logits = tape.signal(len(observation.chances), padded(n_nodes))
    for row, chance in enumerate(observation.chances):
        fixed = np.zeros((padded(n_nodes), 1 + len(chance.slopes)))
        fixed[:n_nodes] = np.c_[np.ones(n_nodes), chance.columns.T]
        add_linear(
            tape, fixed, add_selection(tape, parameters, np.r_[chance.intercept, chance.slopes]), logits.rows(row, 1)
        )
        add_linear(tape, sparse.eye_array(padded(n_nodes)), effects[chance.name], logits.rows(row, 1), None)
    if isinstance(observation, Reporting):
        return observing.add_respondents(tape, logits)
    missed, scans = np.zeros((2, 1, padded(n_nodes)))
    missed[0, :n_nodes] = np.nan_to_num(observation.scans - observation.seen)
    scans[0, :n_nodes] = np.where(np.isnan(observation.seen), 0, observation.scans)
    constant = Binomial("logit").log_constant(missed, scans)
    tape.add(counts.Counts(logits, missed, scans, constant, np.zeros_like(scans)), counts.KERNELS["logit"])
    return observing.add_visibility(tape, logits)


def add_reported(
    tape: Tape, design: Design, dyads: Dyads, predictor: Signal, parameters: Signal, table: Signal
) -> Reals:
    """Sum each dyad's four true states out of its four answers."""
    reporting, width = design.observation, dyads.width
    assert isinstance(reporting, Reporting)
    if design.dyad_covariance is None:
        spread = tape.reading(np.zeros((1, 2)))
    else:
        spread = add_selection(tape, parameters, design.dyad_covariance.positions)
    repeated = add_selection(tape, predictor, np.tile(np.arange(2 * width).reshape(2, width), STATES))
    signs = np.repeat([[-1.0, -1.0, 1.0, 1.0], [-1.0, 1.0, -1.0, 1.0]], width, axis=1)
    chances = surface(tape, spread, design.layers[0].family.link, design.layers[0].n_ties)
    states = add_log_probabilities(tape, repeated.part(0, *signs.shape), signs, chances)
    first, second, places = dyads.first.astype(np.int64), dyads.second.astype(np.int64), []
    for i, j in ((first, second), (second, first)):
        gave, got = reporting.answers(i, j)
        places.append(((i * PATTERNS + 3 * gave + got) * STATES).astype(np.uint32))
    pointwise, scratch = np.zeros((1, width)), np.zeros((STATES, width))
    stage = observing.Reported(states.part(0, STATES, width), table.flat(), places[0], places[1], pointwise, scratch)
    tape.add(stage, observing.reported)
    return pointwise[0]


def add_dyad_visibility(tape: Tape, dyads: Dyads, log_visible: Signal) -> Signal:
    ends = np.tile(np.arange(len(dyads.first)), 2), np.r_[dyads.first, dyads.second]
    matrix = sparse.coo_array((np.ones(len(ends[0])), ends), (dyads.width, log_visible.value.size))
    return add_linear(tape, matrix, log_visible, tape.signal(1, dyads.width))


def add_dimmed(tape: Tape, family: Family, layer: int, predictor: Signal, dyads: Dyads, log_visible: Signal) -> Reals:
    outcomes, trials, pointwise = dyads.outcomes[layer], dyads.amounts[layer], np.zeros((1, dyads.width))
    constant = family.log_constant(outcomes, trials).sum(axis=0, keepdims=True)
    stage = observing.Dimmed(predictor, log_visible, outcomes, trials, constant, family.link == "probit", pointwise)
    tape.add(stage, observing.dimmed)
    return pointwise[0]
