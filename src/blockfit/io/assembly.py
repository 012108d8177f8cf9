"""The rules that turn a listing from any format into a Network."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.cells import TRUTH
from blockfit.io.listing import Listing
from blockfit.io.pairs import merge_rows
from blockfit.io.waves import in_time_order
from blockfit.network import Network

_MEASURE = re.compile(r"\d[\d.,]* ?(s|secs?|seconds?|mins?|minutes?|hours?|hrs?|times?|bouts?|x)")


def assemble(
    listing: Listing,
    *,
    directed: bool | None = None,
    outcome: Sequence[str] = (),
    separate: str | None = None,
    time: str | None = None,
) -> Network:
    if time is not None:
        time = names.find_name("pair column", time, list(listing.columns))
        listing = replace(
            listing, time=time, columns={**listing.columns, time: in_time_order(listing.columns[time], time)}
        )
    outcomes = outcome_columns(listing, outcome)
    if not outcomes and listing.outcomes is None and listing.kind == "table":
        _check_no_outcome_in_text(listing)
    for name, values in listing.columns.items():
        for row in np.flatnonzero(np.isinf(values))[:1] if values.dtype.kind == "f" and name in outcomes else ():
            pair = f"{listing.ids[listing.senders[row]]}, {listing.ids[listing.receivers[row]]}"
            raise InputError(f"The pair {pair} has {name} = {values[row]}. Give a finite number, or leave it empty.")
    network = merge_rows(replace(listing, outcomes=outcomes), outcomes, directed)
    table = pd.DataFrame(index=listing.ids) if listing.attributes is None else listing.attributes
    network = replace(network, node_table=table, dyadic=listing.dyadic)
    separate = separate or listing.separate
    return network if separate is None else _separated(network, separate)


def outcome_columns(listing: Listing, named: Sequence[str]) -> tuple[str, ...]:
    """The columns that were named as outcomes, or else all that could be one."""
    columns = listing.columns
    if named:
        outcomes = tuple(dict.fromkeys(names.find_name("pair column", name, list(columns)) for name in named))
        for name in outcomes:
            if columns[name].dtype == object:
                example = next((value for value in columns[name] if value is not None), None)
                raise InputError(f"The outcome {name!r} must hold numbers, but it holds text, such as {example!r}.")
        return outcomes
    if listing.outcomes is not None:
        return tuple(name for name in listing.outcomes if name != listing.time)
    numeric = [
        name
        for name, values in columns.items()
        if values.dtype != object and name != listing.time and not names.is_time(name) and not names.is_id(name)
    ]
    # A column that was left wholly empty is no outcome, unless its name says so.
    return tuple(name for name in numeric if names.is_amount(name) or not np.isnan(columns[name]).all())


def _check_no_outcome_in_text(listing: Listing) -> None:
    """Counting the rows would make a tie of every "no" and every "0 min"."""
    for name, values in listing.columns.items():
        if values.dtype != object or names.is_time(name) or names.is_prose(name):
            continue
        cells = [str(cell) for cell in values[:1000] if cell is not None]
        answers = [TRUTH[cell.lower()] for cell in cells if cell.lower() in TRUTH]
        if len(set(answers)) == 2 and 2 * len(answers) > len(cells):
            odd = next((cell for cell in values if cell is not None and str(cell).lower() not in TRUTH), cells[0])
            raise InputError(
                f"The column {name!r} holds yes and no, but also {odd!r}. Correct it, or leave the cell empty if the "
                "answer is unknown. To count the rows instead, delete the column."
            )
        if 2 * len(measures := list(filter(_MEASURE.fullmatch, cells))) > len(cells):
            raise InputError(
                f"The column {name!r} holds numbers with units, such as {measures[0]!r}. Move the unit to the header. "
                "To count the rows instead, delete the column."
            )


def _separated(network: Network, attribute: str) -> Network:
    """The network less the pairs that could never meet, which must have no ties."""
    nodes = network.nodes
    attribute = names.find_name("node attribute", attribute, list(nodes.columns))
    groups, labels = pd.factorize(nodes[attribute])
    if (groups < 0).any():
        raise InputError(
            f"The node {nodes.index[np.argmax(groups < 0)]} has no {attribute!r}. With separate=, every node needs one."
        )
    across = groups[network.senders] != groups[network.receivers]
    if not across.any():
        return replace(network, separate=attribute)
    for name in network.outcomes or (None,):
        tied = across & (np.abs(network.totals(name)) > 0)
        # Of several candidates, one that nearly every such pair has is a predictor, such as distance.
        if not tied.any() or (len(network.outcomes) > 1 and name != network.outcomes[0] and tied[across].mean() > 0.9):
            continue
        a, b = (end[np.argmax(tied)] for end in (network.senders, network.receivers))
        raise InputError(
            f"{nodes.index[a]} and {nodes.index[b]} have a tie, but their {attribute!r} differs "
            f"({labels[groups[a]]} and {labels[groups[b]]}), so they could never meet. "
            "Correct the tie or the group, or leave out separate=."
            + (f" If {name!r} is a predictor, name the outcome: outcome=." if len(network.outcomes) > 1 else "")
        )
    rows = network.rows
    if rows is not None:
        within = groups[rows.senders] == groups[rows.receivers]
        starts = None if rows.starts is None else (np.cumsum(within) - 1)[rows.starts[~across]]
        columns = {name: values[within] for name, values in rows.columns.items()}
        rows = rows._replace(
            senders=rows.senders[within], receivers=rows.receivers[within], columns=columns, starts=starts
        )
    columns = {name: values[~across] for name, values in network.columns.items()}
    senders, receivers = network.senders[~across], network.receivers[~across]
    return replace(network, senders=senders, receivers=receivers, columns=columns, rows=rows, separate=attribute)
