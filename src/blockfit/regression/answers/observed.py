"""The mean tie that the data themselves show, in each cell of each grouping."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from blockfit.regression.answers.averages import Averages
from blockfit.regression.answers.cells import by_cell, product_totals, ratio
from blockfit.regression.answers.strata import MOST_PAIRS, PairSample, Strata
from blockfit.regression.answers.work import remembered
from blockfit.regression.design import Design
from blockfit.regression.predictors import cell_codes

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit


def _observed(design: Design, sample: PairSample, layer: int) -> Averages:
    """`sample` has every listed pair. Its other pairs only serve to count those that were not observed."""
    pairs, (i, j, weights) = design.pairs, sample
    outcomes, amounts = design.layers[layer].observe(i, j)
    values, totals = np.array([np.nan_to_num(ratio(outcomes, amounts)), amounts == 0]) * weights, []
    for codes, size in [(g.codes, len(g.levels)) for g in design.groupings] + [(np.zeros(pairs.n_nodes, int), 1)]:
        total = by_cell(values, cell_codes(codes[None], size, i, j), size)
        rates, unobserved = total if pairs.directed else total + total.swapaxes(1, 2)
        count = product_totals(np.ones((2, 1, pairs.n_nodes)), pairs.group, codes[None], size)
        totals.append(ratio(rates, count - unobserved))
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
