"""What each predictor does to a tie, on scales that the data identify."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from blockfit.regression.answers.averages import among_present, averaged_draws, averages
from blockfit.regression.answers.means import expected_tie, expected_ties
from blockfit.regression.answers.observed import with_data
from blockfit.regression.answers.strata import MOST_PAIRS, PairSample, Strata
from blockfit.regression.answers.tables import Label, is_link_scale, table_of
from blockfit.regression.answers.work import by_batches, count_of, remembered, some
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws
from blockfit.regression.predictors import Predictor

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

SAMPLE_SIZE, PILOT_DRAWS = 3_000, 16


class Change(NamedTuple):
    """One slope's predictor going from low to high."""

    slope: int
    step: float
    #: Whether the predictor has only these two values. If not, each pair moves half a step either way.
    is_switch: bool
    #: The slopes that bring a pair down to the low value, and how far each pair is above it in their columns.
    undone: Nodes
    above_low: Array


@remembered
def link_effects(fit: Fit) -> dict[Label, Array]:
    """Each slope over τ."""
    design, values = fit.design, fit.flat()["parameters"]
    return {
        (design.parameters[slope].row.name,): values[:, slope] / design.tau(values, layer)
        for layer, coefficients in enumerate(design.coefficients)
        for slopes in coefficients.slopes.values()
        for slope in slopes
    }


def _representative(design: Design, draws: Draws, candidates: PairSample, layer: int) -> PairSample:
    """Pairs at even steps through the expected ties, in order of size, which averages far better than chance would."""
    candidates = among_present(design, candidates, layer)
    pilot = some(draws, slice(None, None, -(-count_of(draws) // PILOT_DRAWS)))
    ties = expected_ties(Predictor(design, candidates.senders, candidates.receivers, layer), pilot).mean(axis=0)
    order = np.argsort(ties)[: np.count_nonzero(~np.isnan(ties))]
    if len(order) <= SAMPLE_SIZE:
        return candidates.part(order)
    # Unlikely pairs keep a share, since a change may make them likely.
    size = np.abs(ties[order]) + np.average(np.abs(ties[order]), weights=candidates.weights[order]) / 4
    running = np.cumsum(size * candidates.weights[order])
    picked = np.searchsorted(running, (np.arange(SAMPLE_SIZE) + 0.5) / SAMPLE_SIZE * running[-1])
    return candidates.part(order[picked])._replace(weights=1 / size[picked])


def _changes(design: Design, sample: PairSample, layer: int, wide: Array) -> Iterator[Change]:
    """`wide` has the dyad columns of many more pairs than the sample."""
    terms, (i, j, _) = design.terms, sample
    for role, slopes in terms.slopes.items():
        positions, names = design.coefficients[layer].slopes[role], slopes.formula.names
        every = wide if role == "dyad" else slopes.columns
        if role == "dyad":
            columns = terms.pair_columns(i, j, design.layers[layer].wave)
        else:
            # In an undirected network the change is to one of the two members, each in turn.
            columns = every[:, {"sender": i, "receiver": j, "node": np.where(np.arange(len(i)) % 2, i, j)}[role]]
            columns = np.where(np.isnan(columns), slopes.means[:, None], columns)
        for k, name in enumerate(names):
            factor = next((f"{f}=" for f in slopes.formula.levels if name.startswith(f"{f}=")), None)
            low, high = np.nanmin(every[k]), np.nanmax(every[k])
            if factor and ":" not in name.removeprefix(factor):
                levels = [m for m, other in enumerate(names) if other.startswith(factor) and ":" not in other]
                yield Change(positions[k], 1.0, True, positions[levels], columns[levels])
            elif low < high and not np.any((low < every[k]) & (every[k] < high)):
                yield Change(positions[k], high - low, True, positions[[k]], columns[[k]] - low)
            else:
                step = slopes.sds[k]
                yield Change(positions[k], step, False, positions[[k]], np.full((1, 1), step / 2))


def _differences(predictor: Predictor, weights: Array, changes: list[Change], draws: Draws) -> Array:
    """By change and draw, the mean difference that it makes. The last row is the mean tie itself."""
    design, layer, values, rows = predictor.design, predictor.layer, draws["parameters"], []
    family, eta, sd = design.layers[layer].family, predictor.eta(draws), design.pair_sd(values, layer)
    for change in changes:
        moved = eta - np.dot(values[:, change.undone], change.above_low)
        low = expected_tie(family, moved, sd) @ weights
        moved += change.step * values[:, [change.slope]]
        rows.append(expected_tie(family, moved, sd) @ weights - low)
    return np.array([*rows, expected_tie(family, eta, sd) @ weights])


def _layer_effects(fit: Fit, candidates: PairSample, layer: int, wide: Array) -> Iterator[tuple[Change, Array]]:
    design, draws = fit.design, averaged_draws(fit)
    sample = _representative(design, draws, candidates, layer)
    if not len(sample.weights):
        return
    (i, j, weights), changes = sample, list(_changes(design, sample, layer, wide))
    differences = partial(_differences, Predictor(design, i, j, layer), weights / weights.sum(), changes)
    rows = np.hstack(by_batches(differences, draws, len(i)))
    # Most of the sample's error is shared with its mean tie, which is known better.
    correction = 1 if design.layers[layer].family.name == "gaussian" else averages(fit)[layer].overall / rows[-1]
    yield from zip(changes, rows[:-1] * correction, strict=True)


@remembered
def response_effects(fit: Fit) -> pd.DataFrame:
    design, pairs = fit.design, fit.design.pairs
    changes, differences = {}, defaultdict[Label, dict[int, Array]](dict)
    if link_effects(fit):
        rng, small = np.random.default_rng(0), pairs.n_pairs <= MOST_PAIRS
        candidates = PairSample.every(pairs) if small else Strata.of_listed(pairs).draw(MOST_PAIRS, rng)
        waves = range(len(pairs.waves))
        wide = np.hstack([design.terms.pair_columns(candidates.senders, candidates.receivers, w) for w in waves])
        for layer in range(len(design.layers)):
            for change, values in _layer_effects(fit, candidates, layer, wide):
                label: Label = (design.parameters[change.slope].row.name,)
                changes[label] = change
                differences[label][layer] = values
    # A slope that waves share is averaged over them.
    means = {label: np.mean([own[k] for k in with_data(fit, own)], axis=0) for label, own in differences.items()}
    table = table_of(means, ["parameter"], signed=True)
    table["step"] = [change.step for change in changes.values()]
    table["change"] = ["low to high" if change.is_switch else "one sd" for change in changes.values()]
    return table


def effects(fit: Fit, scale: str) -> pd.DataFrame:
    if is_link_scale(scale):
        return table_of(link_effects(fit), ["parameter"], signed=True)
    return response_effects(fit).copy()
