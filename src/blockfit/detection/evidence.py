"""The evidence against a single block, in words."""

import numpy as np

from blockfit.detection.blocks import Problem
from blockfit.detection.description import saved_nats
from blockfit.detection.graph import Labels
from blockfit.detection.inference import CONVINCING, Found
from blockfit.detection.reciprocity import counted_twice
from blockfit.detection.spectrum import Embedding

_SATURATED = "only because the busiest nodes cannot have more than one tie with each other"


def _saving(problem: Problem, labels: Labels) -> float:
    return saved_nats(problem.graph, labels, problem.degree_corrected)


def _against_one_block(saving: float) -> str:
    return f"description is {abs(saving):,.1f} nats {'shorter' if saving > 0 else 'longer'} than that of a single block"


def _strength(log_odds: float) -> str:
    """Kass and Raftery's (1995) words for odds above 150, 20 and 3."""
    grades = (5, "very strong"), (CONVINCING, "strong"), (1.1, "moderate"), (-np.inf, "weak")
    return next(word for least, word in grades if log_odds >= least)


def search_evidence(problem: Problem, found: Found) -> str:
    """What spoke for the blocks that the search found, and which line of evidence decided."""
    if problem.n_blocks == 1:
        return "One block was asked for, so no groups were sought."
    summed = ""
    if found.beliefs is not None:
        k, log_odds = found.beliefs.membership.shape[1], found.beliefs.log_bayes_factor
        summed = f"Summed over all partitions into {k} blocks, the log Bayes factor is about {log_odds:,.1f}"
    if not found.labels.any():
        summed = f"{summed}, below the {CONVINCING:g} needed" if summed else "The spectrum shows no groups either"
        search = "no division was found with a shorter description"
        if found.is_saturated:
            search = f"the best division has a shorter description {_SATURATED}"
        return (
            f"No evidence against a single block: {search}. {summed}. "
            "Weak groups can go unseen in a small or sparse network."
        )
    saving = _saving(problem, found.labels)
    if found.plain_saving is not None:
        return (
            f"Evidence against a single block: {_strength(found.plain_saving)}, decided by the plain block model, "
            f"under which these blocks' {_against_one_block(found.plain_saving)}. They differ mainly in their "
            "number of ties, as a core and a periphery do. Given each node's degree there is no evidence of groups: "
            f"with degree correction, their {_against_one_block(saving)}."
        )
    these = f"These blocks' {_against_one_block(saving)}."
    if found.beliefs is not None and found.by_sum:
        return (
            f"Evidence against a single block: {_strength(log_odds)}, decided by {found.beliefs.method}. {summed}. "
            f"{these} Each node has its most probable block, and membership() says how sure that is."
        )
    if saving > 0 and not found.is_saturated:
        twice = counted_twice(problem.graph, found.labels, saving)
        if twice > saving / 10:
            these += f" About {twice:,.1f} nats come from counting returned ties twice"
            these += ", so the blocks may be noise." if saving - twice < CONVINCING else "."
        if found.beliefs is not None and k > found.labels.max() + 1 and log_odds > max(saving, CONVINCING):
            these += f" There may be finer groups. {summed}: n_blocks={k} looks for them."
        return f"Evidence against a single block: {_strength(saving - twice)}, decided by description length. {these}"
    reason = "n_blocks" if problem.n_blocks else "known"
    length = _against_one_block(saving) + (f" {_SATURATED}" if found.is_saturated else "")
    verdict = f"These blocks are no evidence against a single block: {reason}= asked for them, and their {length}."
    return f"{verdict} {summed}." if summed else verdict


def confirmed_evidence(undirected: Problem, once: Found, saving: float, twice: float) -> str:
    """For directed blocks whose saving may all be counted twice, when a search without direction finds groups too."""
    log_odds, method = _saving(undirected, once.labels), "description length"
    if once.plain_saving is not None:
        log_odds, method = once.plain_saving, "the plain block model"
    elif once.beliefs is not None and once.by_sum:
        log_odds, method = once.beliefs.log_bayes_factor, once.beliefs.method
    return (
        f"Evidence against a single block: {_strength(log_odds)}, decided by {method} with each pair counted once, "
        f"which gives {once.labels.max() + 1} blocks and a log Bayes factor of about {log_odds:,.1f}. The blocks shown "
        f"use direction too. They save {saving:,.1f} nats, but counting returned ties twice gives about {twice:,.1f}."
    )


def undirected_evidence(undirected: Problem, once: Found, n_directed_blocks: int) -> str:
    """For the blocks of a search without direction, which took the place of the directed ones."""
    return (
        f"{search_evidence(undirected, once)} Each pair was counted once, without direction, since the "
        f"{n_directed_blocks} blocks that the directed ties suggest pay only by counting returned ties twice."
    )


def spectral_evidence(problem: Problem, embedding: Embedding, labels: Labels) -> str:
    n_signals = embedding.n_signals
    spectrum = f"{n_signals} {'dimension stands' if n_signals == 1 else 'dimensions stand'} out from noise"
    if not labels.any():
        return f"{spectrum}, and a single block accounts for one."
    verdict = "Evidence" if n_signals > 1 else "The spectrum is no evidence"
    return (
        f"{verdict} against a single block: {spectrum}, where a single block accounts for one. "
        f"These blocks' {_against_one_block(_saving(problem, labels))}."
    )
