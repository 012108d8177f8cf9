"""Simulating stochastic block models."""

import os
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError, resolve
from blockfit.network import Network
from blockfit.parallel import n_threads, run_tasks
from blockfit.simulation import arguments
from blockfit.simulation.arguments import Groups
from blockfit.simulation.ties import PIECE, TASK, Sampler, Seed, Ties, key_of
from blockfit.simulation.weights import Floats
from blockfit.whole_numbers import require_count

FAMILIES = ("bernoulli", "poisson")
#: An executor gets a batch in at least this many tasks, so that a cluster of any usual size has work.
BATCH_TASKS = 64


def sbm(
    sizes: Any = None,
    matrix: Any = None,
    *,
    assignments: Any = None,
    names: Any = None,
    directed: bool = False,
    loops: bool = False,
    family: str = "bernoulli",
    propensity: Any = None,
    in_propensity: Any = None,
    weights: str | None = None,
    weight_mean: Any = None,
    weight_sd: Any = None,
    seed: Seed = None,
    executor: Executor | None = None,
) -> Network:
    """Draw a network in which the pair (i, j) has the mean `propensity[i] * propensity[j] * matrix[z[i], z[j]]`.

    Args:
        sizes: The number of nodes in each block: a list, or a dict by block name.
        matrix: The tie probability (the mean count, if Poisson) for each block pair, with the sender's block as the
            row. A DataFrame names the blocks.
        assignments: Each node's block, in place of `sizes`. The index of a Series gives the node ids.
        names: The blocks' names, in the order of the matrix.
        directed: Draw (i, j) and (j, i) separately.
        loops: Allow self-ties.
        family: "bernoulli" for ties that are there or not, or "poisson" for counts in the column `weight`.
        propensity: A factor for each node (degree correction). It is used as given, without rescaling.
        in_propensity: The factors for receiving, where they differ from those for sending.
        weights: Give each tie a `weight`: "normal", "lognormal", "gamma", "exponential", "count" or "constant".
        weight_mean: The weights' mean: one number, or one for each block pair.
        weight_sd: Their standard deviation, likewise, for the first three distributions.
        seed: The same seed gives the same network on any number of threads or machines.
        executor: Any `concurrent.futures` executor, to draw on instead of this machine's threads.

    Returns:
        A Network whose `nodes["block"]` holds the groups.

    Examples:
        >>> sbm([2, 3], [[1, 0], [0, 1]])
        Network: 5 nodes, 4 ties, undirected, 0 unobserved pairs
    """
    return Simulator(
        sizes,
        matrix,
        assignments=assignments,
        names=names,
        directed=directed,
        loops=loops,
        family=family,
        propensity=propensity,
        in_propensity=in_propensity,
        weights=weights,
        weight_mean=weight_mean,
        weight_sd=weight_sd,
    ).network(seed=seed, executor=executor)


def erdos_renyi(n: int, p: float, **options: Any) -> Network:
    """Draw `n` nodes whose pairs all have the probability `p`: `sbm` with one block, and with the same options."""
    if np.ndim(n) or np.ndim(p):
        raise InputError("erdos_renyi takes one number of nodes and one probability. For several blocks, use sbm.")
    return sbm([n], [[p]], **options)


class Simulator:
    """A block model, checked once, that draws one network, a batch, or a network in shards. See `sbm` for arguments."""

    def __init__(
        self,
        sizes: Any = None,
        matrix: Any = None,
        *,
        assignments: Any = None,
        names: Any = None,
        directed: bool = False,
        loops: bool = False,
        family: str = "bernoulli",
        propensity: Any = None,
        in_propensity: Any = None,
        weights: str | None = None,
        weight_mean: Any = None,
        weight_sd: Any = None,
    ) -> None:
        arguments.require_switches(directed=directed, loops=loops)
        poisson = resolve("family", str(family).strip(), FAMILIES) == "poisson"
        groups = arguments.groups_of(sizes, assignments, names, matrix)
        scaled = propensity is not None or in_propensity is not None
        rates = arguments.rates_of(matrix, groups, directed, poisson, scaled)
        self.n_nodes = sum(groups.sizes.tolist())
        self._groups = groups
        self._propensities: dict[str, Floats] = {}
        out = into = None
        if in_propensity is not None:
            if not directed:
                raise InputError("in_propensity is for directed networks. Add directed=True, or leave it out.")
            into = arguments.propensity_of(in_propensity, "in_propensity", groups)
        if scaled:
            given = np.ones(self.n_nodes) if propensity is None else propensity
            out = arguments.propensity_of(given, "The propensity", groups)
            arguments.check_products(out, out if into is None else into, rates, groups, loops, poisson)
            self._propensities = {"propensity": out} | ({} if into is None else {"in_propensity": into})
        self._sampler = Sampler(
            groups.sizes,
            rates,
            blocks=groups.blocks,
            out_propensity=out,
            in_propensity=into,
            directed=directed,
            loops=loops,
            poisson=poisson,
            weights=arguments.weights_of(weights, weight_mean, weight_sd, rates, groups, directed, poisson),
        )

    def __repr__(self) -> str:
        direction = "directed" if self._sampler.pairs.directed else "undirected"
        size = f"{self.n_nodes:,} nodes, {len(self._groups.sizes):,} blocks"
        return f"Simulator: {size}, {direction}, about {self.expected_ties:,.0f} ties"

    @property
    def expected_ties(self) -> float:
        """The mean number of ties. For Poisson ties with propensities it is an upper bound."""
        return self._sampler.expected_ties

    def network(self, *, seed: Seed = None, executor: Executor | None = None) -> Network:
        """Draw one network."""
        self._sampler.check_memory()
        return self._network(self._sampler.draw(key_of(seed), executor))

    def batch(self, n_networks: int, *, seed: Seed = None, executor: Executor | None = None) -> list[Network]:
        """Draw independent networks. A longer batch with the same seed starts with the same networks."""
        sampler = self._sampler
        sampler.check_memory(require_count("n_networks", n_networks, 0))
        keys = np.random.default_rng(key_of(seed)).integers(2**63, size=n_networks).tolist()
        if executor is None and (sampler.candidates < PIECE / 32 or sampler.candidates > PIECE * n_threads()):
            # Tiny networks would only queue for the GIL, and large ones use the threads themselves.
            return [self._network(sampler.draw(key)) for key in keys]
        step = max(1, int(min(n_networks / BATCH_TASKS, TASK / (sampler.candidates + 1))))
        shares = [keys[start : start + step] for start in range(0, n_networks, step)]
        drawn = run_tasks(partial(_draw_each, sampler), shares, executor)
        return [self._network(ties) for share in drawn for ties in share]

    def write_shards(
        self,
        folder: str | os.PathLike[str],
        *,
        seed: Seed = None,
        executor: Executor | None = None,
        ties_per_shard: int = 2**22,
    ) -> int:
        """Write the network of `network(seed=seed)` into a new folder of Parquet files, and return its number of ties.

        No process holds more than a shard for each of its threads. Every worker must see the folder at the same path.
        """
        from blockfit.simulation.shards import write_shards

        nodes = partial(_node_table, self._groups, self._propensities)
        return write_shards(
            self._sampler, nodes, self._groups.ids, Path(folder).expanduser(), key_of(seed), ties_per_shard, executor
        )

    def _network(self, ties: Ties) -> Network:
        nodes = partial(_node_table, self._groups, self._propensities, 0, self.n_nodes)
        columns = {} if ties.values is None else {"weight": ties.values}
        directed = self._sampler.pairs.directed
        return Network(self.n_nodes, ties.senders, ties.receivers, directed, nodes, columns, tuple(columns))


def _draw_each(sampler: Sampler, keys: list[int]) -> list[Ties]:
    return [sampler.draw(key) for key in keys]


def _node_table(groups: Groups, propensities: dict[str, Floats], start: int, stop: int) -> pd.DataFrame:
    """The rows of the nodes at these positions."""
    blocks: Any = groups.block_of(start, stop)
    if groups.names is not None and groups.names != list(range(len(groups.sizes))):
        # Categories keep the order of the matrix, for tables and plots.
        blocks = pd.Categorical.from_codes(blocks, groups.names)
    ids = pd.RangeIndex(start, stop, name="id") if groups.ids is None else groups.ids[start:stop]
    return pd.DataFrame({"block": blocks} | {name: values[start:stop] for name, values in propensities.items()}, ids)
