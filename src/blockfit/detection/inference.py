"""From a graph to its blocks: run the search from several starts, and decide which evidence to trust."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from blockfit.detection import starts
from blockfit.detection.beliefs import MAX_FITTED_BLOCKS, Beliefs, best_beliefs
from blockfit.detection.blocks import Blocks, Problem
from blockfit.detection.core import degree_tiers, pay_only_by_saturation
from blockfit.detection.graph import Graph, Labels, renumbered, reordered, sent_counts, skeleton, sweep_work
from blockfit.detection.meanfield import mean_field
from blockfit.detection.propagation import propagate
from blockfit.detection.saturation import binary_saving
from blockfit.detection.search import refine, settle
from blockfit.detection.spectrum import Embedding, bethe_hessian, one_blas_thread, spectral_embedding
from blockfit.parallel import run_tasks

if TYPE_CHECKING:
    from scipy.sparse import csr_array


#: The work that one restart may spend on refining, in the unit of `sweep_work`: this much a tie, within these bounds.
BUDGET_PER_TIE, LEAST_BUDGET, MOST_BUDGET = 1200, 3e6, 2.5e7
#: Networks of this many nodes get one restart. Smaller ones get several, since they cost little.
QUICK_FROM = 1000
#: Networks of this many ties get only the starts that suit them.
LARGE_FROM = 500_000
#: The log Bayes factor (odds of 20) that summed evidence needs before it overrules the shortest description.
CONVINCING = 3.0
#: The Bethe approximation holds for large networks, so in smaller ones it may only overrule a single block.
BETHE_TRUSTED_FROM = 500
#: From this share of tied pairs, the sparse limit that belief propagation assumes loses evidence.
DENSE_FROM = 0.05
FEW_BLOCKS = 6
ROUNDING = 1e-5
_LENGTH = attrgetter("length")


class Found(NamedTuple):
    labels: Labels
    #: Whether any line of evidence favours these blocks over one.
    against_one_block: bool = False
    #: The best sum over partitions, if it was needed and the spectrum showed any groups.
    beliefs: Beliefs | None = None
    #: Whether that fit decided, in place of the shortest description.
    by_sum: bool = False
    #: If the blocks are a core and periphery that only the plain model sees, the nats that it saves.
    plain_saving: float | None = None
    #: Whether the shortest description paid only because a pair cannot have several ties.
    is_saturated: bool = False


class _Result(NamedTuple):
    length: float
    labels: Labels


def _improve(problem: Problem, labels: Labels, step: Callable[[Blocks], None], rng: np.random.Generator) -> _Result:
    # Sweeps are several times faster on a large network if each block's nodes lie together in memory.
    order = np.argsort(labels, kind="stable")
    known = None if problem.known is None else problem.known[order]
    blocks = Blocks(replace(problem, graph=reordered(problem.graph, order), known=known), labels[order], rng)
    step(blocks)
    improved = np.empty_like(blocks.labels)
    improved[order] = blocks.labels
    return _Result(blocks.length, improved)


def _start(problem: Problem, task: tuple[Labels | str, np.random.Generator]) -> _Result:
    guess, rng = task
    if not isinstance(guess, str):
        labels = guess
    elif guess == "communities":
        labels = starts.communities(skeleton(problem.graph), rng, max(problem.most_blocks // 3, 2))
    else:
        labels = starts.scattered(problem.graph, rng, problem.n_blocks or 1)
    return _improve(problem, labels, settle, rng)


def _refine(problem: Problem, task: tuple[Labels, np.random.Generator]) -> _Result:
    labels, rng = task
    least = LEAST_BUDGET * (1 if problem.graph.n_nodes >= QUICK_FROM else 3)
    budget = min(max(BUDGET_PER_TIE * problem.graph.n_ties, least), MOST_BUDGET)
    return _improve(problem, labels, partial(refine, budget=budget), rng)


def _guesses(ties: csr_array, hessian: Embedding, restarts: int, rng: np.random.Generator) -> list[Labels | str]:
    """The labels to start from, or the names of the starts that each task makes for itself."""
    n_clusters = hessian.points.shape[1]
    if ties.nnz < 2 * LARGE_FROM:
        return [starts.clusters(hessian.points, n_clusters, rng), *["communities", "scattered"] * restarts]
    # In a large network, local moves take long to find global structure from nothing. A few eigenvectors can tell
    # many more blocks apart than their number, and local moving is needed only where ties close triangles.
    n_clusters *= 8 if hessian.n_signals >= 8 else 1
    guesses: list[Labels | str] = [starts.clusters(hessian.points, n_clusters, rng) for _ in range(restarts)]
    return guesses + ["communities"] * restarts * (starts.transitivity(ties, rng) > 0.01)


def _is_typical(problem: Problem, labels: Labels, saving: float, rng: np.random.Generator) -> bool:
    """Whether a partition drawn from the posterior keeps most of what these labels save. If not, they overfit."""
    # A typical partition is longer than the best by the posterior's entropy at most.
    if len(labels) * np.log(labels.max() + 1) < saving / 2:
        return True
    blocks = Blocks(problem, labels, rng)
    shortest = blocks.length
    blocks.sweep(np.ones(10))
    return blocks.length - shortest < saving / 2


def _search(
    problem: Problem,
    guesses: list[Labels | str],
    restarts: int,
    rng: np.random.Generator,
    executor: Executor | None,
    report: Callable[[str], None],
) -> list[_Result]:
    """Settle every guess, then refine the best `restarts` of them. Each task has its own random stream."""
    report("Sorting the nodes from several starts")
    settled = run_tasks(partial(_start, problem), list(zip(guesses, rng.spawn(len(guesses)), strict=True)), executor)
    settled.sort(key=_LENGTH)
    report("Merging and splitting blocks")
    tasks = [(result.labels, stream) for result, stream in zip(settled, rng.spawn(restarts), strict=False)]
    return run_tasks(partial(_refine, problem), tasks, executor)


def _rounds(graph: Graph, restarts: int | None) -> list[int]:
    """The restarts of each round. By default a small network gets two, and then as many more as it can afford."""
    if restarts or graph.n_nodes >= QUICK_FROM:
        return [restarts or 1]
    most = int(np.clip(2e5 // sweep_work(graph), 1, 6))
    return [2, most - 2] if most > 2 else [most]


def _summed(problem: Problem, ties: csr_array, hessian: Embedding, rng: np.random.Generator) -> Beliefs | None:
    """The best sum over partitions: by belief propagation, or by mean field where that sees more of the data."""
    graph = problem.graph
    sparse = best_beliefs(problem, partial(propagate, problem, ties), hessian, rng)
    if sparse is not None and problem.degree_corrected:
        # Belief propagation, too, expects several ties between two busy nodes.
        left = binary_saving(ties, sparse.membership.argmax(axis=1), sparse.log_bayes_factor, directed=False)
        sparse = sparse._replace(log_bayes_factor=min(left, sparse.log_bayes_factor))
    if graph.sides == 1 and graph.counts.max() == 1 and ties.nnz < DENSE_FROM * graph.n_nodes**2:
        return sparse
    counts = sent_counts(graph)
    spectrum = spectral_embedding(counts, rng, directed=graph.sides == 2, at_most=MAX_FITTED_BLOCKS)
    dense = best_beliefs(problem, partial(mean_field, problem, counts), spectrum, rng)
    if sparse is None or dense is None:
        return sparse or dense
    # Mean field is overconfident about single nodes, so it has to be clearly better.
    return dense if dense.log_bayes_factor > max(sparse.log_bayes_factor + CONVINCING, 0) else sparse


def find_blocks(
    problem: Problem,
    rng: np.random.Generator,
    *,
    always_sum: bool = False,
    restarts: int | None = None,
    executor: Executor | None = None,
    report: Callable[[str], None] = lambda stage: None,
) -> Found:
    """The blocks of a graph, numbered without gaps, the known ones first.

    A shortest description that shows clear groups stands, unless `always_sum` lets a sum with more blocks overrule it.
    """
    graph = problem.graph
    one_block = np.zeros(graph.n_nodes, np.int64)
    fewest = problem.pinned(one_block)
    if problem.n_blocks == 1 or (not graph.n_ties and not problem.n_blocks):
        return Found(fewest)
    is_small = graph.n_nodes < BETHE_TRUSTED_FROM

    report("Looking at the spectrum")
    ties = skeleton(graph)
    with one_blas_thread():
        hessian = bethe_hessian(ties, min(problem.n_blocks or 2, 8), rng)
    results: list[_Result] = []
    for n_restarts in _rounds(graph, restarts):
        with one_blas_thread():
            guesses = _guesses(ties, hessian, n_restarts, rng)
        results += _search(problem, guesses, n_restarts, rng, executor, report)
        # Two searches that end at the same length have almost always found the shortest that more would.
        if np.ptp([result.length for result in results]) < ROUNDING:
            break
    length, shortest = min(results, key=_LENGTH)
    shortest = renumbered(shortest)
    saving = Blocks(Problem(graph, problem.degree_corrected), one_block, rng).length - length
    is_saturated = problem.degree_corrected and saving > ROUNDING and pay_only_by_saturation(graph, shortest, saving)
    saving = 0.0 if is_saturated else saving
    if saving < ROUNDING and not problem.n_blocks and not problem.n_known:
        shortest = one_block
    described = Found(shortest, saving > ROUNDING, is_saturated=is_saturated)
    stands = described.against_one_block and not always_sum
    stands = stands and (is_small or _is_typical(problem, shortest, saving, rng))
    # In a small network with few blocks the sum costs little, and is worth reporting even where it cannot decide.
    if not ties.nnz or (stands and not (is_small and shortest.max() < FEW_BLOCKS and not problem.n_blocks)):
        return described

    report("Summing over partitions")
    with one_blas_thread():
        beliefs = _summed(problem, ties, hessian, rng)
    # The sum includes the shortest partition, so a sum that falls below it, or has fewer blocks, missed something.
    if (
        not stands
        and beliefs is not None
        and beliefs.log_bayes_factor >= max(CONVINCING, saving)
        and beliefs.membership.shape[1] > shortest.max()
        and not (is_small and problem.n_blocks)
    ):
        return Found(beliefs.membership.argmax(axis=1), True, beliefs, by_sum=True)
    if problem.degree_corrected and not described.against_one_block:
        tiers = degree_tiers(problem, rng)
        if tiers is not None and tiers.saving >= CONVINCING:
            return Found(tiers.labels, True, plain_saving=tiers.saving)
    return described._replace(beliefs=beliefs)
