"""A planned study and its true values, which may be stated as a density and an assortativity."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from blockfit.errors import InputError, resolve
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array
from blockfit.regression.parameters import Draws, Row
from blockfit.regression.simulation.truth import Given, draw_truth, given_rows

Assortativity = float | Mapping[str, float] | None

#: The density is matched over all pairs up to this many, and over a random few beyond.
_MOST_PAIRS = 5_000


@dataclass(frozen=True)
class Scenario:
    given: dict[Row, float]
    #: By the position of the grouping.
    assortativity: dict[int, float]
    density: float | None

    @classmethod
    def of(cls, design: Design, parameters: Given, assortativity: Assortativity, density: float | None) -> Scenario:
        scenario = cls(given_rows(design, parameters), _by_grouping(design, assortativity), density)
        if density is not None:
            if not isinstance(density, Real) or not 0 < density < 1:
                raise InputError(f"density is {density}. Give the share of pairs with a tie: above 0 and below 1.")
            if any(layer.family.name == "gaussian" for layer in design.layers):
                raise InputError("Every pair has a Gaussian outcome, so there is no density. Leave it out.")
        for row in scenario._implied(design):
            if row in scenario.given:
                other = "density" if row.variable == "intercept" else "assortativity"
                raise InputError(f"Both {other} and the parameter {row.name} were given, and one sets the other.")
        return scenario

    def _implied(self, design: Design) -> list[Row]:
        positions = [c.intercept for c in design.coefficients if self.density is not None]
        positions += [int(k) for c in design.coefficients for g in self.assortativity for k in c.cells[g].flat]
        return [design.parameters[k].row for k in positions]

    def from_prior(self, design: Design) -> list[Row]:
        """The rows that each repeat draws anew."""
        fixed = {*self.given, *self._implied(design)}
        return [row for row in design.rows if row not in fixed]

    def draw(self, design: Design, rng: np.random.Generator) -> Draws:
        truth = draw_truth(design, self.given, rng)
        values = truth["parameters"]
        for layer, coefficients in enumerate(design.coefficients):
            for grouping, assortativity in self.assortativity.items():
                cells = coefficients.cells[grouping]
                values[0, cells] = assortativity * design.tau(values, layer) * np.eye(len(cells))
            if self.density is not None:
                values[0, coefficients.intercept] += _shift_to_density(design, truth, layer, self.density)
        return truth


def _by_grouping(design: Design, assortativity: Assortativity) -> dict[int, float]:
    if assortativity is None:
        return {}
    names = [grouping.name for grouping in design.groupings]
    if not names:
        raise InputError("An assortativity needs groups, and the model has none. Name them with blocks=.")
    by_name = assortativity if isinstance(assortativity, Mapping) else dict.fromkeys(names, assortativity)
    for value in by_name.values():
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"assortativity is {value!r}. Give a number: 0.7 doubles the odds of a tie within groups.")
    return {names.index(resolve("grouping", name, names)): float(value) for name, value in by_name.items()}


def _shift_to_density(design: Design, truth: Draws, k: int, density: float) -> float:
    """What the intercept lacks for this share of the observed pairs to have a tie, averaged over the random effects."""
    from scipy.optimize import brentq

    pairs, layer, values = design.pairs, design.layers[k], truth["parameters"]
    i, j = pairs.every() if pairs.n_pairs <= _MOST_PAIRS else pairs.random(_MOST_PAIRS, np.random.default_rng(0))
    typical = {**truth, **{name: np.zeros_like(truth[name]) for name in design.effects}}
    cases = np.column_stack([design.linear_predictor(typical, i, j, k)[0], layer.observe(i, j)[1]])
    cases, counts = np.unique(cases[cases[:, 1] > 0], axis=0, return_counts=True)
    if not len(cases):
        raise InputError(f"Too few pairs of {layer.column!r} are observed to set a density. Give the intercept.")
    z = np.linspace(-7, 7, 57)
    eta, weights = cases[:, :1] + _random_sd(design, values, k) * z, np.outer(counts, np.exp(-z * z / 2))

    def excess(shift: float) -> float:
        tied = -np.expm1(layer.family.log_probability(0.0, np.minimum(eta + shift, 100), cases[:, 1:]))
        return float(np.average(tied, weights=weights)) - density

    margin = np.abs(np.log(cases[:, 1])).max() - math.log(density * (1 - density)) + 5
    return float(brentq(excess, -eta.max() - margin, -eta.min() + margin, xtol=1e-5))


def _random_sd(design: Design, values: Array, layer: int) -> float:
    """The spread of all that a pair's random effects add to η. They belong to different units, so are independent."""
    spreads = [design.pair_sd(values, layer)[0]]
    if "node" in design.effects:
        rows = [layer * design.directions + end % design.directions for end in (0, 1)]
        spreads += list(values[0, design.effects["node"].covariance.spreads[rows]])
    if "group" in design.effects:
        covariance = design.effects["group"].covariance
        spreads.append(values[0, covariance.spreads[layer % covariance.size]])
    return math.hypot(*spreads)
