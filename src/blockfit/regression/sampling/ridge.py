"""Tracing the ridge along dyad_sd.

Sparse ties fix the density and the reciprocity far more closely than dyad_sd, so the intercept and the correlation
must follow it along a narrow curve, which no linear whitening can straighten.
"""

import numpy as np
from scipy.interpolate import make_interp_spline

from blockfit.regression.density.assemble import Density
from blockfit.regression.density.bend import Bend
from blockfit.regression.density.lanes import padded
from blockfit.regression.sampling.smoothing import Smoothed
from blockfit.regression.sampling.tuning import across, axes_of, climb

#: The knots on each side of the centre, and their spacing in posterior sds.
_KNOTS, _SPACING = 4, 1.0
#: Chains do not go where the ridge has fallen by this many nats.
_TOO_LOW = 12.0
#: Each effect's form suits the tuned dyad_sd best, so with many effects the ridge seems shorter than it is, and its top
#: can be some sds off. For each this many effects it is traced one knot and five nats further, up to twice the knots.
_MANY_EFFECTS, _FURTHER = 25_000, 5.0
#: A ridge that strays from a straight line by less than this many sds, two knots out, is left alone.
_STRAIGHT = 0.7


def ridge_of(density: Density) -> dict[int, Bend]:
    """The one bend that a tuned density needs for it, if any, by the position of dyad_sd."""
    design, size = density.design, density.n_core
    if design.dyad_covariance is None or len(design.layers) > 1:
        return {}
    own = int(design.dyad_covariance.spreads[0])
    axes, smoothed = axes_of(density, [own]), Smoothed(density)
    along, sideways = axes[:, 0], across(smoothed, axes)
    top, sides = smoothed(np.zeros(size))[0], []
    n_knots = min(_KNOTS + size // _MANY_EFFECTS, 2 * _KNOTS)
    lowest = top - _TOO_LOW - _FURTHER * (size // _MANY_EFFECTS)
    middle = climb(sideways, np.zeros(size), 8)[0]
    for sign in (-1, 1):
        points, height = [middle - sign * _SPACING * along, middle], top
        for _ in range(n_knots):
            points.append(2 * points[-1] - points[-2])
            if height > lowest and np.isfinite(smoothed(points[-1])[0]):
                points[-1] = climb(sideways, points[-1], 8)[0]
                height = smoothed(points[-1])[0]
        sides.append(points[2:])
    offsets = np.array([*sides[0][::-1], middle, *sides[1]])
    offsets -= np.outer(offsets @ along, along)
    if np.linalg.norm(offsets[[n_knots - 2, n_knots + 2]] - offsets[n_knots], axis=1).max() < _STRAIGHT:
        return {}
    knots = np.arange(-3.0, len(offsets) + 3)
    coefficients = np.zeros((len(offsets) + 2, padded(size)))
    coefficients[:, :size] = make_interp_spline(knots[3:-3], offsets, t=knots, bc_type="natural").c
    return {own: Bend(np.pad(along, (0, padded(size) - size))[None] / _SPACING, coefficients)}
