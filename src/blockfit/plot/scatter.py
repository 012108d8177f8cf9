"""The nodes in a spectral embedding."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import blockfit
from blockfit.errors import InputError
from blockfit.plot import style
from blockfit.plot.grouping import Grouping, grouping, is_partition, network_and_groups

MAX_POINTS = 20_000
#: The names that one column of the legend holds.
MAX_IN_A_COLUMN = 20


def embedding(
    source: Any,
    by: Any = None,
    *,
    dimensions: tuple[int, int] = (0, 1),
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw two dimensions of an embedding, coloured by group. A single dimension is drawn against node position.

    Args:
        source: A Partition, the table that `embed` returns, or a network, which is then embedded.
        by: The groups: a Partition, a label for each node, or a node column if `source` has a network.
        dimensions: The positions of the two columns to draw.
        title: The title.
        ax: The axes to draw on.
    """
    table, groups = _coordinates(source, by)
    n = len(table)
    if table.shape[1] == 1 and tuple(dimensions) == (0, 1):
        table = pd.DataFrame({"Node position": np.arange(n), table.columns[0]: table.iloc[:, 0].to_numpy()})
    if len(dimensions) != 2 or not all(d in range(table.shape[1]) for d in dimensions):
        raise InputError(f"dimensions is {dimensions}. Give two positions from 0 to {table.shape[1] - 1}.")
    table = table.iloc[:, list(dimensions)]
    chosen = np.sort(np.random.default_rng(0).choice(n, min(n, MAX_POINTS), replace=False))
    names = [] if groups is None else groups.names
    columns = 1 if len(names) <= MAX_IN_A_COLUMN else 2
    margin = columns * (0.6 + style.name_inches(names, style.name_size(len(names)))) if names else 0
    ax = style.panel(ax, title, 4.6 + margin, 4.2)
    codes = None if groups is None else groups.codes[chosen]
    style.scatter(ax, table.to_numpy(dtype=float)[chosen], codes, float(np.clip(12000 / n, 3, 36)))
    across, up = (name if isinstance(name, str) else f"Dimension {name}" for name in table.columns)
    if n > MAX_POINTS:
        across += f"\n(a random {MAX_POINTS:,} of {n:,} nodes)"
    ax.set_xlabel(across, fontsize=style.TEXT, **style.PLAIN)
    ax.set_ylabel(up, fontsize=style.TEXT, **style.PLAIN)
    ax.locator_params(nbins=5)
    ax.spines[["top", "right"]].set_visible(False)
    if groups is not None:
        style.legend(
            ax, groups.names, groups.sizes, groups.title, loc="center left", bbox_to_anchor=(1, 0.5), ncols=columns
        )
    return ax


def _coordinates(source: Any, by: Any) -> tuple[pd.DataFrame, Grouping | None]:
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.shape[0] != source.shape[1]:
        source = pd.DataFrame(source, dtype=float)
    # A table of pairs has id columns, and an adjacency matrix is square.
    if isinstance(source, pd.DataFrame) and len(source) != source.shape[1] and (source.dtypes.map(_is_real)).all():
        if source.empty:
            raise InputError("The embedding is empty, so there is nothing to draw.")
        return source, None if by is None else grouping(by, source[[]])
    network, groups = network_and_groups(source, by)
    table = source.embedding if is_partition(source) else None
    return blockfit.embed(network) if table is None else table, groups


def _is_real(dtype: Any) -> bool:
    return bool(dtype.kind == "f")
