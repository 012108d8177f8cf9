"""A chain that alternates sweeps through the unknown attributes with Hamiltonian moves of everything else."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from blockfit.regression.density.assemble import Problem
from blockfit.regression.density.tape import Integers
from blockfit.regression.sampling.chains import Chain, Recorder, Task
from blockfit.regression.sampling.tuning import held_at_first, tune
from blockfit.regression.unknowns.attributes import Category, Guesses
from blockfit.regression.unknowns.hamiltonian import STATISTICS, Adaptation, Hamiltonian
from blockfit.regression.unknowns.latent import MOST_LATENT_GROUPS
from blockfit.regression.unknowns.metric import Metric, unwhitened_bends
from blockfit.regression.unknowns.residuals import Residuals, residual_ties
from blockfit.regression.unknowns.starts import best_split, detect_in, renamed, twins
from blockfit.regression.unknowns.state import State
from blockfit.regression.unknowns.sweeps import Sweep

#: Groups that are real have drawn apart after `_SETTLING` steps.
_PILOT_STEPS, _SETTLING = 35, 25


@dataclass
class Plan:
    """What tuning found, beside the factors that it left in the problem."""

    metric: Metric
    #: The guesses that it was tuned at, which the problem's columns hold.
    guesses: dict[str, Guesses]
    #: By the place of each grouping that is mostly unknown, the residual ties of a fit without it.
    residuals: dict[int, list[Residuals]]


class Walker:
    def __init__(self, problem: Problem, plan: Plan, threads: int, stop: Integers, seed: int) -> None:
        self.state, self._plan = State(problem, plan.guesses, threads), plan
        self.rng = np.random.default_rng(seed)
        self.sweeps = {attribute: Sweep(self.state, attribute) for attribute in self.state.guesses}
        self.hamiltonian = Hamiltonian(self.state, plan.metric, stop)

    def start(self) -> None:
        """Begin from a detection of one's own, under the names that the known labels or the tuning gave the groups."""
        state = self.state
        for place, residuals in self._plan.residuals.items():
            attribute = state.design.groupings[place].unknown
            assert attribute is not None
            everyone, count = np.arange(len(attribute.values)), len(attribute.levels)
            named = everyone if attribute.is_latent else np.delete(everyone, attribute.nodes)
            found, _ = detect_in(residuals, len(everyone), count, self.rng)
            self.sweeps[attribute].assign(renamed(found, named, state.labels[place][named], count)[attribute.nodes])
        self.hamiltonian.restart(self.rng)

    def resume(self, last: dict[str, Guesses]) -> None:
        for attribute, sweep in self.sweeps.items():
            sweep.assign(last[attribute.key])
        self.state.position[:] = last["position"]
        self.state.density(self.state.position)

    def step(self, learning_rate: float = 0.0) -> tuple[float, ...]:
        for sweep in self.sweeps.values():
            sweep(self.rng, learning_rate)
        return self.hamiltonian.move(self.rng)

    def warm_up(self, length: int, target: float, steps_done: Integers, *, fresh: bool) -> None:
        adaptation = Adaptation(self.hamiltonian, length, target)
        for step in range(length):
            adaptation.learn(step, self.step(learning_rate=(1 + step) ** -0.5)[-1])
            if fresh and step in (_SETTLING, 2 * _SETTLING) and step < length - 5:
                self._regroup()
            steps_done[0] += 1

    def _regroup(self) -> None:
        """Make the moves that sweeps would take very long over: join twin groups, and fill empty ones by a split."""
        state = self.state
        for place in state.labels:
            attribute = state.design.groupings[place].unknown
            if attribute is not None and attribute.is_latent:
                matrices = [cells for cells in self._plan.metric.cells if cells.place == place]
                while pair := twins(matrices, labels := state.labels[place], state.position):
                    self.sweeps[attribute].assign(np.where(labels == pair[1], pair[0], labels))
                    self.hamiltonian.restart(self.rng)
                for spare in np.flatnonzero(np.bincount(labels, minlength=len(attribute.levels)) <= 1):
                    residuals = residual_ties(state, place, state.position[: state.density.n_core])
                    if not len(leaving := best_split(residuals, labels, self.rng)):
                        break
                    labels = np.where(np.isin(np.arange(len(labels)), leaving), spare, labels)
                    self.sweeps[attribute].assign(labels)
                    self.hamiltonian.restart(self.rng)
                state.density(state.position)

    def log_prior_of_labels(self) -> float:
        state = self.state
        categories = [attribute for attribute in state.guesses if isinstance(attribute, Category)]
        return sum(float(np.log(state.laws[attribute])[state.guesses[attribute]].sum()) for attribute in categories)


def make_plan(problem: Problem, threads: int) -> tuple[Problem, Plan]:
    """Tune without the unknown groups, let a short pilot chain find plausible guesses, and tune again at those."""
    unknowns = problem.design.terms.unknowns
    state = State(problem, {attribute.key: attribute.values[attribute.nodes] for attribute in unknowns}, threads)
    hidden = [
        place
        for place, grouping in enumerate(problem.design.groupings)
        if grouping.unknown is not None
        and len(grouping.unknown.nodes) > len(grouping.unknown.known)
        and len(grouping.levels) <= MOST_LATENT_GROUPS
    ]
    for place in hidden:
        state.relabel(place, np.zeros_like(state.labels[place]))
    tune(state.density)
    metric = Metric(state)
    residuals = {place: residual_ties(state, place, np.zeros(state.density.n_core)) for place in hidden}

    stop, steps_done = np.zeros((2, 1), np.int64)
    pilot = Walker(problem, Plan(metric, state.unknowns(), residuals), threads, stop, seed=0)
    pilot.start()
    pilot.warm_up(_PILOT_STEPS, 0.7, steps_done, fresh=True)
    state = pilot.state
    state.density.dyad_free.value[:] = 0
    tune(state.density, {k: state.position[state.first_parameter + k] for k in held_at_first(state.design)})
    metric = Metric(state)
    state.density.problem.bends = unwhitened_bends(state, metric)
    return state.density.problem, Plan(metric, state.unknowns(), residuals)


def run_chain(plan: Plan, task: Task) -> Chain:
    recorder, settings = Recorder(task), task.settings
    walker = Walker(task.problem, plan, task.threads, task.stop, task.seed)
    state = walker.state
    if task.start is None:
        walker.start()
    else:
        walker.resume(task.start)
    walker.warm_up(settings.tune, settings.target_accept, task.steps_done, fresh=task.start is None)
    table = np.zeros((settings.draws * settings.thin, len(STATISTICS)))
    statistics = dict(zip(STATISTICS, table.T, strict=True))
    for step in range(len(table)):
        table[step] = walker.step()
        if recorder.wants(step):
            statistics["lp"][step] += walker.log_prior_of_labels()
            recorder.keep(step, {**state.density.draw(state.position), **state.unknowns()})
    statistics |= {"diverging": statistics["diverging"].astype(bool), "n_steps": statistics["n_steps"].astype(int)}
    return recorder.chain(statistics, {"position": state.position, **state.unknowns()})
