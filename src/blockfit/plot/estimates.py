"""A fit's answers in the shapes that its plots and its report draw."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError, unknown

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: As in every table of a fit. Importing them would load the regression for a plot of a plain network.
ESTIMATE = ["mean", "hdi_5.5%", "hdi_94.5%"]
#: Correlation matrices are summarised over as many draws as make this many numbers.
MOST_NUMBERS = 4_000_000


class Square(NamedTuple):
    """A labelled matrix of posterior means, and the two ends of their intervals."""

    means: pd.DataFrame
    bounds: tuple[NDArray[Any], NDArray[Any]]

    @classmethod
    def of(cls, table: pd.DataFrame, names: list[Any]) -> Square:
        means, lower, upper = table[ESTIMATE].to_numpy().T.reshape(3, len(names), len(names))
        return cls(pd.DataFrame(means, names, names), (lower, upper))


def is_fit(thing: Any) -> bool:
    return not isinstance(thing, pd.DataFrame | pd.Series) and hasattr(thing, "design") and hasattr(thing, "draws")


def require_fit(thing: Any) -> Fit:
    if not is_fit(thing):
        raise InputError(f"This plot takes the result of Model.fit, not a {type(thing).__name__}.")
    return thing


def row_names(table: pd.DataFrame) -> list[str]:
    labels = [label if isinstance(label, tuple) else (label,) for label in table.index]
    if table.index.names[:2] == ["cell", "against"]:
        labels = [(f"{cell} minus {against}", *layer) for cell, against, *layer in labels]
    return [", ".join(map(str, label)) for label in labels]


class Blocks(NamedTuple):
    square: Square
    #: What its cells measure.
    label: str
    #: The same means in the data, or NaN, and whether the model's are far above them.
    observed: NDArray[Any]
    overshoots: bool


def fitted_blocks(fit: Fit, name: str | None, layer: object = None) -> Blocks:
    """A grouping's block matrix. By default, of the first layer or the mean over waves."""
    from blockfit.regression.answers.blocks import outcome_spans, overshoots, pooled_table
    from blockfit.regression.answers.tables import grouping_position
    from blockfit.regression.answers.words import sentence_case, tie_unit

    design, span = fit.design, outcome_spans(fit.design)[0]
    position = 0 if name is None and design.groupings else grouping_position(design, name)
    if layer is not None:
        names = [own.name for own in design.layers if own.name is not None]
        if str(layer) not in names:
            raise unknown("layer or wave", layer, names)
        span = slice(k := names.index(str(layer)), k + 1)
    label = sentence_case(tie_unit(design.layers[span][0]))
    if design.layers[0].is_wave:
        label += ", over all waves" if layer is None else f", in wave {layer}"
    table, levels = pooled_table(fit, span, position), design.groupings[position].levels
    return Blocks(
        Square.of(table, levels), label, table.observed.to_numpy().reshape(len(levels), -1), overshoots(fit, span)
    )


def correlation_square(fit: Fit, level: str) -> Square:
    """The correlations among a node's effects, or among a dyad's, over all layers or waves."""
    from blockfit.regression.answers.tables import summarise

    design = fit.design
    levels = {"node": design.effects["node"].covariance} if "node" in design.effects else {}
    levels |= {"dyad": design.dyad_covariance} if design.dyad_covariance else {}
    if level not in levels:
        raise unknown("level of random effects", level, levels)
    ends = {"node": ["sender", "receiver"], "dyad": ["i→j", "j→i"]}[level] if design.pairs.directed else [None]
    names = [", ".join(filter(None, [layer.name, end])) or level for end in ends for layer in design.layers]
    # The covariance runs by layer first, but one role's layers belong side by side.
    order = np.arange(len(names)).reshape(-1, len(ends)).T.ravel()
    values = fit.flat(MOST_NUMBERS // len(names) ** 2)["parameters"]
    matrices = levels[level].matrices(values)[:, order[:, None], order]
    spreads = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
    square = Square.of(summarise((matrices / spreads[:, None] / spreads[:, :, None]).reshape(len(values), -1)), names)
    return square._replace(means=square.means.mask(np.eye(len(names), dtype=bool)))


def courses(fit: Fit) -> dict[str, pd.DataFrame]:
    """The mean tie, and then each quantity that changes by wave, with a row for each wave."""
    from blockfit.regression.answers.averages import averages
    from blockfit.regression.answers.tables import summarise
    from blockfit.regression.answers.words import tie_unit

    design = fit.design
    if not design.layers[0].is_wave:
        raise InputError("This fit has no waves. Name their column when reading the network: time=.")
    overall = summarise(np.column_stack([own.overall for own in averages(fit)]))
    found = {f"Mean {tie_unit(design.layers[0]).removeprefix('expected ')}": overall}
    if (table := fit.assortativity()).index.nlevels > 1:
        found |= {f"Assortativity by {trait}": own for trait, own in table.groupby(level=0, sort=False) if len(own) > 1}
    slopes = fit.effects(scale="link")
    for role in design.terms.slopes:
        for positions in np.transpose([coefficients.slopes[role] for coefficients in design.coefficients]):
            rows = [design.parameters[position].row for position in positions]
            if rows[0] != rows[-1]:
                found[rows[0]._replace(labels=rows[0].labels[:-1]).name] = slopes.loc[[row.name for row in rows]]
    return found
