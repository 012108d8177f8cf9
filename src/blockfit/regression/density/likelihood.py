"""The stages that visit dyads: the linear predictor, the dyad effects and each family's likelihood."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from blockfit.regression.density import counts
from blockfit.regression.density.binary import add_binary, surface
from blockfit.regression.density.dyad_plan import DyadPlan
from blockfit.regression.density.effects import Effects, Factors, add_effects
from blockfit.regression.density.gaussian import Gaussian, gaussian
from blockfit.regression.density.linear import add_selection
from blockfit.regression.density.observers import add_dimmed, add_dyad_visibility, add_reported
from blockfit.regression.density.predictor import Predictor, add_predictor
from blockfit.regression.density.tape import Indices, Matrix, Reals, Signal, Tape
from blockfit.regression.density.thresholds import add_thresholds
from blockfit.regression.design import Design
from blockfit.regression.dyads import Dyads
from blockfit.regression.reporting import Reporting

#: Beside other layers, a Gaussian outcome pins its dyad effect to within this share of its unit.
PINNED = 1e-4


class Inputs(NamedTuple):
    """What the dyads need from the rest of the model. The rows of nodes, cells and slopes run by layer."""

    parameters: Signal
    #: In the order of the `DyadPlan`, and the inverse of its sampled part.
    dyad_covariance: Signal
    dyad_precision: Signal
    nodes: Signal
    cells: Signal
    slopes: Signal
    #: What `observers.add_observers` gives.
    observers: Signal


@dataclass
class Likelihood:
    """The stages for some dyads, with the signals that tuning needs."""

    dyads: Dyads
    plan: DyadPlan
    #: η without the dyad effects, and the sampler's coordinates for those.
    predictor: Signal
    free: Signal
    effects: Effects | None = None
    #: These add up to each dyad's log density.
    pointwise: list[Reals] = field(default_factory=list)
    #: With uneven detectability, the log probability that a scan misses neither animal.
    log_visible: Signal | None = None

    def predictor_of(self, layer: int) -> Signal:
        return self.predictor.rows(self.plan.first_row(layer), self.plan.design.directions)


def add_likelihood(
    tape: Tape, design: Design, dyads: Dyads, classes: Indices, inputs: Inputs, free: Signal, factors: Factors
) -> Likelihood:
    """`free` and `factors` are those of the dyad effects, and may be empty."""
    directions, n_classes, plan = design.directions, inputs.cells.value.shape[1], DyadPlan.of(design)
    predictor = tape.signal(len(design.layers) * directions, dyads.width)
    likelihood = Likelihood(dyads, plan, predictor, free)
    for k, layer in enumerate(design.layers):
        nodes, cells = inputs.nodes.rows(k * directions, directions), inputs.cells.rows(k * n_classes, n_classes)
        columns, result = dyads.columns[layer.wave].reshape(-1, dyads.width), likelihood.predictor_of(k)
        slopes = inputs.slopes.rows(k, 1)
        add_predictor(tape, Predictor(nodes, cells, classes, *dyads.runs(), dyads.second, slopes, columns, result))

    if plan.has_effects:
        predictor = _add_dyad_effects(tape, likelihood, inputs, factors)
    if isinstance(design.observation, Reporting):
        likelihood.pointwise.append(add_reported(tape, design, dyads, predictor, inputs.parameters, inputs.observers))
        return likelihood
    if design.observation is not None:
        likelihood.log_visible = add_dyad_visibility(tape, dyads, inputs.observers)
    for k, layer in enumerate(design.layers):
        if k in plan.thresholded:
            continue
        whole = predictor.rows(plan.first_row(k), directions)
        if likelihood.log_visible is None:
            likelihood.pointwise.append(_add_family(tape, plan, k, whole, dyads, inputs.parameters))
        else:
            likelihood.pointwise.append(add_dimmed(tape, layer.family, k, whole, dyads, likelihood.log_visible))
    return likelihood


def _add_dyad_effects(tape: Tape, likelihood: Likelihood, inputs: Inputs, factors: Factors) -> Signal:
    """Return η + d for the layers whose effects are sampled. The thresholded ones are then complete."""
    plan, dyads, free, count = likelihood.plan, likelihood.dyads, likelihood.free, likelihood.plan.n_sampled
    whole = likelihood.predictor.rows(0, count)
    if count:
        likelihood.effects = add_effects(tape, free.rows(0, count), whole, inputs.dyad_precision, factors)
        likelihood.pointwise.append(likelihood.effects.pointwise[0])
        whole = likelihood.effects.result
    if plan.thresholded:
        signs = (2 * dyads.outcomes - dyads.amounts)[plan.thresholded].reshape(-1, dyads.width)
        own = signs, plan.links, free.rows(count, plan.n_coordinates - count)
        likelihood.pointwise.append(add_thresholds(tape, likelihood.predictor, whole, inputs.dyad_covariance, *own)[0])
    return whole


def _add_family(tape: Tape, plan: DyadPlan, layer: int, predictor: Signal, dyads: Dyads, parameters: Signal) -> Reals:
    design = plan.design
    family, outcomes, amounts = design.layers[layer].family, dyads.outcomes[layer], dyads.amounts[layer]
    covariance = None if plan.has_effects else design.dyad_covariance
    pointwise: Matrix = np.zeros((1, dyads.width))
    if family.name == "gaussian":
        if covariance is not None:
            spread = add_selection(tape, parameters, covariance.positions)
        elif layer in design.residual_sds:
            spread = add_selection(tape, parameters, [design.residual_sds[layer]])
        else:
            spread = tape.reading(np.array([[PINNED * design.layers[layer].unit]]))
        tape.add(Gaussian(predictor, outcomes, amounts, spread, pointwise), gaussian)
    elif covariance is not None:
        table = surface(
            tape, add_selection(tape, parameters, covariance.positions), family.link, design.layers[0].n_ties
        )
        return add_binary(tape, predictor, 2 * outcomes - amounts, table)
    else:
        constant = family.log_constant(outcomes, amounts).sum(axis=0, keepdims=True)
        tape.add(counts.Counts(predictor, outcomes, amounts, constant, pointwise), counts.KERNELS[family.link])
    return pointwise[0]
