"""Where one chain stands: a position in the density, and a guess at every unknown attribute."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import numpy as np

from blockfit.regression.density.assemble import Density, Problem
from blockfit.regression.density.lanes import WIDTH, padded
from blockfit.regression.density.scaling import gauge_variance
from blockfit.regression.density.whitening import Whitening
from blockfit.regression.density.wiring import class_stride
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.unknowns.attributes import Attribute, Guesses


def grouping_of(design: Design, attribute: Attribute) -> int | None:
    """The place of the grouping whose labels this attribute holds, if any."""
    return next((k for k, grouping in enumerate(design.groupings) if grouping.unknown is attribute), None)


def _with_own_columns(problem: Problem) -> Problem:
    design = copy(problem.design)
    terms = design.terms = copy(design.terms)
    terms.slopes = {role: replace(slopes, columns=slopes.columns.copy()) for role, slopes in terms.slopes.items()}
    shards = [replace(s, columns=s.columns.copy()) if terms.imputation.terms["dyad"] else s for s in problem.shards]
    return replace(problem, design=design, shards=shards)


class State:
    """`guesses` must be those that the problem's columns were made from. The position is not whitened."""

    def __init__(self, problem: Problem, guesses: Mapping[str, Guesses], threads: int) -> None:
        self.density = density = Density(_with_own_columns(problem), threads)
        self.design, self.position = density.design, np.zeros(density.size)
        whitening = Whitening.identity(padded(density.n_core))
        for bend in problem.bends:  # A bend's knots stand around zero.
            np.copyto(whitening.centre, problem.whitening.centre, where=bend.axis != 0)
        density.whiten(whitening)
        #: What the core of the position is counted from.
        self.origin = whitening.centre[0, : density.n_core]
        self.guesses = {attribute: guesses[attribute.key] for attribute in self.design.terms.unknowns}
        #: For each attribute, the parameters of its distribution.
        self.laws: dict[Attribute, Array] = {}
        #: Each node's group, by the place of a grouping with unknown labels.
        self.labels = {k: g.codes for k, g in enumerate(self.design.groupings) if g.unknown is not None}
        for attribute, guess in self.guesses.items():
            if (place := grouping_of(self.design, attribute)) is not None:
                self.relabel(place, attribute.completed(guess))

        design, rows = self.design, len(density.inputs.nodes.value)
        self._dyad_sds, self._gauge_variances = np.zeros(rows, np.int64), np.full(rows, np.inf)
        for row in range(rows):
            layer = row // design.directions
            if design.dyad_covariance is not None and design.layers[layer].family.name == "bernoulli":
                self._dyad_sds[row] = design.dyad_covariance.spreads[row]
                self._gauge_variances[row] = gauge_variance(design, layer)

        sizes = {name: stage.free.value.size for name, stage in density.effects.items()}
        #: Where the parameters start in the position.
        self.first_parameter = sum(sizes.values())
        self.node_effects = density.effects.get("node")
        if self.node_effects is not None:
            start, shape = sum(list(sizes.values())[: list(sizes).index("node")]), self.node_effects.free.value.shape
            #: Where each node's effects stand in the position, by row and node.
            self.node_places = start + np.arange(sizes["node"]).reshape(shape)[:, : self.design.pairs.n_nodes]

    def relabel(self, place: int, labels: Nodes) -> None:
        moves = (labels - self.labels[place]) * class_stride(self.design.groupings, place)
        self.density.classes[:] = self.density.classes + moves
        self.labels[place] = labels

    def taus(self) -> Array:
        """For each layer and end, the factor between node effects as they act and as they are sampled."""
        return np.sqrt(1 + self.density.parameters.value[0, self._dyad_sds] ** 2 / self._gauge_variances)

    def node_information(self) -> Array:
        """The precision W that tuning credits each node's ties with, by node, row and row."""
        assert self.node_effects is not None
        size, packed = len(self.node_places), self.node_effects.factors.precision
        entries = packed.reshape(len(packed), -1, WIDTH).transpose(0, 2, 1).reshape(len(packed) * WIDTH, -1)
        information, (rows, columns) = np.zeros((len(entries), size, size)), np.tril_indices(size)
        information[:, rows, columns] = information[:, columns, rows] = entries
        return information[: self.design.pairs.n_nodes]

    def unknowns(self) -> dict[str, Guesses]:
        """The further entries of a draw."""
        return {a.key: guess for a, guess in self.guesses.items()} | {a.law_key: law for a, law in self.laws.items()}
