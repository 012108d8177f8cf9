"""The calibration study of docs/calibration.md. It prints that page's tables, and fails if a figure misses its bar.

Usage:
    python benchmarks/calibration.py                        all of it
    python benchmarks/calibration.py --keep fits.jsonl      keep each result as it comes, and resume from there
    python benchmarks/calibration.py --ranks 0 --intervals 20
"""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import track
from scipy.stats import binom

import blockfit as bf

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from study import intervals, ranks

#: The chance that a family of tests raises a false alarm.
ALARM = 0.05
LEAST_COVERAGE, OUTSIDE_INTERVAL = 0.84, 0.11
PRIORS = {"default": None, "strand": "strand"}
Job = tuple[dict[str, Any], Callable[[], dict[str, Any]]]


def jobs(n_ranks: int, n_intervals: dict[str, int]) -> Iterator[Job]:
    """Each fit's label, and the call that makes it."""
    for name, priors in PRIORS.items():
        for repeat in range(n_intervals[name]):
            for case in intervals.CASES:
                label = {"study": "intervals", "case": str(case), "repeat": repeat, "priors": name}
                yield label, partial(intervals.intervals, case, repeat // 2, bool(repeat % 2), priors)
    for repeat in range(n_ranks):
        for setting in ranks.SETTINGS:
            yield {"study": "ranks", "case": str(setting), "repeat": repeat}, partial(ranks.ranks, setting, repeat)


def run(wanted: list[Job], keep: Path | None) -> pd.DataFrame:
    lines = keep.read_text().splitlines() if keep and keep.exists() else []
    done = {json.dumps(label): result for label, result in map(json.loads, lines)}
    rows = []
    for label, fit in track(wanted, "Fitting", console=Console(stderr=True), transient=True):
        if (result := done.get(json.dumps(label))) is None:
            result = fit()
            if keep:
                with keep.open("a") as file:
                    print(json.dumps([label, result]), file=file)
        rows.append(label | result)
    return pd.DataFrame(rows)


def show(title: str, rows: list[dict[str, Any]]) -> None:
    cells = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in cells), sep="\n")


def report_ranks(fits: pd.DataFrame) -> list[str]:
    """Print the table, and return the misses."""
    rows, tests = [], {}
    for case, own in [*fits.groupby("case", sort=False), ("All together", fits)]:
        p = pd.Series({name: ranks.p_uniform(r.dropna()) for name, r in pd.DataFrame(list(own.ranks)).items()})
        tests |= {f"{case}: {name}": value for name, value in p.items()}
        counts = {"Networks": len(own), "Tests": len(p), "Smallest p": f"{p.min():.2g}", "For": f"`{p.idxmin()}`"}
        rows.append({"Model": case, **counts, "Flagged": int((own.diverged | ~own.mixed.astype(bool)).sum())})
    show("Uniformity of the ranks", rows)
    bar = ALARM / len(tests)
    print(
        f"\n{len(tests)} tests, of which {sum(p < 0.05 for p in tests.values())} have p < 0.05. The bar is {bar:.2g}."
    )
    return [f"The ranks are not uniform for {name} (p = {p:.2g})." for name, p in tests.items() if p < bar]


def _hits(fits: pd.DataFrame, answer: str) -> pd.DataFrame:
    """Whether the interval held the truth, by network and quantity."""
    return pd.DataFrame([covered[answer] for covered in fits.covered])


def _beside(fits: pd.DataFrame, figure: Callable[[pd.DataFrame], float], form: str = ".0%") -> str:
    return " / ".join(format(figure(fits[fits.priors == name]), form) for name in PRIORS)


def _coverage(fits: pd.DataFrame, answer: str) -> float:
    return float(_hits(fits, answer).mean(axis=None))


def _lowest_coverage(fits: pd.DataFrame) -> float:
    return min(_hits(fits, answer).mean().min() for answer in fits.covered.iloc[0])


def report_coverage(fits: pd.DataFrame) -> list[str]:
    rows, misses = [], []
    for case, own in fits.groupby("case", sort=False):
        answers, default = list(own.covered.iloc[0]), own[own.priors == "default"]
        figures = {answer.capitalize(): _beside(own, partial(_coverage, answer=answer)) for answer in answers}
        lowest = _beside(own, _lowest_coverage)
        rows.append({"Networks": case, "Density": f"{own.density.mean():.0%}", **figures, "Lowest": lowest})
        for answer in answers:
            for name, hits in _hits(default, answer).sum().items():
                if binom.cdf(hits, len(default), LEAST_COVERAGE) < ALARM:
                    misses.append(f"{case}: {answer}, {name} is covered in {hits} of {len(default)} networks.")
    show("Coverage of the 89% intervals, default / strand", rows)
    return misses


def report_calls(fits: pd.DataFrame) -> list[str]:
    figures: dict[str, Callable[[pd.DataFrame], float]] = {
        "Interval excludes 0": lambda own: 1 - _coverage(own, "assortativity"),
        "Printed as assortative": lambda own: (pd.DataFrame(list(own.verdict)) > 0).mean(axis=None),
        "Printed as disassortative": lambda own: (pd.DataFrame(list(own.verdict)) < 0).mean(axis=None),
    }
    rows, misses, neutral = [], [], fits[fits.repeat % 2 == 1]
    for case, own in [*neutral.groupby("case", sort=False), ("All together", neutral)]:
        rows.append({"Networks": case} | {name: _beside(own, figure) for name, figure in figures.items()})
        calls = ~_hits(own[own.priors == "default"], "assortativity").to_numpy()
        if binom.sf(calls.sum() - 1, calls.size, OUTSIDE_INTERVAL) < ALARM / (len(intervals.CASES) + 1):
            misses.append(f"{case}: {calls.sum()} of {calls.size} neutral groupings were called.")
    show("False calls on neutral networks, default / strand", rows)
    return misses


def report_estimates(fits: pd.DataFrame) -> None:
    figures: dict[str, tuple[Callable[[pd.DataFrame], float], str]] = {
        "Mean estimate": (lambda own: own.assortativity.str[0].mean(), ".2f"),
        "Width of interval": (lambda own: (own.assortativity.str[2] - own.assortativity.str[1]).mean(), ".2f"),
        "Printed as assortative": (lambda own: (own.verdict.str["sex"] > 0).mean(), ".0%"),
        "Mean `dyad_sd`": (lambda own: own.dyad_sd.mean(), ".1f"),
    }
    rows = [
        {"Networks": case} | {name: _beside(own, *figure) for name, figure in figures.items()}
        for case, own in fits[fits.repeat % 2 == 0].groupby("case", sort=False)
    ]
    show(f"Estimates of a true assortativity of {intervals.ASSORTATIVITY}, default / strand", rows)
    print(
        f"\nFits with divergences: {_beside(fits, lambda own: own.diverged.sum(), 'd')} of {_beside(fits, len, ',')}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, default=200, help="networks for each model whose ranks are tested")
    parser.add_argument("--intervals", type=int, default=400, help="networks of each kind, half of them neutral")
    parser.add_argument("--strand", type=int, default=100, help="how many of those to fit with the strand priors too")
    parser.add_argument("--keep", type=Path, help="a file of results. Delete it when the package changes.")
    options = parser.parse_args()
    counts = {"default": options.intervals, "strand": min(options.strand, options.intervals)}
    if options.intervals and counts["strand"] < 2:
        parser.error("--intervals and --strand need at least 2 networks, so that one is neutral")
    # One short chain cannot meet the bar for a user's fit. The tables count the fits that went wrong.
    warnings.simplefilter("ignore", bf.ConvergenceWarning)
    fits, misses = run(list(jobs(options.ranks, counts)), options.keep), []
    if options.ranks:
        misses += report_ranks(fits[fits.study == "ranks"])
    if options.intervals:
        own = fits[fits.study == "intervals"]
        misses += report_coverage(own) + report_calls(own)
        report_estimates(own)
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()
