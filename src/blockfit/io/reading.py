"""`read`: any source in, a Network out."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.io.assembly import assemble
from blockfit.io.cells import EMPTY, MARKS
from blockfit.io.dyadic import pair_values
from blockfit.io.ids import check_case, whole_numbers
from blockfit.io.listing import Layout, Listing, listing_of
from blockfit.io.nodes import check_groups, join_nodes
from blockfit.io.shapes import from_table
from blockfit.io.sources import load
from blockfit.io.table import Table
from blockfit.network import Network

_UNKNOWN = [spelling(word) for word in ("unknown", "unk", "none") for spelling in (str.lower, str.title, str.upper)]
_UNKNOWN += ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NV"]


def read(
    source: Any,
    *,
    nodes: Any = None,
    dyadic: Mapping[str, Any] | None = None,
    directed: bool | None = None,
    outcome: str | Sequence[str] | None = None,
    separate: str | None = None,
    time: str | None = None,
    shape: str | None = None,
    sheet: str | int | None = None,
    nodes_sheet: str | int | None = None,
    sender_column: str | None = None,
    receiver_column: str | None = None,
    id_column: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    keep_case: bool = False,
) -> Network:
    """Read a network.

    Args:
        source: A path, a DataFrame, a NumPy or SciPy matrix, a NetworkX or igraph graph, or a Network.
            None gives the nodes of `nodes` without any ties.
        nodes: A table of node attributes, as a path or a DataFrame. Its nodes without ties stay.
        dyadic: Further matrices or pair tables by name. `(path, sheet)` picks a sheet of a workbook.
        directed: Whether ties have a direction. Left out, it follows the source or is marked as a guess.
        outcome: The column that holds the ties, or several.
        separate: The node attribute that names groups whose members could never meet those of another.
        time: The column that holds each row's wave, as a number or a date.
        shape: "pairs", "matrix", or "groups" for a group-by-individual matrix.
        sheet: The sheet of a workbook, or the object in an R file.
        nodes_sheet: The same for the node table. Without `nodes`, it is looked for in `source`.
        sender_column: The column of senders: its name or, without a header, its number from 1.
        receiver_column: The column of receivers.
        id_column: The node table's column of ids.
        header: Whether the first row names the columns.
        decimal: The decimal mark, "." or ",".
        keep_case: Take names that differ only by case as different.
    """
    if directed not in (None, True, False):
        raise InputError(f"directed= must be True or False, not {directed!r}.")
    directed = None if directed is None else bool(directed)
    outcomes = [outcome] if isinstance(outcome, str) else list(outcome or ())
    layout = Layout(shape, sheet, sender_column, receiver_column, header, decimal, keep_case)
    side_layout = Layout(decimal=decimal, keep_case=keep_case)
    if nodes is None and nodes_sheet is not None:
        nodes = source
    if dyadic is not None and not isinstance(dyadic, Mapping):
        raise InputError('dyadic= takes its tables by name, as in dyadic={"kinship": "kinship.csv"}.')
    with _naming(source):
        loaded = _no_ties(nodes, directed) if source is None else load(source, layout)
    if (
        isinstance(loaded, Network)
        and nodes is None
        and _leaves_pairs_alone(loaded, directed, outcomes, separate, time)
    ):
        network, all_nodes_known = loaded, True
    else:
        with _naming(source):
            listing = _listing(loaded, layout, directed)
        all_nodes_known = nodes is not None or listing.kind != "table"
        with _naming(source if nodes is None else nodes):
            if nodes is not None:
                listing = _with_nodes(listing, nodes, replace(side_layout, sheet=nodes_sheet), id_column)
            elif listing.kind == "table":
                _check_listed_ids(listing.ids)
            if not keep_case and (nodes is not None or not isinstance(loaded, Network)):
                check_case(listing.ids, "ids", declared=nodes is None and all_nodes_known)
                if listing.attributes is not None:
                    check_groups(listing.attributes)
        with _naming(source):
            network = assemble(listing, directed=directed, outcome=outcomes, separate=separate, time=time)
    for name, further in (dyadic or {}).items():
        network = _with_dyadic(network, name, further, side_layout, all_nodes_known)
    return network


def _with_nodes(listing: Listing, nodes: Any, layout: Layout, id_column: str | None) -> Listing:
    table = load(nodes, replace(layout, wants_nodes=True))
    if not isinstance(table, Table):
        raise InputError("nodes= must be a table with a row for each node.")
    return join_nodes(listing, table, id_column, keep_case=layout.keep_case)


def _with_dyadic(network: Network, name: str, source: Any, layout: Layout, all_nodes_known: bool) -> Network:
    match source:
        case (str() | os.PathLike() as path, sheet):
            source, layout = path, replace(layout, sheet=sheet)
    name = str(name).strip()
    with _naming(source, f"dyadic[{name!r}]"):
        if name in network.columns:
            raise InputError(f"The network has a column {name!r} already. Give this table another name.")
        listing = _listing(load(source, layout), layout, None)
        values = pair_values(listing, name, network, all_nodes_known=all_nodes_known, keep_case=layout.keep_case)
    return replace(network, dyadic={**network.dyadic, name: values})


@contextmanager
def _naming(source: Any, otherwise: str | None = None) -> Iterator[None]:
    """Start each message with the file that it is about."""
    try:
        yield
    except InputError as error:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise
        if name is None:
            raise
        raise InputError(f"{name}: {error}") from error.__cause__


def _check_listed_ids(ids: pd.Index) -> None:
    """The ids of a pair table, when no node table vouches for them."""
    if ids.empty:
        raise InputError("It has a header but no rows. For a network without ties, pass its nodes with nodes=.")
    if ids.dtype != "str":
        return
    nobody = ids.isin([*EMPTY, *MARKS, *_UNKNOWN])
    for name in ids[nobody]:
        # A word may be a name, but not among numbers.
        if not name.isalpha() or (len(ids) > 4 and whole_numbers(ids[~nobody]) is not None):
            raise InputError(
                f"{name!r} stands in the place of an id. If it means that nobody is known, delete those rows. "
                "If it is a node, list it in a node table."
            )
        warnings.warn(
            f"{name} is read as the id of a node. If it means that nobody is known, delete those rows.", stacklevel=3
        )


def _no_ties(nodes: Any, directed: bool | None) -> Listing:
    if nodes is None:
        raise InputError("There is nothing to read. Pass a source, or nodes= for a network without ties.")
    none = np.empty(0, np.intp)
    return Listing(pd.RangeIndex(0), none, none, kind="graph", labelled=False, directed=directed)


def _leaves_pairs_alone(
    network: Network, directed: bool | None, outcomes: list[str], separate: str | None, time: str | None
) -> bool:
    return (
        (directed is None or (directed == network.directed and not network.direction_guessed))
        and tuple(outcomes) in ((), network.outcomes)
        and separate in (None, network.separate)
        and time in (None, network.time)
    )


def _listing(loaded: Table | Listing | Network, layout: Layout, directed: bool | None) -> Listing:
    if isinstance(loaded, Network):
        # A network that is known to be directed is refused as undirected unless it is symmetric, as a matrix is.
        strict = directed is False and loaded.directed and not loaded.direction_guessed
        return replace(listing_of(loaded), kind="matrix" if strict else "graph")
    return from_table(loaded, layout) if isinstance(loaded, Table) else loaded
