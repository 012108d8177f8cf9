"""A user's columns as a model sees them: numbers, or categories with text labels."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError

#: Numbers with NaN where missing, or categories.
Values: TypeAlias = NDArray[np.float64] | pd.Categorical


class Scope(Protocol):
    """Where a formula finds its columns: among the nodes, or among some pairs."""

    def column(self, name: str) -> Values: ...

    def ends(self, function: str) -> tuple[Scope, NDArray[np.integer], NDArray[np.integer]]:
        """The scope of the nodes, and each pair's sender and receiver in it."""

    def place(self, row: int) -> str:
        """The node or pair, for a message."""


def as_values(column: Any, name: str) -> Values:
    """A user's column as numbers or categories."""
    series = pd.Series(column)
    if pd.api.types.is_numeric_dtype(series):
        return series.to_numpy(float, na_value=np.nan)
    if series.dtype.kind in "Mm":
        raise InputError(f"The column {name!r} holds dates or times. Turn it into a number, such as an age in years.")
    categories = distinct_categories(series)
    is_number = pd.to_numeric(categories.categories.astype(str), errors="coerce").notna()
    if (
        not isinstance(series.dtype, pd.CategoricalDtype)
        and 5 <= is_number.sum() < len(is_number) < 2 * is_number.sum()
    ):
        slip = categories.categories[~is_number][0]
        raise InputError(
            f"The column {name!r} holds numbers, but also {slip!r}. Correct that value, or leave it empty."
        )
    return categories


def distinct_categories(values: Any) -> pd.Categorical:
    """Values that print alike, such as a spreadsheet's number 1 and its text "1", are one category."""
    categories = pd.Categorical(values).remove_unused_categories()
    labels = categories.categories.map(label_of)
    codes = np.r_[pd.factorize(labels)[0], -1][categories.codes]
    return pd.Categorical.from_codes(codes, categories.categories[~labels.duplicated()], categories.ordered)


def as_categories(values: Any) -> pd.Categorical:
    """Any column as categories with text labels. Whole numbers lose their point."""
    categories = distinct_categories(values)
    return categories.rename_categories([label_of(level) for level in categories.categories])


def label_of(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
