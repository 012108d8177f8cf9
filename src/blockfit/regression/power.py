"""Planning a study: simulate, fit and repeat."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.network import Network
from blockfit.regression import statement
from blockfit.regression.model import Model
from blockfit.regression.reporting import Reports
from blockfit.regression.simulation.repeats import Repeat, run_repeats, slope_rows
from blockfit.regression.simulation.scenario import Assortativity, Scenario
from blockfit.regression.simulation.tally import Power, judged
from blockfit.regression.simulation.truth import Given
from blockfit.whole_numbers import chosen_seed, require_count

#: What `sizes` assumes unless `parameters` says otherwise. Spreads are for the logit scale, and shrink for the probit.
TYPICAL_SPREADS = {"sender_sd": 0.7, "receiver_sd": 0.7, "node_sd": 0.7, "dyad_sd": 1.0}
TYPICAL_RECIPROCITIES = {"generalized_reciprocity": 0.5, "dyadic_reciprocity": 0.5}
MOST_NODES, MOST_REPEATS = 1_000_000, 100_000


def power(
    model: Model | Mapping[str, Model] | None = None,
    parameters: Given = None,
    *,
    sizes: Sequence[int] | Sequence[Sequence[int]] | None = None,
    density: float | None = None,
    assortativity: Assortativity = None,
    directed: bool | None = None,
    family: str | None = None,
    link: str | None = None,
    trials: int | None = None,
    exposure: float | None = None,
    repeats: int = 100,
    draws: int | None = None,
    chains: int = 4,
    seed: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Power:
    """How often a study would detect its assortativity and its slopes, with the bias and coverage of the estimates.

    Args:
        model: The planned model, whose nodes need no ties yet, or several by name. Or give `sizes`.
        parameters: True values by the summary's row names. With a model, the rest are drawn from the prior in each
            repeat. With `sizes`, the spreads and reciprocities have typical values, which the result prints.
        sizes: The number of nodes in each group, such as [15, 15], or several such lists.
        density: The expected share of pairs that have a tie. It sets the intercept.
        assortativity: The true value of `Fit.assortativity`, for every grouping or by name. It sets the block cells.
            At 0.7 the odds of a tie, or the rate of a count, are about twice as high within groups as between them.
        directed: With `sizes`, whether ties have a direction. By default they have none.
        family: With `sizes`, as in `Model`. So are `link`, and `trials` and `exposure`, which are numbers here.
        repeats: The networks to simulate and fit for each design.
        draws: As in `Model.fit`. So is `chains`.
        seed: The same seed gives the same result on any cores or executor, and more repeats start with the same ones.
        progress: Whether to show a bar. By default, on a terminal or in a notebook.
        executor: A `concurrent.futures` executor to spread the repeats over.
    """
    seed = chosen_seed(seed)
    if require_count("repeats", repeats) > MOST_REPEATS:
        raise InputError(f"repeats is {repeats:,}, and the limit is {MOST_REPEATS:,}. A thousand give ± 2% at worst.")
    outcome = {"family": family, "link": link, "trials": trials, "exposure": exposure}
    models = _models(model, sizes, directed, outcome)
    scenarios = {name: Scenario.of(m.design, parameters, assortativity, density) for name, m in models.items()}
    for name, planned in models.items():
        if sizes is not None:
            _assume_typical_values(planned, scenarios[name])
        if not planned.design.groupings and not slope_rows(planned):
            raise InputError("The model has no groups and no predictors, so there is no effect to detect.")
        if any(len(grouping.levels) < 2 for grouping in planned.design.groupings):
            raise InputError("Say how many unknown groups to simulate: two or more, as in bf.Latent(2) or --latent 2.")

    keys = [(name, repeat) for name in models for repeat in range(repeats)]
    sampling = {"draws": draws, "chains": chains}
    tasks = [
        Repeat(models[name].network, _fixed_arguments(models[name]), scenarios[name], sampling, (seed, repeat))
        for name, repeat in keys
    ]
    table = _table(dict(zip(keys, run_repeats(tasks, progress, executor), strict=True)))
    return Power(judged(table), seed, _assumptions(models, scenarios))


def _models(model: Any, sizes: Any, directed: bool | None, outcome: dict[str, Any]) -> dict[str, Model]:
    if (model is None) == (sizes is None):
        raise InputError("Give either the group sizes, as in sizes=[15, 15], or a model, and not both.")
    if sizes is not None:
        return {
            " + ".join(map(str, design)): Model(_nodes_in_groups(design, bool(directed)), blocks="group", **outcome)
            for design in _designs(sizes)
        }
    models = dict(model) if isinstance(model, Mapping) else {None: model}
    if not models or not all(isinstance(each, Model) for each in models.values()):
        raise InputError("power takes a Model, or a dict of them by name. Group sizes go in sizes=.")
    for name, value in {"directed": directed, **outcome}.items():
        if value is not None:
            raise InputError(f"{name}= goes with sizes=. A model has its own.")
    return {f"{each.network.n_nodes:,} nodes" if name is None else str(name): each for name, each in models.items()}


def _designs(sizes: Any) -> list[list[int]]:
    sizes = list(sizes.values() if isinstance(sizes, Mapping) else sizes) if np.iterable(sizes) else [sizes]
    designs = list(map(list, sizes)) if sizes and all(map(np.iterable, sizes)) else [sizes]
    for design in designs:
        if len(design) < 2 or not all(isinstance(size, Integral) and int(size) >= 2 for size in design):
            raise InputError(
                f"The sizes are {', '.join(map(str, design)) or 'empty'}. Give two groups or more, each with a whole "
                "number of at least 2 nodes, such as 15, 15."
            )
        if sum(design) > MOST_NODES:
            raise InputError(f"The sizes add up to {sum(design):,} nodes, and the limit is {MOST_NODES:,}.")
    return designs


def _nodes_in_groups(sizes: list[int], directed: bool) -> Network:
    nodes = pd.DataFrame({"group": np.repeat(np.arange(len(sizes)) + 1, sizes)}).rename_axis("id")
    return Network(len(nodes), np.zeros(0, np.int64), np.zeros(0, np.int64), directed, nodes)


def _assume_typical_values(model: Model, scenario: Scenario) -> None:
    layer = model.design.layers[0]
    typical = {name: layer.unit * spread for name, spread in TYPICAL_SPREADS.items()} | TYPICAL_RECIPROCITIES
    if layer.family.name == "gaussian":
        typical["intercept"] = 0.0
    for row in scenario.from_prior(model.design):
        if row.name == "intercept" and row.name not in typical:
            raise InputError("Give the density: the share of pairs that have a tie, such as 0.2.")
        if row.name not in typical:
            raise InputError("Give the assortativity to detect. At 0.7 the odds of a tie double within groups.")
        scenario.given[row] = typical[row.name]


def _fixed_arguments(model: Model) -> dict[str, Any]:
    """With the family stated, since a guess could differ from one simulated network to the next."""
    if isinstance(model.arguments["outcome"], Reports):
        return dict(model.arguments)
    families = {layer.column: layer.family.name for layer in model.design.layers}
    return {**model.arguments, "family": families}


def _table(results: dict[tuple[str, int], dict[str, Any]]) -> pd.DataFrame:
    """A row for each design, repeat and effect."""
    effects = {name: result["effects"].index for (name, _), result in results.items() if result["fitted"]}
    if not effects:
        raise InputError("None of the simulated networks had ties. Give a higher density or intercept, or more nodes.")
    rows = []
    for (name, repeat), result in results.items():
        estimates = result.pop("effects").to_dict("index") if result["fitted"] else {}
        rows += [
            {"design": name, "repeat": repeat, "effect": effect, **result, **estimates.get(effect, {})}
            for effect in effects.get(name, next(iter(effects.values())))
        ]
    table = pd.DataFrame(rows)
    return table[[*table.columns.drop("problem"), "problem"]]


def _assumptions(models: dict[str, Model], scenarios: dict[str, Scenario]) -> list[str]:
    """Sentences that several designs share stand once."""
    models_used, lines = [], []
    for name, model in models.items():
        design, scenario = model.design, scenarios[name]
        amounts = [
            f", {layer.family.amount_name} {layer.amount:g}"
            for layer in design.layers[:1]
            if layer.family.amount_name and isinstance(layer.amount, float)
        ]
        direction = "directed" if design.pairs.directed else "undirected"
        models_used.append(f"Simulated {direction} networks. Model of {statement.families(design)}{''.join(amounts)}.")
        given = [f"density {scenario.density:g}"] if scenario.density else []
        given += [f"{row.name} {value:.3g}" for row, value in scenario.given.items()]
        if given:
            lines.append(f"Assumed: {', '.join(given)}.")
        if drawn := dict.fromkeys(row.variable for row in scenario.from_prior(design)):
            lines.append(f"Not given, so drawn from their wide priors in each repeat: {', '.join(drawn)}.")
    return list(dict.fromkeys(models_used + lines))
