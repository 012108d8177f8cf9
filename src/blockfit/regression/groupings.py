"""The groupings of a model, and the cells of their block matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from blockfit.errors import InputError, resolve
from blockfit.regression.columns import as_categories, distinct_categories
from blockfit.regression.pairs import NodeScope
from blockfit.regression.parameters import Draws, Row
from blockfit.regression.priors import Normal
from blockfit.regression.unknowns.attributes import Category
from blockfit.regression.unknowns.latent import Latent

MOST_GROUPS, MOST_CLASSES = 50, 400


@dataclass
class Grouping:
    name: str
    levels: list[str]
    #: Each node's group, or a stand-in where it is unknown. Answers go through `labels`.
    codes: NDArray[np.int64]
    #: Whether the groups were found in the ties that the model is fitted to.
    detected: bool = False
    #: Present if some nodes' groups are inferred.
    unknown: Category | None = None

    @property
    def is_latent(self) -> bool:
        return self.unknown is not None and self.unknown.is_latent

    @property
    def sizes(self) -> NDArray[np.float64]:
        return np.bincount(self.codes, minlength=len(self.levels)).astype(float)

    def labels(self, draws: Draws) -> NDArray[Any]:
        """Each node's group, with a first axis over the draws, or of length one if the groups are known."""
        return self.codes[None] if self.unknown is None else self.unknown.completed(draws[self.unknown.key])

    def cell_row(self, sending: int, receiving: int) -> Row:
        labels = (self.levels[sending], self.levels[receiving])
        return Row(f"block_{self.name}", labels, (f"{self.name}_sender", f"{self.name}_receiver"))


def preset_prior(preset: str, sending: float, receiving: float, within: bool) -> Normal:
    """The prior of a cell between groups of these sizes, in the code of STRAND or in the manual of BayesForge."""
    if preset == "strand":
        return Normal(logit((0.1 if within else 0.01) / np.sqrt((sending + receiving) / 2)), 2.5)
    return Normal(logit((0.1 if within else 0.01) / ((np.sqrt(sending) + np.sqrt(receiving)) / 2)), 1.5)


def _grouping(nodes: NodeScope, block: Any) -> Grouping:
    from blockfit.detection.partition import Partition

    detected = isinstance(block, Partition)
    if isinstance(block, Latent):
        hidden = Category.hidden(block.name, block.k or 1, len(nodes.table))
        return Grouping(block.name, hidden.labels, hidden.values.astype(np.int64), unknown=hidden)
    if isinstance(block, str):
        name, column = block, resolve("node column", block, nodes.table.columns)
        labels = nodes.table[column]
    elif detected or isinstance(block, pd.Series):
        labels = block.labels if detected else block
        name = column = "detected" if detected else str(labels.name or "group")
        for row in np.flatnonzero(~nodes.table.index.isin(labels.index))[:1]:
            raise InputError(
                f"The grouping {name!r} is missing for {nodes.place(int(row))}, whose id it does not list. "
                "Check the ids, or list the node with an empty label to have that inferred."
            )
        for repeated in labels.index[labels.index.duplicated()][:1]:
            raise InputError(f"The grouping {name!r} lists the node {repeated} more than once. Keep one label.")
        labels = labels.reindex(nodes.table.index)
    else:
        raise InputError(f"blocks takes node columns, a Series by node id, a Partition or Latent, not {block!r}.")
    groups = as_categories(labels)
    if groups.isna().all():
        raise InputError(f"The grouping {name!r} is missing for every node. To infer groups, use bf.Latent(k).")
    if len(groups.categories) < 2:
        raise InputError(f"The grouping {name!r} has only one group, which is the intercept. Leave it out.")
    if len(groups.categories) > MOST_GROUPS:
        raise InputError(
            f"The grouping {name!r} has {len(groups.categories):,} groups, and the limit is {MOST_GROUPS}. "
            f'For a continuous trait use dyad="absdiff({name})", and for many groups dyad="same({name})".'
        )
    if len(groups.categories) == len(groups):
        raise InputError(
            f"The grouping {name!r} puts every node in a group of its own, so no tie is within a group. "
            f'For a continuous trait use dyad="absdiff({name})".'
        )
    unknown = None
    if groups.isna().any():
        unknown = Category.of(str(column), distinct_categories(labels))
    codes = groups.codes if unknown is None else unknown.values
    return Grouping(name, list(groups.categories), codes.astype(np.int64), detected, unknown)


def as_list(blocks: Any) -> list[Any]:
    """The `blocks` argument of a model, as a list."""
    several = isinstance(blocks, Sequence) and not isinstance(blocks, str)
    return list(blocks) if several else [] if blocks is None else [blocks]


def make_groupings(nodes: NodeScope, blocks: Any) -> list[Grouping]:
    if sum(isinstance(block, Latent) for block in as_list(blocks)) > 1:
        raise InputError("A model takes one Latent, since two could trade places. Give it more groups instead.")
    groupings = [_grouping(nodes, block) for block in as_list(blocks)]
    for k, grouping in enumerate(groupings):
        for other in groupings[:k]:
            if grouping.name.casefold() == other.name.casefold():
                raise InputError(f"The grouping {grouping.name!r} is given twice.")
            crossed = len(np.unique(grouping.codes * MOST_GROUPS + other.codes))
            if crossed == len(grouping.levels) == len(other.levels) and not (grouping.is_latent or other.is_latent):
                raise InputError(f"The groupings {other.name!r} and {grouping.name!r} are the same. Leave one out.")
    # One unknown group is the intercept.
    groupings = [grouping for grouping in groupings if len(grouping.levels) > 1]
    if crossings := [len(grouping.levels) for grouping in groupings if grouping.unknown is not None]:
        known = [np.zeros(len(nodes.table)), *(grouping.codes for grouping in groupings if grouping.unknown is None)]
        if (count := np.unique(known, axis=1).shape[1] * prod(crossings)) > MOST_CLASSES:
            raise InputError(
                f"With unknown labels, these groupings allow {count:,} combinations of groups, and the limit is "
                f'{MOST_CLASSES}. Give a grouping with many groups as dyad="same(name)" instead.'
            )
    return groupings
