"""Elementary functions on vectors, to the precision of a double unless they say otherwise."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx, kolmogi, ndtr, ndtri_exp

from blockfit.regression.density.lanes import Lanes, absolute, exponent, floor, power_of_two, splat, sqrt, where_less
from blockfit.regression.density.tape import inline

# log 2 in two parts, the first with so few bits that its multiples are exact (Cody and Waite).
_LOG2_HIGH = 0.693359375
_LOG2_LOW = -2.121944400546905828e-4
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
_NOISE_BEND = 16.0


def _series(fit: Chebyshev) -> tuple[float, ...]:
    """The coefficients of its powers, highest first."""
    return tuple(fit.convert(kind=Polynomial).coef[::-1].tolist())


def _noise_fit() -> Chebyshev:
    """Twice Kolmogorov's quantile at Φ(v), divided by r = √(v² + bend), is smooth in v/r."""
    v = np.linspace(-6, 12, 200)
    r = np.sqrt(v**2 + _NOISE_BEND)
    return Chebyshev.fit(v / r, 2 * kolmogi(ndtr(-v)) / r, 13, domain=[-1, 1], w=r**-4)


# erfcx(z)/t is smooth in t = 2/(2 + z) on all of [0, 1], so one polynomial in 2t − 1 covers every z ≥ 0.
_ERFCX_SERIES = _series(Chebyshev.interpolate(lambda x: erfcx(4 / (x + 1) - 2) * 2 / (x + 1), 27))
# Φ⁻¹(p)·s² is smooth in s = (−2 log p)^(−¼), from the smallest double up to p = ½.
_QUANTILE_SERIES = _series(Chebyshev.interpolate(lambda s: ndtri_exp(-0.5 / s**4) * s**2, 19, [0.16, 0.9216]))
_NOISE_FIT = _noise_fit()
_NOISE_SERIES, _NOISE_SLOPE_SERIES = _series(_NOISE_FIT), (0.0, *_series(_NOISE_FIT.deriv()))


@inline
def clip(x: Lanes, low: float, high: float) -> Lanes:
    """NaN passes through."""
    return where_less(high, x, high, where_less(x, low, low, x))


@inline
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    # Even and odd powers in separate chains halve the wait for each product.
    square, odd, even = x * x, splat(coefficients[0]), splat(coefficients[1])
    for k in range(2, len(coefficients), 2):
        odd = odd * square + coefficients[k]
        even = even * square + coefficients[k + 1]
    return odd * x + even


@inline
def exp(x: Lanes) -> Lanes:
    x = clip(x, -700.0, 700.0)
    n = floor(x * (1 / math.log(2)) + 0.5)
    return _polynomial(x - n * _LOG2_HIGH - n * _LOG2_LOW, _EXP_SERIES) * power_of_two(n)


@inline
def log(x: Lanes) -> Lanes:
    """For positive x."""
    n = exponent(x * math.sqrt(2))
    mantissa = x * power_of_two(0.0 - n)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return ratio * _polynomial(ratio * ratio, (0.0, *_ATANH_SERIES)) + n * math.log(2)


@inline
def logistic(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """log s(x) and log s(−x) for the logistic curve s, then the size of the slope of each."""
    tail = exp(0.0 - absolute(x))
    large = 1.0 / (1.0 + tail)
    log_p = where_less(x, 0.0, x, 0.0) + log(large)
    return log_p, log_p - x, where_less(x, 0.0, large, tail * large), where_less(x, 0.0, tail * large, large)


@inline
def normal_height(x: Lanes) -> Lanes:
    return exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))


@inline
def _mills_ratio(x: Lanes) -> Lanes:
    """Φ(−|x|)/φ(x)."""
    t = 2.0 / (2.0 + absolute(x) * math.sqrt(0.5))
    return math.sqrt(math.pi / 2) * t * _polynomial(2.0 * t - 1.0, _ERFCX_SERIES)


@inline
def normal_cdf(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The same four values as `logistic`, for Φ."""
    ratio, height = _mills_ratio(x), normal_height(x)
    large = 1.0 - ratio * height
    log_small, log_large = log(ratio) - 0.5 * (x * x + math.log(2 * math.pi)), log(large)
    slope_small, slope_large = 1.0 / ratio, height / large
    return (
        where_less(x, 0.0, log_small, log_large),
        where_less(x, 0.0, log_large, log_small),
        where_less(x, 0.0, slope_small, slope_large),
        where_less(x, 0.0, slope_large, slope_small),
    )


@inline
def normal_shares(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Φ(x), Φ(−x) and φ(x)."""
    height = normal_height(x)
    small = _mills_ratio(x) * height
    return where_less(x, 0.0, small, 1.0 - small), where_less(x, 0.0, 1.0 - small, small), height


@inline
def normal_quantile(below: Lanes, above: Lanes) -> Lanes:
    """The x with these shares of a standard normal on its two sides, to eleven digits."""
    depth = sqrt(-2.0 * log(where_less(below, above, below, above)))
    lower = depth * _polynomial(1.0 / sqrt(depth), _QUANTILE_SERIES)
    return where_less(below, above, lower, 0.0 - lower)


@inline
def logistic_noise_sd(v: Lanes) -> tuple[Lanes, Lanes]:
    """An sd, and its slope in v. With a standard normal v, normal noise of that sd is logistic to five digits."""
    r = sqrt(v * v + _NOISE_BEND)
    inverse = 1.0 / r
    x = v * inverse
    level, slope = _polynomial(x, _NOISE_SERIES), _polynomial(x, _NOISE_SLOPE_SERIES)
    return r * level, x * level + _NOISE_BEND * inverse * inverse * slope
