"""From a formula or a list of columns to the columns of a design matrix."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import product
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError
from blockfit.regression.columns import Scope, Values, label_of
from blockfit.regression.expressions import Expression

Array = NDArray[np.float64]
FormulaChoice = str | Sequence[str] | None

MOST_CHARACTERS = 2_000
MOST_COLUMNS = 200
_QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""


def _raises_one_factor(text: str) -> bool:
    """Whether a power stands outside any function, on something that is no sum. Formulas would drop it silently."""
    text, found = re.sub(rf"{_QUOTED}|\{{[^}}]*\}}", "x", text), 1
    while found:
        text, found = re.subn(r"(\w*)\(([^()]*)\)", lambda m: "x" if m[1] or "+" not in m[2] else "#", text)
    return bool(re.search(r"\w\s*\*\*", text))


def _parse(role: str, given: FormulaChoice, known: Collection[str]) -> list[dict[str, Expression]]:
    """Each term as its factors, by name."""
    parts = [given] if isinstance(given, str) else list(given or ())
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"{role} takes column names or a formula, not {given!r}.")
    text = " + ".join(f"`{part.strip()}`" if part.strip() in known else part for part in parts if part.strip())
    if not text:
        return []
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The {role} formula has {len(text):,} characters. The limit is {MOST_CHARACTERS:,}.")
    # R writes powers with ^, which Python would read as another operator with another precedence.
    text = re.sub(rf"({_QUOTED})|\^", lambda match: match[1] or "**", text)
    if _raises_one_factor(text):
        raise InputError(f"In the {role} formula {given!r}, put a power inside I(), as in age + I(age**2).")
    import formulaic

    try:
        parsed = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise InputError(
            f"Cannot read the {role} formula {text!r}. Join predictors with +, and put `backticks` around a name that "
            f"has spaces. ({str(error).splitlines()[0]})"
        ) from error
    if not isinstance(parsed, formulaic.formula.SimpleFormula) or "1" not in map(str, parsed):
        raise InputError(f"The {role} formula {text!r} takes predictors alone: no ~ or |, and the intercept stays.")
    return [
        {f.expr: Expression(f"`{f.expr}`" if f.eval_method.value == "lookup" else f.expr) for f in term.factors}
        for term in parsed
        if str(term) != "1"
    ]


class Formula:
    """Categories are coded against their first level, as in R. `learn` fixes the levels, and must come first."""

    def __init__(self, role: str, given: FormulaChoice, known: Collection[str]) -> None:
        if isinstance(given, Mapping):
            raise InputError(f"{role}= takes one formula or list of columns. Predictors by layer are not supported.")
        self.role = role
        self.terms = _parse(role, given, known)
        self.factors = {name: factor for term in self.terms for name, factor in term.items()}
        self.levels: dict[str, pd.Index] = {}
        self.names: list[str] = []
        self._term_of_row: list[int] = []

    def _has_margin(self, term: Collection[str], factor: str) -> bool:
        """Whether the rest of the term is in the model too, and so stands for this factor's first level."""
        rest = set(term) - {factor}
        return not rest or any(rest == set(other) for other in self.terms)

    def learn(self, scope: Scope) -> dict[str, Values]:
        """Fix the levels and the column names, and return the factors' values."""
        values = self.evaluate(scope)
        for name, factor in values.items():
            if isinstance(factor, pd.Categorical):
                self.levels[name] = factor.remove_unused_categories().categories
                if len(self.levels[name]) < 2:
                    raise InputError(f"The {self.role} predictor {name!r} is constant, so it can have no effect.")
        for place, term in enumerate(self.terms):
            labels = [self._labels(term, name) for name in term]
            if len(self.names) + prod(map(len, labels)) > MOST_COLUMNS:
                raise InputError(
                    f"The {self.role} term {':'.join(term)!r} has {prod(map(len, labels)):,} levels, which passes the "
                    f"limit of {MOST_COLUMNS} columns in a formula. Is it an id, or a number that was read as text?"
                )
            self.names += [":".join(parts) for parts in product(*labels)]
            self._term_of_row += [place] * prod(map(len, labels))
        return values

    def _labels(self, term: Collection[str], name: str) -> list[str]:
        if name not in self.levels:
            return [name]
        return [f"{name}={label_of(level)}" for level in self.levels[name][int(self._has_margin(term, name)) :]]

    def evaluate(self, scope: Scope) -> dict[str, Values]:
        return {name: factor(scope) for name, factor in self.factors.items()}

    def _indicators(self, name: str, values: Values) -> Array:
        """A row for each level, or one row of numbers."""
        if not isinstance(values, pd.Categorical):
            return values[None]
        levels = self.levels[name]
        codes = (values if values.categories.equals(levels) else values.set_categories(levels)).codes
        return np.where(codes < 0, np.nan, codes == np.arange(len(levels))[:, None])

    def columns(self, values: dict[str, Values], count: int) -> Array:
        """A row for each name, NaN where a value is missing."""
        return np.concatenate([np.zeros((0, count)), *(self._block(term, values) for term in self.terms)])

    def _block(self, term: Collection[str], values: dict[str, Values]) -> Array:
        skipped = {name: int(name in self.levels and self._has_margin(term, name)) for name in term}
        return reduce(_crossed, [self._indicators(name, values[name])[skipped[name] :] for name in term])

    def rows_of(self, terms: Collection[int]) -> NDArray[np.int64]:
        """Where the columns of some terms stand among `names`."""
        return np.array([row for row, term in enumerate(self._term_of_row) if term in terms], np.int64)

    def some_columns(self, scope: Scope, terms: Sequence[int]) -> Array:
        """The rows of `columns` for some terms alone."""
        values = {name: self.factors[name](scope) for name in {name for k in terms for name in self.terms[k]}}
        return np.concatenate([self._block(self.terms[k], values) for k in terms])

    def require_complete(self, values: dict[str, Values], scope: Scope) -> None:
        for name, factor in values.items():
            missing = factor.isna() if isinstance(factor, pd.Categorical) else ~np.isfinite(factor)
            for row in np.flatnonzero(missing)[:1]:
                raise InputError(
                    f"The {self.role} predictor {name!r} is missing or not finite for {scope.place(int(row))} "
                    f"({missing.sum():,} in all). Fill it in, or leave the predictor out."
                )

    def standard_features(self, values: dict[str, Values], weights: Array) -> Array:
        """The terms again, with every factor standardised and every level kept.

        Equal priors on these do not depend on units, on a column's zero, or on which level comes first.
        """
        blocks = []
        for term in self.terms:
            parts = []
            for name in term:
                rows = self._indicators(name, values[name])
                centred = rows - (rows @ weights)[:, None]
                # A contrast between two levels gets the prior of a step of two standard deviations (Gelman 2008).
                if name in self.levels:
                    spread = np.sqrt(0.5)
                elif np.all((rows == rows.min()) | (rows == rows.max())):
                    spread = np.ptp(rows) / 2
                else:
                    spread = np.sqrt(centred[0] ** 2 @ weights)
                parts.append((centred if self._has_margin(term, name) else rows) / (spread or 1))
            blocks.append(reduce(_crossed, parts))
        return np.concatenate(blocks)


def _crossed(left: Array, right: Array) -> Array:
    return (left[:, None] * right[None]).reshape(len(left) * len(right), left.shape[1])
