"""The linear predictor of a large network as a small table by classes of nodes, plus a total for each end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from blockfit.regression.columns import Values
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes, PairScope
from blockfit.regression.parameters import Draws
from blockfit.regression.simulation.scopes import ColumnsRead

MOST_CLASSES = 2_000


class _Unlisted(PairScope):
    """Pairs that no dyadic table lists."""

    def column(self, name: str) -> Values:
        return np.zeros(len(self.senders))


class Additive(NamedTuple):
    """η, with the log of the exposure, of the pairs that no dyadic table lists."""

    classes: Nodes
    table: Array
    sending: Array
    receiving: Array

    def eta(self, i: Nodes, j: Nodes) -> Array:
        return self.table[self.classes[i], self.classes[j]] + self.sending[i] + self.receiving[j]


def additive_form(design: Design, draw: Draws, read: ColumnsRead) -> Additive | None:
    """Nodes share a class if they agree in all that the cells and the pair formulas see. None if that cannot be."""
    pairs, coefficients, values = design.pairs, design.coefficients[0], draw["parameters"][0]
    labels = [grouping.labels(draw)[0] for grouping in design.groupings]
    classes = np.zeros(pairs.n_nodes, np.int64)
    for trait in (*labels, *map(pairs.nodes.column, read.of_nodes)):
        classes = pd.factorize(classes * pairs.n_nodes + pd.factorize(trait, use_na_sentinel=False)[0])[0]
    members = np.unique(classes, return_index=True)[1]
    if len(members) > MOST_CLASSES:
        return None

    i, j = np.repeat(members, len(members)), np.tile(members, len(members))
    formula, scope = design.terms.slopes["dyad"].formula, _Unlisted(pairs, i, j)
    table = values[coefficients.slopes["dyad"]] @ formula.columns(formula.evaluate(scope), len(i))
    table += values[coefficients.intercept]
    for label, cells in zip(labels, coefficients.cells, strict=True):
        table += values[cells[label[i], label[j]]]
    exposure = design.layers[0].amounts(scope)
    if not np.all(np.isfinite(table) & np.isfinite(exposure) & (exposure >= 0)):
        return None
    with np.errstate(divide="ignore"):
        table += np.log(exposure)
    sending, receiving = (design.node_totals(draw, np.arange(pairs.n_nodes), end)[0] for end in (0, 1))
    return Additive(classes, table.reshape(len(members), -1), sending, receiving)
