"""Correlated random effects, each unit in the form that suits its own data.

A unit (a node, a dyad) has effects x ~ Normal(0, Σ), which are added to a base η. Its data act roughly like a Gaussian
factor on η + x with precision W and linear term b. The sampler sees u, and

    P = Σ⁻¹ + W = L Lᵀ,    x = L⁻ᵀ (L⁻¹ (b − W η) + u),    log density = log N(x; 0, Σ) − log det L.

That is exact for any fixed W and b: W = 0 is the non-centred form, and a large W the centred one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockfit.regression.density.cholesky import at, factorise, triangle_width, undo_factorising
from blockfit.regression.density.lanes import WIDTH, add_to, load, splat, store, total
from blockfit.regression.density.special import log
from blockfit.regression.density.tape import Matrix, Signal, Tape, fetch, inline


class Factors(NamedTuple):
    """W and b of every unit. `precision` has a row for each vector of units, holding the lower triangle of W."""

    precision: Matrix
    linear: Matrix

    @classmethod
    def zeros(cls, size: int, units: int) -> "Factors":
        return cls(np.zeros((units // WIDTH, triangle_width(size))), np.zeros((size, units)))

    def set_precision(self, rows: NDArray[np.int_], columns: NDArray[np.int_], values: NDArray[np.float64]) -> None:
        """Set W[rows[k], columns[k]] of each unit to values[k], for entries on or below the diagonal."""
        by_entry = self.precision.reshape(len(self.precision), -1, WIDTH).transpose(1, 0, 2)
        by_entry[rows * (rows + 1) // 2 + columns] = values.reshape(len(rows), -1, WIDTH)

    def diagonal(self, rows: NDArray[np.int_]) -> NDArray[np.float64]:
        return _entries(self.precision, rows, rows)


def _entries(triangles: Matrix, rows: NDArray[np.int_], columns: NDArray[np.int_]) -> NDArray[np.float64]:
    """Some entries of every unit's lower triangle, by entry and unit."""
    by_entry = triangles.reshape(len(triangles), -1, WIDTH)
    return by_entry[:, rows * (rows + 1) // 2 + columns].transpose(1, 0, 2).reshape(len(rows), -1)


class Effects(NamedTuple):
    free: Signal
    #: η, or an empty signal for zero.
    base: Signal
    #: Σ⁻¹.
    prior_precision: Signal
    factors: Factors
    result: Signal
    #: Each unit's log density, without the −½ log det Σ that all share.
    pointwise: Matrix
    # Kept for the backward pass, a row for each vector of units. The diagonal of `cholesky` is inverted.
    cholesky: Matrix
    half_solved: Matrix
    effects: Matrix
    #: Rows: the gradient in L, its running total in Σ⁻¹, and the gradients in u and in b.
    scratch: Matrix

    def conditional_sd(self, rows: NDArray[np.int_]) -> NDArray[np.float64]:
        """About how uncertain each unit's effect in these rows is, as of the last forward pass."""
        return _entries(self.cholesky, rows, rows)

    def variances(self) -> NDArray[np.float64]:
        """The diagonal of P⁻¹, by row and unit, as of the last forward pass."""
        size, units = self.free.value.shape
        inverse = np.zeros((size, size, units))
        for i in range(size):
            row = _entries(self.cholesky, np.full(i + 1, i), np.arange(i + 1))
            inverse[i, :i], inverse[i, i] = -row[i] * np.einsum("ku,kju->ju", row[:i], inverse[:i, :i]), row[i]
        return (inverse**2).sum(axis=0)


def add_effects(tape: Tape, free: Signal, base: Signal | None, precision: Signal, factors: Factors) -> Effects:
    size, units = free.value.shape
    stage = Effects(
        free=free,
        base=tape.signal(0, 0) if base is None else base,
        prior_precision=precision,
        factors=factors,
        result=tape.signal(size, units),
        pointwise=np.zeros((1, units)),
        cholesky=np.zeros_like(factors.precision),
        half_solved=np.zeros((units // WIDTH, size * WIDTH)),
        effects=np.zeros((units // WIDTH, size * WIDTH)),
        scratch=np.zeros((4, factors.precision.shape[1])),
    )
    tape.add(stage, *_KERNELS.get(size, (_forward_any, _backward_any)))
    return stage


@inline
def _mirrored(row: int, column: int) -> int:
    """Where any entry of a symmetric matrix starts."""
    return at(max(row, column), min(row, column))


@inline
def _forward(stage: Effects, size: int) -> float:
    prior, data, factor = stage.prior_precision.value, stage.factors.precision, stage.cholesky
    solved, effects, base = stage.half_solved, stage.effects, stage.base.value
    log_density = splat(0.0)
    for chunk in range(len(data)):
        unit = chunk * WIDTH
        log_jacobian, product = splat(0.0), splat(1.0)
        factorise(prior, size, data, factor, chunk)
        for i in range(size):
            linear = load(stage.factors.linear, i, unit)
            if base.size:
                for j in range(size):
                    linear -= load(data, chunk, _mirrored(i, j)) * load(base, j, unit)
            for j in range(i):
                linear -= load(factor, chunk, at(i, j)) * load(solved, chunk, j * WIDTH)
            inverse = load(factor, chunk, at(i, i))
            store(solved, chunk, i * WIDTH, linear * inverse)
            product *= inverse
            if i % 8 == 7 or i == size - 1:  # One logarithm serves as many factors as cannot overflow.
                log_jacobian, product = log_jacobian + log(product), splat(1.0)
        square = splat(0.0)
        for i in range(size - 1, -1, -1):
            x, cross = load(solved, chunk, i * WIDTH) + load(stage.free.value, i, unit), splat(0.0)
            for j in range(i + 1, size):
                x -= load(factor, chunk, at(j, i)) * load(effects, chunk, j * WIDTH)
                cross += prior[j, i] * load(effects, chunk, j * WIDTH)
            x *= load(factor, chunk, at(i, i))
            store(effects, chunk, i * WIDTH, x)
            store(stage.result.value, i, unit, x + load(base, i, unit) if base.size else x)
            square += x * (0.5 * prior[i, i] * x + cross)
        store(stage.pointwise, 0, unit, log_jacobian - square)
        log_density += log_jacobian - square
    return total(log_density)


_IN_FACTOR, _IN_PRIOR, _IN_FREE, _IN_LINEAR = range(4)


@inline
def _backward(stage: Effects, size: int) -> float:
    prior, data, factor = stage.prior_precision.value, stage.factors.precision, stage.cholesky
    effects, work = stage.effects, stage.scratch
    for k in range(size * (size + 1) // 2):
        store(work, _IN_PRIOR, k * WIDTH, splat(0.0))
    for chunk in range(len(data)):
        unit = chunk * WIDTH
        for i in range(size):
            in_free = load(stage.result.grad, i, unit)
            for j in range(size):
                in_free -= prior[i, j] * load(effects, chunk, j * WIDTH)
            for j in range(i):
                in_free -= load(factor, chunk, at(i, j)) * load(work, _IN_FREE, j * WIDTH)
            in_free *= load(factor, chunk, at(i, i))
            store(work, _IN_FREE, i * WIDTH, in_free)
            add_to(stage.free.grad, i, unit, in_free)
        for i in range(size - 1, -1, -1):
            in_linear, x = load(work, _IN_FREE, i * WIDTH), load(effects, chunk, i * WIDTH)
            for j in range(i + 1, size):
                in_linear -= load(factor, chunk, at(j, i)) * load(work, _IN_LINEAR, j * WIDTH)
            in_linear *= load(factor, chunk, at(i, i))
            store(work, _IN_LINEAR, i * WIDTH, in_linear)
            # Each triangular solve adds an outer product to the gradient in L, and log det L adds to its diagonal.
            for j in range(i + 1):
                outer = x * load(work, _IN_FREE, j * WIDTH) + in_linear * load(stage.half_solved, chunk, j * WIDTH)
                store(work, _IN_FACTOR, at(i, j), 0.0 - outer)
            add_to(work, _IN_FACTOR, at(i, i), 0.0 - load(factor, chunk, at(i, i)))
        if stage.base.value.size:
            for i in range(size):
                in_base = load(stage.result.grad, i, unit)
                for j in range(size):
                    in_base -= load(data, chunk, _mirrored(i, j)) * load(work, _IN_LINEAR, j * WIDTH)
                add_to(stage.base.grad, i, unit, in_base)
        undo_factorising(factor, chunk, size, work, _IN_FACTOR)
        for i in range(size):
            for j in range(i + 1):
                square = (0.5 if i == j else 1.0) * load(effects, chunk, i * WIDTH) * load(effects, chunk, j * WIDTH)
                add_to(work, _IN_PRIOR, at(i, j), load(work, _IN_FACTOR, at(i, j)) - square)
    for i in range(size):
        for j in range(i + 1):
            stage.prior_precision.grad[i, j] += total(load(work, _IN_PRIOR, at(i, j)))
    return 0.0


# With the size as a constant, the compiler unrolls the loops into the closed forms for one layer.
def _forward_one(address: int) -> float:
    return _forward(fetch(address, Effects), 1)


def _backward_one(address: int) -> float:
    return _backward(fetch(address, Effects), 1)


def _forward_two(address: int) -> float:
    return _forward(fetch(address, Effects), 2)


def _backward_two(address: int) -> float:
    return _backward(fetch(address, Effects), 2)


def _forward_any(address: int) -> float:
    stage = fetch(address, Effects)
    return _forward(stage, len(stage.free.value))


def _backward_any(address: int) -> float:
    stage = fetch(address, Effects)
    return _backward(stage, len(stage.free.value))


_KERNELS = {1: (_forward_one, _backward_one), 2: (_forward_two, _backward_two)}
