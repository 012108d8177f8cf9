"""Core and periphery: groups that differ mainly in degree, which degree correction explains away."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from blockfit.detection.blocks import Blocks, Problem
from blockfit.detection.description import description_length
from blockfit.detection.graph import Floats, Graph, Labels, renumbered, sent_counts
from blockfit.detection.saturation import binary_saving
from blockfit.detection.search import refine, settle

MAX_RATES = 2000
#: The work spent on refining tiers, in the unit of `sweep_work`.
BUDGET = 1e6


class Tiers(NamedTuple):
    labels: Labels
    #: The nats that the plain block model saves with these labels, against one block with freely varying degrees.
    saving: float


def _spread_gain(degrees: Labels) -> float:
    """The nats saved by giving nodes log-normal, Pareto or Weibull propensities, whichever fit best, not equal ones."""
    from scipy.optimize import minimize
    from scipy.special import ndtr, xlogy

    values, counts = np.unique(degrees, return_counts=True)
    top, mean = np.sqrt(values[-1]) + 3, degrees.mean()
    # A Poisson count's root has a standard deviation of 0.5, so these steps resolve it.
    roots = np.linspace(1e-3, top, min(int(8 * top), MAX_RATES))
    rates, log_bounds = ((roots[1:] + roots[:-1]) / 2) ** 2, 2 * np.log(roots)
    log_ratios = xlogy(values[:, None], rates / mean) - rates + mean
    peaks = log_ratios.max(axis=1)
    ratios = np.exp(log_ratios - peaks[:, None])

    def loss(shape: Floats, cdf: Callable[[Floats], Floats]) -> float:
        weights = np.diff(cdf(np.clip((log_bounds - shape[0]) / np.exp(shape[1]), -40, 40)))
        return -counts @ (peaks + np.log(ratios @ weights + 1e-300))

    families = ndtr, lambda z: -np.expm1(-np.maximum(z, 0)), lambda z: -np.expm1(-np.exp(z))
    options = {"xatol": 0.01, "fatol": 0.05}
    return -min(
        minimize(loss, [np.log(mean) - 0.5, -0.5], (cdf,), "Nelder-Mead", options=options).fun for cdf in families
    )


def _smooth_length(graph: Graph) -> float:
    """The description length of one block whose degrees vary smoothly, apart or together in the two directions."""
    by_side = graph.degrees.reshape(-1, graph.sides)
    gain = max(sum(map(_spread_gain, by_side.T)), _spread_gain(by_side.sum(axis=1)) if graph.sides == 2 else 0)
    return description_length(graph, np.zeros(graph.n_nodes, np.int64), False) - gain


def degree_tiers(problem: Problem, rng: np.random.Generator) -> Tiers | None:
    """The plain block model's blocks, from a start that divides the nodes by degree, if they beat one block.

    The plain model cuts any wide spread of degrees into tiers, so they must also beat a smooth spread.
    """
    graph = problem.graph
    roots = np.sqrt(graph.degrees.reshape(-1, graph.sides))
    steps = (4 * (roots - roots.min(axis=0)) / (np.ptp(roots, axis=0) + 1e-9)).astype(np.int64)
    blocks = Blocks(replace(problem, degree_corrected=False), steps @ 4 ** np.arange(graph.sides), rng)
    settle(blocks)
    if blocks.n_blocks > 1:
        refine(blocks, BUDGET)
    labels = renumbered(blocks.labels)
    length = description_length(graph, labels, False)
    saving = description_length(graph, np.zeros_like(labels)) - length
    if not labels.any() or saving <= 0:
        return None
    smooth = _smooth_length(graph)
    return Tiers(labels, min(saving, smooth - length, _binary_tier_saving(graph, labels, smooth)))


def _binary_tier_saving(graph: Graph, labels: Labels, smooth_length: float) -> float:
    """The plain model's saving against the better single block, once all of them know that ties are binary."""
    # The other two lengths pay for their parameters, so the smooth spread pays Schwarz's charge for its two.
    one_block = min(description_length(graph, np.zeros_like(labels)), smooth_length + np.log(graph.n_nodes))
    saving = one_block - description_length(graph, labels, False)
    return binary_saving(sent_counts(graph), labels, saving, directed=graph.sides == 2, degree_corrected=False)


def pay_only_by_saturation(graph: Graph, labels: Labels, saving: float) -> bool:
    """Whether blocks that save this much with degree correction save nothing once ties are known to be binary."""
    if binary_saving(sent_counts(graph), labels, saving, directed=graph.sides == 2) > 0:
        return False
    # The degrees of a star say all that its blocks do, but the blocks say it more briefly.
    return _binary_tier_saving(graph, labels, _smooth_length(graph)) <= 0
