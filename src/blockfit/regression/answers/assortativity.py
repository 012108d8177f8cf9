"""Whether like ties to like, once each group's tendency to send and to receive is cancelled."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from blockfit.regression.answers.blocks import cell_draws
from blockfit.regression.answers.strata import MOST_PAIRS
from blockfit.regression.answers.tables import Label, layer_label, layer_level, table_of
from blockfit.regression.answers.work import remembered
from blockfit.regression.design import Design
from blockfit.regression.groupings import Grouping
from blockfit.regression.pairs import Array

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit


def _counted(fit: Fit, grouping: Grouping) -> Array:
    """By draw and group, one or zero. An unknown group with no pair in it has only its prior, and does not count."""
    size = len(grouping.levels)
    if not grouping.is_latent:
        return np.ones((1, size))
    filled = np.array([np.bincount(labels, minlength=size) >= 2 for labels in grouping.labels(fit.flat())])
    return np.where(filled.sum(axis=1, keepdims=True) >= 2, filled, 1.0)


def _by_group(cells: Array, counted: Array) -> Array:
    """By draw and group k, the mean over the other counted groups l of ½(B_kk + B_ll − B_kl − B_lk)."""
    own, count = np.diagonal(cells, axis1=1, axis2=2), counted.sum(axis=1, keepdims=True)
    between = np.matvec(cells, counted) + np.vecmat(counted, cells)
    return (count * own + np.vecdot(own, counted)[:, None] - between) / (2 * (count - counted))


def _trait_steps(design: Design) -> dict[int, float]:
    """For each dyad column that is a likeness and in no interaction: its change from an unlike pair to a like one."""
    formula, pairs = design.terms.slopes["dyad"].formula, design.pairs
    steps = {}
    for k, name in enumerate(formula.names):
        terms = [term for term in formula.terms if name in term]
        if len(terms) != 1 or not re.match(r"(same|absdiff)\(", name):
            continue
        steps[k] = 1.0
        if name.startswith("absdiff"):
            i, j = pairs.dyads() if pairs.n_dyads <= MOST_PAIRS else pairs.random(MOST_PAIRS, np.random.default_rng(0))
            gaps = design.terms.pair_columns(i, j)[k]
            steps[k] = -float(gaps[gaps > 0].mean())
    return steps


@remembered
def assortativity_draws(fit: Fit) -> dict[Label, Array]:
    """By trait, then by layer if the layers differ."""
    design, values = fit.design, fit.flat()["parameters"]
    found: dict[Label, Array] = {}
    for position, grouping in enumerate(design.groupings):
        counted = _counted(fit, grouping)
        for layer, cells in cell_draws(fit, position).items():
            found[grouping.name, *layer_label(layer)] = np.vecdot(_by_group(cells, counted), counted) / counted.sum(1)
    for column, step in _trait_steps(design).items():
        for k, coefficients in enumerate(design.coefficients):
            slope = coefficients.slopes["dyad"][column]
            found[design.parameters[slope].row.labels] = step * values[:, slope] / design.tau(values, k)
    return found


def assortativity(fit: Fit, by_group: bool) -> pd.DataFrame:
    design = fit.design
    if not by_group:
        return table_of(assortativity_draws(fit), ["trait", layer_level(design)], signed=True)
    found: dict[Label, Array] = {}
    for position, grouping in enumerate(design.groupings):
        counted = _counted(fit, grouping)
        layers = {layer: _by_group(cells, counted) for layer, cells in cell_draws(fit, position).items()}
        for k, level in enumerate(grouping.levels):
            found |= {(grouping.name, level, *layer_label(layer)): values[:, k] for layer, values in layers.items()}
    return table_of(found, ["trait", "group", layer_level(design)], signed=True)
