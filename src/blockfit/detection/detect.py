"""`detect`: from a network to a `Partition`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import blockfit
from blockfit.detection.blocks import MAX_BLOCKS, Problem
from blockfit.detection.embedding import embed_ties, embedding_table
from blockfit.detection.evidence import spectral_evidence
from blockfit.detection.graph import Graph, Labels, skeleton
from blockfit.detection.inference import find_blocks
from blockfit.detection.known import Known, known_codes
from blockfit.detection.membership import sample_certainty, sample_membership
from blockfit.detection.mixture import cluster_embedding
from blockfit.detection.partition import Partition
from blockfit.detection.ties import ties_of
from blockfit.detection.treatment import cut_in_words, search_values
from blockfit.errors import InputError, unknown
from blockfit.network import Network
from blockfit.whole_numbers import generator, require_count

METHODS = ("sbm", "spectral")
WEIGHTS = ("auto", "counts", "ignore")
#: By default, progress is shown from this many ties up.
LONG_RUN = 500_000


def detect(
    network: Any,
    *,
    n_blocks: int | None = None,
    method: str = "sbm",
    known: Known = None,
    seed: int | None = None,
    outcome: str | None = None,
    degree_corrected: bool = True,
    weights: str = "auto",
    n_dimensions: int | None = None,
    matrix: str = "laplacian",
    restarts: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Partition:
    """Find groups of nodes that tie alike.

    Args:
        network: A `Network`, or anything that `read` takes.
        n_blocks: The number of blocks. By default the data choose, and noise gives one.
        method: "sbm" fits a stochastic block model. "spectral" embeds the nodes and fits a Gaussian mixture.
        known: Labels to keep: a mapping or Series from node id to label, or a node column with blanks.
        seed: The same seed gives the same result, on any number of threads or machines.
        outcome: The column of tie values, if there are several.
        degree_corrected: If False, nodes of a block are expected to have similar degrees.
        weights: "counts" models tie values as Poisson counts, and "ignore" sees only whether a pair is tied. "auto"
            takes counts where that model fits, and otherwise says which pairs it took as ties.
        n_dimensions: For "spectral", as in `embed`.
        matrix: For "spectral", as in `embed`.
        restarts: Independent searches. By default up to 6: fewer for larger networks, or if the first two agree.
        progress: Whether to print each stage to standard error. By default, only for large networks.
        executor: Runs the restarts, in place of this machine's threads.
    """
    for kind, value, choices in (("method", method, METHODS), ("weights option", weights, WEIGHTS)):
        if value not in choices:
            raise unknown(kind, value, choices)
    if method != "spectral" and (n_dimensions is not None or matrix != "laplacian"):
        raise InputError('n_dimensions and matrix belong to the embedding. Add method="spectral", or leave them out.')
    network = network if isinstance(network, Network) else blockfit.read(network)
    codes, names = known_codes(network, known)
    _check_block_count(network, n_blocks, len(names), 0 if codes is None else int((codes >= 0).sum()))
    if restarts is not None:
        require_count("restarts", restarts, 1, 10_000)
    ties, notes = ties_of(network, outcome), []
    if weights == "ignore" and not ties.are_binary:
        notes.append("The blocks were found from who is tied, without the tie values.")
        ties = ties._replace(present=ties.present._replace(values=np.ones(len(ties.present.values))))
    if weights == "counts" and not ties.are_counts:
        raise InputError('weights="counts" needs whole numbers from 0 to 2,147,483,647. Leave it out, or use "ignore".')
    if network.separate is not None:
        notes.append(f"Groups of {network.separate} could never meet, and the blocks will reflect that.")
    if network.trials is not None:
        notes.append(f"The numbers of trials in {network.trials} were not used.")
    rng = generator(seed)
    report = _reporter(len(ties.present.values) >= LONG_RUN if progress is None else progress)
    problem = Problem(ties.whole().graph(), bool(degree_corrected), n_blocks and int(n_blocks), codes)
    if n_isolated := ties.n_isolated:
        notes.append(f"Nodes without ties: {n_isolated:,}. Their lack of ties is all that places them.")
    result = partial(Partition, network, names=names, outcome=outcome, degree_corrected=degree_corrected)

    if method == "spectral":
        report("Embedding the nodes")
        embedding = embed_ties(ties, n_dimensions, matrix, rng, at_most=n_blocks)
        report("Fitting the mixture")
        # Counts that vary more than Poisson counts would pay for ever more blocks, so those are judged on binary ties.
        binary = problem if ties.are_binary else replace(problem, graph=ties.cut(ties.median()).graph())
        labels, shares = cluster_embedding(binary, embedding, rng)
        if len(ties.unobserved[0]):
            notes.append("Unobserved pairs were given the value that they would have without groups.")
        if not ties.are_counts:
            notes.append(f"The embedding uses the weights. For the description length, {cut_in_words(ties.median())}.")
        notes += _parts_note(problem.graph, labels)
        evidence, table = spectral_evidence(problem, embedding, labels), embedding_table(network, embedding)
        return result(labels, shares, evidence, method="Spectral", notes=notes, embedding=table, ties=ties.whole())

    find = partial(find_blocks, rng=rng, restarts=restarts, executor=executor, report=report)
    run, treatment = search_values(ties, problem, find, rng, insist_on_counts=weights == "counts")
    if len(ties.unobserved[0]):
        notes.append("Unobserved pairs were drawn from the model. For the evidence, they were drawn without groups.")
    found = run.found
    notes += _parts_note(problem.graph, found.labels)
    model = "Degree-corrected block model" if degree_corrected else "Plain block model"
    result = partial(result, evidence=run.evidence, method=model, notes=treatment + notes, ties=run.ties)
    if found.beliefs is not None and found.by_sum:
        return result(found.labels, found.beliefs.membership)
    sampled = run.problem if found.plain_saving is None else replace(run.problem, degree_corrected=False)
    chain = sampled, found.labels, int(rng.integers(2**63))
    return result(found.labels, partial(sample_membership, *chain), certainty=partial(sample_certainty, *chain))


def _check_block_count(network: Network, n_blocks: int | None, n_names: int, n_pinned: int) -> None:
    if not network.n_nodes:
        raise InputError("The network has no nodes, so there is nothing to divide.")
    if n_names > MAX_BLOCKS:
        raise InputError(f"known= has {n_names:,} different labels, and the limit is {MAX_BLOCKS:,}.")
    if n_blocks is not None:
        require_count("n_blocks", n_blocks, 1, min(network.n_nodes - n_pinned + n_names, MAX_BLOCKS))
    if n_blocks is not None and n_blocks < n_names:
        raise InputError(f"n_blocks is {n_blocks}, but known= has {n_names} different labels. Raise n_blocks.")


def _parts_note(graph: Graph, labels: Labels) -> list[str]:
    from scipy.sparse.csgraph import connected_components

    # On a symmetric matrix the strong components are the same, and need no transposed copy.
    parts = connected_components(skeleton(graph), connection="strong")[1].astype(np.int64)
    is_tied = np.bincount(parts)[parts] > 1
    n_parts = len(np.unique(parts[is_tied]))
    if n_parts < 2:
        return []
    blocks = np.unique((labels * np.int64(len(parts)) + parts)[is_tied]) // len(parts)
    shared = " Some share a block, which does not mean that they are linked." * bool((np.diff(blocks) == 0).any())
    return [f"The ties form {n_parts:,} disconnected parts.{shared}"]


def _reporter(shown: bool) -> Callable[[str], None]:
    began = time.perf_counter()

    def report(stage: str) -> None:
        if shown:
            print(f"[{time.perf_counter() - began:5.1f} s] {stage}", file=sys.stderr, flush=True)

    return report
