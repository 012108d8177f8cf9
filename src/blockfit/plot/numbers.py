"""Numbers as they are written in figures and reports."""

import math

import numpy as np
from numpy.typing import NDArray


def written(value: float, digits: int = 3) -> str:
    """A number to some significant digits, with a true minus sign. NaN is a dash."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    if 1e-4 <= abs(value) < 1e9:
        rounded = float(f"{value:.{digits}g}")
        text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"
    else:
        text = f"{value:.{digits - 1}e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return text.replace("-", "−")


def written_estimate(mean: float, lower: float, upper: float) -> tuple[str, str]:
    """A mean and its interval, all to the decimal place that gives the interval's half-width two digits."""
    width = upper - lower
    if not (1e-4 <= width < 1e9 and math.isfinite(mean)):
        return written(mean), f"{written(lower)} to {written(upper)}"
    decimals = max(0, 1 - math.floor(math.log10(width / 2)))

    def fixed(value: float) -> str:
        # A value that rounds to zero keeps a digit for its sign, which may be the finding.
        return written(value, 1) if value < 0 == round(value, decimals) else f"{value:,.{decimals}f}".replace("-", "−")

    return fixed(mean) if round(mean, decimals) else written(mean, 1), f"{fixed(lower)} to {fixed(upper)}"


def written_alike(values: NDArray[np.float64]) -> list[list[str]]:
    """The numbers with the same decimals: up to three digits for the largest, and no zeros that all of them end in."""
    finite = values[np.isfinite(values)]
    top = abs(finite).max(initial=0) or 1.0
    decimals = max(0, 2 - int(np.floor(np.log10(top))))
    while decimals and (finite.round(decimals - 1) == finite.round(decimals)).all():
        decimals -= 1

    # Rates of a sparse network span powers of ten, and shared decimals would leave the small ones a single digit.
    scientific = not 1e-3 <= top < 1e6 or (top < 0.1 and (abs(finite[finite != 0]) < 1e-4).any())

    def write(value: float) -> str:
        if np.isnan(value) or value == 0:
            return "0" if value == 0 else "–"
        # A small value must not pass for zero.
        fits = not scientific and round(value, decimals) != 0
        text = f"{value:,.{decimals}f}" if fits else f"{value:.1e}" if scientific else f"{value:.2g}"
        return text.replace("e-0", "e-").replace("e+0", "e").replace("-", "−")

    return [[write(value) for value in row] for row in values]
