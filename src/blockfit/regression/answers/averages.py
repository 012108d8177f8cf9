"""The expected tie, averaged over the pairs in each cell of each grouping."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from blockfit.parallel import run_tasks
from blockfit.regression.answers.cells import by_cell, product_totals, ratio
from blockfit.regression.answers.means import expected_tie, expected_ties
from blockfit.regression.answers.strata import MOST_PAIRS, PairSample, Strata
from blockfit.regression.answers.work import affordable_draws, by_batches, chunks, count_of, remembered, some
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws
from blockfit.regression.predictors import Predictor

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

LEAST_DRAWS = 250
#: On a large network, each batch of draws gets two fresh samples of pairs.
SAMPLE_SIZE, BATCH = 40_000, 10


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


def _totals(
    predictor: Predictor, draws: Draws, weights: Array | None = None, guide: Array | None = None
) -> list[Array]:
    """For each grouping: the totals of the expected ties and of the guide's products, by draw and cell.

    A sample of pairs has `weights` and a `guide`. Without them, the second totals count the pairs.
    """
    design, ties = predictor.design, expected_ties(predictor, draws)
    unknown = np.isnan(ties[0])
    ties[:, unknown], base = 0, np.where(unknown, 0.0, 1.0 if weights is None else weights)[None]
    if guide is not None:
        ties *= base
        base = base * guide[0].take(predictor.i, axis=1) * guide[1].take(predictor.j, axis=1)
    cells = predictor.cells(draws) or [np.zeros((1, len(unknown)), np.uint32)]
    sizes = [len(grouping.levels) for grouping in design.groupings] or [1]
    totals = [
        np.array(np.broadcast_arrays(by_cell(ties, codes, size), by_cell(base, codes, size)))
        for codes, size in zip(cells, sizes, strict=True)
    ]
    return totals if design.pairs.directed else [total + total.swapaxes(2, 3) for total in totals]


def _exact(design: Design, draws: Draws, layer: int) -> Averages:
    i, j, _ = among_present(design, PairSample.every(design.pairs), layer)
    parts = by_batches(partial(_totals, Predictor(design, i, j, layer)), draws, len(i))
    totals = [np.concatenate(grouping, axis=1) for grouping in zip(*parts, strict=True)]
    return Averages([ratio(*total) for total in totals], ratio(*totals[0].sum(axis=(2, 3))))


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
            sizes.append(product_totals(np.tile(counted, (2, len(label), 1)), pairs.group, label, size))
            mean_guide = ratio(product_totals(guide * counted, pairs.group, label, size), sizes[-1])
            cells.append(mean_guide * np.array([ratio(*(one + other)), (ratio(*one) - ratio(*other)) / 2]))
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
