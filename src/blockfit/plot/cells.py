"""A network's ties added up between sets of nodes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.network import Network


class Cells(NamedTuple):
    """The ties between sets of nodes, with the sender's set as the row."""

    totals: NDArray[np.float64]
    #: The pairs that were observed, once for each wave. Self-pairs count only in a network that has self-ties.
    pairs: NDArray[np.float64]
    #: What a mean is a mean of, or None if every tie is 1.
    outcome: str | None

    @property
    def means(self) -> NDArray[np.float64]:
        return np.divide(self.totals, self.pairs, out=np.full(self.pairs.shape, np.nan), where=self.pairs > 0)

    @property
    def label(self) -> str:
        return "Share of pairs tied" if self.outcome is None else f"Mean {self.outcome} per pair"


def _pair_counts(
    codes: NDArray[np.integer], count: int, sites: NDArray[np.integer] | None, directed: bool, loops: bool
) -> NDArray[np.float64]:
    """The pairs that these nodes can form in one wave."""
    sizes = np.bincount(codes, minlength=count).astype(float)
    if sites is None:
        pairs = np.outer(sizes, sizes)
    else:
        from scipy.sparse import csr_array

        members = csr_array((np.ones(len(codes)), (sites, codes)), shape=(sites.max(initial=0) + 1, count))
        pairs = (members.T @ members).toarray()
    np.fill_diagonal(pairs, (pairs.diagonal() - sizes) / (1 if directed else 2) + sizes * loops)
    return pairs


def _presence(network: Network, values: NDArray[np.float64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Who was there, by wave and node, as a model would take it. And which listed pairs are of those nodes."""
    from blockfit.regression.pairs import Pairs
    from blockfit.regression.waves import presences

    pairs, known = Pairs(network), np.nan_to_num(values)
    family = "bernoulli" if np.isin(known, (0, 1)).all() else "gaussian" if (known % 1).any() else "poisson"
    everybody = np.ones(network.n_nodes, bool)
    present = np.array([everybody if own is None else own for own in presences(pairs, values, family)])
    return present, present[pairs.wave_of_row, network.senders]


def cells_of(network: Network, codes: NDArray[np.integer], count: int, outcome: str | None) -> Cells:
    """Add up the ties between `count` sets of nodes, in O(ties + count²) for each wave."""
    name, codes = network.outcome_name(outcome), codes.astype(np.int32)
    values = network.totals(name)
    places = codes[network.senders] * count + codes[network.receivers]
    selves, unobserved = network.senders == network.receivers, np.isnan(values)
    loops = bool(np.nan_to_num(values[selves]).any())
    # A listed pair that could not have met goes past the end of the table.
    sites = None if network.separate is None else pd.factorize(network.nodes[network.separate])[0] + 1
    if sites is not None:
        places[sites[network.senders] != sites[network.receivers]] = count * count
    present = np.ones((1, network.n_nodes), bool)
    if network.time is not None and len(values):
        present, is_of_present = _presence(network, values)
        places[~is_of_present] = count * count

    def table(where: Any, weights: NDArray[Any] | None = None) -> NDArray[np.float64]:
        sums = np.bincount(places[where], weights, count * count)[: count * count].reshape(count, count).astype(float)
        return sums if network.directed else sums + np.triu(sums, 1).T + np.tril(sums, -1).T

    pairs = -table(unobserved & (loops | ~selves))
    for there in present:
        pairs += _pair_counts(codes[there], count, None if sites is None else sites[there], network.directed, loops)
    values = np.where(unobserved, 0, values)
    binary = ((values == 0) | (values == 1)).all()
    return Cells(table(slice(None), values), pairs, None if binary else name)
