"""The block regression, as users state it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from copy import copy
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import pandas as pd

from blockfit.errors import InputError
from blockfit.io.reading import read
from blockfit.network import Network
from blockfit.regression import statement
from blockfit.regression.design import Design
from blockfit.regression.fit import Fit
from blockfit.regression.formula import FormulaChoice
from blockfit.regression.parameters import PriorChoice
from blockfit.regression.sampling.budget import Estimate
from blockfit.regression.sampling.checkpoints import CheckpointChoice
from blockfit.regression.sampling.diagnostics import ConvergenceWarning
from blockfit.regression.sampling.posterior import Request
from blockfit.regression.sampling.sampler import Sampler
from blockfit.regression.unknowns.evidence import fit_with_evidence

if TYPE_CHECKING:
    from blockfit.regression.detectability import Detection
    from blockfit.regression.reporting import Reports


class Model:
    """A Bayesian block model with sender, receiver and dyad effects. `print(model)` shows its equation and priors.

    Args:
        net: A network, or anything that `read` takes.
        outcome: The column that holds the ties, a list of columns for several layers, or `Reports`.
        family: "bernoulli", "binomial", "poisson" or "gaussian". By default it follows the outcome. With layers, this
            and `link`, `trials` and `exposure` may be a list, or a dict by outcome.
        link: "logit" or "probit", for Bernoulli and binomial ties.
        blocks: The groupings: node columns, a Series by node id, a `Partition` or `Latent`.
        sender: Node predictors of sending ties, as a list of columns or a formula.
        receiver: Node predictors of receiving ties.
        node: Node predictors in an undirected network.
        dyad: Pair predictors. Node columns enter through `same(x)`, `absdiff(x)`, `sender(x)` and `receiver(x)`.
        trials: For binomial ties: a column, a number, or a sum such as `"sender(scans) + receiver(scans)"`.
        exposure: The same for Poisson ties.
        node_effects: Whether each node has its own tendency to send and to receive.
        dyad_effects: Whether each pair has its own effect. On by default, except for undirected binary ties.
        priors: None for the defaults, "strand", "assortative", or a dict of priors by parameter name.
        by_wave: In a network with waves, True to give each wave its own cells and slopes, or the names of some.
        detection: A `Detection`, for animals that are not equally easy to see.
    """

    def __init__(
        self,
        net: Any,
        *,
        outcome: str | Sequence[str] | Reports | None = None,
        family: str | Sequence[str] | Mapping[str, str] | None = None,
        link: str | Sequence[str] | Mapping[str, str] | None = None,
        blocks: Any = (),
        sender: FormulaChoice = None,
        receiver: FormulaChoice = None,
        node: FormulaChoice = None,
        dyad: FormulaChoice = None,
        trials: Any = None,
        exposure: Any = None,
        node_effects: bool = True,
        dyad_effects: bool | None = None,
        priors: PriorChoice = None,
        by_wave: bool | str | Sequence[str] = False,
        detection: Detection | None = None,
    ) -> None:
        #: The keyword arguments, as they were given.
        self.arguments: Mapping[str, Any] = {
            name: copy(value) if isinstance(value, list | dict | pd.Series) else value
            for name, value in locals().items()
            if name not in ("self", "net")
        }
        self.network: Network = net if isinstance(net, Network) else read(net)
        if self.network.direction_guessed:
            raise InputError(
                "The data do not say whether ties have a direction, and the wrong one would change every estimate. "
                "Read them with directed=True or directed=False (--directed or --undirected)."
            )
        self.design = Design(self.network, MappingProxyType(self.arguments))

    def fit(
        self,
        *,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        thin: int = 1,
        seed: int | None = None,
        progress: bool | None = None,
        executor: Executor | None = None,
        checkpoint: CheckpointChoice = None,
        likelihood: str = "auto",
    ) -> Fit:
        """Sample the posterior. If the result cannot be trusted, it says why and a `ConvergenceWarning` is raised.

        Args:
            draws: The draws to keep from each chain, exactly. By default 1,000, and more if those are not enough.
            tune: The warm-up steps of each chain.
            chains: The number of chains. They run in parallel.
            thin: Keep one draw in this many.
            seed: The same seed gives the same draws on any number of cores.
            progress: Whether to show a bar. By default, on a terminal or in a notebook.
            executor: A `concurrent.futures` executor to run the chains on.
            checkpoint: A folder that keeps finished chains until the fit ends, so that a rerun after a crash picks
                them up. By default slow chains are kept in your cache folder. False keeps none.
            likelihood: "exact" visits every pair, and "sparse" only the listed ones. "auto" takes the faster.
        """

        def sample(model: Model, request: Request) -> Fit:
            return Fit(model, *model._sampler(request, progress, executor, checkpoint).sample())

        fit = fit_with_evidence(self, Request(draws, tune, chains, thin, seed, likelihood), sample)
        for problem in fit.problems:
            warnings.warn(problem, ConvergenceWarning, stacklevel=2)
        return fit

    def estimate(self, *, draws: int | None = None, chains: int = 4, likelihood: str = "auto") -> Estimate:
        """Roughly the `seconds` and `bytes` that `fit` will need on this machine."""
        return self._sampler(Request(draws, None, chains, 1, None, likelihood), None, None, None).estimate()[0]

    def _sampler(
        self, request: Request, progress: bool | None, executor: Executor | None, checkpoint: CheckpointChoice
    ) -> Sampler:
        design = self.design
        for layer in design.layers:
            if not layer.n_ties:
                raise InputError(f"No two nodes have a tie in {layer.column!r}, so there is nothing to fit.")
        if design.terms.has_unknowns:
            from blockfit.regression.unknowns.sampler import UnknownsSampler

            return UnknownsSampler(design, request, progress, executor, checkpoint)
        return Sampler(design, request, progress, executor, checkpoint)

    def simulate(self, parameters: Mapping[str, float] | None = None, *, seed: int | None = None) -> Network:
        """Draw a network on these nodes. `parameters` is keyed by the summary's rows; the rest come from the prior."""
        from blockfit.regression.simulation.networks import simulate

        return simulate(self.design, parameters, seed)

    def __repr__(self) -> str:
        return statement.full_text(self.design)
