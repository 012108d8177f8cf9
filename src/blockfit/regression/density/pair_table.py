"""The probability of two binary ties with their dyad effects integrated out, as a table in four dimensions.

    P(x₁, x₂; σ, ρ) = E[s(x₁ + d₁) s(x₂ + d₂)]

for the link's curve s. Each slice holds the cubic B-spline coefficients of log P over z = x/√(σ² + v), for one σ and ρ
of a fixed grid. A slice is worked out when a chain first comes near it, and then serves every later fit.
"""

import math
import threading
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, ndtr

from blockfit.regression.families import LATENT_VARIANCE

#: The grid of z.
POINTS, SPACING, LOWEST = 104, 0.25, -13.0
#: Slices stand at whole multiples of this step in asinh(σ/√v), from 0, and in atanh(ρ), around 0.
_SLICE_STEP = 0.125
_SPREAD_SLICES, _CORRELATION_SLICES = 37, 65
#: The error between slices adds up over the ties, and falls as the fourth power of the step. With this many ties
#: it is about 0.03 nats, and more ties get slices that stand closer.
_TIES_AT_FULL_STEP, _FINEST = 3_000, 4

_SOFTNESS = 22.0
_Z = LOWEST + SPACING * np.arange(POINTS)


@cache
def _spline_filter() -> NDArray[np.float64]:
    """The matrix from values on the grid to spline coefficients. The ends continue as parabolas."""
    to_values = (4 * np.eye(POINTS) + np.eye(POINTS, k=1) + np.eye(POINTS, k=-1)) / 6
    to_values[0, :3] += np.array([3, -3, 1]) / 6
    to_values[-1, -3:] += np.array([1, -3, 3]) / 6
    # A spline through the points errs by −δ⁴/720 on average between them, which would add up over many pairs.
    unbiased = np.eye(POINTS)
    unbiased[2:-2] += np.diff(np.eye(POINTS), 4, axis=0) / 720
    return np.linalg.inv(to_values) @ unbiased


def smoothed_curve(link: str, x: NDArray[np.float64], sd: float) -> NDArray[np.float64]:
    """E[s(x + sd·ε)] for a standard normal ε, at evenly spaced x."""
    if link == "probit":
        return ndtr(x / math.hypot(1, sd))
    if sd < 1:
        noise = np.arange(-9, 9.1, 0.75)
        weights = np.exp(-0.5 * noise**2)
        return expit(x[:, None] + sd * noise) @ (weights / weights.sum())
    # A wide normal is the smoother of the two, so integrate over the logistic noise.
    noise = np.arange(-50, 50.1, 0.8)
    weights = expit(noise) * expit(-noise)
    return ndtr((x[:, None] + noise) / sd) @ (weights / weights.sum())


def log_probabilities(link: str, sd: float, size_of_rho: float) -> list[NDArray[np.float64]]:
    """log P on the grid of z, for +ρ and for −ρ.

    With a shared normal factor f, P = ∫ g(x₁ + cf) g(x₂ ± cf) φ(f) df, where c = σ√|ρ| and g is s smoothed by the rest
    of σ. The trapezoid rule makes that one matrix product, and its nodes cf are chosen to fall on a grid with the x.
    """
    variance = LATENT_VARIANCE[link]
    scale, shared, own = math.sqrt(sd**2 + variance), sd * math.sqrt(size_of_rho), sd * math.sqrt(1 - size_of_rho)
    widest_step = 0.7 * min(shared or math.inf, math.sqrt(own**2 + variance))
    refinement = math.ceil(SPACING * scale / widest_step)
    step = SPACING * scale / refinement
    reach = math.ceil(15 * shared / step)
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (offsets * step / (shared or 1)) ** 2)
    x = LOWEST * scale + step * np.arange(-reach, refinement * (POINTS - 1) + reach + 1)
    curve = smoothed_curve(link, x, own)[refinement * np.arange(POINTS)[:, None] + offsets + reach]
    weighted = curve * (weights / weights.sum())
    # Far beyond anything that data could favour, a floor that still falls keeps the logarithm finite. It is joined
    # softly, because the spline would ring at a corner.
    floor = np.exp((log_expit(4 * _Z) - 200) / _SOFTNESS)
    roots = ((weighted @ other.T) ** (1 / _SOFTNESS) for other in (curve, curve[:, ::-1]))
    return [_SOFTNESS * np.log(root + np.outer(floor, floor)) for root in roots]


class PairTable:
    def __init__(self, link: str, fineness: int) -> None:
        self.link, self.step = link, _SLICE_STEP / fineness
        self.n_correlations = fineness * (_CORRELATION_SLICES - 1) + 1
        #: A row for each slice. Pages that are never filled take no memory.
        self.slices = np.zeros((fineness * _SPREAD_SLICES * self.n_correlations, POINTS * POINTS), np.float32)
        self._filled: set[int] = set()
        self._lock = threading.Lock()

    def fill(self, row: int) -> float:
        """Make sure of one slice."""
        spread, correlation = divmod(row, self.n_correlations)
        middle = self.n_correlations // 2
        away = abs(correlation - middle)
        with self._lock:
            if row not in self._filled:
                sd = math.sqrt(LATENT_VARIANCE[self.link]) * math.sinh(self.step * spread)
                tables = log_probabilities(self.link, sd, math.tanh(self.step * away))
                for side, table in zip((away, -away), tables, strict=True):
                    filled = spread * self.n_correlations + middle + side
                    self.slices[filled] = (_spline_filter() @ table @ _spline_filter().T).ravel()
                    self._filled.add(filled)
        return 0.0


def fineness_for(n_ties: int) -> int:
    return min(math.ceil((max(n_ties, 1) / _TIES_AT_FULL_STEP) ** 0.25), _FINEST)


@cache
def pair_table(link: str, fineness: int) -> PairTable:
    return PairTable(link, fineness)
