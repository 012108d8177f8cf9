"""How much each answer owes to the priors, by power scaling (Kallioinen, Paananen, Bürkner and Vehtari 2024)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.regression.answers.assortativity import assortativity_draws
from blockfit.regression.answers.effects import link_effects
from blockfit.regression.answers.tables import fixed_rows, summarise
from blockfit.regression.answers.words import listed
from blockfit.regression.answers.work import remembered
from blockfit.regression.pairs import Array

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: ArviZ's defaults: the powers that the priors are raised to, and the sensitivity that is worth a remark.
POWERS, THRESHOLD = (0.99, 1.01), 0.05
LEAST_DRAWS = 25


def _quantities(fit: Fit) -> dict[str, Array]:
    """Single cells and the intercept are left out. Only their priors tell them apart, and no answer rests on that."""
    design = fit.design
    found = {f"assortativity[{', '.join(map(str, label))}]": v for label, v in assortativity_draws(fit).items()}
    slopes = {label[0]: values for label, values in link_effects(fit).items()}
    fixed = fixed_rows(design)
    for row, values in zip(design.rows, fit.reported.reshape(-1, len(design.rows)).T, strict=True):
        if row.name in slopes or row not in fixed or (row.variable == "intercept" and len(fixed) == 1):
            found[row.name] = slopes.get(row.name, values)
    return found


@remembered
def prior_sensitivity(fit: Fit) -> pd.DataFrame:
    from arviz_stats import base

    array_stats: Any = base.array_stats
    shape = fit.statistics["diverging"].shape
    if shape[1] < LEAST_DRAWS:
        raise InputError(f"prior_sensitivity needs at least {LEAST_DRAWS} draws a chain, and has {shape[1]}.")
    quantities, parameters, draws = _quantities(fit), fit.design.parameters, fit.flat()["parameters"]
    # Each prior is scaled as it is stated. A power of the Jacobian of value/τ would be a prior on dyad_sd instead.
    log_prior = (parameters.log_prior(draws) + np.log(parameters.prior_scales(draws))).sum(axis=1)
    values = np.array(list(quantities.values())).reshape(-1, len(log_prior))
    weights = [np.exp(array_stats.power_scale_lw(log_prior, alpha=power)).reshape(shape) for power in POWERS]
    table = summarise(values.T, pd.Index(quantities, name="quantity"))
    table["sensitivity"] = [
        float(array_stats.power_scale_sense(row.reshape(shape), *weights, *POWERS)) for row in values
    ]
    # The slope of a posterior mean in the log of the power is its covariance with the log prior.
    table["shift"] = np.log(2) * values @ (log_prior - log_prior.mean()) / len(log_prior) / values.std(axis=1)
    table["sensitive"] = table.sensitivity > THRESHOLD
    return table


def sensitivity_sentences(fit: Fit) -> list[str]:
    table = prior_sensitivity(fit)
    leaning = table[table.sensitive].sort_values("sensitivity", ascending=False)
    if leaning.empty:
        return ["None of these results moves much when the priors are made stronger or weaker."]
    return [
        f"The priors have some say in {listed(list(leaning.index))}. Priors twice as strong would move these "
        f"by up to about {leaning['shift'].abs().max():.1f} posterior standard deviations. If a conclusion rests on "
        "one of them, refit with other priors and see whether it holds."
    ]
