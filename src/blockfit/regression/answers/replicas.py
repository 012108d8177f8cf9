"""The real network and networks drawn from the model, in the same light form: each layer's ties."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockfit.regression.answers.strata import MOST_PAIRS
from blockfit.regression.answers.work import count_of, some
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws
from blockfit.regression.simulation.networks import simulate_network
from blockfit.regression.simulation.outcomes import OutcomeSampler, recorded_layers

#: Above this density, the pattern of non-zero outcomes says little.
CROWDED = 0.75


class Ties(NamedTuple):
    """One layer of one network."""

    senders: Nodes
    receivers: Nodes
    #: Over the observed pairs.
    density: float
    mean: float
    largest: float


class _EveryPair:
    """Draws the outcome of every pair. Where few outcomes are zero, a tie is one above the real median."""

    def __init__(self, design: Design) -> None:
        self.sampler = sampler = OutcomeSampler(design)
        self.size, self.thresholds = sampler.observed.size, np.zeros(sampler.observed.shape)
        self.layers = recorded_layers(design)
        self.strong = [False] * len(self.layers)
        for k, layer in enumerate(self.layers):
            alike = slice(None) if layer.is_wave else k
            seen = sampler.amounts[alike] > 0
            rates = sampler.observed[alike][seen] / sampler.amounts[alike][seen]
            if layer.family.name == "gaussian" or (np.mean(rates > 0) > CROWDED and np.median(rates) < rates.max()):
                self.thresholds[k], self.strong[k] = np.median(rates) * sampler.amounts[k], True
        self.real = self._ties(sampler.observed)

    def _ties(self, outcomes: Array) -> list[Ties]:
        i, j, found = self.sampler.senders, self.sampler.receivers, []
        for k, (layer, y) in enumerate(zip(self.layers, outcomes, strict=True)):
            tied, seen = np.flatnonzero(y > self.thresholds[k]), self.sampler.amounts[k] > 0
            count, size = len(tied) if layer.family.name == "gaussian" else np.count_nonzero(y > 0), max(seen.sum(), 1)
            mean, largest = np.sum(y, where=seen) / size, np.max(y, where=seen, initial=-np.inf) if seen.any() else 0
            found.append(Ties(i[tied], j[tied], count / size, mean, largest))
        return found

    def draw(self, draws: Draws, rng: np.random.Generator) -> Iterator[list[Ties]]:
        return map(self._ties, self.sampler.draw(draws, rng))


class _TiesOnly:
    """Draws only the ties of a large sparse network."""

    def __init__(self, design: Design) -> None:
        self.design, self.size, pairs, layer = design, design.pairs.n_pairs, design.pairs, design.layers[0]
        i, j = pairs.listed()
        y = layer.observe(i, j)[0]
        self.n_observed = pairs.n_pairs - int(np.isnan(y).sum())
        self.real, self.strong = self._ties(i, j, y), [False]

    @staticmethod
    def suits(design: Design) -> bool:
        pairs, layers = design.pairs, recorded_layers(design)
        is_sparse = pairs.n_pairs > max(MOST_PAIRS, 4 * len(pairs.network.senders))
        return is_sparse and len(layers) == 1 and layers[0].family.name != "gaussian"

    def _ties(self, i: NDArray[np.integer], j: NDArray[np.integer], y: Array) -> list[Ties]:
        senders, receivers = i[y > 0].astype(np.int64), j[y > 0].astype(np.int64)
        density, mean = len(senders) / self.n_observed, np.nansum(y) / self.n_observed
        return [Ties(senders, receivers, density, mean, np.max(y[y > 0], initial=0))]

    def draw(self, draws: Draws, rng: np.random.Generator) -> Iterator[list[Ties]]:
        for k in range(count_of(draws)):
            network = simulate_network(self.design, some(draws, slice(k, k + 1)), rng)
            yield self._ties(network.senders, network.receivers, network.columns[self.design.layers[0].column])


def replicas_for(design: Design) -> _EveryPair | _TiesOnly:
    return _TiesOnly(design) if _TiesOnly.suits(design) else _EveryPair(design)
