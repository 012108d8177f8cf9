"""The whole log density of a design.

sampler's position → bends → whitening → ranges → centring and gauge → priors
                   → node and group effects → node totals, cells and slopes
                   → for each dyad: η → dyad effects → family
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from blockfit.regression.density import wiring
from blockfit.regression.density.bend import Bend, add_bend
from blockfit.regression.density.dyad_plan import DyadPlan
from blockfit.regression.density.effects import Effects, Factors, add_effects
from blockfit.regression.density.gauge import add_gauge
from blockfit.regression.density.lanes import padded
from blockfit.regression.density.likelihood import Inputs, Likelihood, add_likelihood
from blockfit.regression.density.linear import add_linear
from blockfit.regression.density.observers import add_observers
from blockfit.regression.density.precision import add_covariance, add_precision
from blockfit.regression.density.scalars import add_priors, add_ranges
from blockfit.regression.density.scaling import gauge_variance
from blockfit.regression.density.shards import add_shards, shard_bounds
from blockfit.regression.density.sparse.listed import Listed
from blockfit.regression.density.sparse.stage import SparseLikelihood
from blockfit.regression.density.sparsity import Sparsity
from blockfit.regression.density.tape import Reals, Signal, Tape, run
from blockfit.regression.density.whitening import Whitening, whitening_stage
from blockfit.regression.design import Design, Draws
from blockfit.regression.dyads import Dyads


@dataclass
class Problem:
    """A design with its data, and the changes of variables that make it easy to sample. Chains share one.

    No choice of `whitening` or of the factors changes the posterior. `sampling.tuning` makes good ones.
    """

    design: Design
    shards: list[Dyads]
    whitening: Whitening
    factors: dict[str, Factors]
    dyad_factors: list[Factors]
    #: For the sparse likelihood. The shards then hold only the dyads that it leaves.
    listed: Listed | None
    #: Set last, for densities that are built after it.
    bends: Sequence[Bend] = ()

    @classmethod
    def of(cls, design: Design, sparsity: Sparsity | None = None) -> Problem:
        listed = sparsity.listed if sparsity else None
        dyads = Dyads.of(design, *(listed.visited if listed else design.pairs.dyads()))
        shards = [dyads.between(*bounds) for bounds in shard_bounds(len(dyads.first))]
        factors = {name: Factors.zeros(e.covariance.size, padded(e.n_units)) for name, e in design.effects.items()}
        width = sum(factor.linear.size for factor in factors.values()) + padded(len(design.parameters))
        dyad_factors = [Factors.zeros(DyadPlan.of(design).n_sampled, shard.width) for shard in shards]
        return cls(design, shards, Whitening.identity(width), factors, dyad_factors, listed)


class Density:
    """The position holds the random effects of nodes and groups, the parameters, then any dyad effects.

    All but the last are whitened, and are called the core.
    """

    def __init__(self, problem: Problem, threads: int = 1) -> None:
        self.problem, self.design, self.tape = problem, problem.design, Tape()
        design, tape = self.design, self.tape
        n_effects = sum(factors.linear.size for factors in problem.factors.values())
        self.n_core = n_effects + len(design.parameters)
        self.core, self.free = (tape.signal(1, padded(self.n_core)) for _ in range(2))
        self._plan, self._n_dyads = DyadPlan.of(design), sum(shard.width for shard in problem.shards)
        self.dyad_free = tape.signal(1, self._plan.n_coordinates * self._n_dyads)
        self.size = self.n_core + self.dyad_free.value.size
        self._white = self.core
        for bend in problem.bends:
            self._white = add_bend(tape, bend, self._white)
        self._whitening_place = len(tape)
        whitening_stage(tape, problem.whitening, self._white, self.free, place=None)

        entries = design.parameters.entries
        free_parameters = self.free.part(n_effects, 1, len(entries))
        #: Before the centring and the gauge.
        plain = add_ranges(tape, free_parameters, [p.sampled_support for p in entries], [p.unit for p in entries])
        self.parameters = add_linear(tape, design.parameters.centring_matrix(), plain, tape.signal(1, len(entries)))
        gauges = [(i, plain.part(i.sd, 1, 1), gauge_variance(design, i.layer)) for i in design.parameters.inflations]
        for inflation, sd, variance in gauges:
            add_gauge(tape, sd, variance, self.parameters, inflation.positions, jacobian=True)
        subjects = add_linear(tape, design.parameters.prior_matrix(), self.parameters, tape.signal(1, len(entries)))
        for inflation, sd, _ in gauges:
            add_gauge(tape, sd, inflation.latent_variance, subjects, inflation.defaults, jacobian=True, power=-1)
        add_priors(tape, subjects, [parameter.prior for parameter in entries])

        self.effects = self._add_effects(plain)
        #: From this stage on, nothing but the likelihood depends on the random effects.
        self.after_effects = len(tape)
        for inflation, sd, variance in gauges:
            for name, rows in inflation.effects.items():
                result = self.effects[name].result
                cells = np.arange(result.value.size).reshape(result.value.shape)[rows].ravel()
                add_gauge(tape, sd, variance, result, cells, jacobian=False)
        self._to_draw = len(tape)

        self.likelihoods: list[Likelihood] = []
        self._add_dyads(threads)
        self._take_steps()

    def _add_effects(self, plain: Signal) -> dict[str, Effects]:
        stages, start = {}, 0
        for name, factors in self.problem.factors.items():
            size, units = factors.linear.shape
            covariance = add_covariance(self.tape, plain, self.design.effects[name].covariance)
            precision = add_precision(self.tape, covariance, size, units)
            stages[name] = add_effects(self.tape, self.free.part(start, size, units), None, precision, factors)
            start += size * units
        return stages

    def _add_dyads(self, threads: int) -> None:
        design, tape, problem = self.design, self.tape, self.problem
        self.classes, groups = wiring.cross_classify(design.groupings, design.pairs.n_nodes)
        plan, covariance, precision = self._plan, tape.signal(0, 0), tape.signal(0, 0)
        if design.dyad_covariance is not None and plan.has_effects:
            covariance = add_covariance(tape, self.parameters, design.dyad_covariance, plan.covariance_rows)
            precision = add_precision(tape, covariance, plan.n_sampled, self._n_dyads)
        effects = {name: stage.result for name, stage in self.effects.items()}
        self.inputs = Inputs(
            self.parameters,
            covariance,
            precision,
            wiring.add_node_totals(tape, design, self.parameters, effects),
            wiring.add_cells(tape, design, self.parameters, groups),
            wiring.add_pair_slopes(tape, design, self.parameters),
            add_observers(tape, design, self.parameters, effects),
        )

        def build(k: int, shard: Tape, signals: list[Signal]) -> None:
            dyads, factors, rows = problem.shards[k], problem.dyad_factors[k], plan.n_coordinates
            free = self.dyad_free.part(rows * sum(earlier.width for earlier in problem.shards[:k]), rows, dyads.width)
            self.likelihoods.append(add_likelihood(shard, design, dyads, self.classes, Inputs(*signals), free, factors))

        add_shards(tape, self.inputs, [partial(build, k) for k in range(len(problem.shards))], threads)
        listed = problem.listed
        self.sparse = None if listed is None else SparseLikelihood(tape, design, listed, self.classes, self.inputs)

    def _take_steps(self) -> None:
        self.steps, self._draw_steps = self.tape.steps(), self.tape.steps(0, self._to_draw, gradient=False)

    def whiten(self, whitening: Whitening) -> None:
        self.problem.whitening = whitening
        whitening_stage(self.tape, whitening, self._white, self.free, place=self._whitening_place)
        self._take_steps()

    def __call__(self, position: Reals) -> tuple[float, Reals]:
        """The log density and its gradient. Given the core alone, it leaves the dyad effects' coordinates alone."""
        self.core.value[0, : self.n_core] = position[: self.n_core]
        if len(position) > self.n_core:
            self.dyad_free.value[0] = position[self.n_core :]
        log_density = run(self.steps)
        self.tape.check()
        rest = self.dyad_free.grad[0, : len(position) - self.n_core]
        return log_density, np.concatenate([self.core.grad[0, : self.n_core], rest])

    def draw(self, position: Reals) -> Draws:
        """The unknowns at a position, without an axis over draws. They are views that the next call overwrites."""
        self.core.value[0, : self.n_core] = position[: self.n_core]
        run(self._draw_steps)
        effects = {name: e.result.value[:, : self.design.effects[name].n_units] for name, e in self.effects.items()}
        return {"parameters": self.parameters.value[0], **effects}
