"""From the parameters of a covariance matrix to the matrix, its inverse, and the −½ log det Σ of each unit."""

import math
from typing import NamedTuple

import numpy as np

from blockfit.regression.covariance import Covariance
from blockfit.regression.density.recipes import Recipe
from blockfit.regression.density.tape import Integers, Matrix, Signal, Tape, address_of, call, fetch, inline

_STEP = 1e-100


class Building(NamedTuple):
    parameters: Signal
    positions: Integers
    recipe: Recipe
    recipe_kernel: int
    recipe_address: int
    rows: Integers
    result: Signal


def add_covariance(tape: Tape, parameters: Signal, covariance: Covariance, rows: Integers | None = None) -> Signal:
    """The matrix, with its rows and columns in the order of `rows` if that is given."""
    recipe, result = covariance.empty_recipe(), tape.signal(covariance.size, covariance.size)
    calls, order = (address_of(covariance.recipe), tape.hold(recipe)), np.arange(covariance.size)
    stage = Building(parameters, covariance.positions, recipe, *calls, order if rows is None else rows, result)
    tape.add(stage, _build, _build_backward)
    return result


@inline
def _follow_recipe(stage: Building, stepped: int) -> None:
    for k in range(len(stage.positions)):
        stage.recipe.values[k] = complex(stage.parameters.value[0, stage.positions[k]], _STEP if k == stepped else 0.0)
    call(stage.recipe_kernel, stage.recipe_address)


def _build(address: int) -> float:
    stage = fetch(address, Building)
    _follow_recipe(stage, -1)
    for i in range(len(stage.rows)):
        for j in range(len(stage.rows)):
            stage.result.value[i, j] = stage.recipe.matrix[stage.rows[i], stage.rows[j]].real
    return 0.0


def _build_backward(address: int) -> float:
    stage = fetch(address, Building)
    for k in range(len(stage.positions)):
        _follow_recipe(stage, k)
        change = 0.0
        for i in range(len(stage.rows)):
            for j in range(len(stage.rows)):
                change += stage.result.grad[i, j] * stage.recipe.matrix[stage.rows[i], stage.rows[j]].imag
        stage.parameters.grad[0, stage.positions[k]] += change / _STEP
    return 0.0


class Inverting(NamedTuple):
    covariance: Signal
    units: int
    result: Signal
    scratch: Matrix


def add_precision(tape: Tape, covariance: Signal, size: int, units: int) -> Signal:
    """The inverse of the first `size` rows and columns."""
    result = tape.signal(size, size)
    tape.add(Inverting(covariance, units, result, np.zeros((size, size))), _invert, _invert_backward)
    return result


def _invert(address: int) -> float:
    stage = fetch(address, Inverting)
    inverse, size = stage.result.value, len(stage.result.value)
    for i in range(size):
        for j in range(size):
            inverse[i, j] = stage.covariance.value[i, j]
    # Gauss–Jordan needs no pivoting on a positive definite matrix, and its pivots multiply to the determinant.
    log_determinant = 0.0
    for k in range(size):
        log_determinant += math.log(inverse[k, k])
        scale = 1 / inverse[k, k]
        inverse[k, k] = 1.0
        for j in range(size):
            inverse[k, j] *= scale
        for i in range(size):
            if i != k:
                multiple, inverse[i, k] = inverse[i, k], 0.0
                for j in range(size):
                    inverse[i, j] -= multiple * inverse[k, j]
    return -0.5 * stage.units * log_determinant


@inline
def _add_product(sign: float, left: Matrix, right: Matrix, target: Matrix) -> None:
    for i in range(len(left)):
        for k in range(len(left)):
            for j in range(len(left)):
                target[i, j] += sign * left[i, k] * right[k, j]


def _invert_backward(address: int) -> float:
    covariance, units, result, scratch = fetch(address, Inverting)
    # With Q = Σ⁻¹ and Q̄ its gradient, the gradient in Σ is −(Q Q̄ + ½ units·I) Q.
    for i in range(len(scratch)):
        for j in range(len(scratch)):
            scratch[i, j] = 0.5 * units if i == j else 0.0
    _add_product(1.0, result.value, result.grad, scratch)
    _add_product(-1.0, scratch, result.value, covariance.grad)
    return 0.0
