"""Each link's curve and likelihood, four numbers at a time."""

import numpy as np
from numba import njit

from blockfit.regression.density.lanes import WIDTH, Lanes, load, store, total
from blockfit.regression.density.special import exp, log, logistic, normal_cdf
from blockfit.regression.density.tape import inline
from blockfit.regression.pairs import Array

LOGIT, PROBIT, LOG, IDENTITY = range(4)
LINKS = {"logit": LOGIT, "probit": PROBIT, "log": LOG, "identity": IDENTITY}


@inline
def _curve(link: int, x: Lanes) -> Lanes:
    if link == LOGIT:
        return 1.0 / (1.0 + exp(0.0 - x))
    return exp(x if link == LOG else normal_cdf(x)[0])


@njit(cache=True, nogil=True, error_model="numpy")
def _apply_curve(link: int, row: Array) -> None:
    whole = row.shape[1] - row.shape[1] % WIDTH
    last = np.zeros((1, WIDTH))
    for k in range(whole, row.shape[1]):
        last[0, k - whole] = row[0, k]
    for values, stop in ((row, whole), (last, WIDTH)):
        for k in range(0, stop, WIDTH):
            store(values, 0, k, _curve(link, load(values, 0, k)))
    for k in range(whole, row.shape[1]):
        row[0, k] = last[0, k - whole]


def invert_in_place(link: str, eta: Array) -> Array:
    """Overwrite a C-ordered array of doubles with its inverse link, and return it. NumPy takes four times as long."""
    if link != "identity":
        _apply_curve(LINKS[link], eta.reshape(1, eta.size, copy=False))
    return eta


@inline
def log_likelihood(link: int, y: Lanes, amount: Lanes, visible: Lanes, x: Lanes) -> Lanes:
    """Without the part that does not depend on x. `visible` is the chance that a scan misses neither animal."""
    if link == LOG:
        return y * x - amount * exp(x)
    log_yes, log_no, _, _ = logistic(x) if link == LOGIT else normal_cdf(x)
    if total(visible) < WIDTH:
        log_yes, log_no = log_yes + log(visible), log(1.0 - visible + visible * exp(log_no))
    return y * log_yes + (amount - y) * log_no


@inline
def likelihood_slope(link: int, y: Lanes, amount: Lanes, x: Lanes) -> Lanes:
    """Of the log likelihood, where no animal is missed."""
    if link == LOG:
        return y - amount * exp(x)
    _, _, rise, fall = logistic(x) if link == LOGIT else normal_cdf(x)
    return y * rise - (amount - y) * fall
