"""The sampler for a model with unknown attributes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from blockfit.parallel import n_threads
from blockfit.regression.density.assemble import Density
from blockfit.regression.sampling.chains import Chain, Task
from blockfit.regression.sampling.diagnostics import Mixing
from blockfit.regression.sampling.nuts import Settings
from blockfit.regression.sampling.posterior import Posterior
from blockfit.regression.sampling.sampler import Sampler
from blockfit.regression.unknowns.alignment import align, leading_mode, unsettled_guesses
from blockfit.regression.unknowns.chain import make_plan, run_chain


class _Unsettled(Mixing):
    """Of chains that must go on, whatever the summary's rows say."""

    too_short = True


class UnknownsSampler(Sampler):
    #: The sentences about chains in other modes and about single nodes, as of the latest check.
    _other_modes = _unsettled = ""

    @property
    def run_chain(self) -> Callable[[Task], Chain]:
        return partial(run_chain, self._plan)

    def tune(self, density: Density) -> None:
        density.problem, self._plan = make_plan(density.problem, n_threads())

    def learn_from(self, chains: list[Chain]) -> None:
        """The plan stays as it is."""

    def mixing(self, chains: list[Chain]) -> Mixing:
        """That of the chains in the leading mode. It aligns the draws in place."""
        align(self.design, chains)
        self._kept, self._other_modes = leading_mode(self.design, chains)
        if self._other_modes:
            align(self.design, self._kept)
        self._unsettled, mixing = unsettled_guesses(self.design, self._kept), super().mixing(self._kept)
        return _Unsettled(**vars(mixing)) if self._unsettled else mixing

    def _needs_another_try(self, mixing: Mixing) -> bool:
        # One more set of starts tells a stray chain from a posterior that has several modes.
        strayed = bool(self._other_modes) and self.request.draws is None and not self.notes
        return strayed or super()._needs_another_try(mixing)

    def _try(self, settings: Settings, last_try: bool) -> tuple[list[Chain], Mixing]:
        _, mixing = super()._try(settings, last_try)
        return self._kept, mixing

    def sample(self) -> Posterior:
        posterior = super().sample()
        posterior.run.problems += filter(None, [self._other_modes, self._unsettled])
        return posterior
