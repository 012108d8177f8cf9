"""The block matrix, with its numbers written in."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from blockfit.errors import InputError
from blockfit.plot import style
from blockfit.plot.cells import cells_of
from blockfit.plot.estimates import fitted_blocks, is_fit
from blockfit.plot.grouping import is_partition, network_and_groups, outcome_of
from blockfit.plot.numbers import written, written_alike, written_estimate

#: Past this many blocks the numbers could not be read, and the colour bar stands alone.
MAX_ANNOTATED, MAX_WITH_INTERVALS = 16, 6


def block_matrix(
    source: Any,
    by: Any = None,
    *,
    names: Any = None,
    outcome: str | None = None,
    layer: Any = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a block matrix, with the sender's block as the row.

    Args:
        source: A square matrix or DataFrame, a Partition, a fit, whose cells get their 89% intervals, or a network,
            whose observed block means are then drawn.
        by: For a network, its groups: by default the node column `block`. For a fit, a grouping: by default the first.
        names: The blocks' names, in the order of the matrix.
        outcome: For a network, the pair column to average, if there are several.
        layer: For a fit, one layer or wave. The default is the first layer, or the mean over waves.
        title: The title.
        ax: The axes to draw on.
    """
    label, bounds, observed = "", None, None
    if is_fit(source):
        if outcome is not None:
            raise InputError("For a fit, choose the outcome with layer=.")
        (table, bounds), label, seen, overshoots = fitted_blocks(source, by, layer)
        observed = seen if overshoots else None
    elif by is None and is_partition(source):
        table, label = source.block_matrix, "Mean per pair"
    elif by is None and isinstance(source, list | tuple | np.ndarray | pd.DataFrame):
        table = _square(source)
    else:
        network, groups = network_and_groups(source, by, needs_groups=True)
        assert groups is not None
        cells = cells_of(network, groups.codes, len(groups.names), outcome_of(source, outcome))
        table, label = pd.DataFrame(cells.means, groups.names, groups.names), cells.label
    if names is not None:
        if len(names) != len(table):
            raise InputError(f"There are {len(names)} names for {len(table)} blocks. Give one for each.")
        table = table.set_axis(list(names)).set_axis(list(names), axis=1)
    return draw_matrix(table, bounds, observed=observed, label=label, title=title, ax=ax)


def draw_matrix(
    table: pd.DataFrame,
    bounds: tuple[NDArray[Any], NDArray[Any]] | None = None,
    *,
    observed: NDArray[Any] | None = None,
    label: str = "",
    scale: tuple[float, float] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a labelled square table. `bounds` are the ends of its intervals, and `scale` those of its colours."""
    values, k = table.to_numpy(dtype=float), len(table)
    finite = values[np.isfinite(values)]
    texts = written_alike(values) if k <= MAX_ANNOTATED else []
    if bounds is not None and k <= MAX_WITH_INTERVALS:
        texts = [
            ["–" if np.isnan(cell[0]) else "\n".join(written_estimate(*cell)) for cell in row]
            for row in np.stack([values, *bounds], axis=2)
        ]
        if observed is not None:
            for r, s in np.argwhere(np.isfinite(observed)):
                texts[r][s] += f"\nobserved {written(observed[r, s])}"
    letters = max((len(line) for row in texts for text in row for line in text.split("\n")), default=0)

    step = -(-k // style.MAX_NAMED)
    ticks = np.arange(0, k, step)
    names, margin = style.row_labels(table.index[ticks].tolist())
    lines = 1 + max(name.count("\n") for name in names)
    # Slanted names of several lines need wide columns to pass each other.
    side = float(np.clip(k * max(0.17, 0.075 * letters + 0.1, 0.27 * lines * (lines > 1)), 2.4, 7))
    slanted = margin > side / len(ticks)
    given = ax is not None
    ax = style.panel(ax, title, side + margin + 1.6, side + 1 + slanted * margin * 0.75)
    if given:
        side = 0.85 * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi
        slanted = margin > side / len(ticks)
    palette, norm = style.colour_scale(*scale or (finite.min(initial=0), finite.max(initial=0)))
    image = ax.imshow(values, palette, norm, interpolation=style.interpolation(ax, k))
    style.colour_bar(ax, image, label)
    fitting = min(style.TITLE, side * 72 / k / (0.64 * letters + 0.8))
    for r, row in enumerate(texts):
        for s, text in enumerate(row):
            ink = style.ink_on(image.to_rgba(values[r : r + 1, s])[0])
            ax.text(s, r, text, ha="center", va="center", fontsize=fitting, color=ink, in_layout=False, **style.PLAIN)

    font: dict[str, Any] = {"fontsize": style.name_size(k), **style.PLAIN}
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_yticks(ticks, names, **font)
    ax.set_xticks(ticks, names, **font, **slant)
    ax.tick_params(length=0)
    if not np.allclose(values, values.T, atol=0, equal_nan=True):
        ax.set_ylabel("Sender", fontsize=style.TEXT)
        ax.set_xlabel("Receiver", fontsize=style.TEXT)
    return ax


def _square(matrix: Any) -> pd.DataFrame:
    try:
        table = pd.DataFrame(matrix).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"A block matrix holds only numbers ({error}). To draw a network's, add by=.") from error
    if table.empty or len(table) != table.shape[1]:
        raise InputError(
            f"A block matrix is square, and this is {len(table)} by {table.shape[1]}. For a network, add by=."
        )
    if table.index.equals(pd.RangeIndex(len(table))) and set(table.columns) != set(table.index):
        return table.set_axis(table.columns)
    return table[table.index] if table.index.is_unique and set(table.columns) == set(table.index) else table
