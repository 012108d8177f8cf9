"""Running chains until they can be trusted, as an expert would, within a bound."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from blockfit.parallel import n_threads
from blockfit.regression.density.assemble import Density, Problem
from blockfit.regression.density.overlay import Overlay
from blockfit.regression.density.sparsity import Sparsity
from blockfit.regression.design import Design
from blockfit.regression.sampling import budget, nuts, pilot
from blockfit.regression.sampling.bends import straighten
from blockfit.regression.sampling.chains import Arrays, Chain, Task, run_chain, stacked
from blockfit.regression.sampling.checkpoints import CheckpointChoice, Checkpoints, fingerprint
from blockfit.regression.sampling.diagnostics import Mixing
from blockfit.regression.sampling.modes import may_have_modes, two_modes
from blockfit.regression.sampling.nuts import Settings
from blockfit.regression.sampling.posterior import Posterior, Request, Run, mixing_of
from blockfit.regression.sampling.progress import Commentary
from blockfit.regression.sampling.rounds import Rounds
from blockfit.regression.sampling.tuning import tune
from blockfit.whole_numbers import chosen_seed

DRAWS, MOST_DRAWS = 1_000, 16_000
#: A chain is not made longer than this many leapfrog steps.
_MOST_STEPS = 1_100_000
#: Each try's warm-up, and the target acceptances. A higher target means smaller steps.
WARM_UPS, TARGETS = (200, 500, 1_000), (0.8, 0.95, 0.99)
#: Chains further apart than this, or worth fewer draws, need a new warm-up and not more length.
_FAR_APART, _FEW_DRAWS = 1.1, 60
_LONG_SECONDS = 30


@dataclass
class Sampler:
    """NUTS on a fixed density. A sampler with other unknowns overrides the public steps."""

    design: Design
    request: Request
    progress: bool | None = None
    executor: Executor | None = None
    checkpoint: CheckpointChoice = None

    def __post_init__(self) -> None:
        self.commentary = Commentary(self.progress)
        self.sparsity = Sparsity.of(self.design, self.request.likelihood)
        self.notes: list[str] = []
        self._least_depth = 0
        self._overlay: Overlay | None = None

    @property
    def run_chain(self) -> Callable[[Task], Chain]:
        return run_chain

    def tune(self, density: Density) -> None:
        tune(density)
        straighten(density)

    def _run_pilots(self) -> None:
        if pilot.needs_pilot(self.design):
            # The first may be slow only for want of tuning, so the second sets the length of the trajectories.
            pilot.tune_around(self._density, self._round(pilot.PILOT, "Tuning"))
            self._retune(self._round(pilot.PILOT, "Tuning"))

    def learn_from(self, chains: list[Chain]) -> None:
        """From chains that moved too slowly."""
        if self._overlay is None and may_have_modes(self.design):
            self._overlay = two_modes(np.array([chain.last["path"] for chain in chains]))
            if self._overlay is not None:
                self._note("The posterior has two modes. Later chains visit both, each as often as it is probable.")
                return
        self._retune(chains)

    def _retune(self, chains: list[Chain]) -> None:
        self._least_depth = pilot.depth_needed(chains, self._least_depth)
        if self._least_depth and (estimate := self._estimate(self._density)).seconds > _LONG_SECONDS:
            self.commentary.say(f"Some parameters move slowly and need long trajectories. It will take {estimate}.")
        # An overlay holds only in the coordinates that it was found in.
        if self._overlay is None:
            pilot.tune_around(self._density, chains)

    def mixing(self, chains: list[Chain]) -> Mixing:
        diverging = np.array([chain.statistics["diverging"] for chain in chains])
        return mixing_of(self.design, np.array([chain.draws["parameters"] for chain in chains]), diverging)

    def estimate(self) -> tuple[budget.Estimate, Density]:
        request = self.request
        self._bytes = budget.require_memory(self.design, self.sparsity, request.chains, request.draws or DRAWS)
        density = Density(Problem.of(self.design, self.sparsity), n_threads())
        return self._estimate(density), density

    def _estimate(self, density: Density) -> budget.Estimate:
        request = self.request
        steps = (request.tune or WARM_UPS[0]) + (request.draws or DRAWS) * request.thin
        return budget.Estimate(budget.seconds_needed(density, request.chains, steps, self._least_depth), self._bytes)

    def sample(self) -> Posterior:
        started, request = time.perf_counter(), self.request
        # The matrices are small, and BLAS's idle threads would spin on the cores that the chains need.
        with self.commentary.noting_compilation(), threadpool_limits(1):
            self._prepare()
            warm_up, target_accept = request.tune or WARM_UPS[0], TARGETS[0]
            for longer in (*WARM_UPS[1:], None):
                settings = Settings(warm_up, request.draws or DRAWS, request.thin, target_accept, self._least_depth)
                chains, mixing = self._try(settings, last_try=longer is None)
                if longer is None or not self._needs_another_try(mixing):
                    break
                warm_up = request.tune or longer
                if mixing.divergences:
                    target_accept = TARGETS[TARGETS.index(target_accept) + 1]
                    self._note(f"A try with {mixing.divergences:,} divergent draws was set aside for smaller steps.")
                else:
                    self._note("A try with chains far apart was set aside for a new warm-up.")
                if self._is_slow(mixing):
                    self.learn_from(chains)
                chains.clear()
        self._rounds.checkpoints.clear()
        how = (settings.tune, target_accept, request.thin, self.sparsity.name, time.perf_counter() - started)
        draws, statistics = stacked([c.draws for c in chains]), stacked([c.statistics for c in chains])
        return Posterior(draws, statistics, Run(self._rounds.checkpoints.seed, *how, self.notes), mixing)

    def _prepare(self) -> None:
        estimate, density = self.estimate()
        if estimate.seconds > _LONG_SECONDS:
            self.commentary.say(f"On this machine the fit will take {estimate}.")
        self.tune(density)
        nuts.prepare()
        seed = chosen_seed(self.request.seed)
        checkpoints = Checkpoints(self.checkpoint, fingerprint(density, self.request), seed)
        self._rounds = Rounds(checkpoints, self.commentary, self.executor)
        self._density, self.problem = density, density.problem
        self._run_pilots()

    def _note(self, text: str) -> None:
        self.notes.append(text)
        self.commentary.say(text)

    def _needs_another_try(self, mixing: Mixing) -> bool:
        return mixing.divergences > 0 or self._is_slow(mixing)

    def _is_slow(self, mixing: Mixing) -> bool:
        drifting = pilot.needs_pilot(self.design) and np.min(mixing.ess_bulk) < _FEW_DRAWS
        return self.request.draws is None and bool(drifting or np.max(mixing.r_hat) > _FAR_APART)

    def _try(self, settings: Settings, last_try: bool) -> tuple[list[Chain], Mixing]:
        """Run chains, and double their length while that is all they lack."""
        chains, length = self._round(settings, "Sampling"), settings.draws
        mixing = self.mixing(chains)
        while self.request.draws is None and mixing.too_short and (last_try or not self._needs_another_try(mixing)):
            steps = length * settings.thin * np.mean([chain.statistics["n_steps"] for chain in chains])
            if length >= MOST_DRAWS or 2 * steps > _MOST_STEPS:
                break
            if 4 * length * len(chains) * budget.draw_bytes(self.design) > budget.free_memory():
                break
            more = self._round(replace(settings, draws=length), "Sampling further", [chain.last for chain in chains])
            chains, length = [chains.pop(0).followed_by(more.pop(0)) for _ in range(len(chains))], 2 * length
            mixing = self.mixing(chains)
        return chains, mixing

    def _round(self, settings: Settings, title: str, starts: Sequence[Arrays | None] = ()) -> list[Chain]:
        starts = starts or [None] * self.request.chains
        return self._rounds.run(self.run_chain, self.problem, self._overlay, settings, starts, title)
