"""Further matrices and pair tables, such as kinship, joined to a network by id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.assembly import outcome_columns
from blockfit.io.ids import absent, locate
from blockfit.io.listing import Listing
from blockfit.io.pairs import merge_rows
from blockfit.network import Network, PairValues


def pair_values(listing: Listing, name: str, network: Network, *, all_nodes_known: bool, keep_case: bool) -> PairValues:
    """A further matrix or pair table, as ordered pairs of the network's nodes."""
    ids = network.nodes.index
    found = _positions(listing, ids, all_nodes_known, keep_case)
    inside = (found[listing.senders] >= 0) & (found[listing.receivers] >= 0)
    candidates = [column for column in listing.columns if names.words(column) == names.words(name)]
    candidates = (
        candidates
        or list(outcome_columns(listing, ()))
        or [c for c in listing.columns if not names.is_time(c) and not names.is_id(c) and not names.is_prose(c)]
    )
    if len(candidates) > 1:
        raise InputError(f"Several columns could hold {name!r}: {', '.join(candidates)}. Give it the name of one.")
    values = listing.columns[candidates[0]][inside] if candidates else np.ones(np.count_nonzero(inside))
    senders, receivers = found[listing.senders[inside]], found[listing.receivers[inside]]
    one_way = not np.isin(senders * len(ids) + receivers, (receivers * len(ids) + senders)[senders != receivers]).any()
    ordered = listing.directed or (listing.roles in ("directed", "from/to")) or not one_way
    if (
        listing.directed is False
        or listing.roles == "undirected"
        or (listing.kind != "matrix" and not (network.directed and ordered))
    ):
        senders, receivers, values = (
            np.r_[senders, receivers],
            np.r_[receivers, senders],
            np.concatenate([values, values]),
        )
    table = merge_rows(Listing(ids, senders, receivers, {name: values}), (), True)
    try:
        values = replace(table, node_table=network.nodes).predictor(name)
    except InputError as error:
        raise InputError(str(error).partition(", or name")[0] + ".") from None
    return PairValues(table.senders, table.receivers, values if values.dtype == object else values.astype(float))


def _positions(listing: Listing, ids: pd.Index, all_nodes_known: bool, keep_case: bool) -> np.ndarray:
    if not listing.labelled:
        if len(listing.ids) != len(ids):
            raise InputError(
                f"It has {len(listing.ids):,} rows and no labels, but the network has {len(ids):,} nodes. "
                "Label its rows and columns."
            )
        if not all_nodes_known and ids.dtype.kind != "i":
            raise InputError(
                "It has no labels, and a list of pairs gives the nodes no order. Label it, or pass nodes=."
            )
        return np.arange(len(ids))
    found = locate(listing.ids, ids, keep_case=keep_case)
    lacking = np.setdiff1d(np.arange(len(ids)), found)
    # A table for a whole population may serve a part of it, as long as no id can be a slip for another.
    if (found < 0).any() and (len(lacking) or not all_nodes_known or listing.kind != "matrix"):
        raise absent(listing.ids[found < 0], ids, "the network", "Correct the id, or list the node in a node table.")
    if len(lacking) and listing.kind == "matrix":
        raise absent(
            ids[lacking], listing.ids[:0], "the matrix", "Give it a row and a column, empty if the values are unknown."
        )
    return found
