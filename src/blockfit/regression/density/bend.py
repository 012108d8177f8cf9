"""A change of variables that follows a curved ridge, or softens a wall.

    v = u + c(t),    t = axis · u,

where c is a cubic spline of vectors. The Jacobian is 1 + axis · c′(t), so one if c is at right angles to the axis.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.regression.density.binary import spline
from blockfit.regression.density.lanes import WIDTH, add_to, lanes, load, splat, store, total
from blockfit.regression.density.tape import Matrix, Signal, Tape, fetch, inline


class Bend(NamedTuple):
    #: One row, scaled so that the knots stand at whole numbers of t, with t = 0 in the middle.
    axis: Matrix
    #: A row for each knot, and one more at each end. Beyond the knots the curve goes on straight.
    coefficients: Matrix


class Bending(NamedTuple):
    bend: Bend
    source: Signal
    target: Signal
    #: One row: axis · coefficients.
    along: Matrix
    weights: Matrix


def add_bend(tape: Tape, bend: Bend, source: Signal) -> Signal:
    target = tape.signal(*source.value.shape)
    tape.add(Bending(bend, source, target, bend.axis @ bend.coefficients.T, np.zeros((3, WIDTH))), _forward, _backward)
    return target


@inline
def _weigh(stage: Bending) -> int:
    """Write the weights of four rows of coefficients, their slopes and their curvatures, and return the first row."""
    along, last = splat(0.0), len(stage.bend.coefficients) - 3
    for m in range(0, stage.source.value.shape[1], WIDTH):
        along += load(stage.bend.axis, 0, m) * load(stage.source.value, 0, m)
    place = total(along) + last / 2
    inside = min(place, float(last)) if place > 0 else 0.0
    cell = min(math.floor(inside), last - 1)
    weights, slopes = spline(inside - cell)
    store(stage.weights, 0, 0, weights + (place - inside) * slopes)
    store(stage.weights, 1, 0, slopes)
    store(stage.weights, 2, 0, (lanes(1, -2, 1, 0) + (inside - cell) * lanes(-1, 3, -3, 1)) * (1.0 * (place == inside)))
    return cell


@inline
def _curve(stage: Bending, cell: int, row: int, m: int) -> float:
    c, w = stage.bend.coefficients, stage.weights
    first = w[row, 0] * load(c, cell, m) + w[row, 1] * load(c, cell + 1, m)
    return first + w[row, 2] * load(c, cell + 2, m) + w[row, 3] * load(c, cell + 3, m)


@inline
def _stretch(stage: Bending, cell: int, row: int) -> float:
    return total(load(stage.weights, row, 0) * load(stage.along, 0, cell))


def _forward(address: int) -> float:
    stage = fetch(address, Bending)
    cell = _weigh(stage)
    for m in range(0, stage.source.value.shape[1], WIDTH):
        store(stage.target.value, 0, m, load(stage.source.value, 0, m) + _curve(stage, cell, 0, m))
    return math.log1p(_stretch(stage, cell, 1))


def _backward(address: int) -> float:
    stage = fetch(address, Bending)
    cell, along = _weigh(stage), splat(0.0)
    for m in range(0, stage.source.value.shape[1], WIDTH):
        along += load(stage.target.grad, 0, m) * _curve(stage, cell, 1, m)
    in_place = total(along) + _stretch(stage, cell, 2) / (1 + _stretch(stage, cell, 1))
    for m in range(0, stage.source.value.shape[1], WIDTH):
        add_to(stage.source.grad, 0, m, load(stage.target.grad, 0, m) + in_place * load(stage.bend.axis, 0, m))
    return 0.0
