"""A model as arrays: everything that the density, the simulator and the answers need to know about it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from blockfit.errors import InputError
from blockfit.network import Network
from blockfit.regression import covariance
from blockfit.regression.covariance import Covariance, RandomEffects
from blockfit.regression.detectability import Detectability
from blockfit.regression.expressions import Expression
from blockfit.regression.formula import Formula
from blockfit.regression.groupings import make_groupings
from blockfit.regression.inflation import inflations
from blockfit.regression.layers import Layer, make_layers
from blockfit.regression.noise import require_noise
from blockfit.regression.pairs import Array, Nodes, Pairs
from blockfit.regression.parameters import Draws, Parameters, Row
from blockfit.regression.predictors import Predictor
from blockfit.regression.reporting import Reporting, Reports, TrueTies, require_supported
from blockfit.regression.sample import observed_sample
from blockfit.regression.terms import Terms


class Design:
    """`choices` are the keyword arguments of `Model`."""

    def __init__(self, network: Network, choices: Mapping[str, Any]) -> None:
        _require_kinds(choices)
        self.pairs = pairs = Pairs(network)
        #: The number of outcomes that a dyad has in a layer.
        self.directions = 1 + network.directed
        if pairs.n_dyads == 0:
            raise InputError("A model needs at least two nodes that could meet.")
        formulas = _formulas(pairs, choices)
        self.layers = layers = _layers(pairs, choices)
        _refuse_circular(layers, formulas["dyad"])
        self.groupings = make_groupings(pairs.nodes, choices["blocks"])
        sample = observed_sample(pairs, layers)
        self.terms = Terms(pairs, self.groupings, formulas, sample)
        self.parameters = parameters = Parameters(choices["priors"])
        self.coefficients = self.terms.add_parameters(parameters, layers, choices["by_wave"])

        self.effects: dict[str, RandomEffects] = {}
        if len(pairs.group_names) > 1:
            self._add_group_effects()
        if choices["node_effects"]:
            self._add_node_effects()
        #: For Gaussian layers without dyad effects, the position of the residuals' spread.
        self.residual_sds: dict[int, int] = {}
        self.dyad_covariance = self._dyad_covariance(choices["dyad_effects"])
        #: How the ties were seen, if not directly.
        self.observation: Reporting | Detectability | None = None
        if isinstance(layers[0], TrueTies):
            self.observation = Reporting(choices["outcome"], layers[0], parameters)
        elif choices["detection"] is not None:
            self.observation = Detectability(choices["detection"], layers, parameters)
        if self.observation is not None:
            self.effects |= {chance.name: chance.effects for chance in self.observation.chances}
        parameters.check_overrides()
        parameters.inflations = inflations(self)
        for layer in layers:
            if layer.family.name == "gaussian" and not layer.is_wave:
                require_noise(self, layer, sample.scope)

    def _add_group_effects(self) -> None:
        first = self.layers[0]
        if first.is_wave:
            spread = covariance.independent(self.parameters, Row("group_sd"), first.unit)
        else:
            spread = covariance.undirected(self.parameters, self.layers, "group")
        rows = [Row("group_intercept").indexed(layer.own_name) for layer in self.layers[: spread.size]]
        self.effects["group"] = RandomEffects(spread, len(self.pairs.group_names), rows, "group")

    def _add_node_effects(self) -> None:
        if self.pairs.directed:
            spread = covariance.senders_and_receivers(self.parameters, self.layers)
        else:
            spread = covariance.undirected(self.parameters, self.layers, "node")
        rows = [
            Row(f"{role}_effect").indexed(layer.name, "wave" if layer.is_wave else "layer")
            for layer in self.layers
            for role in self.terms.roles[: self.directions]
        ]
        self.effects["node"] = RandomEffects(spread, self.pairs.n_nodes, rows)

    def _dyad_covariance(self, wanted: bool | None) -> Covariance | None:
        if wanted is None:
            wanted = self.pairs.directed or len(self.layers) > 1 or self.layers[0].family.name != "bernoulli"
        if wanted and self.pairs.directed:
            return covariance.both_directions(self.parameters, self.layers)
        if wanted:
            return covariance.undirected(self.parameters, self.layers, "dyad")
        for k, layer in enumerate(self.layers):
            if layer.family.name == "gaussian":
                row = Row("residual_sd").indexed(layer.own_name)
                self.residual_sds[k] = covariance.add_spread(self.parameters, row, layer.unit)
        return None

    @property
    def covariances(self) -> list[Covariance]:
        dyad = [self.dyad_covariance] if self.dyad_covariance else []
        return [effects.covariance for effects in self.effects.values()] + dyad

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of the summary."""
        shown = [parameter.row for parameter in self.parameters.entries if parameter.shown]
        return shown + [row for spread in self.covariances for row in spread.derived]

    def reported(self, values: Array) -> Array:
        """A column for each of `rows`, from a column for each parameter."""
        shown = values[:, [parameter.shown for parameter in self.parameters.entries]]
        logits = [parameter.is_logit for parameter in self.parameters.entries if parameter.shown]
        shown[:, logits] = expit(shown[:, logits])
        return np.hstack([shown, *(spread.derived_values(values) for spread in self.covariances)])

    def pair_sd(self, values: Array, layer: int = 0) -> Array:
        """In each draw, the spread of a pair's own effect or of its Gaussian residual. Zero if it has neither."""
        if self.dyad_covariance is not None:
            return values[:, self.dyad_covariance.spreads[layer * self.directions]]
        return values[:, self.residual_sds[layer]] if layer in self.residual_sds else np.zeros(len(values))

    def tau(self, values: Array, layer: int = 0) -> Array:
        """In each draw, the factor by which dyad effects inflate the coefficients of binary ties. Otherwise one."""
        sd = self.dyad_covariance and self.dyad_covariance.spreads[layer * self.directions]
        return next((i.tau(values) for i in self.parameters.inflations if i.sd == sd), np.ones(len(values)))

    def node_totals(self, draws: Draws, nodes: Nodes, end: int, layer: int = 0) -> Array:
        """What these nodes add to a tie as its sender (end 0) or receiver (end 1), by draw and node."""
        totals = self.terms.node_part(draws, self.coefficients[layer], nodes, end)
        if "node" in self.effects:
            totals += draws["node"][:, layer * self.directions + end % self.directions].take(nodes, axis=1)
        if "group" in self.effects:
            totals += 0.5 * draws["group"][:, layer % draws["group"].shape[1], self.pairs.group[nodes]]
        return totals

    def linear_predictor(self, draws: Draws, i: Nodes, j: Nodes, layer: int = 0) -> Array:
        """η without the pair's own effect, by draw and pair. NaN where a pair's predictor is not known."""
        return Predictor(self, i, j, layer).eta(draws)


def _require_kinds(choices: Mapping[str, Any]) -> None:
    for name in ("outcome", "sender", "receiver", "node", "dyad", "trials", "exposure"):
        if isinstance(choices[name], pd.Series | pd.DataFrame | pd.Index | np.ndarray):
            raise InputError(
                f"{name} takes column names, as text or in a list, not a {type(choices[name]).__name__}. Values go in "
                "the tables that bf.read takes, so that they are joined by id."
            )
    switch = bool | np.bool_
    kinds = {
        **dict.fromkeys(("sender", "receiver", "node", "dyad"), (Collection | None, "column names or a formula")),
        "outcome": (Collection | Reports | None, "a column's name, or a list of them"),
        "node_effects": (switch, "True or False"),
        "dyad_effects": (switch | None, "True or False"),
        "by_wave": (bool | Collection, "True, False or the names of terms"),
    }
    for name, (kind, words) in kinds.items():
        if not isinstance(choices[name], kind):
            raise InputError(f"{name} takes {words}, not {choices[name]!r}.")


def _refuse_circular(layers: list[Layer], dyad: Formula) -> None:
    """A model cannot take as given what it sets out to explain."""
    for layer in layers:
        factors = [*dyad.factors.values(), *([layer.amount] if isinstance(layer.amount, Expression) else [])]
        names = [name for factor in factors for name, _ in factor.node_columns(of_pairs=False)]
        names += [layer.amount[0]] if isinstance(layer.amount, tuple) else []
        if layer.column in names and layer.column in layer.pairs.network.columns:
            raise InputError(
                f"{layer.column!r} is the outcome, so it cannot also be a predictor, the trials or the exposure."
            )


def _layers(pairs: Pairs, choices: Mapping[str, Any]) -> list[Layer]:
    outcome, taken = choices["outcome"], _columns_taken(pairs.network, choices)
    per_layer = {what: choices[what] for what in ("family", "link", "trials", "exposure")}
    if not isinstance(outcome, Reports):
        return make_layers(pairs, outcome, per_layer, taken)
    require_supported(choices, pairs.directed, len(pairs.waves))
    return [
        TrueTies.behind(make_layers(pairs, [outcome.gave, outcome.got], per_layer | {"family": "bernoulli"}, taken))
    ]


def _formulas(pairs: Pairs, choices: Mapping[str, Any]) -> dict[str, Formula]:
    for role in ("node",) if pairs.directed else ("sender", "receiver"):
        if choices[role]:
            kind, fix = ("directed", "sender= and receiver=") if pairs.directed else ("undirected", "node=")
            raise InputError(f"The network is {kind}, so give node predictors in {fix}, not in {role}=.")
    formulas = {
        role: Formula(role, choices[role], pairs.nodes.table.columns) for role in ("sender", "receiver", "node")
    }
    return formulas | {"dyad": Formula("dyad", choices["dyad"], pairs.column_names)}


def _columns_taken(network: Network, choices: Mapping[str, Any]) -> set[str]:
    """The pair columns, case-folded, that are predictors, trials or an exposure."""
    text = " ".join(str(choices[what] or "") for what in ("dyad", "trials", "exposure")).casefold()
    names = map(str.casefold, network.columns)
    return {name for name in names if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.(])", text)}
