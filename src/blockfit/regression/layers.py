"""The outcomes of a model. Each layer is one column in one wave, with its family and its trials or exposure."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError, resolve
from blockfit.regression import waves
from blockfit.regression.columns import label_of
from blockfit.regression.expressions import Expression
from blockfit.regression.families import FAMILIES, Family, family_named, guess_family
from blockfit.regression.pairs import Array, Nodes, Pairs, PairScope

Amount = str | float | None
MOST_LAYERS = 60


@dataclass
class Layer:
    pairs: Pairs
    #: The outcome's name.
    column: str
    family: Family
    #: The outcome of each listed pair, then the zero of an unlisted one.
    values: Array
    #: The trials or exposure: a number, a formula, or a column's name and values.
    amount: float | Expression | tuple[str, Array]
    #: The last index of its summary rows. None in a model with one layer.
    name: str | None = None
    wave: int = 0
    #: For a wave, its distance from the first, in steps of the shortest gap.
    time: int | None = None
    present: NDArray[np.bool_] | None = None
    #: The size of a notable change in the linear predictor, and its typical value. Priors are scaled by these.
    unit: float = field(init=False, default=1.0)
    centre: float = field(init=False, default=0.0)

    @property
    def is_wave(self) -> bool:
        return self.time is not None

    @property
    def own_name(self) -> str | None:
        """The index of parameters that each layer has for itself but waves share."""
        return None if self.is_wave else self.name

    @property
    def n_ties(self) -> int:
        """In all waves together."""
        return int(np.count_nonzero(np.abs(self.values[:-1][self.pairs.counted]) > 0))

    @property
    def curve(self) -> str:
        """The probability of a Bernoulli or binomial tie, as it is printed."""
        return "logistic(η)" if self.family.link == "logit" else "Φ(η)"

    @property
    def amount_text(self) -> str:
        amount = self.amount
        return f"{amount:g}" if isinstance(amount, float) else amount[0] if isinstance(amount, tuple) else amount.text

    def amounts(self, scope: PairScope) -> Array:
        if isinstance(self.amount, float):
            return np.full(len(scope.senders), self.amount)
        if isinstance(self.amount, Expression):
            amounts = self.amount(scope)
            if isinstance(amounts, pd.Categorical):
                raise InputError(f"The {self.family.amount_name} must be numbers, not {amounts.categories[0]!r}.")
            return amounts
        scope.require_listed(self.amount[0])
        return self.amount[1][scope.rows]

    def observe(self, i: Nodes, j: Nodes) -> tuple[Array, Array]:
        """The outcome of each pair, NaN if it was not observed, and its trials or exposure, zero if it was not."""
        outcome = self.values[self.pairs.rows(i, j, self.wave)]
        if self.present is not None:
            outcome[~(self.present[i] & self.present[j])] = np.nan
        seen = ~np.isnan(outcome)
        scope = PairScope(self.pairs, i[seen], j[seen], self.wave, strict=True)
        y, amount = outcome[seen], self.amounts(scope)
        what = self.family.amount_name
        faults = {
            f"has no {what}": ~np.isfinite(amount),
            f"has negative {what}": amount < 0,
            "is not finite": ~np.isfinite(y),
            **self.family.faults(y, amount),
            f"is not zero, though its {what} is": (amount == 0) & (y != 0),
        }
        for fault, found in faults.items():
            for k in np.flatnonzero(found)[:1]:
                beside = f" ({what}: {amount[k]:g})" if what and what in fault else ""
                raise InputError(
                    f"The outcome {self.column!r} of {scope.place(int(k))} is {y[k]:g}, which {fault}{beside}. "
                    f"Correct it, leave it empty if it was not observed, or leave the {self.family.name} family."
                )
        amounts = np.zeros(len(outcome))
        amounts[seen] = amount
        return np.where(amounts > 0, outcome, np.nan), amounts

    def set_scale(self, outcome: Array, amount: Array, weights: Array) -> None:
        """Take `unit` and `centre` from observed pairs, each of which stands for `weights` pairs."""
        family, has_ties = self.family, bool(np.any(outcome))
        self.unit = math.sqrt(3) / math.pi if family.link == "probit" else 1.0
        total, size = (weights @ outcome, weights @ amount) if has_ties else (family.typical * 1e9, 1e9)
        self.centre = float(family.estimate(total, size))
        if family.name == "gaussian" and has_ties:
            if np.ptp(outcome) == 0:
                raise InputError(f"The outcome {self.column!r} is {outcome[0]:g} for every pair: nothing varies.")
            self.unit = math.sqrt(weights @ (outcome - self.centre) ** 2 / size)


def _outcome_columns(pairs: Pairs, outcome: str | Sequence[str] | None, taken: Collection[str]) -> list[str | None]:
    """None stands for the listed pairs themselves."""
    network = pairs.network
    if outcome is None:
        # A column that the model uses for something else is no candidate.
        free = [name for name in network.outcomes if name.casefold() not in taken]
        return [free[0] if len(free) == 1 else network.outcome_name() if free else None]
    names = [outcome] if isinstance(outcome, str) else list(outcome)
    if any(map(is_dataclass, names)):
        raise InputError("Reports together with other layers are not supported. Fit one outcome at a time.")
    if len(network.senders):
        names = [resolve("pair column", name, network.columns) for name in names]
    if not names or len(set(names)) < len(names):
        raise InputError(f"outcome takes a column, or a list of different columns, not {outcome!r}.")
    return list(names)


def _for_layer(what: str, choice: Any, columns: Sequence[str], k: int) -> Any:
    """An argument may be one value for all layers, a list in their order, or a dict by outcome."""
    if isinstance(choice, Mapping):
        return {resolve("outcome", name, columns): value for name, value in choice.items()}.get(columns[k])
    if isinstance(choice, list | tuple):
        if len(choice) != len(columns):
            raise InputError(f"{what} has {len(choice)} entries, but there are {len(columns)} outcomes.")
        return choice[k]
    return choice


def _amount(pairs: Pairs, what: str, given: Amount, outcome: str | None) -> float | Expression | tuple[str, Array]:
    network = pairs.network
    if isinstance(given, str):
        if given.casefold() in map(str.casefold, network.columns):
            name = resolve("pair column", given, network.columns)
            return name, np.r_[network.totals(name, beside=outcome), np.nan]
        return Expression(f"`{given}`" if given in network.dyadic else given)
    if not isinstance(given, Real) or not 0 < float(given) < math.inf:
        raise InputError(f"{what} takes a column, a positive number or a sum of node columns, not {given!r}.")
    return float(given)


def _values(pairs: Pairs, column: str | None) -> Array:
    network = pairs.network
    if column in network.columns:
        return np.r_[network.totals(column), 0.0]
    # A table of every pair that holds only predictors describes a network with no ties yet.
    only_predictors = bool(network.outcomes) and pairs.counted.sum() == pairs.n_pairs * len(pairs.waves)
    return np.r_[np.full(len(network.senders), 0.0 if only_predictors else 1.0), 0.0]


def _as_waves(whole: Layer) -> list[Layer]:
    pairs = whole.pairs
    labels = pairs.waves.astype(str) if isinstance(pairs.waves, pd.DatetimeIndex) else pairs.waves
    kept, times = (pairs, whole.column, whole.family, whole.values, whole.amount), waves.steps(pairs).tolist()
    present = waves.presences(pairs, whole.values, whole.family.name)
    return [Layer(*kept, label_of(label), wave, times[wave], present[wave]) for wave, label in enumerate(labels)]


def make_layers(
    pairs: Pairs, outcome: str | Sequence[str] | None, choices: Mapping[str, Any], taken: Collection[str]
) -> list[Layer]:
    """`choices` has the family, link, trials and exposure. `taken` has the columns, case-folded, in other roles."""
    columns = _outcome_columns(pairs, outcome, taken)
    names = [column or "tie" for column in columns]
    layers = []
    for k, column in enumerate(columns):
        chosen = {what: _for_layer(what, choice, names, k) for what, choice in choices.items()}
        values = _values(pairs, column)
        family = _family(pairs, names[k], values, chosen)
        for what in {"trials", "exposure"} - {family.amount_name}:
            if chosen[what] is not None and isinstance(choices[what], Mapping | list | tuple):
                raise InputError(f"{names[k]!r} is a {family.name} outcome, which takes no {what}.")
        given = chosen.get(family.amount_name or "")
        if family.name == "binomial" and given is None and (given := pairs.network.trials) is None:
            raise InputError(f"The binomial outcome {names[k]!r} needs trials=: a column, a number or node columns.")
        amount = 1.0 if given is None else _amount(pairs, str(family.amount_name), given, column)
        layers.append(Layer(pairs, names[k], family, values, amount, names[k] if len(names) > 1 else None))
    for what in ("trials", "exposure"):
        if choices[what] is not None and not any(layer.family.amount_name == what for layer in layers):
            owner = next(name for name, family in FAMILIES.items() if family.amount_name == what)
            raise InputError(f"{what}= belongs to the {owner} family, but the family is {layers[0].family.name}.")
    if len(pairs.waves) > 1 and len(layers) > 1:
        raise InputError("Several layers together with waves are not supported. Fit one outcome at a time.")
    if (count := len(layers) * len(pairs.waves)) > MOST_LAYERS:
        raise InputError(f"There are {count:,} layers or waves, and the limit is {MOST_LAYERS}. Pool nearby times.")
    layers = [_bernoulli_if_single_trials(layer) for layer in layers]
    return _as_waves(layers[0]) if len(pairs.waves) > 1 else layers


def _bernoulli_if_single_trials(layer: Layer) -> Layer:
    """Such ties are binary under any name, and dyad effects inflate their coefficients all the same."""
    pairs, values, amount = layer.pairs, layer.values, layer.amount
    if layer.family.name != "binomial" or isinstance(amount, Expression):
        return layer
    trials = amount if isinstance(amount, float) else np.r_[amount[1][:-1], 1.0]
    known_for_all = isinstance(amount, float) or pairs.counted.sum() == pairs.n_pairs * len(pairs.waves)
    if not (known_for_all and np.all(np.isnan(values) | (np.isin(trials, (0, 1)) & (values <= trials)))):
        return layer
    values = np.where((trials == 0) & (values == 0), np.nan, values)
    return Layer(pairs, layer.column, family_named("bernoulli", layer.family.link), values, 1.0, layer.name)


def _family(pairs: Pairs, name: str, values: Array, chosen: Mapping[str, Any]) -> Family:
    family = chosen["family"]
    if family is None and chosen["exposure"] is not None:
        family = "poisson"
        if chosen["trials"] is not None:
            raise InputError("Give trials= for a binomial outcome or exposure= for a Poisson one, not both.")
    if family is None and (chosen["trials"] is not None or pairs.network.trials is not None):
        family = "binomial"
    if family is None:
        listed = values[:-1][pairs.counted]
        unlisted = pairs.n_pairs - len(listed) if len(pairs.waves) == 1 else 0
        family = guess_family(name, listed[np.isfinite(listed)], unlisted)
    return family_named(family, chosen["link"])
