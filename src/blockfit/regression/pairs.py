"""Which pairs of nodes a model covers, and looking up what the network says about any of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError, resolve
from blockfit.network import Network
from blockfit.regression.columns import Scope, Values, as_categories, as_values

Array = NDArray[np.float64]
Nodes = NDArray[np.int64]


class _Index:
    """Finds keys among some distinct keys."""

    def __init__(self, keys: Nodes) -> None:
        self._order = np.r_[np.argsort(keys), -1]
        self._sorted = np.r_[keys[self._order[:-1]], np.iinfo(np.int64).max]

    def find(self, keys: Nodes) -> Nodes:
        """The position of each, or −1."""
        place = np.searchsorted(self._sorted, keys)
        return np.where(self._sorted[place] == keys, self._order[place], -1)


class Pairs:
    """The possible pairs are those of two different nodes in the same separate group. Waves are numbered from 0."""

    def __init__(self, network: Network) -> None:
        self.network, self.n_nodes, self.directed = network, network.n_nodes, network.directed
        self.nodes = NodeScope(network.nodes)
        separate = self.nodes.categories(network.separate) if network.separate else None
        self.group_names = [] if separate is None else list(separate.categories)
        self.group = np.zeros(self.n_nodes, np.int64) if separate is None else separate.codes.astype(np.int64)
        self._sizes, self._by_group = np.bincount(self.group), np.argsort(self.group, kind="stable")
        self.n_dyads = int(self._sizes @ (self._sizes - 1)) // 2
        #: In one wave, counting the two directions of a directed dyad apart.
        self.n_pairs = self.n_dyads * (1 + self.directed)

        senders, receivers = network.senders.astype(np.int64), network.receivers.astype(np.int64)
        self.wave_of_row, self.waves = np.zeros(len(senders), np.int64), pd.Index([None])
        if network.time is not None:
            self.wave_of_row, self.waves = pd.factorize(pd.Series(network.columns[network.time]), sort=True)
        #: Which of the network's listed pairs are possible.
        self.counted = (senders != receivers) & (self.group[senders] == self.group[receivers])
        self._listed = _Index(self._keys(senders, receivers, self.wave_of_row))
        self._predictors: dict[str, tuple[_Index | None, Any]] = {}

    def _keys(self, i: Nodes, j: Nodes, wave: Nodes | int) -> Nodes:
        if not self.directed:
            i, j = np.minimum(i, j), np.maximum(i, j)
        return (np.asarray(wave, np.int64) * self.n_nodes + i) * self.n_nodes + j

    def rows(self, i: Nodes, j: Nodes, wave: Nodes | int = 0) -> Nodes:
        """Each pair's position among the network's listed pairs, or −1."""
        return self._listed.find(self._keys(i, j, wave))

    def listed(self, wave: int | None = None) -> tuple[Nodes, Nodes]:
        """The possible pairs that the network lists, in one wave or in any."""
        kept = self.counted if wave is None else self.counted & (self.wave_of_row == wave)
        return self.network.senders[kept].astype(np.int64), self.network.receivers[kept].astype(np.int64)

    def count_among(self, present: NDArray[np.bool_]) -> int:
        sizes = np.bincount(self.group[present])
        return int(sizes @ (sizes - 1)) // (2 - self.directed)

    def _later_partners(self) -> Nodes:
        """For each node in the order of the groups, how many of its group follow it."""
        return np.cumsum(self._sizes)[self.group[self._by_group]] - np.arange(self.n_nodes) - 1

    def dyads(self) -> tuple[Nodes, Nodes]:
        """Every dyad once, lower position first, in runs that share the first node."""
        later = self._later_partners()
        second = np.arange(self.n_dyads) + np.repeat(np.arange(self.n_nodes) + 1 - (np.cumsum(later) - later), later)
        return np.repeat(self._by_group, later), self._by_group[second]

    def dyad_batches(self, size: int) -> Iterator[tuple[Nodes, Nodes]]:
        """`dyads`, so many at a time."""
        later = self._later_partners()
        ends = np.cumsum(later)
        for start in range(0, self.n_dyads, size):
            places = np.arange(start, min(start + size, self.n_dyads))
            first = np.searchsorted(ends, places, side="right")
            yield self._by_group[first], self._by_group[first + 1 + places - ends[first] + later[first]]

    def every(self) -> tuple[Nodes, Nodes]:
        """Every possible pair: the dyads, then, if directed, their reverses."""
        first, second = self.dyads()
        return (np.r_[first, second], np.r_[second, first]) if self.directed else (first, second)

    def random(self, count: int, rng: np.random.Generator) -> tuple[Nodes, Nodes]:
        """Possible pairs drawn evenly, with replacement."""
        weights = self._sizes * (self._sizes - 1.0)
        group = rng.choice(len(weights), count, p=weights / weights.sum())
        size, start = self._sizes[group], (np.cumsum(self._sizes) - self._sizes)[group]
        first = rng.integers(size)
        i, j = self._by_group[start + first], self._by_group[start + (first + rng.integers(1, size)) % size]
        return (i, j) if self.directed else (np.minimum(i, j), np.maximum(i, j))

    def distinct(self, i: Nodes, j: Nodes, *, ordered: bool) -> tuple[Nodes, Nodes]:
        """The possible pairs among these, once each and sorted. Unless `ordered`, the lower position is first."""
        possible = (i != j) & (self.group[i] == self.group[j])
        i, j = i[possible].astype(np.int64), j[possible].astype(np.int64)
        if not ordered:
            i, j = np.minimum(i, j), np.maximum(i, j)
        keys = np.sort(i * self.n_nodes + j)
        return np.divmod(keys[np.diff(keys, prepend=-1) != 0], self.n_nodes)

    def name(self, i: int, j: int, wave: int = 0) -> str:
        ids = self.nodes.table.index
        when = "" if self.network.time is None else f" in wave {self.waves[wave]}"
        return f"the pair {ids[i]}{' → ' if self.directed else ', '}{ids[j]}{when}"

    @cached_property
    def column_names(self) -> Collection[str]:
        return [*self.network.columns, *self.network.dyadic]

    def predictor(self, name: str) -> tuple[_Index | None, Any]:
        """A pair column's values, with that of an unlisted pair last, and its index if it is a table of its own."""
        if name not in self._predictors:
            table = self.network.dyadic.get(name)
            values = as_values(self.network.predictor(name) if table is None else table.values, name)
            if isinstance(values, pd.Categorical):
                values = pd.Categorical.from_codes(np.r_[values.codes, -1], values.categories)
            else:
                values = np.r_[values, np.nan if table is None else 0.0]
            keys = None if table is None else table.senders.astype(np.int64) * self.n_nodes + table.receivers
            self._predictors[name] = (None if keys is None else _Index(keys)), values
        return self._predictors[name]


@dataclass
class NodeScope:
    table: pd.DataFrame

    def column(self, name: str) -> Values:
        return as_values(self.table[resolve("node column", name, self.table.columns)], name)

    def categories(self, name: str) -> pd.Categorical:
        return as_categories(self.table[resolve("node column", name, self.table.columns)])

    def ends(self, function: str) -> tuple[Scope, Nodes, Nodes]:
        raise InputError(f"{function}() describes a pair, so it belongs in dyad=. Name the node column itself here.")

    def place(self, row: int) -> str:
        return f"the node {self.table.index[row]}"


@dataclass
class PairScope:
    pairs: Pairs
    senders: Nodes
    receivers: Nodes
    wave: Nodes | int = 0
    #: Whether a column of the network's own table must cover all of these pairs.
    strict: bool = False

    @cached_property
    def rows(self) -> Nodes:
        return self.pairs.rows(self.senders, self.receivers, self.wave)

    def column(self, name: str) -> Values:
        pairs = self.pairs
        if name in pairs.nodes.table and name not in pairs.column_names:
            raise InputError(
                f"{name!r} is a node column. For a pair, use same({name}), absdiff({name}) or sender({name})."
            )
        index, values = pairs.predictor(resolve("pair column", name, pairs.column_names))
        if index is None:
            self.require_listed(name)
            return values[self.rows]
        return values[index.find(self.senders * pairs.n_nodes + self.receivers)]

    def require_listed(self, name: str) -> None:
        for row in np.flatnonzero(self.rows < 0)[: int(self.strict)]:
            raise InputError(
                f"{name!r} is known only for the listed pairs, and not for {self.place(int(row))}. Leaving such pairs "
                "out would drop every zero. List all pairs, give a constant, use node columns, or pass a dyadic table."
            )

    def ends(self, function: str) -> tuple[Scope, Nodes, Nodes]:
        return self.pairs.nodes, self.senders, self.receivers

    def place(self, row: int) -> str:
        wave = self.wave if isinstance(self.wave, int) else int(self.wave[row])
        return self.pairs.name(self.senders[row], self.receivers[row], wave)
