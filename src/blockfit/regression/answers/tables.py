"""From draws to the tables that users read."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from blockfit.errors import InputError, resolve, unknown
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array
from blockfit.regression.parameters import Row
from blockfit.regression.sampling.diagnostics import LOWER, UPPER, interval

Label = tuple[Hashable, ...]


def summarise(values: Array, index: pd.Index | None = None, *, signed: bool = False) -> pd.DataFrame:
    """A row for each column of `values`, whose rows are draws."""
    lower, upper = interval(np.asfortranarray(values))
    table = pd.DataFrame({"mean": values.mean(axis=0), LOWER: lower, UPPER: upper}, index)
    return table.assign(p_positive=(values > 0).mean(axis=0)) if signed else table


def index_of(labels: Sequence[Label], names: Sequence[str]) -> pd.Index:
    """Labels may stop short of the last name. A level that no label reaches is dropped."""
    names = names[: max(map(len, labels), default=1)]
    if len(names) == 1:
        return pd.Index([label[0] for label in labels], name=names[0], tupleize_cols=False)
    padded = [(*label, *["all"] * (len(names) - len(label))) for label in labels]
    # Levels in order of appearance keep a model's own order through `unstack`.
    columns = (pd.Index(level, tupleize_cols=False) for level in zip(*padded, strict=True))
    codes, levels = zip(*map(pd.factorize, columns), strict=True)
    return pd.MultiIndex(levels, codes, names=names)


def table_of(columns: dict[Label, Array], names: Sequence[str], *, signed: bool = False) -> pd.DataFrame:
    """A row for each label's draws."""
    values = np.column_stack(list(columns.values())) if columns else np.zeros((1, 0))
    return summarise(values, index_of(list(columns), names), signed=signed)


def fixed_rows(design: Design) -> set[Row]:
    """The intercepts, cells and slopes."""
    return {design.parameters[k].row for coefficients in design.coefficients for k in coefficients.positions}


def layer_level(design: Design) -> str:
    return "wave" if design.layers[0].is_wave else "layer"


def layer_label(name: str | None) -> Label:
    """The end of a row's label: nothing, in a model with one layer."""
    return () if name is None else (name,)


def grouping_position(design: Design, name: str | None) -> int:
    names = [grouping.name for grouping in design.groupings]
    if not names:
        raise InputError("This model has no groups. Name them with blocks=.")
    if name is None and len(names) > 1:
        raise InputError(f"Name one of the model's groupings: {', '.join(names)}.")
    return 0 if name is None else names.index(resolve("grouping", name, names))


def is_link_scale(scale: str) -> bool:
    if scale not in ("response", "link"):
        raise unknown("scale", scale, ("response", "link"))
    return scale == "link"
