"""A fitted model: its draws, and the questions that can be put to them."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from blockfit.regression.design import Draws
from blockfit.regression.pairs import Array
from blockfit.regression.sampling.chains import Arrays
from blockfit.regression.sampling.diagnostics import Mixing, summary_table
from blockfit.regression.sampling.posterior import Run, mixing_of

if TYPE_CHECKING:
    import xarray as xr

    from blockfit.detection.partition import Partition
    from blockfit.network import Network
    from blockfit.regression.answers.loo_result import Loo
    from blockfit.regression.model import Model


class Fit:
    """The posterior of a `Model`. Get one from `Model.fit` or `load`.

    Tables have the posterior `mean` and the ends of the 89% interval. With layers or waves, their index gains a level.
    """

    def __init__(self, model: Model, draws: Arrays, statistics: Arrays, run: Run, mixing: Mixing | None = None) -> None:
        """`draws` are the design's `Draws` and `statistics` the sampler's, both with first axes (chain, draw)."""
        self.model, self.network, self.design = model, model.network, model.design
        self.draws, self.statistics, self.run = draws, statistics, run
        self.mixing = mixing or mixing_of(self.design, draws["parameters"], statistics["diverging"])

    def flat(self, most: int | None = None) -> Draws:
        """The draws with one first axis over all chains, thinned evenly to at most `most`."""
        total = self.statistics["diverging"].size
        picked: Any = slice(None) if most is None or most >= total else np.linspace(0, total - 1, most).astype(int)
        return {name: values.reshape(total, *values.shape[2:])[picked] for name, values in self.draws.items()}

    @cached_property
    def reported(self) -> Array:
        """The draws of the summary's rows, with axes (chain, draw, row)."""
        return self.design.reported(self.flat()["parameters"]).reshape(*self.statistics["diverging"].shape, -1)

    @property
    def problems(self) -> list[str]:
        """A sentence for each reason not to trust the draws."""
        return self.mixing.problems() + self.run.problems

    @property
    def converged(self) -> bool:
        return not self.problems

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return summary_table(self.reported, self.mixing)

    def summary(self) -> pd.DataFrame:
        """Each parameter's mean, sd, 89% interval and diagnostics, unrounded. Slopes are in your columns' units."""
        return self._summary.copy()

    @cached_property
    def trace(self) -> xr.DataTree:
        """The draws, as ArviZ takes them."""
        from blockfit.regression.trace import trace_of

        return trace_of(self)

    def block_matrix(self, name: str | None = None) -> pd.DataFrame:
        """The expected tie probability or rate between each two groups, averaged over the pairs that they hold.

        `name` is the grouping, and may be left out if there is only one. `["mean"].unstack()` makes the table square.
        `observed` is the same mean in the data.
        """
        from blockfit.regression.answers.blocks import block_matrix

        return block_matrix(self, name)

    def contrasts(
        self, name: str | None = None, *, scale: str = "response", against: tuple[str, str] | None = None
    ) -> pd.DataFrame:
        """The difference between each two cells, and the probability that it is positive.

        The intervals allow for which nodes happen to be in each group.

        Args:
            name: The grouping.
            scale: "response" compares the cells of `block_matrix`. "link" compares the model's own cells, divided by
                τ, which holds the predictors and other groupings equal.
            against: One cell to compare all others with, as (sender's group, receiver's group).
        """
        from blockfit.regression.answers.blocks import contrasts

        return contrasts(self, name, scale, against)

    def assortativity(self, *, by_group: bool = False) -> pd.DataFrame:
        """How much like prefers like, on the link scale, for each grouping and each `same(x)` or `absdiff(x)`.

        It is the mean over pairs of groups of ½(B_kk + B_ll − B_kl − B_lk)/τ, so a gregarious group does not count as
        a preference. `p_positive` is the probability that ties are assortative. `by_group` gives each group's mean
        against the others.
        """
        from blockfit.regression.answers.assortativity import assortativity

        return assortativity(self, by_group)

    def effects(self, scale: str = "response") -> pd.DataFrame:
        """What each predictor does to a tie.

        "response" gives the change in the mean probability or rate when the predictor rises by `step`: from its low
        value to its high one if it has two, and otherwise by one standard deviation. "link" gives slopes divided by τ.
        """
        from blockfit.regression.answers.effects import effects

        return effects(self, scale)

    def variance_partition(self) -> pd.DataFrame:
        """The shares of senders, receivers, dyads and chance in the variance that groups and predictors leave."""
        from blockfit.regression.answers.variation import variance_partition

        return variance_partition(self)

    def node_effects(self) -> pd.DataFrame:
        """Each node's own tendency to send and to receive, beyond its groups and predictors, on the link scale."""
        from blockfit.regression.answers.variation import node_effects

        return node_effects(self)

    def predict(self, pairs: Any = None, *, new: bool = False, draws: int | None = None) -> pd.DataFrame:
        """Each pair's tie probability, rate or mean. With `Reports`, the probability that the tie is truly there.

        Args:
            pairs: A list of (sender, receiver) ids, or a table with those columns. By default every pair, observed or
                not, up to a million.
            new: False uses all that was seen of the pair itself, in both directions and every layer. True gives the
                expected tie of a pair just like it of which nothing was seen.
            draws: The posterior draws to use. By default all, or fewer if there are many pairs.
        """
        from blockfit.regression.answers.predictions import predict

        return predict(self, pairs, new, draws)

    def centrality(
        self, measure: str = "strength", *, new: bool = False, draws: int | None = None, summary: bool = True
    ) -> pd.DataFrame:
        """Each node's centrality in the network of `predict`, with its uncertainty.

        Args:
            measure: "strength" adds up probabilities or rates, and "degree" the chances of at least one interaction.
                Either may start with "in_" or "out_". "eigenvector" follows incoming ties.
            new: As in `predict`.
            draws: As in `predict`.
            summary: False gives the draws themselves, with a column for each node.
        """
        from blockfit.regression.answers.centrality import centrality

        return centrality(self, measure, new, draws, summary)

    def statistic(
        self, function: Callable[[Array], Any], *, new: bool = False, draws: int | None = None, summary: bool = True
    ) -> pd.DataFrame:
        """The posterior of your own function of the network. The other arguments are those of `centrality`.

        The function gets each draw's matrix of probabilities or rates, in the order of `network.nodes` with senders as
        rows, and returns a number, an array or a dict.
        """
        from blockfit.regression.answers.centrality import statistic

        return statistic(self, function, new, draws, summary)

    def simulate(self, n: int = 1, *, seed: int | None = None) -> list[Network]:
        """Networks on the same nodes, each from one posterior draw with new dyad effects."""
        from blockfit.regression.answers.checks import simulate

        return simulate(self, n, seed)

    def check(self, n: int | None = None, *, seed: int | None = None) -> pd.DataFrame:
        """Compare the real network with `n` simulated ones: by default 200, or 50 if it is large.

        `p_above` is the share of them above the `observed` value, and `verdict` says where the model misses.
        """
        from blockfit.regression.answers.checks import check

        return check(self, n, seed)

    def loo(self, *, draws: int | None = None) -> Loo:
        """How well the model predicts a dyad that is left out, both directions and all layers together."""
        from blockfit.regression.answers.loo import loo

        return loo(self, draws)

    def prior_sensitivity(self) -> pd.DataFrame:
        """How much each answer moves when all priors are made stronger or weaker. Slopes are divided by τ.

        `sensitivity` is ArviZ's measure, and `shift` is about how far the mean would move, in posterior standard
        deviations, under priors twice as strong.
        """
        from blockfit.regression.answers.sensitivity import prior_sensitivity

        return prior_sensitivity(self).copy()

    def partition(self, name: str | None = None) -> Partition:
        """The groups that `Latent` stood for, or those of a column whose labels are partly known."""
        from blockfit.regression.unknowns.partition import partition_of

        return partition_of(self, name)

    def imputed(self) -> pd.DataFrame:
        """The missing node values, by column and id: a number's mean and interval, or a label's likeliest level."""
        from blockfit.regression.unknowns.partition import imputed_values

        return imputed_values(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the findings, figures, checks and methods as one self-contained HTML page."""
        from blockfit.report.fit_page import write

        write(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the draws, the model and the data as one netCDF file, which `load` opens."""
        from blockfit.regression.saving import save

        save(self, path)

    def _repr_html_(self) -> str:
        from blockfit.report.notebook import fit_html

        return fit_html(self)

    def __repr__(self) -> str:
        from blockfit.regression.printing import fit_text

        return fit_text(self)
