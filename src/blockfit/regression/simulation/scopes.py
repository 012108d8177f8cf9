"""Finding out which columns a model's pair predictors, trials and exposure read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from blockfit.errors import resolve
from blockfit.regression.columns import Scope, Values
from blockfit.regression.design import Design
from blockfit.regression.expressions import Expression
from blockfit.regression.pairs import Nodes, NodeScope, PairScope


class ColumnsRead(NamedTuple):
    of_nodes: list[str]
    #: Columns of the network's own pair table.
    of_pairs: list[str]
    dyadic: list[str]


@dataclass
class _NodeRecorder(NodeScope):
    names: set[str]

    def column(self, name: str) -> Values:
        self.names.add(name)
        return super().column(name)


@dataclass
class _PairRecorder(PairScope):
    names: set[str] = field(default_factory=set)
    node_names: set[str] = field(default_factory=set)

    def column(self, name: str) -> Values:
        self.names.add(resolve("pair column", name, self.pairs.column_names))
        return super().column(name)

    def ends(self, function: str) -> tuple[Scope, Nodes, Nodes]:
        return _NodeRecorder(self.pairs.nodes.table, self.node_names), self.senders, self.receivers


def columns_read(design: Design) -> ColumnsRead:
    """The columns that the formulas about pairs name."""
    recorder = _PairRecorder(design.pairs, *design.pairs.random(2, np.random.default_rng(0)))
    amounts = [layer.amount for layer in design.layers if isinstance(layer.amount, Expression)]
    for expression in (*design.terms.slopes["dyad"].formula.factors.values(), *amounts):
        expression(recorder)
    dyadic = recorder.names & set(design.pairs.network.dyadic)
    return ColumnsRead(sorted(recorder.node_names), sorted(recorder.names - dyadic), sorted(dyadic))
