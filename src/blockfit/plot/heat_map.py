"""The adjacency matrix, ordered and bracketed by group."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from blockfit.network import Network
from blockfit.plot import style
from blockfit.plot.cells import cells_of
from blockfit.plot.grouping import Grouping, network_and_groups, outcome_of

#: Up to this many nodes, each pair has its own cell.
MAX_CELLS = 300
#: The side of the matrix in inches, and how far from it the brackets stand in points.
SIDE, BRACKET = 3.8, 5.5


def adjacency(
    network: Any, by: Any = None, *, outcome: str | None = None, title: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the adjacency matrix as a heat map. In a large network, each cell is the mean of neighbouring nodes.

    Args:
        network: A network, anything that `read` takes, a Partition or a fit.
        by: The groups to order by: a node column, a Partition, or a label for each node. Without it, nodes keep
            their order.
        outcome: The pair column to draw, if there are several.
        title: The title.
        ax: The axes to draw on.
    """
    outcome = outcome_of(network, outcome)
    network, groups = network_and_groups(network, by)
    network.outcome_name(outcome)  # Refuse a wrong name before a figure exists.
    side, margin = measures(groups)
    ax = style.panel(ax, title, side + margin + 1.1, side + 0.9)
    draw_adjacency(ax, network, groups, outcome)
    return ax


def measures(groups: Grouping | None) -> tuple[float, float]:
    """The inches that the matrix and the names beside it need."""
    if groups is None:
        return SIDE, 0.8
    names, inches = style.row_labels([groups.names[g] for g in style.largest(groups.sizes)])
    return max(SIDE, 0.18 * len(names)), 0.5 + inches


def draw_adjacency(ax: Axes, network: Network, groups: Grouping | None, outcome: str | None) -> None:
    n = network.n_nodes
    # With few ties, fewer cells keep the picture from being all speckle.
    wanted = n if n <= MAX_CELLS else int(np.clip(2 * np.sqrt(len(network.senders)), 100, min(250, n // 2)))
    rows, shares = _rows(np.zeros(n, int) if groups is None else groups.codes, wanted)
    members = np.bincount(rows)
    count = len(members)
    cells = cells_of(network, rows, count, outcome)
    means = cells.means
    alone = np.flatnonzero(members == 1)  # Their cells on the diagonal hold no pair, so nothing went unobserved.
    means[alone, alone] = np.nan_to_num(means[alone, alone])
    present = means[np.nan_to_num(means) != 0]
    top = float(abs(present).max(initial=0))
    # A few extreme cells would turn all the others white.
    reach = float(np.quantile(abs(present), 0.99)) if len(present) >= 200 else top
    palette, norm = style.colour_scale(-reach if (present < 0).any() else 0, reach)
    image = ax.imshow(means, palette, norm, extent=(0, n, n, 0), interpolation=style.interpolation(ax, count))
    if count < n or cells.outcome or network.time is not None:
        label = cells.label if count < n else str(cells.outcome or "Share of waves tied")
        style.colour_bar(ax, image, label, clipped=reach < top, whole=bool((present % 1 == 0).all()))

    notes = ["Rows send and columns receive."] if network.directed else []
    if count < n:
        notes.append(f"{n:,} nodes, about {n / wanted:,.0f} to a row.")
    if np.isnan(means).any():
        notes.append("Sand: not observed.")
    style.caption(ax, " ".join(notes) or " ")  # Even a blank one keeps room for the brackets.
    ax.set(xticks=[], yticks=[])
    ax.tick_params(length=0)
    if groups is not None:
        _bracket(ax, groups, shares * n)
    if ids := style.node_names(network):
        ax.set_xticks(rows + 0.5, ids, fontsize=style.SMALL, rotation=90, **style.PLAIN)
        ax.xaxis.labelpad = 4
        if groups is None:
            ax.set_yticks(rows + 0.5, ids, fontsize=style.SMALL, **style.PLAIN)


def _rows(codes: NDArray[np.integer], wanted: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each node's row among about `wanted`, in the order of the groups, and each group's share of the rows."""
    n, sizes = len(codes), np.bincount(codes)
    place = np.empty(n, np.intp)
    place[np.argsort(codes.astype(np.int16), kind="stable")] = np.arange(n)
    if len(sizes) > wanted:
        return place * wanted // n, sizes / n
    # No row mixes two groups, and even the smallest group has a row.
    heights = np.maximum(1, np.rint(sizes * wanted / n).astype(np.intp))
    within = place - (np.cumsum(sizes) - sizes)[codes]
    return (np.cumsum(heights) - heights)[codes] + within * heights[codes] // sizes[codes], heights / heights.sum()


def _bracket(ax: Axes, groups: Grouping, heights: NDArray[np.float64]) -> None:
    """Mark each group's rows and columns in its colour, and name the rows."""
    sizes, n = groups.sizes, len(groups.codes)
    ends = np.cumsum(heights)
    starts, colours = ends - heights, style.colours(len(sizes))
    if len(sizes) <= style.MAX_NAMED:
        rule: dict[str, Any] = {"colors": style.MUTED, "linewidths": 0.6 if len(sizes) <= style.FEW else 0.2}
        ax.hlines(ends[:-1], 0, n, **rule)
        ax.vlines(ends[:-1], 0, n, **rule)
    spans, edge = np.array([starts, ends]), np.zeros((2, len(sizes)))
    for x, y, (dx, dy) in (edge, spans, (-BRACKET, 0)), (spans, edge + n, (0, -BRACKET)):
        bars = LineCollection(list(np.transpose([x, y])), colors=colours, linewidths=4, capstyle="butt", clip_on=False)
        bars.set_transform(offset_copy(ax.transData, ax.get_figure(root=True), dx, dy, "points"))
        ax.add_collection(bars, autolim=False)
    ax.tick_params(axis="x", pad=11)
    ax.xaxis.labelpad = 12

    named = style.largest(sizes)
    names = style.row_labels([groups.names[g] for g in named])[0]
    size = style.name_size(len(named))
    # The layout is not settled yet, so this is a low guess at the matrix's height in points.
    height = min(ax.bbox.width, ax.bbox.height) * 72 / ax.figure.dpi * 0.9
    lines = 1 + max(name.count("\n") for name in names)
    size = min(size, height / len(named) / lines / 1.05)
    centres = (starts + ends)[named] / 2
    spots = _spread(centres, min(1.1 * lines * size / height, 1 / len(named)) * n, n)
    moved = not np.allclose(spots, centres)
    ax.set_yticks(spots, names, fontsize=size, **style.PLAIN)
    ax.tick_params(axis="y", pad=26 if moved else 12)
    if moved:
        for centre, spot in zip(centres, spots, strict=True):
            leader = {"arrowstyle": "-", "color": style.MUTED, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
            beside = ("axes points", "data")
            ax.annotate("", (-BRACKET, centre), (-24, spot), beside, beside, leader, annotation_clip=False)
    ax.set(xlim=(0, n), ylim=(n, 0))


def _spread(centres: NDArray[Any], gap: float, length: float) -> NDArray[np.float64]:
    """The positions nearest to `centres` that lie `gap` apart, within [0, length]."""
    from scipy.optimize import isotonic_regression

    steps = gap * np.arange(len(centres))
    return isotonic_regression(centres - steps).x.clip(0, length - steps[-1]) + steps
