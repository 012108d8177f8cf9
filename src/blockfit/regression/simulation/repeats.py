"""The repeats of a power analysis: each simulates a network, fits it, and sets its estimates beside the truth."""

from __future__ import annotations

import warnings
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from blockfit.network import Network
from blockfit.parallel import run_tasks
from blockfit.regression.answers.tables import summarise
from blockfit.regression.fit import Fit
from blockfit.regression.model import Model
from blockfit.regression.sampling.diagnostics import ConvergenceWarning
from blockfit.regression.sampling.progress import Commentary
from blockfit.regression.simulation.networks import simulate_network
from blockfit.regression.simulation.scenario import Scenario


class Repeat(NamedTuple):
    """All that a worker needs."""

    network: Network
    arguments: dict[str, Any]
    scenario: Scenario
    sampling: dict[str, Any]
    seed: tuple[int, int]


def slope_rows(model: Model) -> list[int]:
    return [k for k, row in enumerate(model.design.rows) if row.variable in model.design.terms.slopes]


def run_repeats(tasks: list[Repeat], progress: bool | None, executor: Executor | None) -> list[dict[str, Any]]:
    commentary, done = Commentary(progress), list[int]()
    # Each repeat sets these two as well, but they belong to the process, so only an outer block restores them for sure.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1),
        commentary.noting_compilation(),
        commentary.bar("Simulating and fitting", len(tasks), done.__len__),
    ):
        return run_tasks(_repeat, tasks, executor, lambda place, _: done.append(place))


def _repeat(task: Repeat) -> dict[str, Any]:
    rng, planned = np.random.default_rng(task.seed), Model(task.network, **task.arguments)
    truth = task.scenario.draw(planned.design, rng)
    network = simulate_network(planned.design, truth, rng)
    found: dict[str, Any] = {"ties": network.n_edges, "fitted": False, "converged": False}
    model = Model(network, **task.arguments)
    if not all(np.any(np.abs(layer.values) > 0) for layer in model.design.layers):
        return found | {"problem": "There were no ties to fit."}
    # The repeats already fill the cores, so the chains take turns.
    with ThreadPoolExecutor(1) as in_turn, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        seed = int(rng.integers(2**32))
        fit = model.fit(**task.sampling, seed=seed, progress=False, executor=in_turn, checkpoint=False)
    # As a fit with one draw, the truth goes through the same definitions as the estimates.
    as_draws = {name: values[None] for name, values in truth.items()}
    known = Fit(planned, as_draws, {"diverging": np.zeros((1, 1), bool)}, fit.run, fit.mixing)
    effects = _effects(fit).assign(truth=_effects(known)["mean"])
    return found | {"fitted": True, "converged": fit.converged, "problem": " ".join(fit.problems), "effects": effects}


def _effects(fit: Fit) -> pd.DataFrame:
    """The mean and interval of each assortativity and each slope."""
    rows, traits = slope_rows(fit.model), fit.assortativity()
    labels = [", ".join(label) if isinstance(label, tuple) else label for label in traits.index]
    draws = fit.reported[..., rows].reshape(fit.statistics["diverging"].size, len(rows))
    slopes = summarise(draws, pd.Index([fit.design.rows[k].name for k in rows]))
    return pd.concat([traits[slopes.columns].set_axis([f"assortativity[{label}]" for label in labels]), slopes])
