"""A pair has one binary tie at most, while the block model expects several between two busy nodes.

Blocks that set the busy nodes apart mend that, and so shorten the description though there are no groups. They lose
that reward once the description leaves out the networks with repeated ties or self-ties, which cannot occur.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from blockfit.detection.graph import Floats, Labels, between_blocks, renumbered

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_STEPS, TOLERANCE = 50, 0.02
#: Beyond this many pairs of classes, the fit is not attempted.
MAX_CELLS = 2e6
#: Stands for a rate of zero, whose logarithm has to be finite.
_NEVER = 1e-30


class _Classes(NamedTuple):
    """Senders, or receivers, that share a parameter since they have the same block and nearly the same degree."""

    of_node: Labels
    blocks: Labels
    sizes: Labels
    ties: Floats

    @classmethod
    def of(cls, degrees: Floats, labels: Labels, degree_corrected: bool) -> _Classes:
        # A class spans a quarter of a Poisson standard deviation, so each degree up to 16 has its own.
        steps, k = (8 * np.sqrt(degrees)).astype(np.int64) * degree_corrected, labels.max() + 1
        keys, of_node = np.unique(steps * k + labels, return_inverse=True)
        return cls(of_node, keys % k, np.bincount(of_node), np.bincount(of_node, degrees).astype(float))

    def log_shares(self) -> Floats:
        """Of a member's ties among its block's."""
        in_block = np.bincount(self.blocks, self.ties)[self.blocks]
        return np.log(self.ties / self.sizes / np.maximum(in_block, 1) + _NEVER)


def _log_likelihoods(sending: _Classes, receiving: _Classes, between: Floats) -> tuple[float, float, list[Floats]]:
    """Of the best Poisson and logistic models, and the latter's variance of ties by sender, receiver and block pair."""
    from scipy.special import expit

    pairs = np.outer(sending.sizes, receiving.sizes).astype(float)
    np.subtract.at(pairs, (sending.of_node, receiving.of_node), 1)
    cells = sending.blocks[:, None] * len(between) + receiving.blocks
    observed = sending.ties, receiving.ties, between.ravel()
    margins = (lambda x: x.sum(axis=1)), (lambda x: x.sum(axis=0)), (lambda x: np.bincount(cells.ravel(), x.ravel()))
    parameters = sending.log_shares(), receiving.log_shares(), np.log(between.ravel() + _NEVER)

    def log_odds() -> Floats:
        return parameters[0][:, None] + parameters[1] + parameters[2][cells]

    poisson, logistic = sum(map(np.dot, observed, parameters)) - between.sum(), -np.inf
    for _ in range(MAX_STEPS):
        before, variances = logistic, list[Any]()
        for values, ties, margin in zip(parameters, observed, margins, strict=True):
            chance = expit(log_odds())
            variances.append(margin(pairs * chance * (1 - chance)))
            values += np.clip((ties - margin(pairs * chance)) / (variances[-1] + 1e-9), -1, 1)
        logistic = sum(map(np.dot, observed, parameters)) - (pairs * np.logaddexp(0, log_odds())).sum()
        if abs(logistic - before) < TOLERANCE:
            break
    return poisson, logistic, variances


def _narrowing(mean: Floats, variance: Floats) -> Floats:
    """How much likelier, in nats, a count with this variance is to equal its mean than a Poisson count is."""
    return (np.log1p(2 * np.pi * mean) - np.log1p(2 * np.pi * variance)) / 2


def wasted_nats(ties: csr_array, labels: Labels, directed: bool, degree_corrected: bool = True) -> float:
    """What the description spends on networks that are not binary. Infinite if that is too dear to find.

    Given its degrees and block counts, a network's probability is its likelihood in the model that has those as its
    means, over that model's chance of giving exactly those. The model is Poisson, or logistic if ties are binary.
    """
    labels = renumbered(labels)
    sides = [_Classes.of(ties.sum(axis=axis), labels, degree_corrected) for axis in (1, 0)]
    if len(sides[0].sizes) * len(sides[1].sizes) > MAX_CELLS:
        return np.inf
    between = between_blocks(ties, labels)
    poisson, logistic, (*by_side, by_blocks) = _log_likelihoods(sides[0], sides[1], between)
    wasted = logistic - poisson - _narrowing(between.ravel(), by_blocks).sum()
    if degree_corrected:
        for side, variances in zip(sides, by_side, strict=True):
            wasted -= side.sizes @ _narrowing(side.ties / side.sizes, variances / side.sizes)
    # The matrix holds an undirected pair twice.
    return max(float(wasted), 0.0) / (1 if directed else 2)


def binary_saving(
    ties: csr_array, labels: Labels, saving: float, *, directed: bool, degree_corrected: bool = True
) -> float:
    """These labels' saving against one degree-corrected block, once both descriptions know that ties are binary.

    A saving that this could not halve comes back as it is, as does that of counts.
    """
    if ties.data.max(initial=0) != 1:
        return saving
    at_stake = wasted_nats(ties, np.zeros_like(labels), directed)
    if 2 * at_stake < saving or np.isinf(at_stake):
        return saving
    return saving - at_stake + wasted_nats(ties, labels, directed, degree_corrected)
