"""Predictors' slopes: their default priors, and the check that the data can tell them apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blockfit.errors import InputError
from blockfit.regression.columns import Scope
from blockfit.regression.formula import Formula
from blockfit.regression.pairs import Array
from blockfit.regression.parameters import Parameter, Parameters, Row
from blockfit.regression.priors import Normal

STANDARD_SD = 1.5


@dataclass
class Slopes:
    formula: Formula
    #: A row for each slope, over the nodes or over the sample of pairs.
    columns: Array
    means: Array
    sds: Array
    #: The covariance of the slopes that independent standard normals on the standardised terms imply.
    prior_covariance: Array

    @classmethod
    def learn(cls, formula: Formula, scope: Scope, weights: Array) -> Slopes:
        values = formula.learn(scope)
        formula.require_complete(values, scope)
        columns = formula.columns(values, len(weights))
        means = columns @ weights
        sds = np.sqrt((columns - means[:, None]) ** 2 @ weights)
        for k in np.flatnonzero(sds <= 1e-12 * np.abs(means))[:1]:
            raise InputError(
                f"The {formula.role} predictor {formula.names[k]!r} is constant, so it can have no effect."
            )
        if not formula.names:
            return cls(formula, columns, means, sds, np.zeros((0, 0)))
        standard = (columns - means[:, None]) / sds[:, None]
        weighted = standard * weights
        features = formula.standard_features(values, weights)
        loadings = np.linalg.lstsq(weighted @ standard.T, weighted @ features.T)[0] / sds[:, None]
        return cls(formula, columns, means, sds, loadings @ loadings.T)

    def add_parameters(self, parameters: Parameters, unit: float, index: Callable[[Row], Row]) -> NDArray[np.int64]:
        """Enter the slopes, each under the row that `index` makes of its plain one, and return their positions."""
        role, spreads = self.formula.role, np.sqrt(np.diag(self.prior_covariance))
        positions = np.zeros(len(spreads), np.int64)
        for k, name in enumerate(self.formula.names):
            prior = Normal(0, 2.5 if parameters.preset else STANDARD_SD * unit * spreads[k])
            row = index(Row(role, (name,), (f"{role}_term",)))
            positions[k] = parameters.add(Parameter(row, prior, unit=unit / self.sds[k]))
        joint = [
            k for k, position in enumerate(positions) if not (parameters.preset or parameters[position].overridden)
        ]
        correlation = (self.prior_covariance / np.outer(spreads, spreads))[np.ix_(joint, joint)]
        for k, weights in zip(joint, np.linalg.inv(np.linalg.cholesky(correlation)), strict=True):
            used = {
                int(positions[m]): w * spreads[k] / spreads[m]
                for m, w in zip(joint, weights, strict=True)
                if abs(w) > 1e-7
            }
            parameters[positions[k]].combination = used if len(used) > 1 else {}
        return positions


def require_independent(names: Sequence[str], columns: Array, cells: dict[str, NDArray[np.int64]]) -> None:
    """Refuse a column that is a linear combination of earlier ones and of the block cells, over the same pairs."""
    count = columns.shape[1]
    centred = columns - columns.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1)
    for k in np.flatnonzero(lengths <= 1e-12 * np.linalg.norm(columns, axis=1))[:1]:
        raise InputError(f"The predictor {names[k]} is constant over the observed pairs, so it can have no effect.")
    centred /= lengths[:, None]
    gram = centred @ centred.T
    _refuse_dependent(names, gram, [])
    for description, cell in cells.items():
        sums = centred @ csr_array((np.ones(count), cell, np.arange(count + 1)))
        explained = sums / np.maximum(np.bincount(cell), 1) @ sums.T
        _refuse_dependent(names, gram - explained, [description])


def _refuse_dependent(names: Sequence[str], gram: Array, also: list[str]) -> None:
    for k, name in enumerate(names):
        shares = np.linalg.solve(gram[:k, :k], gram[:k, k])
        if gram[k, k] - shares @ gram[:k, k] < 1e-10:
            others = [names[m] for m in np.flatnonzero(np.abs(shares) > 1e-4).tolist()] + also
            raise InputError(
                f"The predictor {name} is collinear with {' and '.join(others)}, so the data cannot tell their effects "
                "apart. Leave one out."
            )
