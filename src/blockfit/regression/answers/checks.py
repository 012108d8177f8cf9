"""Posterior predictive checks: do networks drawn from the fitted model look like the real one?"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from blockfit.network import Network
from blockfit.parallel import run_tasks
from blockfit.regression.answers.replicas import Ties, replicas_for
from blockfit.regression.answers.shapes import shape_of, shares_within
from blockfit.regression.answers.strata import MOST_PAIRS
from blockfit.regression.answers.tables import summarise
from blockfit.regression.answers.words import listed, number
from blockfit.regression.answers.work import chunks, count_of, remembered, some
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array
from blockfit.regression.simulation.networks import simulate_network
from blockfit.regression.simulation.outcomes import recorded_layers
from blockfit.whole_numbers import generator, require_count

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: The networks that are drawn by default, for a small network and for a large one.
NETWORKS, NETWORKS_IF_LARGE = 200, 50
#: The model misses a statistic if fewer than this share of its networks reach the real value.
TAIL = 0.025
_MEANINGS = {
    "density": ("has more ties", "has fewer ties"),
    "mean outcome": ("has larger outcomes", "has smaller outcomes"),
    "largest outcome": ("has a larger top outcome", "has a smaller top outcome"),
    "degree sd": ("is more unequal in its nodes' numbers of ties", "is more equal in its nodes' numbers of ties"),
    "out-degree sd": ("is more unequal in who sends ties", "is more equal in who sends ties"),
    "in-degree sd": ("is more unequal in who receives ties", "is more equal in who receives ties"),
    "reciprocity": ("returns more of its ties", "returns fewer of its ties"),
    "transitivity": ("closes more triangles (friends of friends are friends)", "closes fewer triangles"),
}
_MIXING = ("keeps more ties within groups", "keeps fewer ties within groups")


@dataclass
class Check:
    statistic: str
    #: The outcome, if there are several.
    layer: str | None
    #: A value for each simulated network. The real one varies only where it rests on unknown groups.
    observed: Array
    simulated: Array
    #: Whether only outcomes above the real median count as ties.
    is_of_strong_ties: bool

    @property
    def label(self) -> str:
        return self.statistic if self.layer is None else f"{self.statistic} [{self.layer}]"


def _statistics(design: Design, network: list[Ties]) -> list[dict[str, float]]:
    found = []
    for layer, (i, j, density, mean, largest) in zip(recorded_layers(design), network, strict=True):
        size = {"density": density}
        if layer.family.name != "bernoulli":
            size |= {"mean outcome": mean, "largest outcome": largest}
        found.append(size | shape_of(i, j, design.pairs.n_nodes, design.pairs.directed))
    return found


def _checks(fit: Fit, n: int | None, seed: int | None) -> list[Check]:
    design, layers = fit.design, recorded_layers(fit.design)
    source = replicas_for(design)
    default = NETWORKS if design.pairs.n_pairs <= MOST_PAIRS else NETWORKS_IF_LARGE
    draws, real = fit.flat(default if n is None else require_count("n", n)), _statistics(design, source.real)
    batches = chunks(count_of(draws), source.size)

    def measure(task: tuple[slice, np.random.Generator]) -> list[tuple[int, str, float, float]]:
        batch, found = some(draws, task[0]), []
        groupings = {grouping.name: grouping.labels(batch) for grouping in design.groupings}
        for draw, network in enumerate(source.draw(batch, task[1])):
            labels = {name: own[draw % len(own)] for name, own in groupings.items()}
            for k, simulated in enumerate(_statistics(design, network)):
                simulated |= shares_within(*network[k][:2], labels)
                observed = real[k] | shares_within(*source.real[k][:2], labels)
                found += [(k, name, observed[name], simulated[name]) for name in simulated]
        return found

    values: dict[tuple[str | None, str], dict[int, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    several = len({layer.column for layer in layers}) > 1
    for found in run_tasks(measure, list(zip(batches, generator(seed).spawn(len(batches)), strict=True))):
        for k, name, observed, simulated in found:
            values[layers[k].column if several else None, name][k].append((observed, simulated))
    # Waves share their outcome, and are averaged.
    means = {key: (np.mean(list(own.values()), axis=0), source.strong[min(own)]) for key, own in values.items()}
    return [Check(name, layer, both[:, 0], both[:, 1], strong) for (layer, name), (both, strong) in means.items()]


@remembered
def _default_checks(fit: Fit) -> list[Check]:
    return _checks(fit, None, fit.run.seed)


def replicates(fit: Fit) -> dict[str, tuple[Array, Array]]:
    """For each row of `check`, the real and the simulated values."""
    return {one.label: (one.observed, one.simulated) for one in _default_checks(fit)}


def check(fit: Fit, n: int | None = None, seed: int | None = None) -> pd.DataFrame:
    if n is None and seed is None:
        checks = _default_checks(fit)
    else:
        checks = _checks(fit, n, fit.run.seed if seed is None else seed)
    observed, simulated = np.array([(one.observed, one.simulated) for one in checks]).transpose(1, 2, 0)
    table = summarise(simulated, pd.Index([one.label for one in checks], name="statistic"))
    table.insert(0, "observed", observed.mean(axis=0))
    equal = np.isclose(simulated, observed, rtol=1e-9, atol=0)
    table["p_above"] = np.where(equal, 0.5, simulated > observed).mean(axis=0)
    table["missed"] = (table.p_above < TAIL) | (table.p_above > 1 - TAIL)
    table["verdict"] = [
        f"the real network {_MEANINGS.get(one.statistic, _MIXING)[int(share > 0.5)]}" if missed else "fits"
        for one, share, missed in zip(checks, table.p_above, table.missed, strict=True)
    ]
    return table


def usual_range(simulated: Array) -> Array:
    """A real value outside these two is missed. The narrowest interval of a skewed statistic could still hold it."""
    return np.quantile(simulated, [TAIL, 1 - TAIL])


def check_sentences(fit: Fit) -> list[str]:
    """Where the model misses, in plain words."""
    table, values = check(fit), replicates(fit)
    sentences = [
        f"The model misses the check of {label}: {row.verdict} than its networks do ({number(row.observed)}, where "
        f"{1 - 2 * TAIL:.0%} of them have {' to '.join(map(number, usual_range(values[label][1])))})."
        for label, row in table[table.missed].iterrows()
    ]
    if any(label.startswith("transitivity") for label in table.index[table.missed & (table.p_above < 0.5)]):
        sentences.append(
            "Extra triangles are common, since nothing in the model makes a friend's friend more likely. They may "
            "mean that a grouping is missing, such as household or place, and that the intervals are too narrow."
        )
    if passed := list(table.index[~table.missed]):
        sentences.append(f"Networks drawn from the model match the real one in {listed(passed)}.")
    strong = [one.layer or "the outcome" for one in _default_checks(fit) if one.is_of_strong_ties]
    if strong := list(dict.fromkeys(strong)):
        sentences.append(f"Few values of {listed(strong)} are zero, so only those above the median count as ties here.")
    return sentences


def simulate(fit: Fit, n: int, seed: int | None) -> list[Network]:
    draws, rngs = fit.flat(), generator(seed).spawn(require_count("n", n) + 1)
    picked = np.resize(rngs[-1].permutation(count_of(draws)), n)
    return run_tasks(
        lambda k: simulate_network(fit.design, some(draws, slice(picked[k], picked[k] + 1)), rngs[k]), range(n)
    )
