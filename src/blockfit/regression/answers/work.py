"""Keeping each answer's time and memory in bounds."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from blockfit.parallel import run_tasks
from blockfit.regression.parameters import Draws
from blockfit.whole_numbers import require_count

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

Result = TypeVar("Result")

#: The numbers in one working array: enough to hide Python's overhead, and few enough to stay in cache.
CHUNK = 1 << 18
#: By default an answer about every pair visits about this many (draw, pair) combinations.
VISITS = 24_000_000


def remembered(answer: Callable[[Fit], Result]) -> Callable[[Fit], Result]:
    """Work an answer out once for each fit. Callers must not change it."""
    results: WeakKeyDictionary[Fit, Result] = WeakKeyDictionary()

    @wraps(answer)
    def recall(fit: Fit) -> Result:
        if fit not in results:
            results[fit] = answer(fit)
        return results[fit]

    return recall


def affordable_draws(fit: Fit, visits_a_draw: int, least: int, asked: int | None = None) -> Draws:
    """The draws that were asked for, or else about as many as `VISITS` allows and at least `least`, without a copy."""
    if asked is not None:
        return fit.flat(require_count("draws", asked))
    draws = fit.flat()
    total = count_of(draws)
    return some(draws, slice(None, None, max(min(total // least, -(-total * visits_a_draw // VISITS)), 1)))


def by_batches(work: Callable[[Draws], Result], draws: Draws, numbers_a_draw: int) -> list[Result]:
    """The results for batches of the draws that each fill one working array, in order. They run on threads."""
    return run_tasks(lambda part: work(some(draws, part)), chunks(count_of(draws), numbers_a_draw))


def count_of(draws: Draws) -> int:
    return len(draws["parameters"])


def some(draws: Draws, which: slice) -> Draws:
    return {name: values[which] for name, values in draws.items()}


def chunks(count: int, other_axes: int, size: int = CHUNK) -> list[slice]:
    """Stretches of one axis, of even length, that keep an array to about `size` numbers."""
    number = min(count, max(-(-count * other_axes // size), 1))
    return [slice(count * k // number, count * (k + 1) // number) for k in range(number)]
