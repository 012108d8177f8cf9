"""The likelihood of directed binary ties, with the dyad effects integrated out.

All four outcomes of a dyad come from the one function in `pair_table`: an absent tie flips the sign of its η, and two
outcomes that differ flip the sign of ρ. A direction that was not observed has η = +∞, where its factor is one.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.regression.density.lanes import (
    WIDTH,
    Lanes,
    absolute,
    add_to,
    lanes,
    load,
    splat,
    store,
    total,
    where_less,
)
from blockfit.regression.density.pair_table import (
    LOWEST,
    POINTS,
    SPACING,
    fineness_for,
    pair_table,
)
from blockfit.regression.density.special import clip
from blockfit.regression.density.tape import Integers, Matrix, Reals, Signal, SingleMatrix, Tape, call, fetch, inline
from blockfit.regression.families import LATENT_VARIANCE

# Within this many cells of its edge, the table is approached but never left.
_MARGIN = 4.0
# Below the table, log P keeps falling by this much a cell, as the logistic curve does.
_FALL = SPACING * math.pi / math.sqrt(3)
_SQUARE = POINTS * POINTS


class Surface(NamedTuple):
    """The table at the current σ and ρ."""

    #: σ and ρ.
    spread: Signal
    latent_variance: float
    step: float
    n_correlations: int
    slices: SingleMatrix
    fill: int
    known: Integers
    #: Rows: log P, its slope in σ at fixed z, and its slope in ρ. Each holds the square for +ρ, then that for −ρ.
    blended: Matrix
    near: Integers
    weights: Matrix


def surface(tape: Tape, spread: Signal, link: str, n_ties: int = 0) -> Surface:
    """It is accurate enough for a sum over a network with `n_ties`."""
    table = pair_table(link, fineness_for(n_ties))
    known, near = np.zeros(len(table.slices), np.int64), np.zeros(16, np.int64)
    blended, weights = np.zeros((3, 2 * _SQUARE)), np.zeros((4, WIDTH))
    layout = table.step, table.n_correlations, table.slices
    return Surface(spread, LATENT_VARIANCE[link], *layout, tape.callback(table.fill), known, blended, near, weights)


@inline
def _lagrange(position: float, low: int, high: int, speed: float, weights: Matrix, row: int) -> int:
    """Write the cubic weights of four slices, and their slopes, and return the first slice."""
    if not low < position < high:
        position, speed = (float(high) if position > low else float(low)), 0.0
    cell = min(math.floor(position), high - 1)
    t = position - cell
    cubic, square, linear = lanes(-1 / 6, 0.5, -0.5, 1 / 6), lanes(0.5, -1, 0.5, 0), lanes(-1 / 3, -0.5, 1, -1 / 6)
    store(weights, row, 0, ((cubic * t + square) * t + linear) * t + lanes(0, 1, 0, 0))
    store(weights, row + 1, 0, ((3 * t * cubic + 2 * square) * t + linear) * speed)
    return cell - 1


@inline
def blend(table: Surface, side: int, low: int, high: int) -> float:
    """Interpolate the cells from `low` to `high` between 16 slices, for +ρ (side 0) or −ρ. NaN if that failed."""
    sd, rho, sign, w = table.spread.value[0, 0], table.spread.value[0, 1], 1 - 2 * side, table.weights
    middle, variance = table.n_correlations // 2, table.latent_variance
    along, last = math.asinh(sd / math.sqrt(variance)) / table.step, len(table.slices) // table.n_correlations - 2
    first_spread = _lagrange(along, 0, last, 1 / (table.step * math.sqrt(sd * sd + variance)), w, 0)
    across = middle + sign * math.atanh(rho) / table.step
    first_correlation = _lagrange(across, 1, table.n_correlations - 2, sign / (table.step * (1 - rho * rho)), w, 2)
    for k in range(16):
        # P is even in σ, so the slice before the first is the second.
        row = abs(first_spread + k // 4) * table.n_correlations + first_correlation + k % 4
        if not table.known[row]:
            if call(table.fill, row) != 0:
                return math.nan
            table.known[row] = 1
        table.near[k] = row
    for line in range(low, high):
        for cell in range(line * POINTS + low - low % WIDTH, line * POINTS + high, WIDTH):
            value, in_sd, in_rho = splat(0.0), splat(0.0), splat(0.0)
            for a in range(4):
                level, slope = splat(0.0), splat(0.0)
                for b in range(4):
                    entry = load(table.slices, table.near[4 * a + b], cell)
                    level += w[2, b] * entry
                    slope += w[3, b] * entry
                value += w[0, a] * level
                in_sd += w[1, a] * level
                in_rho += w[0, a] * slope
            store(table.blended, 0, side * _SQUARE + cell, value)
            store(table.blended, 1, side * _SQUARE + cell, in_sd)
            store(table.blended, 2, side * _SQUARE + cell, in_rho)
    return 0.0


@inline
def spline(t: float) -> tuple[Lanes, Lanes]:
    """The four cubic B-spline weights at a fraction t of a cell, and their slopes."""
    cubic, square, linear = lanes(-1 / 6, 0.5, -0.5, 1 / 6), lanes(0.5, -1, 0.5, 0), lanes(-0.5, 0, 0.5, 0)
    inner = cubic * t + square
    middle = inner * t + linear
    return middle * t + lanes(1 / 6, 2 / 3, 1 / 6, 0), (cubic * t + inner) * t + middle


class Binary(NamedTuple):
    predictor: Signal
    #: +1 for a tie, −1 for none, 0 if not observed.
    signs: Matrix
    table: Surface
    #: Each dyad's log probability, and the weight that it has in the log density.
    pointwise: Signal
    #: For each direction: its place in the table, and the slope of that place in z.
    places: Matrix
    stretch: Matrix
    #: The slope of log P in the two places and, if the weights come later, in σ and ρ.
    slopes: Matrix
    bounds: Matrix
    #: The spline along the first direction of a vector of dyads: four rows of weights, then four of slopes.
    splines: Matrix


def _stage(predictor: Signal, signs: Matrix, table: Surface, pointwise: Signal, n_slopes: int) -> Binary:
    places, stretch, slopes = (np.zeros((rows, signs.shape[1])) for rows in (2, 2, n_slopes))
    return Binary(
        predictor, signs, table, pointwise, places, stretch, slopes, np.zeros((2, WIDTH)), np.zeros((8, WIDTH))
    )


def add_binary(tape: Tape, predictor: Signal, signs: Matrix, table: Surface, weights: Reals | float = 1.0) -> Reals:
    """Add the dyads' weighted log probabilities to the density, and return the array that will hold each."""
    pointwise = Signal(*np.zeros((2, 1, signs.shape[1])))
    pointwise.grad[:] = weights
    tape.add(_stage(predictor, signs, table, pointwise, 2), _summed)
    return pointwise.value[0]


def add_log_probabilities(tape: Tape, predictor: Signal, signs: Matrix, table: Surface) -> Signal:
    """Each dyad's log probability, for a later stage to use."""
    pointwise = tape.signal(1, signs.shape[1])
    tape.add(_stage(predictor, signs, table, pointwise, 4), _each, _each_backward)
    return pointwise


@inline
def _locate(stage: Binary, cells_per_unit: float) -> tuple[int, int]:
    """Find each pair's place in the table, and return the range of cells in use."""
    lowest, highest = splat(POINTS / 2), splat(POINTS / 2)
    for m in range(0, stage.signs.shape[1], WIDTH):
        penalty = splat(0.0)
        for row in range(2):
            sign = load(stage.signs, row, m)
            exact = sign * load(stage.predictor.value, row, m) * cells_per_unit - LOWEST / SPACING
            exact = where_less(absolute(sign), 0.5, POINTS - 3.0, exact)
            inside = clip(exact, 1 + _MARGIN, POINTS - 3 - _MARGIN)
            squeeze = 1.0 / (1.0 + absolute(exact - inside) * (1 / _MARGIN))
            place = inside + (exact - inside) * squeeze
            # NaN must not become an index. It stays in the penalty, and so in the result.
            place = where_less(0.0, place, place, POINTS / 2)
            penalty += _FALL * where_less(place, exact, 0.0, exact - place)
            store(stage.places, row, m, place)
            store(stage.stretch, row, m, squeeze * squeeze)
            lowest, highest = where_less(place, lowest, place, lowest), where_less(place, highest, highest, place)
        store(stage.pointwise.value, 0, m, penalty)
    store(stage.bounds, 0, 0, lowest)
    store(stage.bounds, 1, 0, highest)
    low, high = stage.bounds[0, 0], stage.bounds[1, 0]
    for lane in range(1, WIDTH):
        low, high = min(low, stage.bounds[0, lane]), max(high, stage.bounds[1, lane])
    return max(int(low) - 1, 0), int(high) + 3


@inline
def _combine(table: Matrix, row: int, corner: int, w: Matrix, first: int) -> Lanes:
    """Four lines of the table, weighted by a row of `w`."""
    upper = w[first, 0] * load(table, row, corner) + w[first, 1] * load(table, row, corner + POINTS)
    return (
        upper
        + w[first, 2] * load(table, row, corner + 2 * POINTS)
        + w[first, 3] * load(table, row, corner + 3 * POINTS)
    )


@inline
def _cells_per_unit(table: Surface) -> float:
    sd = table.spread.value[0, 0]
    return 1 / (SPACING * math.sqrt(sd * sd + table.latent_variance))


@inline
def _look_up(stage: Binary, weights_known: bool) -> float:
    """Fill in each dyad's log probability and slopes. NaN if the table failed."""
    table, places, w = stage.table.blended, stage.places, stage.splines
    low, high = _locate(stage, _cells_per_unit(stage.table))
    for side in range(2):
        if blend(stage.table, side, low, high) != 0:
            return math.nan
    in_sd, in_rho = splat(0.0), splat(0.0)
    for m in range(0, places.shape[1], WIDTH):
        for lane in range(WIDTH):
            weights, slopes = spline(places[0, m + lane] - math.floor(places[0, m + lane]))
            store(w, lane, 0, weights)
            store(w, WIDTH + lane, 0, slopes)
        for lane in range(WIDTH):
            dyad = m + lane
            differ = stage.signs[0, dyad] * stage.signs[1, dyad] < 0
            corner = differ * _SQUARE + (int(places[0, dyad]) - 1) * POINTS + int(places[1, dyad]) - 1
            weights, slopes = spline(places[1, dyad] - math.floor(places[1, dyad]))
            line = _combine(table, 0, corner, w, lane)
            stage.pointwise.value[0, dyad] += total(line * weights)
            stage.slopes[0, dyad] = total(_combine(table, 0, corner, w, WIDTH + lane) * weights)
            stage.slopes[1, dyad] = total(line * slopes)
            if weights_known:
                weights *= stage.pointwise.grad[0, dyad]
                in_sd += _combine(table, 1, corner, w, lane) * weights
                in_rho += _combine(table, 2, corner, w, lane) * weights
            else:
                stage.slopes[2, dyad] = total(_combine(table, 1, corner, w, lane) * weights)
                stage.slopes[3, dyad] = total(_combine(table, 2, corner, w, lane) * weights)
    stage.table.spread.grad[0, 0] += total(in_sd)
    stage.table.spread.grad[0, 1] += total(in_rho)
    return 0.0


@inline
def _pass_back(stage: Binary) -> float:
    """Send the weighted slopes to η, and return the weighted sum of the log probabilities."""
    sd, cells_per_unit = stage.table.spread.value[0, 0], _cells_per_unit(stage.table)
    log_density, in_scale = splat(0.0), splat(0.0)
    for m in range(0, stage.places.shape[1], WIDTH):
        weight = load(stage.pointwise.grad, 0, m)
        log_density += weight * load(stage.pointwise.value, 0, m)
        for row in range(2):
            stretch = load(stage.stretch, row, m)
            falling = where_less(load(stage.places, row, m), POINTS / 2, _FALL * (1.0 - stretch), 0.0)
            slope = (load(stage.slopes, row, m) * stretch + falling) * load(stage.signs, row, m)
            slope *= weight * cells_per_unit
            add_to(stage.predictor.grad, row, m, slope)
            in_scale += slope * load(stage.predictor.value, row, m)
    # σ also acts through z = η/√(σ² + v).
    stage.table.spread.grad[0, 0] -= total(in_scale) * sd / (sd * sd + stage.table.latent_variance)
    return total(log_density)


def _summed(address: int) -> float:
    stage = fetch(address, Binary)
    return _look_up(stage, True) + _pass_back(stage)


def _each(address: int) -> float:
    return _look_up(fetch(address, Binary), False)


def _each_backward(address: int) -> float:
    stage = fetch(address, Binary)
    _pass_back(stage)
    for k in range(2):
        in_spread = splat(0.0)
        for m in range(0, stage.places.shape[1], WIDTH):
            in_spread += load(stage.pointwise.grad, 0, m) * load(stage.slopes, 2 + k, m)
        stage.table.spread.grad[0, k] += total(in_spread)
    return 0.0
