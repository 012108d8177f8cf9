"""Evaluating a formula for several guesses at the unknown attributes in one pass."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from blockfit.errors import resolve
from blockfit.regression.columns import Scope, Values
from blockfit.regression.pairs import Nodes, NodeScope, PairScope
from blockfit.regression.unknowns.attributes import Attribute, Guesses


class NodeVersions:
    """Some nodes, once for each guess. Version v of the k-th of them is row v × len(nodes) + k."""

    def __init__(self, scope: NodeScope, nodes: Nodes, n_versions: int) -> None:
        self._scope, self._nodes, self._n_versions = scope, nodes, n_versions
        self._rows = np.tile(nodes, n_versions)
        self._columns: dict[str, Values] = {}
        self._resolved: dict[str, str] = {}

    def guess(self, guesses: Mapping[Attribute, Guesses]) -> NodeVersions:
        """Fill in attributes, each with one guess for all versions or one for each."""
        for attribute, guess in guesses.items():
            values = np.empty((self._n_versions, len(self._nodes)), attribute.values.dtype)
            values[:] = attribute.completed(guess)[..., self._nodes]
            self._columns[attribute.name] = attribute.as_column(values.ravel())
        return self

    def column(self, name: str) -> Values:
        if name not in self._resolved:
            self._resolved[name] = str(resolve("node column", name, self._scope.table.columns))
        name = self._resolved[name]
        if name not in self._columns:
            self._columns[name] = self._scope.column(name)[self._rows]
        return self._columns[name]

    def ends(self, function: str) -> tuple[Scope, Nodes, Nodes]:
        return self._scope.ends(function)

    def place(self, row: int) -> str:
        return self._scope.place(int(self._rows[row]))


@dataclass
class PairVersions:
    """Some pairs, once for each way of guessing at their two nodes."""

    pairs: PairScope
    nodes: NodeVersions
    #: Rows of `nodes`. They go through the pairs a whole number of times.
    senders: Nodes
    receivers: Nodes

    def __post_init__(self) -> None:
        self._columns: dict[str, Values] = {}

    def column(self, name: str) -> Values:
        if name not in self._columns:
            self._columns[name] = self.pairs.column(name)[np.arange(len(self.senders)) % len(self.pairs.senders)]
        return self._columns[name]

    def ends(self, function: str) -> tuple[Scope, Nodes, Nodes]:
        return self.nodes, self.senders, self.receivers

    def place(self, row: int) -> str:
        return self.pairs.place(row % len(self.pairs.senders))
