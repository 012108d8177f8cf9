"""Summaries of draws, and whether they can be trusted (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

The numbers are ArviZ's. It takes one quantity at a time, and importing it takes longer than a small fit.
"""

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
LEAST_DRAWS = 8


class ConvergenceWarning(UserWarning):
    """The draws may not represent the posterior."""


def interval(draws: Array) -> tuple[Array, Array]:
    """The narrowest interval that holds `INTERVAL` of the draws, which run along the first axis."""
    ordered = np.sort(draws, axis=0)
    span = int(INTERVAL * len(ordered))
    first = np.argmin(ordered[span:] - ordered[: len(ordered) - span], axis=0)[None]
    return np.take_along_axis(ordered, first, 0)[0], np.take_along_axis(ordered, first + span, 0)[0]


def _halves(values: Array) -> Array:
    """From the axes (chain, draw, row) to (row, half of a chain, draw)."""
    rows, half = values.transpose(2, 0, 1), values.shape[1] // 2
    return np.concatenate([rows[..., :half], rows[..., -half:]], axis=1, dtype=float)


def _normal_scores(halves: Array) -> Array:
    """Each row's ranks as normal quantiles. Equal values share their mean rank."""
    count, found = halves[0].size, np.empty(halves.shape)
    by_twice_rank = ndtri((np.arange(2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    for row, scores in zip(halves, found, strict=True):
        _, which, repeats = np.unique(row, return_inverse=True, return_counts=True)
        scores[:] = by_twice_rank[2 * np.cumsum(repeats) - repeats + 1][which]
    return found


def _variances(halves: Array) -> tuple[Array, Array]:
    """Each row's variance within chains, and its estimated variance in all."""
    length, within = halves.shape[2], halves.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (length - 1) / length + halves.mean(axis=2).var(axis=1, ddof=1)


@np.errstate(invalid="ignore", divide="ignore")
def _r_hat(halves: Array) -> Array:
    within, overall = _variances(halves)
    return np.sqrt(overall / within)


@np.errstate(invalid="ignore", divide="ignore")
def _effective_size(halves: Array) -> Array:
    """By Geyer's rule: autocorrelations are summed in pairs while those stay positive, and no pair may rise."""
    count, length, (within, overall) = halves[0].size, halves.shape[2], _variances(halves)
    padded = 1 << (2 * length - 1).bit_length()
    powers = [np.square(abs(np.fft.rfft(row - row.mean(axis=1, keepdims=True), padded))).mean(axis=0) for row in halves]
    covariances = np.fft.irfft(powers, padded)[:, : 2 * ((length - 1) // 2)] / length
    correlations = 1 - (within[:, None] - covariances) / overall[:, None]
    correlations[:, 0] = 1
    even, pairs = correlations[:, ::2], correlations[:, ::2] + correlations[:, 1::2]
    is_summed = np.logical_and.accumulate(pairs[:, :-1] > 0, axis=1)
    total = np.sum(np.minimum.accumulate(pairs[:, :-1], axis=1), axis=1, where=is_summed)
    # Half of the next pair counts too, which steadies the estimate for chains that alternate.
    after = np.arange(len(halves)), is_summed.sum(axis=1)
    time = 2 * total - 1 + np.where((even[after] > 0) | (pairs[after] >= 0), even[after], 0)
    size = np.where(np.isfinite(overall), count / np.maximum(time, 1 / np.log10(count)), np.nan)
    return np.where(np.ptp(halves, axis=(1, 2)) == 0, count, size)


@dataclass
class Mixing:
    """How well some chains agree, for each row of the summary."""

    names: Sequence[str]
    ess_bulk: Array
    r_hat: Array
    divergences: int

    @classmethod
    def of(cls, names: Sequence[str], values: Array, divergences: int) -> Mixing:
        """`values` has the axes (chain, draw, row)."""
        if values.shape[1] < LEAST_DRAWS:
            return cls(names, np.full(len(names), np.nan), np.full(len(names), np.nan), divergences)
        halves = _halves(values)
        bulk = _normal_scores(halves)
        folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
        return cls(names, _effective_size(bulk), np.fmax(_r_hat(bulk), _r_hat(folded)), divergences)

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
def _monte_carlo_errors(values: Array, sd: Array) -> Array:
    """For each row: the standard errors of its mean and of its sd, and the effective size of its tails."""
    if values.shape[1] < LEAST_DRAWS:
        return np.full((3, values.shape[2]), np.nan)
    flat, halves = values.reshape(-1, values.shape[2]), _halves(values)
    squares, size = (flat - flat.mean(axis=0)) ** 2, _effective_size(halves)
    tails = [_effective_size(1.0 * (halves <= end[:, None, None])) for end in np.quantile(flat, (0.05, 0.95), axis=0)]
    of_sd = np.sqrt(squares.var(axis=0) / size / squares.mean(axis=0) / 4)
    return np.array([sd / np.sqrt(size), of_sd, np.minimum(*tails)])


def summary_table(values: Array, mixing: Mixing) -> pd.DataFrame:
    """`values` has the axes (chain, draw, row). What too few draws cannot show is NaN."""
    flat = values.reshape(-1, values.shape[2])
    sd = flat.std(axis=0, ddof=1) if len(flat) > 1 else np.full(flat.shape[1], np.nan)
    (lower, upper), (mcse_mean, mcse_sd, ess_tail) = interval(flat), _monte_carlo_errors(values, sd)
    columns = {
        "mean": flat.mean(axis=0),
        "sd": sd,
        LOWER: lower,
        UPPER: upper,
        "mcse_mean": mcse_mean,
        "mcse_sd": mcse_sd,
        "ess_bulk": mixing.ess_bulk,
        "ess_tail": ess_tail,
        "r_hat": mixing.r_hat,
    }
    return pd.DataFrame(columns, index=pd.Index(mixing.names, name="parameter"))
