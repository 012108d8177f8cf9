"""The colours, text and figures that all plots share. Nothing here changes Matplotlib's global settings."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from blockfit.network import Network

#: Okabe and Ito's eight colours. Each later one is the colour farthest in CIELAB from all before it, under the worst
#: of normal vision, protanopia, deuteranopia and tritanopia (simulated as in Machado, Oliveira and Fernandes 2009).
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"),
    *("#663311", "#112288", "#AADD88", "#553366", "#882244", "#9988FF", "#00EEBB", "#999955"),
    *("#995544", "#DDCCEE", "#885577", "#6655CC", "#113322", "#DDBB55", "#AA3300", "#AA2299"),
    *("#EE7788", "#550066", "#DD4433", "#AAAACC", "#660044", "#7788DD", "#88BBAA", "#225588"),
)
#: Past eight groups colour alone is not enough, so each further eight get another shape.
MARKERS = "os^Dv"
INK, MUTED, RULE, UNOBSERVED = "#222222", "#666666", "#BBBBBB", "#F3D9A4"
NO_GROUPS = "#4A4F57"
#: Font sizes in points.
TITLE, TEXT, SMALL = 11, 9, 7.5
#: Only this many groups, the largest, are named.
MAX_NAMED = 40
NAME_LETTERS = 48
#: Up to this many nodes are named.
MAX_IDS = 30
#: More groups than this are named in small type.
FEW = 10
#: Up to this many groups have their long names wrapped.
VERY_FEW = 6
#: Users' text is drawn as typed, even with dollar signs in it.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

SEQUENTIAL = ListedColormap(np.vstack([np.ones(4), colormaps["Blues"](np.linspace(0.02, 1, 255))]), "ties")
DIVERGING = colormaps["RdBu"]


def colours(n_groups: int) -> NDArray[np.float64]:
    """An RGBA row for each group."""
    return to_rgba_array(PALETTE)[np.arange(n_groups) % len(PALETTE)]


def marker(group: int) -> str:
    return MARKERS[group // 8 % len(MARKERS)]


def colour_scale(low: float, high: float) -> tuple[Colormap, Normalize]:
    """White at zero, blue above it and red below."""
    reach = max(high, -low) or 1.0
    palette, norm = (DIVERGING, Normalize(-reach, reach)) if low < 0 else (SEQUENTIAL, Normalize(0, reach))
    return palette.with_extremes(bad=UNOBSERVED), norm


def interpolation(ax: Axes, cells: int) -> str:
    """Crisp cells, unless the panel has so few pixels that some rows would get none."""
    return "none" if cells <= min(ax.bbox.width, ax.bbox.height) else "auto"


def ink_on(background: ArrayLike) -> str:
    """The text colour that can be read on an RGB(A) background."""
    return "white" if np.asarray(background)[:3] @ [0.2126, 0.7152, 0.0722] < 0.54 else INK


def labels(names: Sequence[Any], width: int = NAME_LETTERS, lines: int = 1) -> list[str]:
    """Names that fit `lines` lines of `width` letters. Long ones lose their middle, unless two would then be alike."""
    texts = [" ".join(str(name).split()) for name in names]
    short = [_shortened(text, width * lines) for text in texts]
    if len(set(short)) < len(set(texts)):
        return labels(names, width + 8, lines)
    return short if lines == 1 else [textwrap.fill(text, width) for text in short]


def node_names(network: Network) -> list[str]:
    """The ids to write beside the nodes, or none if there are too many to read."""
    return labels(network.nodes.index.tolist(), 16) if network.n_nodes <= MAX_IDS else []


def _shortened(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    start, end = text[: room // 2], text[1 - room // 2 :]
    return f"{start.rsplit(' ', 1)[0]} … {end.split(' ', 1)[-1]}"


def new_figure(width: float, height: float) -> Figure:
    """A figure, sized in inches, that `pyplot.show` and notebooks know about."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08, compress=True))


def panel(ax: Axes | None, title: str | None, width: float, height: float) -> Axes:
    """The user's axes, or those of a new figure, with the title set."""
    ax = ax or new_figure(width, height).add_subplot()
    if title:
        ax.set_title(title, fontsize=TITLE, wrap="$" not in title, **PLAIN)
    ax.tick_params(labelsize=TEXT, color=RULE)
    ax.spines[:].set(color=RULE, linewidth=0.8)
    return ax


def grid(count: int, columns: int, width: float, height: float, title: str | None) -> tuple[Figure, list[Axes]]:
    """A figure of panels that each have this size."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = new_figure(columns * width, rows * height + 0.3)
    if title:
        figure.suptitle(title, fontsize=TITLE, wrap="$" not in title, **PLAIN)
    return figure, [panel(figure.add_subplot(rows, columns, k + 1), None, 0, 0) for k in range(count)]


def caption(ax: Axes, text: str) -> None:
    """Say under a panel what it shows."""
    ax.set_xlabel(text, fontsize=SMALL, color=MUTED, **PLAIN)


def colour_bar(ax: Axes, image: ScalarMappable, label: str, clipped: bool = False, whole: bool = False) -> None:
    """`clipped` says that some values lie past its end, and `whole` that they are all whole numbers."""
    extend = "neither" if not clipped else "both" if (image.norm.vmin or 0) < 0 else "max"
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.15, 0.03, 0.7)), extend=extend)
    bar.locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole)
    bar.set_label(labels([label], 48)[0], fontsize=TEXT, **PLAIN)
    bar.ax.ticklabel_format(axis="y", scilimits=(-4, 6), useMathText=True)
    bar.ax.yaxis.set_offset_position("left")
    bar.ax.yaxis.get_offset_text().set_fontsize(SMALL)
    bar.ax.tick_params(labelsize=SMALL, color=RULE)
    bar.ax.spines[:].set_visible(False)


def largest(sizes: NDArray[Any]) -> NDArray[np.intp]:
    """The groups that get named, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:MAX_NAMED])


def legend(
    owner: Axes | Figure, names: Sequence[Any], sizes: NDArray[Any], title: str, shape: str | None = None, **place: Any
) -> None:
    """A key to the groups' colours, and to their shapes unless one `shape` serves for all."""
    named, colour = largest(sizes), colours(len(names))
    keys = [Line2D([], [], ls="", marker=shape or marker(g), ms=7, color=colour[g], mew=0) for g in named]
    title = labels([title], 40)[0]
    if len(named) < len(names):
        title = f"{title} (the {len(named)} largest of {len(names):,})".strip()
    texts = labels([names[g] for g in named], lines=2 if len(named) <= VERY_FEW else 1)
    size = name_size(len(named))
    spacing: dict[str, Any] = {"handletextpad": 0.2, "columnspacing": 1.0, "labelspacing": 0.35}
    key = owner.legend(keys, texts, title=title, title_fontsize=TEXT, fontsize=size, frameon=False, **spacing, **place)
    for text in (*key.get_texts(), key.get_title()):
        text.set(**PLAIN)


def legend_shape(names: Sequence[Any], inches: float) -> tuple[int, float]:
    """The columns of a legend that may be this wide, and the height that it then needs."""
    count = min(len(names), MAX_NAMED)
    column = 0.5 + name_inches(names, name_size(count))
    rows = -(-count // max(1, int(inches / column)))
    wrapped = sum(len(str(name)) > NAME_LETTERS for name in names) if count <= VERY_FEW else 0
    return -(-count // rows), 0.35 + 0.17 * (rows + min(rows, wrapped))


def row_labels(names: Sequence[Any]) -> tuple[list[str], float]:
    """Names to stand beside the rows of a matrix, wrapped if they are few, and about how many inches wide they are."""
    texts = labels(names, 26, 3) if len(names) <= VERY_FEW else labels(names)
    return texts, name_inches("\n".join(texts).split("\n"), name_size(len(names)))


def name_size(count: int) -> float:
    """The font size for the names of this many groups."""
    return TEXT if count <= FEW else SMALL


def name_inches(names: Sequence[Any], size: float = TEXT) -> float:
    """About how wide the longest name is drawn."""
    return min(NAME_LETTERS, max((len(str(name)) for name in names), default=0)) * 0.55 * size / 72


def scatter(ax: Axes, points: NDArray[Any], groups: NDArray[Any] | None, area: float) -> None:
    """Points with the colour and shape of their group. Without groups they are grey, which no group is."""
    if groups is None:
        colour, shapes = to_rgba_array([NO_GROUPS]).repeat(len(points), axis=0), np.zeros(len(points), int)
    else:
        colour, shapes = colours(groups.max(initial=0) + 1)[groups], groups // 8 % len(MARKERS)
    for shape in np.unique(shapes):
        # In a random order, so that no group is always on top.
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(shapes == shape))
        rim: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.4 if area > 20 else 0}
        x, y = points[chosen].T
        ax.scatter(x, y, area, colour[chosen], marker=MARKERS[shape], zorder=2, rasterized=len(points) > 5000, **rim)
