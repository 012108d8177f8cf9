"""Estimates with their intervals, one to a row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from blockfit.errors import InputError
from blockfit.plot import style
from blockfit.plot.estimates import ESTIMATE, is_fit, row_names

MAX_ROWS = 200
#: The height of a row, in inches.
ROW = 0.26


def effects(source: Any, *, scale: str = "response", title: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw means and 89% intervals. A dot is filled if its interval leaves out zero.

    Args:
        source: A fit, for the effects of its predictors or, if it has none, its assortativity. Or any table of a fit,
            such as `fit.assortativity()`, `fit.contrasts()` or rows of `fit.summary()`.
        scale: For a fit, "response" or "link", as in `Fit.effects`.
        title: The title.
        ax: The axes to draw on.
    """
    table, label = _of_fit(source, scale) if is_fit(source) else (source, "")
    if not isinstance(table, pd.DataFrame) or not set(ESTIMATE) <= set(table.columns):
        raise InputError(f"effects takes a fit, or one of its tables with the columns {', '.join(ESTIMATE)}.")
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"The table has {len(table):,} rows, and a plot takes 1 to {MAX_ROWS}. Pass some of them.")
    names, rows = style.labels(row_names(table)), np.arange(len(table))
    mean, lower, upper = table[ESTIMATE].to_numpy(dtype=float).T
    ax = style.panel(ax, title, 4.4 + style.name_inches(names), 1.1 + ROW * len(table))
    colour = style.PALETTE[0]
    ax.axvline(0, color=style.MUTED, linewidth=0.8)
    ax.hlines(rows, lower, upper, colors=colour, linewidths=1.8)
    ax.scatter(
        mean, rows, 30, np.where((lower > 0) | (upper < 0), colour, "white").tolist(), edgecolors=colour, zorder=3
    )
    ax.set_yticks(rows, names, **style.PLAIN)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.set_xlabel(f"{label}\nMean and 89% interval".strip(), fontsize=style.TEXT, **style.PLAIN)
    return ax


def _of_fit(fit: Any, scale: str) -> tuple[pd.DataFrame, str]:
    from blockfit.regression.answers.words import tie_unit

    table = fit.effects(scale=scale)
    if table.empty:
        return (fit.assortativity(), "Assortativity") if fit.design.groupings else (fit.summary(), "")
    if scale == "link":
        return table, "Slope on the link scale, per unit of the predictor"
    units = {tie_unit(layer) for layer in fit.design.layers}
    named = table.set_axis([f"{name}, {change}" for name, change in table["change"].items()])
    return named, f"Change in the {units.pop() if len(units) == 1 else 'expected tie'}"
