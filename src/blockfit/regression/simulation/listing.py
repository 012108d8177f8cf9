"""Which simulated pairs become rows of the pair table, and the plain way to get them: by visiting every dyad."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockfit.errors import InputError
from blockfit.regression.design import Design
from blockfit.regression.pairs import Array, Nodes
from blockfit.regression.parameters import Draws
from blockfit.regression.sampling.budget import free_memory
from blockfit.regression.simulation.outcomes import OutcomeSampler, recorded_layers

#: The dyads that are drawn together. Changing it changes what a seed gives.
BATCH = 2**16
#: The most outcomes that are drawn one by one, which takes some minutes.
MOST_OUTCOMES = 2 * 10**9


class Listed(NamedTuple):
    """Rows of the simulated pair table."""

    senders: Nodes
    receivers: Nodes
    waves: Nodes
    #: By outcome column and row.
    outcomes: Array


def require_memory(rows: float, bytes_per_row: float) -> None:
    if rows * bytes_per_row > (free := free_memory()):
        raise InputError(
            f"The simulated network would list about {rows:,.0f} pairs and need {rows * bytes_per_row / 1e9:,.1f} GB "
            f"of memory, and {free / 1e9:,.1f} GB is free. Give a lower intercept, and values for the cells and "
            "spreads, which otherwise come from wide priors. Or use fewer nodes, or separate groups."
        )


def draw_dyads(
    design: Design, draw: Draws, dyads: tuple[Nodes, Nodes], rng: np.random.Generator, *, keep_listed: bool = False
) -> Iterator[Listed]:
    """Each wave's rows among these dyads: ties, pairs that were not observed, and if asked all that were listed."""
    sampler, layers = OutcomeSampler(design, dyads), recorded_layers(design)
    i, j, outcomes = sampler.senders, sampler.receivers, sampler.draw(draw, rng)[0]
    for wave in range(len(design.pairs.waves)):
        members = [k for k, layer in enumerate(layers) if layer.wave == wave]
        rows = design.pairs.rows(i, j, wave)
        # A pair with no trials keeps its zero, and one that was not observed its blank.
        real = np.array([layers[k].values[rows] for k in members])
        drawn = np.where(sampler.amounts[members] > 0, outcomes[members], real)
        kept = np.any(drawn != 0, axis=0) | (keep_listed & (rows >= 0))
        if layers[0].is_wave:
            # Zeros are listed too, since only they tell a node without ties from one that was away.
            present = layers[wave].present
            kept = np.ones(len(i), bool) if present is None else present[i] & present[j]
            if np.all(drawn[0, kept] > 0) and layers[0].family.name != "gaussian":
                drawn[0, ~kept], kept = np.nan, np.ones(len(i), bool)
        yield Listed(i[kept], j[kept], np.full(np.count_nonzero(kept), wave), drawn[:, kept])


def draw_every_dyad(design: Design, draw: Draws, rng: np.random.Generator, *, keep_listed: bool) -> Iterator[Listed]:
    pairs = design.pairs
    if pairs.n_dyads > BATCH:
        _require_feasible(design, draw, keep_listed)
    # What a wave lists depends on all of its outcomes.
    for dyads in [pairs.dyads()] if design.layers[0].is_wave else pairs.dyad_batches(BATCH):
        yield from draw_dyads(design, draw, dyads, rng, keep_listed=keep_listed)


def _require_feasible(design: Design, draw: Draws, keep_listed: bool) -> None:
    pairs, rng, count = design.pairs, np.random.default_rng(0), BATCH // 4
    i, j = pairs.random(count, rng)
    trial = list(draw_dyads(design, draw, (i, j), rng, keep_listed=keep_listed))
    rows = sum(len(part.senders) for part in trial) / count * pairs.n_dyads
    # The parts, the whole and its sorted copy exist together, and waves are drawn in one batch.
    require_memory(rows, 24 * (4 + len(trial[0].outcomes)) + 100 * design.layers[0].is_wave)
    if (outcomes := pairs.n_pairs * len(design.layers)) > MOST_OUTCOMES:
        raise InputError(
            f"This simulation has to draw {outcomes:,} outcomes one by one, and the limit is {MOST_OUTCOMES:,}. Larger "
            "networks need one sparse Bernoulli or Poisson outcome, whose pair predictors and exposure come from "
            "categories of nodes or from dyadic tables. Or name groups that could never meet, with separate=."
        )
