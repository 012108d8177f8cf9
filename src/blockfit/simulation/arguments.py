"""From what a user types to the sampler's arrays, with a clear error for whatever is wrong."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError, resolve, unknown
from blockfit.simulation.weights import DISTRIBUTIONS, MAX_MEAN, Floats, Weights

MAX_NODES = 2**31 - 1
#: Products and transposes that were computed may be off by this share.
ROUNDING = 1e-12

Names = Sequence[Any] | None


class Groups(NamedTuple):
    """Who is in which block. `blocks` is None when the nodes come block by block, and `ids` when they are 0, 1, ..."""

    sizes: NDArray[np.int64]
    names: Names
    blocks: NDArray[np.integer] | None = None
    ids: pd.Index | None = None

    def name(self, block: int) -> Any:
        return int(block) if self.names is None else self.names[block]

    def block_of(self, start: int, stop: int) -> NDArray[np.integer]:
        """The blocks of the nodes at these positions."""
        if self.blocks is not None:
            return self.blocks[start:stop]
        counts = np.diff(np.cumsum(self.sizes).clip(start, stop), prepend=start)
        return np.repeat(np.arange(len(self.sizes)), counts)


def numbers(values: Any, what: str) -> Floats:
    try:
        return np.array(values, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold only numbers, in rows of equal length ({error}).") from error


def groups_of(sizes: Any, assignments: Any, names: Any, matrix: Any) -> Groups:
    if (sizes is None) == (assignments is None):
        raise InputError("Give either the block sizes or assignments=, and not both.")
    if matrix is None:
        raise InputError("Give the block matrix, as in sbm([50, 50], [[0.6, 0.2], [0.2, 0.4]]).")
    if names is None and isinstance(matrix, pd.DataFrame):
        names = next((labels for labels in matrix.axes if not labels.equals(pd.RangeIndex(len(labels)))), None)
    if names is not None:
        if not (isinstance(names, str) or pd.api.types.is_list_like(names, allow_sets=False)):
            raise InputError(f"names is {names!r}. Give a list, in the order of the matrix.")
        names = [names] if isinstance(names, str) else pd.Index(names).tolist()
        if len(set(names)) < len(names) or pd.isna(names).any():
            raise InputError(f"The blocks are named {names}. Give each block a name of its own.")
    if assignments is not None:
        return _assigned(assignments, names, len(np.atleast_1d(numbers(matrix, "The matrix"))))
    if isinstance(sizes, Mapping | pd.Series):
        by_name = dict(sizes)
        names = list(by_name) if names is None else names
        if set(by_name) != set(names):
            raise InputError(f"The sizes are for the blocks {list(by_name)}, but the blocks are named {names}.")
        sizes = [by_name[name] for name in names]
    counts = numbers(sizes, "The sizes")
    listed = counts.ravel().tolist()
    if counts.ndim > 1 or not listed:
        raise InputError("The sizes must be a list with one number for each block, such as [50, 50].")
    for size in listed:
        if not (size >= 0 and size.is_integer()):
            raise InputError(f"A block has the size {size:g}. Sizes are whole numbers, 0 or more.")
    if sum(listed) > MAX_NODES:
        raise InputError(f"The sizes add up to {sum(listed):,.0f} nodes. The limit is {MAX_NODES:,}.")
    if names is not None and len(names) != len(listed):
        raise InputError(f"There are {len(listed)} sizes but {len(names)} block names. Give one of each a block.")
    return Groups(np.array(listed, dtype=np.int64), names)


def _assigned(assignments: Any, names: Names, n_blocks: int) -> Groups:
    if not isinstance(assignments, Mapping) and np.ndim(assignments) != 1:
        raise InputError("The assignments must be a list with one block for each node, such as [0, 0, 1].")
    labels = pd.Series(assignments)
    if labels.index.has_duplicates:
        raise InputError(f"The assignments list the node {labels.index[labels.index.duplicated()][0]} twice.")
    codes, found = pd.factorize(labels, sort=True)
    if (codes < 0).any():
        raise InputError(f"The node {labels.index[codes.argmin()]} has no block in the assignments. Give it one.")
    seen = found.tolist()
    if names is None and isinstance(labels.dtype, pd.CategoricalDtype) and len(labels.cat.categories) == n_blocks:
        names = labels.cat.categories.tolist()
    if names is not None and set(seen) <= set(names):
        rows = pd.Index(names).get_indexer(seen)
    elif set(seen) <= set(range(n_blocks)) and not (names and set(names) & set(seen)):
        rows = np.array(seen, dtype=int)
    elif names is not None:
        raise unknown("block", next(label for label in seen if label not in names), names)
    elif len(seen) == n_blocks:
        names, rows = seen, np.arange(n_blocks)
    else:
        raise InputError(
            f"The assignments hold {len(seen)} different blocks ({', '.join(map(str, seen[:10]))}), but the matrix has "
            f"{n_blocks} rows. Number the blocks from 0, or say which row is which with names=."
        )
    if names is not None and len(names) != n_blocks:
        raise InputError(f"There are {len(names)} block names, but the matrix has {n_blocks} rows.")
    blocks = rows[codes]
    return Groups(np.bincount(blocks, minlength=n_blocks), names, blocks, labels.index.rename("id"))


def block_table(values: Any, what: str, groups: Groups, directed: bool, *, one_for_all: bool = False) -> Floats:
    """A finite number for each block pair. A DataFrame is joined by block name."""
    k = len(groups.sizes)
    if isinstance(values, pd.DataFrame) and values.shape == (k, k):
        names = [groups.name(block) for block in range(k)]
        # Rows or columns that are only numbered, as pandas does by default, go by position.
        for axis, labels in enumerate(values.axes):
            if set(labels) == set(names):
                values = values.reindex(names, axis=axis)
            elif not labels.equals(pd.RangeIndex(k)):
                raise InputError(f"{what} is labelled {labels.tolist()}, but the blocks are named {names}.")
    table = numbers(values, what)
    if table.size == 1 and (one_for_all or k == 1):
        table = np.full((k, k), table.item())
    if table.shape != (k, k):
        blocks = "1 block" if k == 1 else f"{k} blocks"
        # The vector z in the place of the sizes.
        mistaken = k > 2 and table.ndim == 2 and groups.blocks is None and groups.sizes.max() <= len(table) < k
        hint = " If the list gives each node's block, pass it as assignments=." if mistaken else ""
        raise InputError(f"{what} is {_shape(table)}, but the sizes give {blocks}. It must be {k} by {k}.{hint}")
    require(np.isfinite(table), table, what, groups, "a finite number")
    if not directed and table.tobytes() != table.T.tobytes():
        unequal = np.argwhere(~np.isclose(table, table.T, rtol=ROUNDING, atol=0))
        if len(unequal):
            r, s = unequal[0]
            raise InputError(
                f"{what} is not symmetric: it has {table[r, s]} at [{groups.name(r)}, {groups.name(s)}] and "
                f"{table[s, r]} the other way. Make them equal, or ask for a directed network with directed=True."
            )
    return table


def _shape(values: Floats) -> str:
    if values.ndim > 1:
        return " by ".join(map(str, values.shape))
    return f"a list of {values.size}" if values.ndim else "one number"


def require(valid: NDArray[np.bool_], table: Floats, what: str, groups: Groups, rule: str) -> None:
    if np.count_nonzero(valid) < valid.size:
        r, s = np.argwhere(~valid)[0]
        value = "NaN" if np.isnan(table[r, s]) else table[r, s]
        raise InputError(f"{what} has {value} at [{groups.name(r)}, {groups.name(s)}]. It must be {rule}.")


def rates_of(matrix: Any, groups: Groups, directed: bool, poisson: bool, scaled: bool) -> Floats:
    """The block matrix. If propensities will scale it, only the products need to be probabilities."""
    rates = block_table(matrix, "The matrix", groups, directed)
    if poisson or scaled:
        require((rates >= 0) & (rates <= MAX_MEAN), rates, "The matrix", groups, f"a rate between 0 and {MAX_MEAN:g}")
    else:
        rule = 'a probability between 0 and 1 (for counts, use family="poisson")'
        require((rates >= 0) & (rates <= 1), rates, "The matrix", groups, rule)
    return rates


def propensity_of(values: Any, what: str, groups: Groups) -> Floats:
    """One number for each node. A Series or a dict is joined by id."""
    n = int(groups.sizes.sum())
    ids = pd.RangeIndex(n) if groups.ids is None else groups.ids
    if isinstance(values, Mapping | pd.Series) and len(values) == n:
        values = pd.Series(values)
        if len(absent := ids.difference(values.index)):
            raise InputError(f"{what} is joined by id, and has no value for the node {absent[0]}.")
        values = values.reindex(ids)
    propensity = numbers(list(values.values()) if isinstance(values, Mapping) else values, what)
    if propensity.ndim != 1:
        raise InputError(f"{what} is {_shape(propensity)}. Give a flat list with one number for each node.")
    if len(propensity) != n:
        raise InputError(f"{what} has {propensity.size:,} values for {n:,} nodes. Give a list with one for each node.")
    if len(bad := np.flatnonzero(~(np.isfinite(propensity) & (propensity >= 0)))):
        raise InputError(f"{what} of the node {ids[bad[0]]} is {propensity[bad[0]]}. It must be finite, and 0 or more.")
    return propensity


def check_products(out: Floats, into: Floats, rates: Floats, groups: Groups, loops: bool, poisson: bool) -> None:
    """Refuse propensities that push the mean of some pair past what its family allows."""
    blocks = groups.block_of(0, len(out))
    used = np.flatnonzero(groups.sizes)
    (sender, next_sender), (receiver, next_receiver) = _two_highest(out, blocks), _two_highest(into, blocks)
    # Where one node leads on both sides and self-ties are out, the highest pair has a runner-up at one end.
    for senders, receivers in (sender, receiver), (sender, next_receiver), (next_sender, receiver):
        means = np.outer(out[senders], into[receivers]) * rates[np.ix_(used, used)]
        if not loops:
            means[senders[:, None] == receivers] = 0
        if not means.max(initial=0) <= (MAX_MEAN if poisson else 1 + ROUNDING):
            r, s = np.unravel_index(means.argmax(), means.shape)
            i, j = senders[r], receivers[s]
            first, second = (i, j) if groups.ids is None else groups.ids[[i, j]]
            fault = f"a mean above {MAX_MEAN:g}" if poisson else "a probability above 1"
            raise InputError(
                f"The propensity values give the nodes {first} and {second} {fault}: {out[i]:g} × {into[j]:g} × "
                f"{rates[used[r], used[s]]:g} = {means[r, s]:g}. Lower the propensities or the matrix"
                + ("." if poisson else ', or draw counts with family="poisson".')
            )


def _two_highest(values: Floats, blocks: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The top node of each block that has nodes, and the runner-up (the same node, if it is alone)."""

    def top(scores: Floats) -> NDArray[np.intp]:
        return pd.Series(scores).groupby(blocks).idxmax().to_numpy(dtype=np.intp)

    first, rest = top(values), values.copy()
    rest[first] = -1
    return first, top(rest)


def weights_of(
    name: str | None, mean: Any, sd: Any, rates: Floats, groups: Groups, directed: bool, poisson: bool
) -> Weights | None:
    if name is None:
        if mean is not None or sd is not None:
            raise InputError(f"A weight's mean or sd needs weights=, one of: {', '.join(DISTRIBUTIONS)}.")
        return None
    if poisson:
        raise InputError('Poisson ties already carry their counts. Leave out weights=, or use family="bernoulli".')
    name = resolve("weight distribution", str(name).strip(), DISTRIBUTIONS)
    distribution = DISTRIBUTIONS[name]
    if mean is None or (sd is not None) != distribution.takes_sd:
        needs = "weight_mean and weight_sd" if distribution.takes_sd else "weight_mean, and no weight_sd"
        raise InputError(f"{name.capitalize()} weights take {needs}: one number, or one for each block pair.")

    def table(values: Any, what: str, allows: Callable[[Floats], NDArray[np.bool_]], rule: str) -> Floats:
        result = block_table(values, what, groups, directed, one_for_all=True)
        # Block pairs that cannot have ties need no weights, and people write 0 there.
        require(allows(result) | (rates == 0), result, what, groups, f"{rule} for {name} weights")
        require(abs(result) <= MAX_MEAN, result, what, groups, f"at most {MAX_MEAN:g} in size")
        return result

    means = table(mean, "weight_mean", distribution.allows, distribution.mean_rule)
    return Weights(name, means, means if sd is None else table(sd, "weight_sd", lambda sds: sds > 0, "above 0"))


def require_switches(**switches: Any) -> None:
    """Any text would count as true, even "False"."""
    for name, value in switches.items():
        if value not in (True, False, None):
            raise InputError(f"{name}= must be True or False, not {value!r}.")
