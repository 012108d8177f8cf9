"""The likelihood of a dyad's binary ties in several layers, in coordinates that say almost nothing about dyad_sd.

A tie is present when η + d + ε > 0. Logistic noise is normal noise of a random variance λ (Andrews and Mallows 1974),
so d + ε = L e, where L Lᵀ = Σ + diag λ and e is standard normal. Given the earlier ones, each tie confines its own e to
one side of a bound a. As in Genz (1992), the sampler moves a standard normal u that stands for the quantile there,

    Φ(e) = Φ(u) Φ(a),    and the tie adds log Φ(a) to the log density.

The effects of other layers are given. They take the first rows of Σ, and fix their e.
"""

from typing import NamedTuple

import numpy as np

from blockfit.regression.density.cholesky import at, factorise, triangle_width, undo_factorising
from blockfit.regression.density.lanes import WIDTH, Lanes, absolute, add_to, load, splat, store, total, where_less
from blockfit.regression.density.special import (
    clip,
    log,
    logistic_noise_sd,
    normal_height,
    normal_quantile,
    normal_shares,
)
from blockfit.regression.density.tape import Integers, Matrix, Signal, Tape, fetch, inline

#: Vectors of dyads that go through each step together, so that the processor can overlap their long waits.
_BLOCK = 16
#: Two normal tails from this far out can still be multiplied.
_FAR = 25.0


class Thresholds(NamedTuple):
    #: η for every row of Σ, and η + d for the rows that are given.
    predictor: Signal
    given: Signal
    covariance: Signal
    #: By binary row: +1 for a tie, −1 for none, 0 if not observed.
    signs: Matrix
    #: u for each binary row but the last, whose e nothing needs, then the standard normals that set λ.
    free: Signal
    #: By binary row, the row of `free` that sets its λ, or −1 for the probit.
    mixers: Integers
    pointwise: Matrix
    # Working memory, with a row for each vector of a block.
    noise: Matrix
    factor: Matrix
    e: Matrix
    #: By binary row: the distance to the bound, the slopes of log Φ(a) and of e in it, of e in u, and of λ.
    slopes: Matrix
    #: Rows: the gradient in L, its running total in Σ, and the gradient in e.
    scratch: Matrix


_DISTANCE, _WEIGHT_SLOPE, _BOUND_SLOPE, _FREE_SLOPE, _NOISE_SLOPE, _N_SLOPES = range(6)
_IN_FACTOR, _IN_COVARIANCE, _IN_E = range(3)


def n_coordinates(links: list[str]) -> int:
    """Of one dyad, whose binary rows have these links."""
    return max(len(links) - 1, 0) + links.count("logit")


def add_thresholds(
    tape: Tape, predictor: Signal, given: Signal, covariance: Signal, signs: Matrix, links: list[str], free: Signal
) -> Matrix:
    """Return the array that will hold each dyad's log density, which includes that of its free coordinates."""
    size, logit, pointwise = len(covariance.value), np.array(links) == "logit", np.zeros((1, signs.shape[1]))
    mixers = np.where(logit, len(links) - 2 + np.cumsum(logit), -1)
    widths = triangle_width(size), triangle_width(size), size * WIDTH, len(links) * _N_SLOPES * WIDTH
    memory = *(np.zeros((_BLOCK, width)) for width in widths), np.zeros((3, triangle_width(size)))
    tape.add(Thresholds(predictor, given, covariance, signs, free, mixers, pointwise, *memory), _thresholds)
    return pointwise


@inline
def _slot(tie: int, kind: int) -> int:
    return (tie * _N_SLOPES + kind) * WIDTH


@inline
def _explained(stage: Thresholds, chunk: int, i: int) -> Lanes:
    """What the earlier rows' e add to row i."""
    part = splat(0.0)
    for j in range(i):
        part += load(stage.factor, chunk, at(i, j)) * load(stage.e, chunk, j * WIDTH)
    return part


@inline
def _prepare(stage: Thresholds, chunk: int, m: int) -> None:
    """Find λ, L and the given rows' e, and start the dyads' log density with that of their free coordinates."""
    n_given, squares = len(stage.given.value), splat(0.0)
    for row in range(len(stage.free.value)):
        squares += load(stage.free.value, row, m) * load(stage.free.value, row, m)
        add_to(stage.free.grad, row, m, 0.0 - load(stage.free.value, row, m))
    store(stage.pointwise, 0, m, -0.5 * squares)
    for tie in range(len(stage.mixers)):
        sd, slope = splat(1.0), splat(0.0)
        if stage.mixers[tie] >= 0:
            sd, slope = logistic_noise_sd(load(stage.free.value, stage.mixers[tie], m))
        store(stage.noise, chunk, at(n_given + tie, n_given + tie), sd * sd)
        store(stage.slopes, chunk, _slot(tie, _NOISE_SLOPE), 2.0 * sd * slope)
    factorise(stage.covariance.value, len(stage.covariance.value), stage.noise, stage.factor, chunk)
    for i in range(n_given):
        rest = load(stage.given.value, i, m) - load(stage.predictor.value, i, m) - _explained(stage, chunk, i)
        store(stage.e, chunk, i * WIDTH, rest * load(stage.factor, chunk, at(i, i)))


@inline
def _confine(stage: Thresholds, chunk: int, m: int, tie: int) -> None:
    i, sign = len(stage.given.value) + tie, load(stage.signs, tie, m)
    distance = (load(stage.predictor.value, i, m) + _explained(stage, chunk, i)) * load(stage.factor, chunk, at(i, i))
    exact = where_less(absolute(sign), 0.5, _FAR, sign * distance)
    bound = clip(exact, -_FAR, _FAR)
    inside, outside, height = normal_shares(bound)
    rise = height / inside
    add_to(stage.pointwise, 0, m, log(inside) + rise * (exact - bound))
    store(stage.slopes, chunk, _slot(tie, _DISTANCE), distance)
    store(stage.slopes, chunk, _slot(tie, _WEIGHT_SLOPE), sign * rise)
    if tie + 1 < len(stage.signs):
        below, above, free_height = normal_shares(clip(load(stage.free.value, tie, m), -_FAR, _FAR))
        quantile = normal_quantile(below * inside, outside + inside * above)
        # A tie bounds its e from below, so the quantile is that of −e.
        flip, stretch = where_less(0.5, sign, -1.0, 1.0), 1.0 / normal_height(quantile)
        store(stage.e, chunk, i * WIDTH, flip * quantile)
        store(stage.slopes, chunk, _slot(tie, _BOUND_SLOPE), flip * sign * below * height * stretch)
        store(stage.slopes, chunk, _slot(tie, _FREE_SLOPE), flip * inside * free_height * stretch)


@inline
def _pass_back(stage: Thresholds, chunk: int, m: int) -> None:
    size, n_given, work, slopes = len(stage.covariance.value), len(stage.given.value), stage.scratch, stage.slopes
    for i in range(size):
        store(work, _IN_E, i * WIDTH, splat(0.0))
    for i in range(size - 1, -1, -1):
        tie, in_e, inverse = i - n_given, load(work, _IN_E, i * WIDTH), load(stage.factor, chunk, at(i, i))
        if tie >= 0:
            in_distance = load(slopes, chunk, _slot(tie, _WEIGHT_SLOPE))
            in_mean = (in_distance + in_e * load(slopes, chunk, _slot(tie, _BOUND_SLOPE))) * inverse
            store(work, _IN_FACTOR, at(i, i), 0.0 - in_mean * load(slopes, chunk, _slot(tie, _DISTANCE)))
            if i + 1 < size:
                add_to(stage.free.grad, tie, m, in_e * load(slopes, chunk, _slot(tie, _FREE_SLOPE)))
        else:
            in_mean = 0.0 - in_e * inverse
            store(work, _IN_FACTOR, at(i, i), in_mean * load(stage.e, chunk, i * WIDTH))
            add_to(stage.given.grad, i, m, 0.0 - in_mean)
        add_to(stage.predictor.grad, i, m, in_mean)
        for j in range(i):
            store(work, _IN_FACTOR, at(i, j), in_mean * load(stage.e, chunk, j * WIDTH))
            add_to(work, _IN_E, j * WIDTH, in_mean * load(stage.factor, chunk, at(i, j)))
    undo_factorising(stage.factor, chunk, size, work, _IN_FACTOR)
    for entry in range(0, work.shape[1], WIDTH):
        add_to(work, _IN_COVARIANCE, entry, load(work, _IN_FACTOR, entry))
    for tie in range(len(stage.mixers)):
        if stage.mixers[tie] >= 0:
            in_noise = load(work, _IN_FACTOR, at(n_given + tie, n_given + tie))
            add_to(stage.free.grad, stage.mixers[tie], m, in_noise * load(slopes, chunk, _slot(tie, _NOISE_SLOPE)))


def _thresholds(address: int) -> float:
    stage = fetch(address, Thresholds)
    width, log_density = stage.signs.shape[1], splat(0.0)
    for entry in range(0, stage.scratch.shape[1], WIDTH):
        store(stage.scratch, _IN_COVARIANCE, entry, splat(0.0))
    for start in range(0, width, _BLOCK * WIDTH):
        count = min(_BLOCK, (width - start) // WIDTH)
        for chunk in range(count):
            _prepare(stage, chunk, start + chunk * WIDTH)
        for tie in range(len(stage.signs)):
            for chunk in range(count):
                _confine(stage, chunk, start + chunk * WIDTH, tie)
        for chunk in range(count):
            _pass_back(stage, chunk, start + chunk * WIDTH)
            log_density += load(stage.pointwise, 0, start + chunk * WIDTH)
    for i in range(len(stage.covariance.value)):
        for j in range(i + 1):
            stage.covariance.grad[i, j] += total(load(stage.scratch, _IN_COVARIANCE, at(i, j)))
    return total(log_density)
