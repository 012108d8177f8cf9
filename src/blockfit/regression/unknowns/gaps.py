"""Finding the node predictors that have gaps, and choosing a distribution for each."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from blockfit.errors import InputError, resolve
from blockfit.regression.expressions import Expression, Use
from blockfit.regression.formula import Formula
from blockfit.regression.pairs import NodeScope
from blockfit.regression.unknowns.attributes import Attribute, Category, Quantity

#: Fewer known numbers than this say too little about their distribution.
FEWEST_KNOWN = 5


def _uses(factor: Expression, role: str, nodes: NodeScope) -> list[tuple[str, Use]]:
    read = factor.node_columns(of_pairs=role == "dyad")
    return [(str(resolve("node column", name, nodes.table.columns)), use) for name, use in read]


def terms_reading(formula: Formula, names: Collection[str], nodes: NodeScope) -> list[int]:
    """The terms of a formula that depend on some of these node columns."""
    reading = {
        text
        for text, factor in formula.factors.items()
        if any(name in names for name, _ in _uses(factor, formula.role, nodes))
    }
    return [k for k, term in enumerate(formula.terms) if reading & term.keys()]


def find_gaps(nodes: NodeScope, formulas: Sequence[Formula], labels: Sequence[Category]) -> list[Attribute]:
    """An attribute for each column with gaps that the formulas read. `labels` are those of the model's groupings."""
    uses: dict[str, dict[Use, str]] = {}
    for formula in formulas:
        for text, factor in formula.factors.items():
            for name, use in _uses(factor, formula.role, nodes):
                uses.setdefault(name, {})[use] = text
    grouped, found = {label.name: label for label in labels}, list[Attribute]()
    for name, used in uses.items():
        missing = pd.isna(nodes.column(name))
        if missing.all():
            raise InputError(f"The node column {name!r} is empty. Fill it in, or leave it out of the model.")
        if name in grouped and not np.array_equal(grouped[name].nodes, np.flatnonzero(missing)):
            raise InputError(f"{name!r} names both a grouping and a different node predictor. Rename the grouping.")
        if missing.any():
            found.append(grouped.get(name) or _attribute(name, used, nodes))
    return found


def _attribute(name: str, uses: dict[Use, str], nodes: NodeScope) -> Attribute:
    column = nodes.column(name)
    if isinstance(column, pd.Categorical) or Use.LEVELS in uses or pd.Series(column).nunique() <= 2:
        return Category.of(name, pd.Categorical(column))
    known = column[~np.isnan(column)]
    for row in np.flatnonzero(np.isinf(column))[:1]:
        raise InputError(f"The node column {name!r} is not finite for {nodes.place(int(row))}. Correct it.")
    if len(known) < FEWEST_KNOWN:
        raise InputError(
            f"{name!r} is known for only {len(known)} nodes, and imputing the rest takes at least {FEWEST_KNOWN}. "
            "Fill it in, or leave the predictor out."
        )
    # The distribution must keep to the numbers for which the formulas are defined.
    limits = {use: text for use, text in uses.items() if use is not Use.ANY}
    if not limits:
        return Quantity.of(name, column, "plain")
    if Use.LIMITED not in limits and known.min() > 0:
        return Quantity.of(name, column, "log")
    if list(limits) == [Use.ABOVE_MINUS_ONE] and known.min() > -1:
        return Quantity.of(name, column, "log1p")
    raise InputError(
        f"{name!r} has missing values, and {' or '.join(limits.values())} would not be defined for every value that "
        "could be imputed, or is not for some known one. Put the transformed values in a column, and use that."
    )
