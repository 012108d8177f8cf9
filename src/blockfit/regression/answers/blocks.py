"""The block matrix, and the differences between its cells."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from blockfit.errors import InputError, resolve
from blockfit.regression.answers.averages import Averages, averages, typical_averages
from blockfit.regression.answers.observed import observed_averages, with_data
from blockfit.regression.answers.tables import (
    grouping_position,
    index_of,
    is_link_scale,
    layer_label,
    layer_level,
    summarise,
)
from blockfit.regression.answers.work import chunks
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

MOST_CONTRASTS = 50_000
#: A model whose mean tie is this many times the observed one is said to overshoot.
OVERSHOOT = 2


def summarise_cells(values: Array) -> pd.DataFrame:
    """A cell of unknown groups has no pairs in some draws, and is summarised over the others."""
    table, known = summarise(values), ~np.isnan(values)
    for cell in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        table.iloc[cell] = summarise(values[known[:, cell]][:, [cell]]).iloc[0]
    return table


def block_matrix(fit: Fit, name: str | None) -> pd.DataFrame:
    design, position = fit.design, grouping_position(fit.design, name)
    levels, layers = design.groupings[position].levels, averages(fit)
    labels = [(a, b, *layer_label(layer.name)) for a in levels for b in levels for layer in design.layers]
    values = np.stack([layer.cells[position] for layer in layers], axis=-1).reshape(-1, len(labels))
    table = summarise_cells(values).set_axis(index_of(labels, ["sender", "receiver", layer_level(design)]))
    if (seen := observed_averages(fit)) and design.groupings[position].unknown is None:
        table["observed"] = np.stack([layer.cells[position] for layer in seen], axis=-1).ravel()
    if errors := [layer.sampling_sds[position] for layer in layers if layer.sampling_sds]:
        table["sampling_sd"] = np.stack(errors, axis=-1).ravel()
    return table


def outcome_spans(design: Design) -> list[slice]:
    """The layers that each outcome has: its own, or all of its waves."""
    return [slice(None)] if design.layers[0].is_wave else [slice(k, k + 1) for k in range(len(design.layers))]


def pooled_table(fit: Fit, span: slice, position: int | None = None) -> pd.DataFrame:
    """A grouping's cells row by row, or else one row for all pairs, averaged over some waves or of one layer."""
    used = with_data(fit, range(len(fit.design.layers))[span])

    def pooled(layers: list[Averages]) -> Array:
        values = [layers[k].overall if position is None else layers[k].cells[position] for k in used]
        return np.ma.masked_invalid(values).mean(axis=0).filled(np.nan).reshape(len(values[0]), -1)

    seen = observed_averages(fit)
    return summarise_cells(pooled(averages(fit))).assign(observed=pooled(seen)[0] if seen else np.nan)


def overshoots(fit: Fit, span: slice) -> bool:
    """Whether the mean count that the model expects is far above the real one, as very wide dyad effects make it."""
    if fit.design.layers[span][0].family.name not in ("poisson", "binomial"):
        return False
    overall = pooled_table(fit, span).iloc[0]
    return bool(overall["mean"] > OVERSHOOT * overall.observed)


def cell_draws(fit: Fit, position: int) -> dict[str | None, Array]:
    """A grouping's cells over τ, by draw, sender and receiver: for each layer, or once for waves that share them."""
    design, values = fit.design, fit.flat()["parameters"]
    cells = [coefficients.cells[position] for coefficients in design.coefficients]
    shared = all(np.array_equal(cells[0], other) for other in cells)
    names = [None] if shared else [layer.name for layer in design.layers]
    return {name: values[:, cells[k]] / design.tau(values, k)[:, None, None] for k, name in enumerate(names)}


def _population_cells(fit: Fit, position: int) -> dict[str | None, Array]:
    """The block matrix's means, with the spread of the groups' populations.

    A cell is known far better for the sampled nodes, and with that spread a few busy nodes would pass for a difference
    between groups.
    """
    found = {}
    for layer, *both in zip(fit.design.layers, averages(fit), typical_averages(fit, position), strict=True):
        sampled, typical = (own.cells[position] for own in both)
        found[layer.name] = typical + np.ma.masked_invalid(sampled - typical).mean(axis=0).filled(np.nan)
    return found


def contrasts(fit: Fit, name: str | None, scale: str, against: tuple[str, str] | None) -> pd.DataFrame:
    design, position = fit.design, grouping_position(fit.design, name)
    levels, directed = design.groupings[position].levels, design.pairs.directed
    cells = [(k, m) for k in range(len(levels)) for m in range(0 if directed else k, len(levels))]
    if against is not None:
        if isinstance(against, str) or len(against) != 2:
            raise InputError(f"against takes a cell as two groups, such as {tuple(levels[:2])}, not {against!r}.")
        k, m = (levels.index(resolve("group", str(level), levels)) for level in against)
        base = cells.index((k, m) if directed else (min(k, m), max(k, m)))
        compared = [(cell, base) for cell in range(len(cells)) if cell != base]
    elif (count := len(cells) * (len(cells) - 1) // 2) > MOST_CONTRASTS:
        raise InputError(f"These groups have {count:,} contrasts. Name one cell to compare the others with: against=.")
    else:
        compared = list(combinations(range(len(cells)), 2))
    layers = cell_draws(fit, position) if is_link_scale(scale) else _population_cells(fit, position)
    values = np.stack([square[:, *np.transpose(cells)] for square in layers.values()], axis=-1)
    first, second = np.transpose(compared)
    parts = []
    for part in chunks(len(compared), values[:, 0].size):
        gaps = (values[:, first[part]] - values[:, second[part]]).reshape(len(values), -1)
        parts.append(summarise_cells(gaps).assign(p_positive=pd.DataFrame(gaps > 0).mask(np.isnan(gaps)).mean()))
    names = [f"{levels[k]} {'→' if directed else '–'} {levels[m]}" for k, m in cells]
    labels = [(names[a], names[b], *layer_label(layer)) for a, b in compared for layer in layers]
    return pd.concat(parts).astype(float).set_axis(index_of(labels, ["cell", "against", layer_level(design)]))
