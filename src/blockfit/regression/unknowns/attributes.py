"""A node attribute that is unknown for some nodes, with the distribution that its values are drawn from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.regression.columns import Values, label_of
from blockfit.regression.pairs import Array, Nodes

#: Group codes or numbers. The last axis runs over the nodes for which an attribute is unknown.
Guesses: TypeAlias = NDArray[Any]

#: The scales on which a number may be normal, each with the way there and back, and its words.
SCALES: dict[str, tuple[Any, Any, str]] = {
    "plain": (np.positive, np.positive, "a normal distribution"),
    "log": (np.log, np.exp, "a log-normal distribution"),
    "log1p": (np.log1p, np.expm1, "a normal distribution of log(1 + x)"),
}


@dataclass(eq=False)
class Attribute:
    name: str
    #: Every node's code or number. Where it is unknown this is a stand-in, spread like the known values.
    values: NDArray[Any]
    #: The nodes for which it is unknown, in rising order.
    nodes: Nodes

    @property
    def key(self) -> str:
        """The entry of `Draws` that holds its guesses."""
        return f"unknown {self.name}"

    @property
    def law_key(self) -> str:
        """The entry of `Draws` that holds the parameters of its distribution."""
        return f"law of {self.name}"

    @cached_property
    def known(self) -> NDArray[Any]:
        return np.delete(self.values, self.nodes)

    def completed(self, guesses: Guesses) -> NDArray[Any]:
        """The value of every node, along the last axis."""
        whole = np.empty((*guesses.shape[:-1], len(self.values)), self.values.dtype)
        whole[:] = self.values
        whole[..., self.nodes] = guesses
        return whole

    def as_column(self, values: NDArray[Any]) -> Values:
        """Codes or numbers as a formula sees them."""
        return values

    def draw_law(self, guesses: Guesses, rng: np.random.Generator) -> Array:
        """The parameters of its distribution, from their posterior given the known values and these."""
        raise NotImplementedError

    def draw_guesses(self, law: Array, rng: np.random.Generator) -> Guesses:
        raise NotImplementedError


@dataclass(eq=False)
class Category(Attribute):
    """One of some levels, whose shares have a flat Dirichlet prior."""

    #: As the user's column holds them.
    levels: pd.Index

    @classmethod
    def of(cls, name: str, column: pd.Categorical) -> Category:
        return cls(name, *_filled(column.codes.astype(np.int32), column.codes < 0), column.categories)

    @classmethod
    def hidden(cls, name: str, n_levels: int, n_nodes: int) -> Category:
        nodes = np.arange(n_nodes)
        return cls(name, (nodes % n_levels).astype(np.int32), nodes, pd.RangeIndex(n_levels))

    @property
    def is_latent(self) -> bool:
        """Whether no label is known, so that the levels' order means nothing."""
        return len(self.nodes) == len(self.values)

    @cached_property
    def labels(self) -> list[str]:
        return [label_of(level) for level in self.levels]

    @cached_property
    def _numbers(self) -> Array | None:
        return self.levels.to_numpy(float) if pd.api.types.is_numeric_dtype(self.levels) else None

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.levels)

    def as_column(self, values: NDArray[Any]) -> Values:
        if self._numbers is not None:
            return self._numbers[values]
        return pd.Categorical.from_codes(values, dtype=self._dtype, validate=False)

    def draw_law(self, guesses: Guesses, rng: np.random.Generator) -> Array:
        weights = rng.standard_gamma(1.0 + np.bincount(np.concatenate([self.known, guesses]), None, len(self.levels)))
        return weights / weights.sum()

    def draw_guesses(self, law: Array, rng: np.random.Generator) -> Guesses:
        return rng.choice(len(law), len(self.nodes), p=law).astype(self.values.dtype)


@dataclass(eq=False)
class Quantity(Attribute):
    """A number that is normal on one of `SCALES`, with a flat prior on the mean and on the log of the sd."""

    scale: str

    @classmethod
    def of(cls, name: str, column: Array, scale: str) -> Quantity:
        return cls(name, *_filled(column.copy(), np.isnan(column)), scale)

    def standardised(self, guesses: Guesses, law: Array) -> Array:
        return (SCALES[self.scale][0](guesses) - law[0]) / law[1]

    def from_standard(self, scores: Array, law: Array) -> Guesses:
        return SCALES[self.scale][1](law[0] + law[1] * scores)

    def draw_law(self, guesses: Guesses, rng: np.random.Generator) -> Array:
        values = SCALES[self.scale][0](np.concatenate([self.known, guesses]))
        mean = values.sum() / len(values)
        sd = np.sqrt((values - mean) @ (values - mean) / rng.chisquare(len(values) - 1))
        return np.array([rng.normal(mean, sd / np.sqrt(len(values))), sd])

    def draw_guesses(self, law: Array, rng: np.random.Generator) -> Guesses:
        return self.from_standard(rng.standard_normal(len(self.nodes)), law)


def _filled(values: NDArray[Any], missing: NDArray[np.bool_]) -> tuple[NDArray[Any], Nodes]:
    """The values with evenly spaced quantiles of the known ones in the gaps, and where the gaps are."""
    nodes, known = np.flatnonzero(missing), np.sort(values[~missing])
    ranks = (np.random.default_rng(0).permutation(len(nodes)) + 0.5) * len(known) / len(nodes)
    values[nodes] = known[ranks.astype(int)]
    return values, nodes
