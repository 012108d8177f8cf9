"""The expected tie, averaged over the pairs in each cell of each grouping."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from blockfit.parallel import run_tasks
from blockfit.regression.answers.means import expected_tie
from blockfit.regression.answers.predictors import Codes, Predictor, cell_codes
from blockfit.regression.answers.strata import MOST_PAIRS, PairSample, Strata
from blockfit.regression.answers.work import affordable_draws, by_batches, chunks, count_of, remembered, some
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

LEAST_DRAWS = 250
#: On a large network, each batch of draws gets two fresh samples of pairs.
SAMPLE_SIZE, BATCH = 40_000, 10
_TALLIES = 4


@dataclass
class Averages:
    """Of one layer. A cell that has no pairs is NaN."""

    #: For each grouping, by draw, sender's group and receiver's group.
    cells: list[Array]
    #: Over all pairs, by draw.
    overall: Array
    #: If pairs were sampled, the spread that this adds to each draw of `cells`.
    sampling_sds: list[Array] | None = None


def among_present(design: Design, sample: PairSample, layer: int) -> PairSample:
    present = design.layers[layer].present
    if present is None:
        return sample
    return sample.part(np.flatnonzero(present[sample.senders] & present[sample.receivers]))


def _labels(design: Design, draws: Draws) -> list[tuple[Nodes, int]]:
    """Each grouping's labels and number of groups. A model without any has one group of everybody."""
    found = [(g.labels(draws).astype(np.int64), len(g.levels)) for g in design.groupings]
    return found or [(np.zeros((1, design.pairs.n_nodes), np.int64), 1)]


@njit(cache=True, nogil=True)
def _by_cell(values: Array, codes: Codes, size: int) -> Array:
    """Totals by draw and cell, of values by draw and pair. One row of values may stand for all draws."""
    totals = np.zeros((max(len(values), len(codes)), size * size))
    # Neighbouring pairs often share a cell. With several tallies, one addition need not wait for the last.
    tallies = np.empty((size * size, _TALLIES))
    for draw in range(len(totals)):
        row, places, tallies[:] = values[draw % len(values)], codes[draw % len(codes)], 0.0
        for k in range(len(row)):
            tallies[places[k], k & (_TALLIES - 1)] += row[k]
        for cell in range(len(tallies)):
            for tally in tallies[cell]:
                totals[draw, cell] += tally
    return totals.reshape(len(totals), size, size)


def _totals(
    predictor: Predictor, draws: Draws, weights: Array | None = None, guide: Array | None = None
) -> list[Array]:
    """For each grouping: the totals of the expected ties and of the guide's products, by draw and cell.

    A sample of pairs has `weights` and a `guide`. Without them, the second totals count the pairs.
    """
    design, ties = predictor.design, predictor.expected_ties(draws)
    unknown = np.isnan(ties[0])
    ties[:, unknown], base = 0, np.where(unknown, 0.0, 1.0 if weights is None else weights)[None]
    if guide is not None:
        ties *= base
        base = base * guide[0].take(predictor.i, axis=1) * guide[1].take(predictor.j, axis=1)
    cells = predictor.cells(draws) or [np.zeros((1, len(unknown)), np.uint32)]
    sizes = [len(grouping.levels) for grouping in design.groupings] or [1]
    totals = [
        np.array(np.broadcast_arrays(_by_cell(ties, codes, size), _by_cell(base, codes, size)))
        for codes, size in zip(cells, sizes, strict=True)
    ]
    return totals if design.pairs.directed else [total + total.swapaxes(2, 3) for total in totals]


def _ratio(above: Array, below: Array) -> Array:
    return above / np.where(below > 0, below, np.nan)


def _exact(design: Design, draws: Draws, layer: int) -> Averages:
    i, j, _ = among_present(design, PairSample.every(design.pairs), layer)
    parts = by_batches(partial(_totals, Predictor(design, i, j, layer)), draws, len(i))
    totals = [np.concatenate(grouping, axis=1) for grouping in zip(*parts, strict=True)]
    return Averages([_ratio(*total) for total in totals], _ratio(*totals[0].sum(axis=(2, 3))))


def _product_totals(guide: Array, group: Nodes, labels: Nodes, size: int) -> Array:
    """By draw and cell, the total of guide[0][i] × guide[1][j] over all ordered pairs. It factorises over nodes."""
    totals, length = np.zeros((guide.shape[1], size, size)), (group.max() + 1) * size
    for draw, total in enumerate(totals):
        label, (sends, gets) = labels[draw % len(labels)], guide[:, draw]
        out, back = (np.bincount(group * size + label, end, length).reshape(-1, size) for end in (sends, gets))
        total += out.T @ back - np.diag(np.bincount(label, sends * gets, size))
    return totals


def _elasticity(design: Design, draws: Draws, layer: int) -> float:
    """About the slope of the log of the mean tie in η."""
    family, first = design.layers[layer].family, some(draws, slice(1))
    eta = design.linear_predictor(first, *design.pairs.random(2_000, np.random.default_rng(0)), layer)
    low, high = (np.nansum(expected_tie(family, eta + s, design.pair_sd(first["parameters"], layer))) for s in (0, 0.1))
    return 0.0 if family.name == "gaussian" or low == 0 else float(np.log(high / low) / 0.1)


def _sampled(design: Design, draws: Draws, layer: int, strata: Strata) -> Averages:
    """A ratio estimate. Its guide, exp(elasticity × node totals), follows the ties closely and has an exact total."""
    pairs, elasticity, present = design.pairs, _elasticity(design, draws, layer), design.layers[layer].present
    nodes, counted = np.arange(pairs.n_nodes), np.ones(pairs.n_nodes) if present is None else present.astype(float)

    def estimate(part: slice) -> tuple[list[Array], Array]:
        batch, rng = some(draws, part), np.random.default_rng([layer, part.start])
        guide = elasticity * np.array([design.node_totals(batch, nodes, end, layer) for end in range(2)])
        guide, labels = np.exp(guide - guide.mean(axis=2, keepdims=True)), _labels(design, batch)
        # Small groups are drawn as often as large ones.
        appeal = guide.mean(axis=1) * sum(1 / np.bincount(label[0])[label[0]] for label, _ in labels)
        samples = [among_present(design, strata.draw(SAMPLE_SIZE, rng, appeal), layer) for _ in range(2)]
        halves = [_totals(Predictor(design, i, j, layer), batch, weights, guide) for i, j, weights in samples]
        cells, sizes = [], []
        for (label, size), one, other in zip(labels, *halves, strict=True):
            sizes.append(_product_totals(np.tile(counted, (2, len(label), 1)), pairs.group, label, size))
            mean_guide = _ratio(_product_totals(guide * counted, pairs.group, label, size), sizes[-1])
            cells.append(mean_guide * np.array([_ratio(*(one + other)), (_ratio(*one) - _ratio(*other)) / 2]))
        return cells, np.nansum(cells[0][0] * sizes[0], axis=(1, 2)) / sizes[0].sum(axis=(1, 2))

    cells, overall = zip(*run_tasks(estimate, chunks(count_of(draws), 1, BATCH)), strict=True)
    joined = [np.concatenate(grouping, axis=1) for grouping in zip(*cells, strict=True)]
    errors = [np.sqrt(np.mean(error**2, axis=0)) for _, error in joined]
    return Averages([means for means, _ in joined], np.concatenate(overall), errors)


def averaged_draws(fit: Fit) -> Draws:
    """The draws that `averages` uses."""
    return affordable_draws(fit, fit.design.pairs.n_pairs * len(fit.design.layers), LEAST_DRAWS)


@remembered
def averages(fit: Fit) -> list[Averages]:
    """One for each layer."""
    return _averages(fit.design, averaged_draws(fit))


def typical_averages(fit: Fit, position: int) -> list[Averages]:
    """With each group's node effects centred on zero, as in the population that its members were drawn from."""
    if "node" not in fit.design.effects:
        return averages(fit)
    draws = averaged_draws(fit)
    effects, labels = draws["node"].copy(), fit.design.groupings[position].labels(draws)
    for draw, rows in enumerate(effects):
        label = labels[draw % len(labels)]
        sizes = np.maximum(np.bincount(label), 1)
        for row in rows:
            row -= (np.bincount(label, row) / sizes)[label]
    return _averages(fit.design, {**draws, "node": effects})


def _averages(design: Design, draws: Draws) -> list[Averages]:
    if design.pairs.n_pairs <= MOST_PAIRS:
        return [_exact(design, draws, layer) for layer in range(len(design.layers))]
    strata = Strata.of_listed(design.pairs)
    return [_sampled(design, draws, layer, strata) for layer in range(len(design.layers))]


def _observed(design: Design, sample: PairSample, layer: int) -> Averages:
    """`sample` has every listed pair. Its other pairs only serve to count those that were not observed."""
    pairs, (i, j, weights) = design.pairs, sample
    outcomes, amounts = design.layers[layer].observe(i, j)
    values, totals = np.array([np.nan_to_num(_ratio(outcomes, amounts)), amounts == 0]) * weights, []
    for codes, size in [(g.codes, len(g.levels)) for g in design.groupings] + [(np.zeros(pairs.n_nodes, int), 1)]:
        total = _by_cell(values, cell_codes(codes[None], size, i, j), size)
        rates, unobserved = total if pairs.directed else total + total.swapaxes(1, 2)
        count = _product_totals(np.ones((2, 1, pairs.n_nodes)), pairs.group, codes[None], size)
        totals.append(_ratio(rates, count - unobserved))
    known = [grouping.unknown is None for grouping in design.groupings]
    return Averages([np.where(k, cells, np.nan) for k, cells in zip(known, totals, strict=False)], totals[-1].ravel())


@remembered
def observed_averages(fit: Fit) -> list[Averages]:
    """What the data themselves show, as one draw: NaN for inferred groups, and nothing if ties were seen with error."""
    design, pairs = fit.design, fit.design.pairs
    if design.observation is not None:
        return []
    if pairs.n_pairs <= MOST_PAIRS:
        sample = PairSample.every(pairs)
    else:
        strata = Strata.of_listed(pairs)
        sample = PairSample(*strata.special, np.ones(len(strata.special[0])))
        sample = sample.joined(strata.draw_rest(MOST_PAIRS, np.random.default_rng(0)))
    return [_observed(design, sample, layer) for layer in range(len(design.layers))]


def with_data(fit: Fit, layers: Iterable[int]) -> list[int]:
    """The waves to average over: those in which some pair was observed, if any. The others have only their priors."""
    layers, seen = list(layers), observed_averages(fit)
    return [k for k in layers if seen and not np.isnan(seen[k].overall[0])] or layers
