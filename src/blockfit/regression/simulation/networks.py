"""From a model to a `Network` that the same model can be fitted to."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import resolve
from blockfit.network import Network
from blockfit.regression.design import Design
from blockfit.regression.detectability import Detectability
from blockfit.regression.parameters import Draws
from blockfit.regression.simulation.listing import Listed, draw_every_dyad
from blockfit.regression.simulation.outcomes import recorded_layers
from blockfit.regression.simulation.scopes import ColumnsRead, columns_read
from blockfit.regression.simulation.sparse import SparseSampler
from blockfit.regression.simulation.truth import Given, draw_truth, given_rows
from blockfit.regression.unknowns.attributes import Category
from blockfit.whole_numbers import generator


def simulate(design: Design, parameters: Given, seed: int | None) -> Network:
    """A network from these values of the summary's rows. The rest, and all random effects, come from the prior."""
    rng = generator(seed)
    return simulate_network(design, draw_truth(design, given_rows(design, parameters), rng), rng)


def simulate_network(design: Design, draw: Draws, rng: np.random.Generator) -> Network:
    """A network from one draw, with new dyad effects. Pairs that were not observed stay so."""
    network, read = design.pairs.network, columns_read(design)
    complete = _describes_pairs(design, read)
    sparse = None if complete else SparseSampler.if_quicker(design, draw, read)
    parts = sparse.rows(rng) if sparse else draw_every_dyad(design, draw, rng, keep_listed=complete)
    listed = Listed._make(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    order = np.argsort((listed.senders * network.n_nodes + listed.receivers) * len(design.pairs.waves) + listed.waves)
    listed = Listed._make(array[..., order] for array in listed)

    names = tuple(dict.fromkeys(layer.column for layer in recorded_layers(design)))
    columns = _kept_columns(design, listed, read) if complete else {}
    columns.update(zip(names, listed.outcomes, strict=True))
    if network.time is not None:
        row_of_wave = np.unique(design.pairs.wave_of_row, return_index=True)[1]
        columns[network.time] = network.columns[network.time][row_of_wave[listed.waves]]
    return replace(
        network,
        senders=listed.senders,
        receivers=listed.receivers,
        node_table=_node_table(design, draw, rng),
        columns=columns,
        outcomes=names,
        trials=network.trials if network.trials in columns else None,
        rows=None,
    )


def _describes_pairs(design: Design, read: ColumnsRead) -> bool:
    """Whether the pair table's other columns still hold. In a mere list of ties they describe the old ties."""
    pairs = design.pairs
    if read.of_pairs or any(isinstance(layer.amount, tuple) for layer in design.layers):
        return True
    return all(
        layer.present is not None or len(pairs.listed(layer.wave)[0]) == pairs.n_pairs for layer in design.layers
    )


def _kept_columns(design: Design, listed: Listed, read: ColumnsRead) -> dict[str, NDArray[Any]]:
    """Repeated rows become one, in which predictors keep their value and trials add up."""
    network = design.pairs.network
    columns = {name: network.predictor(name) if name in read.of_pairs else v for name, v in network.columns.items()}
    columns.update(layer.amount for layer in design.layers if isinstance(layer.amount, tuple))
    rows = design.pairs.rows(listed.senders, listed.receivers, listed.waves)
    return {name: pd.api.extensions.take(values, rows, allow_fill=True) for name, values in columns.items()}


def _node_table(design: Design, draw: Draws, rng: np.random.Generator) -> pd.DataFrame:
    nodes, observation = design.pairs.network.nodes, design.observation
    if isinstance(observation, Detectability):
        name, seen = observation.detection.seen, observation.draw_seen(draw, rng)
        blank = np.isnan(observation.seen)
        if not blank.all():
            name, seen[blank] = resolve("node column", name, nodes.columns), np.nan
        nodes[name] = seen
    for attribute in design.terms.unknowns:
        drawn = attribute.as_column(attribute.completed(draw[attribute.key][0]))
        # Gaps stay gaps, so that a fit has as much to infer as it would in the real study.
        is_latent = isinstance(attribute, Category) and attribute.is_latent
        nodes[attribute.name if is_latent else f"{attribute.name}_drawn"] = drawn
    return nodes
