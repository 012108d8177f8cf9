"""Weighted samples of pairs, for networks in which visiting every pair would cost too much."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from blockfit.regression.pairs import Array, Nodes, Pairs
from blockfit.regression.sample import special_pairs

#: Averages over up to this many pairs visit them all.
MOST_PAIRS = 300_000


class PairSample(NamedTuple):
    senders: Nodes
    receivers: Nodes
    #: The number of pairs that each stands for.
    weights: Array

    @classmethod
    def every(cls, pairs: Pairs) -> PairSample:
        return cls(*pairs.every(), np.ones(pairs.n_pairs))

    def part(self, which: slice | Nodes) -> PairSample:
        return PairSample(self.senders[which], self.receivers[which], self.weights[which])

    def joined(self, other: PairSample) -> PairSample:
        return PairSample._make(np.r_[mine, theirs] for mine, theirs in zip(self, other, strict=True))


@njit(cache=True, nogil=True)
def _last_at_most(ordered: Array, values: Array) -> Nodes:
    """For each value, the place of the last entry that is not above it, or zero.

    All the searches halve their ranges together. With no branch to guess, that is six times as fast as NumPy's.
    """
    places, width = np.zeros(len(values), np.uint32), len(ordered)
    while width > 1:
        half = np.uint32(width // 2)
        for k in range(len(values)):
            places[k] += half * np.uint32(ordered[places[k] + half] <= values[k])
        width -= width // 2
    return places.astype(np.int64)


class Strata:
    """A few special pairs, which an even sample would miss, and all the rest."""

    def __init__(self, pairs: Pairs, special: tuple[Nodes, Nodes], *, ordered: bool) -> None:
        """`special` is as `Pairs.distinct` gives it."""
        self.pairs, self.special, self.ordered = pairs, special, ordered
        self._keys = np.r_[-1.0, special[0] * pairs.n_nodes + special[1]]
        self._by_group = np.argsort(pairs.group, kind="stable")
        self._starts = np.r_[0, np.cumsum(np.bincount(pairs.group))]

    @classmethod
    def of_listed(cls, pairs: Pairs) -> Strata:
        """The pairs that some table lists are the special ones, since a rare predictor is non-zero only there."""
        special = special_pairs(pairs, list(pairs.network.dyadic), ordered=pairs.directed)
        return cls(pairs, special, ordered=pairs.directed)

    def draw_special(self, count: int, rng: np.random.Generator) -> PairSample:
        size = len(self.special[0])
        kept = np.sort(rng.choice(size, min(count, size), replace=False))
        return PairSample(self.special[0][kept], self.special[1][kept], np.full(len(kept), size / max(len(kept), 1)))

    def draw_rest(self, count: int, rng: np.random.Generator, appeal: Array | None = None) -> PairSample:
        """Senders and receivers are drawn in proportion to the two rows of `appeal`, which are equal if unordered."""
        group, order = self.pairs.group, self._by_group
        sends, gets = np.ones((2, len(group))) if appeal is None else appeal
        running = np.r_[0.0, np.cumsum(gets[order])]
        before, within = running[self._starts[:-1]], np.diff(running[self._starts])
        chances = sends * within[group]
        i = np.repeat(np.arange(len(group)), rng.multinomial(count, chances / chances.sum()))
        place = _last_at_most(running, before[group[i]] + rng.random(count) * within[group[i]])
        j = order[np.minimum(place, self._starts[group[i] + 1] - 1)]
        weights = chances.sum() / (count * sends[i] * gets[j])
        if not self.ordered:
            i, j, weights = np.minimum(i, j), np.maximum(i, j), weights / 2
        keys = i * float(len(group)) + j
        kept = (i != j) & (self._keys[_last_at_most(self._keys, keys)] != keys)
        return PairSample(i[kept], j[kept], weights[kept])

    def draw(self, count: int, rng: np.random.Generator, appeal: Array | None = None) -> PairSample:
        return self.draw_special(count // 4, rng).joined(self.draw_rest(count - count // 4, rng, appeal))
