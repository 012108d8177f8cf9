"""How well a model predicts a dyad that it has not seen, and which of several models does so best."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.parallel import run_tasks
from blockfit.regression.answers import psis
from blockfit.regression.answers.loo_result import Loo
from blockfit.regression.answers.own_data import EFFORT, OwnData, is_tabulated, pair_covariances
from blockfit.regression.answers.strata import PairSample, Strata
from blockfit.regression.answers.work import affordable_draws, chunks, count_of, remembered, some
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws
from blockfit.regression.reporting import Reporting
from blockfit.regression.sampling.diagnostics import ConvergenceWarning

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: With more dyads than this, a sample of those with ties and one of those without stand for all.
MOST_DYADS, SAMPLE_SIZE = 100_000, 20_000
LEAST_DRAWS = 500
#: A difference in elpd below this, or below two standard errors, is not called.
LEAST_DIFFERENCE = 4
#: The log likelihoods that are held at once, and the predictors in one batch of draws.
_MOST_HELD, _BATCH = 1 << 24, 1 << 20


def _dyads(design: Design) -> PairSample:
    """A sample depends on the ties alone, so that rival models get the same one."""
    pairs, network = design.pairs, design.pairs.network
    if pairs.n_dyads <= MOST_DYADS:
        return PairSample(*pairs.dyads(), np.ones(pairs.n_dyads))
    tied = np.any([np.abs(layer.values[:-1]) > 0 for layer in design.layers], axis=0)
    i, j = (ends[tied].astype(np.int64) for ends in (network.senders, network.receivers))
    strata, rng = Strata(pairs, pairs.distinct(i, j, ordered=False), ordered=False), np.random.default_rng(0)
    i, j = pairs.distinct(*strata.draw_rest(SAMPLE_SIZE, rng)[:2], ordered=False)
    weights = np.full(len(i), (pairs.n_dyads - len(strata.special[0])) / max(len(i), 1))
    return strata.draw_special(SAMPLE_SIZE, rng).joined(PairSample(i, j, weights))


@remembered
def _observed(fit: Fit) -> tuple[PairSample, OwnData]:
    dyads = _dyads(fit.design)
    dyads = dyads.part(np.flatnonzero(OwnData(fit.design, dyads.senders, dyads.receivers).amounts.any(axis=0)))
    return dyads, OwnData(fit.design, dyads.senders, dyads.receivers)


def _scores(design: Design, dyads: PairSample, draws: Draws) -> Array:
    """As `psis.leave_one_out` gives them. Likelihoods are quickest a draw at a time, and smoothing a dyad at a time."""
    data, covariances = OwnData(design, dyads.senders, dyads.receivers), pair_covariances(design, draws)
    values = np.empty((count_of(draws), len(dyads.weights)))

    def fill(part: slice) -> None:
        values[part] = data.log_likelihood(some(draws, part), covariances[part])

    run_tasks(fill, chunks(len(values), data.outcomes.size, _BATCH))
    return np.hstack(run_tasks(lambda few: psis.leave_one_out(values[:, few]), chunks(*values.shape[::-1])))


def _loo_from(fit: Fit, asked: int | None) -> Loo:
    design, (dyads, data) = fit.design, _observed(fit)
    effort = 1 if is_tabulated(design) and design.observation is None else EFFORT
    draws = affordable_draws(fit, data.outcomes.size * effort, LEAST_DRAWS, asked)
    if (count := count_of(draws)) < psis.LEAST_DRAWS:
        raise InputError(f"loo needs at least {psis.LEAST_DRAWS} draws, and has {count}.")
    parts = chunks(len(dyads.weights), count, _MOST_HELD)
    left_out, kept, shape = np.hstack([_scores(design, dyads.part(part), draws) for part in parts])
    ids = fit.network.nodes.index
    index = pd.MultiIndex([ids, ids], [dyads.senders, dyads.receivers], names=["first", "second"])
    columns = {"elpd": left_out, "p": kept - left_out, "pareto_k": shape, "weight": dyads.weights}
    return Loo(pd.DataFrame(columns | {"tied": data.outcomes.any(axis=0)}, index), count)


@remembered
def _default_loo(fit: Fit) -> Loo:
    return _loo_from(fit, None)


def loo(fit: Fit, asked: int | None = None) -> Loo:
    return _default_loo(fit) if asked is None else _loo_from(fit, asked)


def _what_is_predicted(fit: Fit) -> tuple[Array, Nodes]:
    """The observed dyads' outcomes, in an order that does not depend on that of the nodes, and that order."""
    data = _observed(fit)[1]
    rank = np.argsort(np.argsort(fit.network.nodes.index.astype(str)))
    first, second = rank[data.first], rank[data.second]
    by_layer = np.where(data.amounts > 0, data.outcomes, np.nan).reshape(-1, fit.design.directions, len(first))
    outcomes = np.where(first > second, by_layer[:, ::-1], by_layer).reshape(-1, len(first))
    order = np.lexsort((np.maximum(first, second), np.minimum(first, second)))
    return np.vstack([np.minimum(first, second), np.maximum(first, second), outcomes])[:, order], order


def _require_comparable(fits: Mapping[str, Fit]) -> None:
    from blockfit.regression.fit import Fit

    if not isinstance(fits, Mapping) or len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits.values()):
        raise InputError('compare takes two or more fits by name: bf.compare({"groups": fit, "none": other}).')
    (name, first), *others = fits.items()
    for other_name, other in others:
        # A density cannot be set against a probability, nor one report of a tie against two.
        kinds = [
            ([k.family.name == "gaussian" for k in f.design.layers], isinstance(f.design.observation, Reporting))
            for f in (first, other)
        ]
        if kinds[0] != kinds[1] or not np.array_equal(
            _what_is_predicted(first)[0], _what_is_predicted(other)[0], equal_nan=True
        ):
            raise InputError(
                f"{name!r} and {other_name!r} do not predict the same thing. Models can be compared only on the same "
                "outcomes of the same pairs, and a Gaussian model only with another."
            )


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Rank fits of the same ties by how well they predict a left-out dyad, best first.

    `elpd_diff` is the distance behind the best model and `dse` its standard error. `verdict` says "worse" if that
    distance is more than 4 and more than two standard errors.
    """
    _require_comparable(fits)
    scores = dict(sorted(((name, loo(fit)) for name, fit in fits.items()), key=lambda entry: -entry[1].elpd))
    best_name, best = next(iter(scores.items()))
    rows = []
    for rank, (name, score) in enumerate(scores.items()):
        for problem in fits[name].problems:
            warnings.warn(f"{name}: {problem}", ConvergenceWarning, stacklevel=2)
        aligned = np.empty(len(score.pointwise))
        aligned[_what_is_predicted(fits[best_name])[1]] = score.elpd_i.to_numpy()[_what_is_predicted(fits[name])[1]]
        gap, error, _ = best.total(best.elpd_i.to_numpy() - aligned)
        verdict = "worse" if gap > max(LEAST_DIFFERENCE, 2 * error) else "not clearly worse" if rank else "best"
        rows.append((rank, score.elpd, score.se, score.p, gap, error, score.n_unreliable, verdict))
    columns = ["rank", "elpd", "se", "p", "elpd_diff", "dse", "n_unreliable", "verdict"]
    return pd.DataFrame(rows, pd.Index(scores, name="model"), columns)
