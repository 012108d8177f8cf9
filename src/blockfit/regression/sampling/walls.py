"""Softening the walls that some slopes run into.

If no pair of kin has a tie, the slope of kinship is free on one side and stops short on the other. Steps that suit the
free side diverge at the wall. A bend that maps the quantiles of a normal onto those of the slope removes it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr

from blockfit.regression.density.assemble import Density
from blockfit.regression.density.bend import Bend
from blockfit.regression.density.lanes import padded
from blockfit.regression.pairs import Array
from blockfit.regression.sampling.smoothing import Smoothed
from blockfit.regression.sampling.tuning import axes_of

#: A normal falls by 4.5 nats in three sds. A side that falls by more than this there is a wall.
_PROBE, _WALL = 3.0, 20.0
#: Chains do not go where the density has fallen by this many nats.
_DEPTH = 14.0
#: In sds of the normal.
_SPACING = 0.75
_KNOTS = _SPACING * np.arange(-6, 7)
#: Each bend costs a few passes over the core in every gradient.
_MOST_WALLS = 16


def walls_of(density: Density) -> dict[int, Bend]:
    """For a tuned density, by the position of the slope."""
    smoothed, size, found = Smoothed(density), density.n_core, dict[int, Bend]()
    top = smoothed(np.zeros(size))[0]

    def fall(axis: Array, t: float) -> float:
        return float(np.nan_to_num(top - smoothed(t * axis)[0], nan=np.inf))

    layers = [k for k, layer in enumerate(density.design.layers) if layer.family.name != "gaussian"]
    slopes = {int(p) for k in layers for own in density.design.coefficients[k].slopes.values() for p in own}
    for slope in sorted(slopes):
        axis = axes_of(density, [slope])[:, 0]
        if len(found) < _MOST_WALLS and max(fall(axis, -_PROBE), fall(axis, _PROBE)) > _WALL:
            shifts, row = _quantiles(partial(fall, axis)) - _KNOTS, np.pad(axis, (0, padded(size) - size))
            found[slope] = Bend(row[None] / _SPACING, np.outer(np.pad(shifts, 1, "reflect", reflect_type="odd"), row))
    return found


def _edge(fall: Callable[[float], float], side: int) -> float:
    """Where the density has fallen by `_DEPTH`, by bisection."""
    inside, outside = 0.0, side * 16.0
    for _ in range(12):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if fall(middle) < _DEPTH else (inside, middle)
    return outside


def _quantiles(fall: Callable[[float], float]) -> Array:
    """Of the density along the axis, at the knots' probabilities."""
    # The points crowd towards the edges, where a wall is.
    low, high = _edge(fall, -1), _edge(fall, 1)
    coarse, fine = (low + (high - low) * np.sin(np.linspace(0, np.pi / 2, count)) ** 2 for count in (31, 1_000))
    falls = PchipInterpolator(coarse, [min(fall(t), 2 * _DEPTH) for t in coarse])((fine[1:] + fine[:-1]) / 2)
    shares = np.r_[0, np.cumsum(np.exp(falls.min() - falls) * np.diff(fine))]
    return np.interp(ndtr(_KNOTS), shares / shares[-1], fine)
