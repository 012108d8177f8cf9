"""What a plot is asked to draw: a network, its outcome, and the group of each node."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import blockfit
from blockfit.errors import InputError, unknown
from blockfit.network import Network
from blockfit.plot.estimates import is_fit

MAX_GROUPS = 3000
NO_GROUP = "(none)"


class Grouping(NamedTuple):
    """Each node's group, as a position in `names`."""

    codes: NDArray[np.integer]
    names: list[Any]
    title: str

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.names))


def is_partition(thing: Any) -> bool:
    # By its members, since importing the class would load all of detection.
    return not isinstance(thing, pd.DataFrame | pd.Series) and hasattr(thing, "labels") and hasattr(thing, "n_blocks")


def outcome_of(source: Any, outcome: str | None) -> str | None:
    """The outcome that was named, or else a fit's first, or the one that a Partition was found in."""
    if outcome is None and is_fit(source):
        column = source.design.layers[0].column
        return column if column in source.network.columns else None
    return source.outcome if outcome is None and is_partition(source) else outcome


def network_and_groups(source: Any, by: Any, *, needs_groups: bool = False) -> tuple[Network, Grouping | None]:
    """A Partition or a fit brings its own groups. If groups are needed and not named, they are the column `block`."""
    if is_fit(source):
        groupings = {own.name: own for own in source.design.groupings}
        name = next(iter(groupings), None) if by is None else by
        if isinstance(name, str) and name in groupings:
            return source.network, _likeliest_groups(source, groupings[name])
        source = source.network
    if is_partition(source):
        source, by = source.network, source if by is None else by
    network = source if isinstance(source, Network) else blockfit.read(source)
    if not network.n_nodes:
        raise InputError("The network has no nodes, so there is nothing to draw.")
    if by is None and needs_groups:
        if "block" not in network.nodes:
            raise InputError("Say what the groups are with by=: a node column, a label for each node, or a Partition.")
        by = "block"
    return network, None if by is None else grouping(by, network.nodes)


def _likeliest_groups(fit: Any, modelled: Any) -> Grouping:
    labels = modelled.labels(fit.flat(200))
    likeliest = np.argmax([(labels == k).sum(axis=0) for k in range(len(modelled.levels))], axis=0)
    present, codes = np.unique(likeliest, return_inverse=True)
    return Grouping(codes, [modelled.levels[k] for k in present], modelled.name)


def grouping(by: Any, nodes: pd.DataFrame) -> Grouping:
    """From a column of `nodes`, a Partition, labels by id (a Series or a dict), or labels in the order of `nodes`."""
    if isinstance(by, str):
        if by not in nodes:
            raise unknown("node column", by, nodes.columns)
        by = nodes[by]
    elif is_partition(by):
        by = by.labels
    if isinstance(by, Mapping | pd.Series):
        labels = pd.Series(by)
        if not labels.index.equals(nodes.index):
            if labels.index.has_duplicates:
                raise InputError(f"by= lists the node {labels.index[labels.index.duplicated()][0]} twice.")
            places = labels.index.get_indexer(nodes.index)
            if (places < 0).any():
                raise InputError(f"by= is joined by id, and has no label for the node {nodes.index[places.argmin()]}.")
            labels = labels.iloc[places]
    elif np.ndim(by) == 1 and len(by) == len(nodes):
        labels = pd.Series(by)
    else:
        raise InputError(
            f"by= has {np.size(by):,} labels for {len(nodes):,} nodes. Give one for each, or a column name."
        )
    codes, found = pd.factorize(labels, sort=True)
    # Whole numbers turn into floats beside an empty cell.
    names = [int(name) if isinstance(name, float) and name.is_integer() else name for name in found.tolist()]
    if len(names) > MAX_GROUPS:
        raise InputError(f"by= gives {len(names):,} groups, and a plot takes up to {MAX_GROUPS:,}. Is it an id?")
    if (codes < 0).any():
        codes, names = np.where(codes < 0, len(names), codes), [*names, NO_GROUP]
    return Grouping(codes, names, "" if labels.name is None else str(labels.name))
