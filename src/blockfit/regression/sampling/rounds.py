"""Running one set of chains side by side, and picking up those that an earlier run had finished."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor

import numpy as np

from blockfit.parallel import n_threads, run_tasks
from blockfit.regression.density.assemble import Problem
from blockfit.regression.density.overlay import Overlay
from blockfit.regression.sampling.chains import Arrays, Chain, Task
from blockfit.regression.sampling.checkpoints import Checkpoints
from blockfit.regression.sampling.nuts import Settings
from blockfit.regression.sampling.progress import Commentary


class Rounds:
    """Each round takes its seeds from the fit's seed and its own number."""

    def __init__(self, checkpoints: Checkpoints, commentary: Commentary, executor: Executor | None) -> None:
        self.checkpoints, self._commentary, self._executor, self._count = checkpoints, commentary, executor, 0

    def run(
        self,
        run_chain: Callable[[Task], Chain],
        problem: Problem,
        overlay: Overlay | None,
        settings: Settings,
        starts: Sequence[Arrays | None],
        title: str,
    ) -> list[Chain]:
        self._count += 1
        seeds = np.random.SeedSequence([self.checkpoints.seed, self._count]).generate_state(len(starts), np.uint64)
        threads = max(n_threads() // len(starts), 1) if self._executor is None else 1
        stop, done = np.zeros(1, np.int64), np.zeros((len(starts), 1), np.int64)
        tasks = [
            Task(problem, settings, int(seed), threads, start, stop, counter, overlay)
            for seed, start, counter in zip(seeds, starts, done, strict=True)
        ]
        steps = settings.tune + settings.draws * settings.thin
        chains = {k: chain for k, task in enumerate(tasks) if (chain := self.checkpoints.find(task))}
        if chains:
            done[list(chains)] = steps
            self._commentary.say(f"Picked up {len(chains)} of {len(tasks)} chains that an earlier run had finished.")
        waiting = [k for k in range(len(tasks)) if k not in chains]

        def finish(place: int, chain: Chain) -> None:
            k = waiting[place]
            chains[k], done[k] = chain, steps
            self.checkpoints.keep(tasks[k], chain)

        try:
            with self._commentary.bar(title, steps * len(tasks), lambda: int(done.sum())):
                run_tasks(run_chain, [tasks[k] for k in waiting], self._executor, finish)
        except BaseException:
            stop[0] = 1
            raise
        return [chains[k] for k in range(len(tasks))]
