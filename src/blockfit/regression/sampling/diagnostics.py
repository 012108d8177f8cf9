"""Summaries of draws, and whether they can be trusted (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from blockfit.regression.pairs import Array

#: The share of the posterior in every interval, and the names of its ends.
INTERVAL, LOWER, UPPER = 0.89, "hdi_5.5%", "hdi_94.5%"
MOST_R_HAT, LEAST_ESS = 1.01, 400
#: Chains with fewer draws than this have no diagnostics.
_LEAST_DRAWS = 8


class ConvergenceWarning(UserWarning):
    """The draws may not represent the posterior."""


def interval(draws: Array) -> tuple[Array, Array]:
    """The narrowest interval that holds `INTERVAL` of the draws, which run along the first axis.

    This is ArviZ's rule. It takes one quantity at a time, which is too slow for every node or pair.
    """
    ordered = np.sort(draws, axis=0)
    span = int(INTERVAL * len(ordered))
    first = np.argmin(ordered[span:] - ordered[: len(ordered) - span], axis=0)[None]
    return np.take_along_axis(ordered, first, 0)[0], np.take_along_axis(ordered, first + span, 0)[0]


def _normal_scores(values: Array) -> Array:
    """Each quantity's ranks as normal quantiles, with axes (quantity, chain, draw)."""
    from scipy.stats import rankdata

    count = values[0].size
    scores = ndtri((np.arange(2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    return scores[(2 * rankdata(values.reshape(len(values), -1), axis=1)).astype(int)].reshape(values.shape)


@dataclass
class Mixing:
    """How well some chains agree, for each row of the summary."""

    names: Sequence[str]
    ess_bulk: Array
    r_hat: Array
    divergences: int

    @classmethod
    def of(cls, names: Sequence[str], values: Array, divergences: int) -> Mixing:
        """`values` has the axes (chain, draw, row). Ranking all rows at once is several times faster than ArviZ."""
        from arviz_stats.base import array_stats

        rows = values.transpose(2, 0, 1)
        if rows.shape[2] < _LEAST_DRAWS:
            return cls(names, np.full(len(names), np.nan), np.full(len(names), np.nan), divergences)
        halves = np.concatenate([rows[..., : rows.shape[2] // 2], rows[..., -(rows.shape[2] // 2) :]], axis=1)
        bulk = _normal_scores(halves)
        folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
        with np.errstate(invalid="ignore", divide="ignore"):
            r_hat = np.fmax(*(array_stats.rhat(scores, method="identity") for scores in (bulk, folded)))
        return cls(names, array_stats.ess(bulk, method="identity"), r_hat, divergences)

    @property
    def too_short(self) -> bool:
        return not (np.max(self.r_hat) <= MOST_R_HAT and np.min(self.ess_bulk) >= LEAST_ESS)

    def problems(self) -> list[str]:
        """A sentence for each thing that is wrong."""
        if np.isnan(self.r_hat).any():
            return ["The chains are too short, or too still, to be checked. Take more draws."]
        found, worst, fewest = [], int(np.argmax(self.r_hat)), int(np.argmin(self.ess_bulk))
        if self.r_hat[worst] > MOST_R_HAT:
            found.append(
                f"The chains disagree on {self.names[worst]} (R-hat {self.r_hat[worst]:.3f}, where {MOST_R_HAT} is the "
                "most to trust)."
            )
        if self.ess_bulk[fewest] < LEAST_ESS:
            found.append(
                f"The draws of {self.names[fewest]} are worth only {self.ess_bulk[fewest]:.0f} independent ones, where "
                f"{LEAST_ESS} are needed for steady intervals."
            )
        if found:
            found = [" ".join([*found, "Take more draws, or simplify the model."])]
        if self.divergences:
            found.append(
                f"The sampler diverged in {self.divergences:,} of its draws, so it may have "
                "missed part of the posterior. Try tighter priors on the spreads, or fewer random effects."
            )
        return found


@np.errstate(invalid="ignore", divide="ignore")
def _monte_carlo_errors(rows: Array) -> list[Array]:
    """The standard errors of each row's mean and sd, and the effective size of its tails."""
    from arviz_stats.base import array_stats

    if rows.shape[2] < _LEAST_DRAWS:
        return [np.full(len(rows), np.nan)] * 3
    errors = [array_stats.mcse(rows, method=moment) for moment in ("mean", "sd")]
    return [*errors, array_stats.ess(rows, method="tail", prob=(0.05, 0.95))]


def summary_table(values: Array, mixing: Mixing) -> pd.DataFrame:
    """`values` has the axes (chain, draw, row). What too few draws cannot show is NaN."""
    flat = values.reshape(-1, values.shape[2])
    (lower, upper), (mcse_mean, mcse_sd, ess_tail) = interval(flat), _monte_carlo_errors(values.transpose(2, 0, 1))
    columns = {
        "mean": flat.mean(axis=0),
        "sd": flat.std(axis=0, ddof=1) if len(flat) > 1 else np.nan,
        LOWER: lower,
        UPPER: upper,
        "mcse_mean": mcse_mean,
        "mcse_sd": mcse_sd,
        "ess_bulk": mixing.ess_bulk,
        "ess_tail": ess_tail,
        "r_hat": mixing.r_hat,
    }
    return pd.DataFrame(columns, index=pd.Index(mixing.names, name="parameter"))
