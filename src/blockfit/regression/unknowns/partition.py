"""The inferred groups of a fit as a `Partition`, and its imputed values as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from blockfit.detection.partition import Partition
from blockfit.errors import InputError, resolve
from blockfit.regression.sampling.diagnostics import LOWER, UPPER, interval
from blockfit.regression.unknowns.alignment import membership
from blockfit.regression.unknowns.attributes import Category
from blockfit.regression.unknowns.evidence import latent_of
from blockfit.regression.unknowns.imputation import note_on

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit


def partition_of(fit: Fit, name: str | None = None) -> Partition:
    """By default the groups of `Latent`, or else of the only categorical attribute that has gaps."""
    latent, n_nodes = latent_of(fit.model), fit.network.n_nodes
    choices: dict[str, Category | None] = {} if latent is None else {latent.name: None}
    choices |= {attribute.name: attribute for attribute in fit.design.terms.unknowns if isinstance(attribute, Category)}
    if not choices:
        raise InputError("This model infers no groups. Add bf.Latent(k) to its blocks, or leave some labels empty.")
    if name is None and latent is None and len(choices) > 1:
        raise InputError(f"Name the grouping, as in partition({next(iter(choices))!r}): {', '.join(choices)}.")
    attribute = choices[next(iter(choices)) if name is None else resolve("inferred grouping", name, choices)]
    if attribute is None:
        shares, names, notes = np.ones((n_nodes, 1)), [0], []
    else:
        shares = np.eye(len(attribute.levels))[attribute.values]
        shares[attribute.nodes] = membership(fit.flat()[attribute.key], len(attribute.levels))
        names, notes = attribute.levels.tolist(), [note_on(attribute)]
    column = fit.design.layers[0].column
    return Partition(
        fit.network,
        shares.argmax(axis=1).astype(np.int32),
        shares,
        " ".join(fit.run.evidence) if attribute is None or attribute.is_latent else "",
        names=names,
        outcome=column if column in fit.network.columns else None,
        method="Groups inferred inside a block regression",
        notes=[*notes, *fit.problems],
    )


def imputed_values(fit: Fit) -> pd.DataFrame:
    """A row for each missing value: a number's mean and interval, or a label's likeliest level."""
    tables, ids, draws = {}, fit.network.nodes.index, fit.flat()
    for attribute in fit.design.terms.unknowns:
        guesses, index = draws[attribute.key], ids[attribute.nodes].rename("id")
        if not isinstance(attribute, Category):
            lower, upper = interval(guesses)
            tables[attribute.name] = pd.DataFrame({"mean": guesses.mean(axis=0), LOWER: lower, UPPER: upper}, index)
        elif not attribute.is_latent:
            shares = membership(guesses, len(attribute.levels))
            likeliest = attribute.levels.take(shares.argmax(axis=1)).astype(object)
            tables[attribute.name] = pd.DataFrame({"level": likeliest, "probability": shares.max(axis=1)}, index)
    if not tables:
        raise InputError("No node predictor or label of this model is missing, so nothing was imputed.")
    return pd.concat(tables, names=["column"])
