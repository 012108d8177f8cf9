"""The fixed part of the linear predictor: the intercept, the block cells and the slopes of each layer."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockfit.errors import InputError, unknown
from blockfit.regression.formula import Formula
from blockfit.regression.groupings import Grouping, preset_prior
from blockfit.regression.layers import Layer
from blockfit.regression.pairs import Array, Nodes, Pairs, PairScope
from blockfit.regression.parameters import Draws, Parameter, Parameters, Row
from blockfit.regression.priors import Normal
from blockfit.regression.sample import Sample
from blockfit.regression.slopes import Slopes, require_independent
from blockfit.regression.unknowns.attributes import Attribute
from blockfit.regression.unknowns.gaps import find_gaps
from blockfit.regression.unknowns.imputation import Imputation, note_on
from blockfit.regression.unknowns.tracing import Traced, traced

INTERCEPT_SD, CELL_SD = 2.5, 1.5
MOST_COEFFICIENTS = 3_000


@dataclass
class Coefficients:
    """Where one layer's fixed effects stand among the parameters."""

    intercept: int
    #: For each grouping a square of positions, symmetric if undirected.
    cells: list[NDArray[np.int64]]
    #: By role: sender, receiver and dyad, or node and dyad.
    slopes: dict[str, NDArray[np.int64]]

    @property
    def positions(self) -> NDArray[np.int64]:
        return np.unique(np.concatenate([[self.intercept], *self.cells, *self.slopes.values()], axis=None))


class Terms:
    def __init__(
        self, pairs: Pairs, groupings: list[Grouping], formulas: Mapping[str, Formula], sample: Sample
    ) -> None:
        self.pairs, self.groupings = pairs, groupings
        #: The roles whose predictors describe the sender and the receiver.
        self.roles = ("sender", "receiver") if pairs.directed else ("node", "node")
        evenly = np.full(pairs.n_nodes, 1 / pairs.n_nodes)
        formulas = {role: formulas[role] for role in (*self.roles, "dyad")}
        labels = [grouping.unknown for grouping in groupings if grouping.unknown is not None]
        self.imputation = imputation = Imputation(pairs, find_gaps(pairs.nodes, [*formulas.values()], labels), formulas)
        #: Each attribute that is inferred for some nodes, once, whether it is a grouping, a predictor or both.
        self.unknowns: list[Attribute] = list(dict.fromkeys([*labels, *imputation.attributes]))
        self.slopes = {}
        for role, formula in formulas.items():
            if imputation.terms[role]:
                # `scale` and `center` keep the moments that they first see, and those must be the known values'.
                formula.evaluate(sample.scope if role == "dyad" else pairs.nodes)
            if role == "dyad":
                self.slopes[role] = Slopes.learn(formula, imputation.filled_pairs(sample.scope), sample.weights)
            else:
                self.slopes[role] = Slopes.learn(formula, imputation.filled_nodes, evenly)
        self._check(sample.scope)
        self.slopes["dyad"].columns = np.zeros((0, 0))

    @property
    def has_unknowns(self) -> bool:
        """Whether some node's group or predictor is itself inferred."""
        return bool(self.unknowns)

    def notes(self) -> list[str]:
        return [note_on(attribute) for attribute in self.unknowns]

    def traced(self, draws: Draws) -> Traced:
        """Further variables of the trace, each with its own dimensions, their labels and its draws."""
        return traced(self.unknowns, self.pairs.nodes.table.index.to_numpy(), draws)

    def draw_unknowns(self, values: Array, rng: np.random.Generator) -> Draws:
        """The further entries of one draw, given the known attributes but no ties. Their first axis has length one."""
        draw: dict[str, NDArray[Any]] = {}
        for attribute in self.unknowns:
            law = attribute.draw_law(attribute.values[:0], rng)
            draw |= {attribute.law_key: law[None], attribute.key: attribute.draw_guesses(law, rng)[None]}
        return draw

    def node_part(self, draws: Draws, coefficients: Coefficients, nodes: Nodes, end: int) -> Array:
        """What these nodes' predictors add to a tie as its sender (end 0) or receiver (end 1), by draw and node."""
        role = self.roles[end]
        # `@` would skip BLAS where there is one slope or none.
        totals = np.dot(draws["parameters"][:, coefficients.slopes[role]], self.slopes[role].columns[:, nodes])
        self.imputation.add_to_nodes(totals, draws, role, coefficients.slopes[role], nodes)
        return totals

    def _check(self, scope: PairScope) -> None:
        i, j, dyad = scope.senders, scope.receivers, self.slopes["dyad"]
        ends = [self.slopes[role].columns[:, nodes] for role, nodes in zip(self.roles, (i, j), strict=True)]
        known = [grouping for grouping in self.groupings if not grouping.is_latent]
        cells = {g.name: g.codes[i] * len(g.levels) + g.codes[j] for g in known}
        if not self.pairs.directed:
            ends = [ends[0] + ends[1]]
            cells = {g.name: np.minimum(cells[g.name], g.codes[j] * len(g.levels) + g.codes[i]) for g in known}
            differs = ~np.isclose(dyad.columns, self.pair_columns(j, i, scope.wave), rtol=1e-9, atol=0)
            for column, pair in np.argwhere(differs)[:1]:
                raise InputError(
                    f"The network is undirected, but {dyad.formula.names[column]!r} differs between the two orders of "
                    f"{scope.place(pair)}. Make it symmetric, or give a node's own trait in node=."
                )
        absorbing = {f"the blocks of {name!r}": cell for name, cell in cells.items()}
        if len(self.pairs.waves) > 1:
            absorbing["the intercepts of the waves"] = np.broadcast_to(scope.wave, len(i)).astype(np.int64)
        names = [f"{role}[{name}]" for role, slopes in self.slopes.items() for name in slopes.formula.names]
        if names:
            require_independent(names, np.concatenate([*ends, dyad.columns]), absorbing)

    def pair_columns(self, i: Nodes, j: Nodes, wave: Nodes | int = 0, *, strict: bool = False) -> Array:
        """A row for each dyad slope. Unless `strict`, a predictor that is not known is NaN.

        Missing node attributes have their stand-ins.
        """
        formula = self.slopes["dyad"].formula
        scope = self.imputation.filled_pairs(PairScope(self.pairs, i, j, wave, strict))
        values = formula.evaluate(scope)
        if strict:
            formula.require_complete(values, scope)
        return formula.columns(values, len(i))

    def add_parameters(
        self, parameters: Parameters, layers: Sequence[Layer], by_wave: bool | Collection[str]
    ) -> list[Coefficients]:
        """`by_wave` names the rows or variables that each wave has for itself. Intercepts always are."""
        free = {by_wave} if isinstance(by_wave, str) else set() if isinstance(by_wave, bool) else set(by_wave)
        if by_wave and not layers[0].is_wave:
            raise InputError("by_wave needs a network with waves. Name their column when reading: time=.")
        offered: dict[str, None] = {}

        def index(layer: Layer, row: Row) -> Row:
            offered.update({row.variable: None, row.name: None})
            if len(parameters) >= MOST_COEFFICIENTS:
                raise InputError(f"The model has more than {MOST_COEFFICIENTS:,} cells and slopes, which is the limit.")
            if layer.is_wave and (by_wave is True or {row.variable, row.name} & {"intercept", *free}):
                return row.indexed(layer.name, "wave")
            return row.indexed(layer.own_name)

        coefficients = []
        for layer in layers:
            prior, size = Normal(layer.centre, INTERCEPT_SD * layer.unit), self.pairs.n_nodes
            if parameters.preset:
                prior = preset_prior(parameters.preset, size, size, within=True)
            row = index(layer, Row("intercept"))
            intercept = parameters.add(Parameter(row, prior, unit=layer.unit, start=layer.centre))
            cells = [self._add_cells(parameters, g, layer.unit, partial(index, layer)) for g in self.groupings]
            slopes = {
                r: s.add_parameters(parameters, layer.unit, partial(index, layer)) for r, s in self.slopes.items()
            }
            coefficients.append(Coefficients(intercept, cells, slopes))
            self._centre(parameters, coefficients[-1])
        for name in free - offered.keys():
            raise unknown("term to free by wave", name, offered)
        return coefficients

    def _add_cells(self, parameters: Parameters, grouping: Grouping, unit: float, index: partial[Row]) -> Nodes:
        sizes = grouping.sizes.tolist()
        cells = np.zeros((len(sizes), len(sizes)), np.int64)
        for k, m in np.ndindex(cells.shape):
            prior = Normal(0, CELL_SD * unit)
            if parameters.preset and not grouping.is_latent:
                prior = preset_prior(parameters.preset, sizes[k], sizes[m], within=k == m)
            row = grouping.cell_row(k, m) if self.pairs.directed or k <= m else grouping.cell_row(m, k)
            cells[k, m] = parameters.add(Parameter(index(row), prior, unit=unit))
        if grouping.is_latent and len({parameters[position].prior for position in cells.flat}) > 1:
            raise InputError(
                f"Unknown groups have no order, so their cells take one prior. Give it for 'block_{grouping.name}'."
            )
        return cells

    def _centre(self, parameters: Parameters, coefficients: Coefficients) -> None:
        intercept = parameters[coefficients.intercept]
        for role in (*self.roles, "dyad"):
            for position, mean in zip(coefficients.slopes[role].tolist(), self.slopes[role].means, strict=True):
                intercept.column_means[position] = intercept.column_means.get(position, 0.0) + mean
        if intercept.column_means and not (parameters.preset or intercept.overridden):
            intercept.combination = {coefficients.intercept: 1.0, **intercept.column_means}
