"""The scores of leaving out each dyad, with their sum and its error."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from blockfit.regression.answers import psis
from blockfit.regression.pairs import Array
from blockfit.regression.statement import WIDTH


@dataclass(frozen=True, repr=False)
class Loo:
    """Leave-one-dyad-out cross-validation. The names are ArviZ's.

    Attributes:
        pointwise: For each dyad, its `elpd`, `p` and `pareto_k`, the number of dyads that it stands for (`weight`),
            and whether it has a tie.
        n_samples: The posterior draws that were used.
    """

    pointwise: pd.DataFrame
    n_samples: int

    @property
    def elpd(self) -> float:
        """The expected log predictive density, summed over dyads. Higher is better."""
        return self.total(self.elpd_i.to_numpy())[0]

    @property
    def se(self) -> float:
        """The standard error of `elpd`, which includes `subsampling_se`."""
        return self.total(self.elpd_i.to_numpy())[1]

    @property
    def subsampling_se(self) -> float:
        """The error from visiting only some dyads of a large network. Otherwise zero."""
        return self.total(self.elpd_i.to_numpy())[2]

    @property
    def p(self) -> float:
        """The effective number of parameters."""
        return float(self.pointwise.p @ self.pointwise.weight)

    @property
    def elpd_i(self) -> pd.Series:
        return self.pointwise.elpd

    @property
    def pareto_k(self) -> pd.Series:
        return self.pointwise.pareto_k

    @property
    def n_dyads(self) -> int:
        return round(self.pointwise.weight.sum())

    @property
    def n_unreliable(self) -> int:
        """The visited dyads whose Pareto k is too high."""
        return int((self.pareto_k > psis.largest_trusted_shape(self.n_samples)).sum())

    @property
    def problems(self) -> list[str]:
        if not self.n_unreliable:
            return []
        return [
            f"The left-out score is not reliable for {self.n_unreliable:,} of {len(self.pointwise):,} dyads (Pareto k "
            f"above {psis.largest_trusted_shape(self.n_samples):.2f}), so elpd may be a little too high. Do not lean "
            "on a small difference between models."
        ]

    def total(self, values: Array) -> tuple[float, float, float]:
        """The sum over all dyads of a value for each row, its standard error, and the part of that from sampling."""
        weights, tied = self.pointwise.weight.to_numpy(), self.pointwise.tied.to_numpy()
        total = weights @ values
        between = weights @ (values - total / weights.sum()) ** 2
        strata = [(values[own], weights[own]) for own in (tied, ~tied) if own.any()]
        sampling = sum(np.var(own) * (weight @ (weight - 1)) for own, weight in strata)
        return float(total), math.sqrt(between + sampling), math.sqrt(sampling)

    def __repr__(self) -> str:
        lines = [
            f"Leaving out each of {self.n_dyads:,} dyads: elpd {self.elpd:,.1f} (standard error {self.se:,.1f}), "
            f"{self.p:,.1f} effective parameters, from {self.n_samples:,} draws."
        ]
        if self.subsampling_se:
            lines.append(f"A sample of {len(self.pointwise):,} dyads stood for all (error {self.subsampling_se:,.1f}).")
        return "\n".join(textwrap.fill(line, WIDTH) for line in lines + self.problems)
