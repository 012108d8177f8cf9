"""The tie of each pair."""

from __future__ import annotations

from collections.abc import Sized
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.parallel import run_tasks
from blockfit.regression.answers.means import expected_ties
from blockfit.regression.answers.own_data import EFFORT, OwnData, pair_covariances
from blockfit.regression.answers.tables import layer_level, summarise
from blockfit.regression.answers.work import affordable_draws, chunks, count_of
from blockfit.regression.columns import label_of
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes, Pairs
from blockfit.regression.parameters import Draws
from blockfit.regression.predictors import Predictor
from blockfit.regression.sampling.diagnostics import LOWER, UPPER
from blockfit.whole_numbers import generator

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

MOST_ROWS, LEAST_DRAWS = 1_000_000, 500


def _positions(ids: pd.Index, given: pd.Series) -> Nodes:
    found = ids.get_indexer(given)
    if (found < 0).any():
        # An id that was read as a number may be given as text, or the reverse.
        by_text = {label_of(name): k for k, name in enumerate(ids)}
        found[found < 0] = [by_text.get(label_of(name).strip(), -1) for name in given[found < 0]]
    for name in given[found < 0].head(1):
        raise InputError(f"pairs names the node {name!r}, which is not in the network.")
    return found.astype(np.int64)


def _chosen(pairs: Pairs, given: Any) -> tuple[Nodes, Nodes]:
    if not isinstance(given, pd.DataFrame):
        rows: list[Any] = list(given) if np.iterable(given) else [given]
        if any(isinstance(row, str) or not isinstance(row, Sized) or len(row) != 2 for row in rows):
            raise InputError("pairs takes a list of (sender, receiver) ids, or a table with those two columns.")
        given = pd.DataFrame([tuple(row) for row in rows], columns=["sender", "receiver"])
    ends = given[["sender", "receiver"]] if {"sender", "receiver"} <= set(given.columns) else given
    if ends.shape[1] != 2:
        raise InputError(f"pairs needs the columns sender and receiver, and has {', '.join(map(str, given.columns))}.")
    i, j = (_positions(pairs.nodes.table.index, ends.iloc[:, end]) for end in range(2))
    for k in np.flatnonzero((i == j) | (pairs.group[i] != pairs.group[j]))[:1]:
        why = "joins a node to itself" if i[k] == j[k] else "joins separate groups"
        raise InputError(f"The model has no tie for {pairs.name(i[k], j[k]).partition(' in wave')[0]}, which {why}.")
    return i, j


def tie_draws(
    data: OwnData, draws: Draws, covariances: Array, new: bool, rng: np.random.Generator, *, realised: bool = False
) -> Array:
    """By row, draw and dyad."""
    if new:
        return data.expected_ties(draws)
    return data.ties(draws, covariances, rng, realised=realised)


def _summaries(design: Design, draws: Draws, first: Nodes, second: Nodes, new: bool, seed: int) -> Array:
    """The mean and interval by layer, direction and dyad."""
    covariances, size = pair_covariances(design, draws), len(design.layers) * design.directions
    parts = chunks(len(first), count_of(draws) * size, 1 << 21)

    def work(task: tuple[slice, np.random.Generator]) -> Array:
        data = OwnData(design, first[task[0]], second[task[0]])
        found = np.array([summarise(row).to_numpy() for row in tie_draws(data, draws, covariances, new, task[1])])
        # Where nothing was seen of a dyad its mean is known exactly, which matters when rare ties are ranked.
        if not new and (unseen := ~data.amounts.any(axis=0)).any():
            for row, (layer, i, j) in zip(found, data.rows, strict=True):
                row[unseen, 0] = expected_ties(Predictor(design, i[unseen], j[unseen], layer), draws).mean(axis=0)
        return found

    found = run_tasks(work, list(zip(parts, generator(seed).spawn(len(parts)), strict=True)))
    return np.hstack([np.zeros((size, 0, 3)), *found]).reshape(len(design.layers), design.directions, len(first), 3)


def predict(fit: Fit, given: Any, new: bool, asked: int | None) -> pd.DataFrame:
    design, pairs, ids = fit.design, fit.design.pairs, fit.network.nodes.index
    if given is None and (count := pairs.n_pairs * len(design.layers)) > MOST_ROWS:
        raise InputError(f"There are {count:,} pairs to predict, and the limit is {MOST_ROWS:,}. Name some in pairs=.")
    i, j = pairs.distinct(*pairs.every(), ordered=True) if given is None else _chosen(pairs, given)
    keys, dyad = np.unique(np.minimum(i, j) * pairs.n_nodes + np.maximum(i, j), return_inverse=True)
    visits = len(keys) * design.directions * len(design.layers) * (1 if new else EFFORT)
    draws = affordable_draws(fit, visits, LEAST_DRAWS, asked)
    found = _summaries(design, draws, *np.divmod(keys, pairs.n_nodes), new, fit.run.seed)
    values = found[:, (i > j) * (design.directions - 1), dyad].swapaxes(0, 1).reshape(-1, 3)
    repeats = len(design.layers)
    table = pd.DataFrame({"sender": ids[np.repeat(i, repeats)], "receiver": ids[np.repeat(j, repeats)]})
    if repeats > 1:
        names = pairs.waves if design.layers[0].is_wave else pd.Index([layer.name for layer in design.layers])
        table[layer_level(design)] = names[np.tile(np.arange(repeats), len(i))]
    table[["mean", LOWER, UPPER]] = values
    return table
