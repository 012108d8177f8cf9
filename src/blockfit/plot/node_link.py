"""The network as dots and lines, beside its heat map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from blockfit.network import Network
from blockfit.plot import style
from blockfit.plot.cells import cells_of
from blockfit.plot.grouping import Grouping, network_and_groups, outcome_of
from blockfit.plot.heat_map import draw_adjacency, measures

#: Past this many nodes, groups are drawn in place of nodes.
MAX_NODES = 5000
#: Past these, a random sample of the ties is drawn, and laid out.
MAX_LINES, MAX_SPRINGS = 20_000, 300_000
MAX_ARROWS, MAX_GROUP_LINES = 300, 500
#: In points. A small group's few ties must not vanish beside those of the large groups.
THINNEST_LINE = 0.4


def network(
    network: Any, by: Any = None, *, outcome: str | None = None, title: str | None = None, seed: int | None = 0
) -> Figure:
    """Draw the adjacency heat map beside a layout that is coloured by group.

    Past 5,000 nodes the layout shows a disc for each group or, without groups, the surroundings of the busiest node.

    Args:
        network: A network, anything that `read` takes, a Partition or a fit.
        by: The groups: a node column, a Partition, or a label for each node.
        outcome: The pair column to draw, if there are several.
        title: The title.
        seed: The layout's random start.
    """
    outcome = outcome_of(network, outcome)
    network, groups = network_and_groups(network, by)
    network.outcome_name(outcome)  # Refuse a wrong name before a figure exists.
    side, margin = measures(groups)
    width = 2 * side + margin + 1
    columns, key_height = (0, 0.0) if groups is None else style.legend_shape(groups.names, width)
    figure = style.new_figure(width, side + key_height + 0.8)
    left, right = (style.panel(ax, None, 0, 0) for ax in figure.subplots(1, 2))
    draw_adjacency(left, network, groups, outcome)
    draw_layout(right, network, groups, outcome, seed)
    if groups is not None:
        place: dict[str, Any] = {"loc": "outside lower center", "ncols": columns}
        shape = "o" if network.n_nodes > MAX_NODES else None
        style.legend(figure, groups.names, groups.sizes, groups.title, shape, **place)
    if title:
        figure.suptitle(title, fontsize=style.TITLE, wrap="$" not in title, **style.PLAIN)
    return figure


def draw_layout(ax: Axes, network: Network, groups: Grouping | None, outcome: str | None, seed: int | None) -> None:
    if groups is not None and network.n_nodes > MAX_NODES:
        _draw_groups(ax, network, groups, outcome)
    else:
        _draw_nodes(ax, network, groups, outcome, seed)
    ax.set(xticks=[], yticks=[], box_aspect=1)
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set_visible(False)


def _draw_nodes(ax: Axes, network: Network, groups: Grouping | None, outcome: str | None, seed: int | None) -> None:
    from blockfit.plot.layout import force_layout

    n, notes = network.n_nodes, []
    tied = (np.nan_to_num(network.totals(outcome)) != 0) & (network.senders != network.receivers)
    ties = np.array([network.senders[tied], network.receivers[tied]])
    if n > MAX_NODES:
        n, ties = _surroundings(n, ties)
        notes.append(f"The {n:,} nodes nearest to the busiest one.")
    total = ties.shape[1]
    ties = ties[:, np.random.default_rng(seed).choice(total, min(total, MAX_SPRINGS), replace=False)]
    points = force_layout(n, ties[0], ties[1], seed)
    lines = points[ties[:, :MAX_LINES].T]
    if total > MAX_LINES:
        notes.append(f"A random {MAX_LINES:,} of {total:,} ties.")
    area = float(np.clip(7000 / n, 4, 70))
    opacity = float(np.clip(12 / np.sqrt(len(lines) + 1), 0.06, 0.8))
    if network.directed and total <= MAX_ARROWS:
        gap = np.sqrt(area) / 2
        arrow = {"arrowstyle": "-|>", "color": style.MUTED, "alpha": opacity, "lw": 0.6, "shrinkA": gap, "shrinkB": gap}
        for start, end in lines:
            ax.annotate("", end, start, arrowprops=arrow | {"mutation_scale": 7}, zorder=1).set_in_layout(False)
    else:
        look: dict[str, Any] = {"colors": "#999999", "linewidths": 0.5, "alpha": opacity, "zorder": 1}
        ax.add_collection(LineCollection(list(lines), rasterized=total > 5000, **look))
    style.scatter(ax, points, None if groups is None else groups.codes, area)
    halo = [withStroke(linewidth=2, foreground="white")]
    above: dict[str, Any] = {"xytext": (0, 5), "textcoords": "offset points", "ha": "center", "va": "bottom"}
    for name, point in zip(style.node_names(network), points, strict=False):
        ax.annotate(name, point, fontsize=style.SMALL, color=style.INK, path_effects=halo, **above, **style.PLAIN)
    ax.margins(0.1 if n <= style.MAX_IDS else 0.05)
    style.caption(ax, " ".join(notes))


def _surroundings(n: int, ties: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    """The nodes that are fewest steps from the busiest one, renumbered, and the ties among them."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    graph = csr_array((np.ones(ties.shape[1], bool), tuple(ties)), shape=(n, n))
    busiest = np.bincount(ties.ravel(), minlength=n).argmax()
    nearest = breadth_first_order(graph, busiest, directed=False, return_predecessors=False)[: MAX_NODES // 5]
    number = np.full(n, -1, np.int32)
    number[nearest] = np.arange(len(nearest))
    ties = number[ties]
    return len(nearest), ties[:, ties.min(axis=0) >= 0]


def _draw_groups(ax: Axes, network: Network, groups: Grouping, outcome: str | None) -> None:
    """The groups as discs on a ring, in the order of the heat map."""
    sizes, k = groups.sizes, len(groups.names)
    cells = cells_of(network, groups.codes, k, outcome)
    totals = abs(cells.totals)
    first, second = np.triu_indices(k, 1)
    strength = (totals + totals.T)[first, second]
    strongest = np.argsort(strength)[-MAX_GROUP_LINES:]
    strongest = strongest[strength[strongest] > 0]
    share = strength[strongest] / strength.max(initial=0)

    # Each disc gets an arc of the ring that suits its size.
    radii = np.sqrt(sizes / sizes.max())
    arcs = (radii + 0.2) / (radii + 0.2).sum() * 2 * np.pi
    angles = np.cumsum(arcs) - arcs / 2
    radii *= min(0.4, 0.8 * np.sin(min(arcs.max(), np.pi) / 2))
    points = np.c_[-np.sin(angles), np.cos(angles)] * (k > 1)
    lines = list(points[np.c_[first[strongest], second[strongest]]])
    widths = share * np.clip(60 / k, 1, 8) / (1 if k < 10 or np.median(share) < 0.5 else 3) if len(share) else []
    widths = np.maximum(widths, THINNEST_LINE)
    ax.add_collection(LineCollection(lines, linewidths=widths, colors=style.MUTED, alpha=0.35, zorder=1))
    for point, radius, colour in zip(points, radii, style.colours(k), strict=True):
        ax.add_patch(Circle(point, radius, facecolor=colour, linewidth=0, zorder=2))
    ax.autoscale_view()
    note = f"Disc area: nodes in the group. Line width: {cells.outcome or 'ties'} between groups"
    cut = np.count_nonzero(strength) > MAX_GROUP_LINES
    style.caption(ax, note + (f"\n(the {MAX_GROUP_LINES} strongest lines)." if cut else "."))
