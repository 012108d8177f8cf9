"""What a written file cannot say itself: the types, the options and the further pair tables, as JSON.

The writers save two plain tables, which any program can read, and this description. `restore` puts them together.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from blockfit.errors import InputError
from blockfit.io.arrays import as_json
from blockfit.io.assembly import assemble
from blockfit.io.cells import typed_values
from blockfit.io.damage import refusing
from blockfit.io.ids import absent, check_distinct, locate, text_of, tidy, whole_numbers
from blockfit.io.listing import Listing, listing_of
from blockfit.io.table import Table
from blockfit.network import Network, PairValues

KEY = "blockfit"
_ENDS = {True: ["sender", "receiver"], False: ["node1", "node2"]}


def needs_rows(network: Network) -> bool:
    """Whether the listed pairs alone would lose a conflict between rows, or the order in which a pair was named."""
    rows = network.rows
    if rows is None:
        return False
    only_outcome = len(network.outcomes) < 2 and set(rows.columns) <= set(network.outcomes)
    return not only_outcome or (network.direction_guessed and not network.directed)


def stored_listing(network: Network) -> Listing:
    return listing_of(network if needs_rows(network) else replace(network, rows=None))


def _as_arrow(values: Any) -> pa.Array:
    series = pd.Series(values, copy=False)
    if series.dtype.kind not in "biuf":
        series = series.astype("str")
    array = pa.array(series, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def tables_of(listing: Listing, directed: bool) -> tuple[pa.Table, pa.Table]:
    """The pair table and the node table, which hold only numbers, truth values and text."""
    ids = _as_arrow(listing.ids if listing.ids.dtype.kind == "i" else text_of(listing.ids))
    attributes = {} if listing.attributes is None else dict(listing.attributes.items())
    pairs = [ids.take(listing.senders), ids.take(listing.receivers), *map(_as_arrow, listing.columns.values())]
    return (
        pa.Table.from_arrays(pairs, [*_ENDS[directed], *listing.columns]),
        pa.Table.from_arrays([ids, *map(_as_arrow, attributes.values())], ["id", *map(str, attributes)]),
    )


def _type_of(values: Any) -> Any:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return {
            "categories": [as_json(name) for name in values.dtype.categories],
            "ordered": bool(values.dtype.ordered),
        }
    if values.dtype == object and pd.api.types.infer_dtype(values) == "boolean":
        return "boolean"
    return str(values.dtype)


def description_of(listing: Listing, directed: bool) -> str:
    ids = listing.ids
    attributes = {} if listing.attributes is None else listing.attributes
    dyadic = {
        name: [
            *([as_json(node) for node in ids[end]] for end in table[:2]),
            [None if v != v else v for v in table.values.tolist()],
        ]
        for name, table in listing.dyadic.items()
    }
    description = {
        KEY: 1,
        **{name: getattr(listing, name) for name in ("directed", "roles", "outcomes", "separate", "time", "trials")},
        "ends": _ENDS[directed],
        "whole_ids": ids.dtype.kind == "i",
        "columns": {name: _type_of(values) for name, values in listing.columns.items()},
        "attributes": {str(name): _type_of(values) for name, values in attributes.items()},
        "dyadic": dyadic,
    }
    return json.dumps(description)


def parse_description(text: str | bytes) -> dict[str, Any] | None:
    """The description, or None if the text is something else."""
    try:
        description = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return description if isinstance(description, dict) and description.get(KEY) == 1 else None


def _typed(table: Table, position: int, kind: Any, *, of_nodes: bool) -> pd.Series:
    """A column with the type that it was written with, or the one that fits if someone has edited it since."""
    cells = table.column(position)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype("str")
    is_text = isinstance(cells.dtype, pd.StringDtype)
    cells = cells.mask(cells == "") if is_text else cells
    try:
        if isinstance(kind, dict):
            names = pd.Index(kind["categories"], tupleize_cols=False)
            if names.dtype.kind in "biuf":
                nullable = pd.array(names.to_numpy()).dtype.name
                codes = names.get_indexer(_typed(table, position, nullable, of_nodes=True))
            else:
                codes = names.astype("str").get_indexer(cells)
            if np.array_equal(codes < 0, cells.isna()):
                return pd.Series(pd.Categorical.from_codes(codes, names, kind["ordered"]))
        elif kind in ("str", "object"):
            return cells.astype("str")
        elif kind is not None:
            dtype = pd.api.types.pandas_dtype(kind)
            if is_text and dtype.kind in "biuf":
                exact = pa.array(cells).cast({"b": pa.bool_(), "f": pa.float64()}.get(dtype.kind, pa.int64()))
                cells = (
                    pd.Series(pd.arrays.ArrowExtensionArray(exact))
                    if exact.null_count and dtype.kind != "f"
                    else exact.to_pandas()
                )
            return cells.astype(dtype)
    except (ValueError, TypeError):
        pass
    return pd.Series(table.values(position, of_nodes=of_nodes))


def restore(description: dict[str, Any], pairs: Table, nodes: Table, *, by_position: bool = False) -> Network:
    """The network that was written. With `by_position`, the pairs hold row numbers of the node table."""
    with refusing("The description that was written with it is damaged"):
        ids = tidy(nodes.column(0), typed=not description["whole_ids"] or nodes.column(0).dtype.kind == "i")
        check_distinct(ids, "the node table")

        def positions(labels: Any) -> Any:
            if isinstance(labels.dtype, pd.CategoricalDtype):
                used = labels.cat.remove_unused_categories().array
                return positions(used.categories)[used.codes]
            numbers = whole_numbers(labels) if ids.dtype.kind == "i" and labels.dtype == "str" else None
            wanted = tidy(labels if numbers is None else numbers)
            found = locate(wanted, ids)
            if (found < 0).any():
                raise absent(wanted[found < 0], ids, "the node table that was written with it", "Add it there.")
            return found

        attributes = {
            name: _typed(nodes, k, description["attributes"].get(name), of_nodes=True).array
            for k, name in enumerate(nodes.header)
            if k > 0
        }
        columns = {
            name: typed_values(_typed(pairs, k, description["columns"].get(name), of_nodes=False))
            for k, name in enumerate(pairs.header)
            if k > 1
        }
        if by_position and len(pairs.body) and pairs.body.iloc[:, :2].to_numpy().max() >= len(ids):
            raise InputError("The node table beside it has fewer rows than the matrix. Restore the missing rows.")
        senders, receivers = (pairs.column(k).to_numpy() if by_position else positions(pairs.column(k)) for k in (0, 1))
        dyadic = {}
        for name, (*ends, values) in description["dyadic"].items():
            first, second = (
                positions(pd.Series([tuple(n) if isinstance(n, list) else n for n in end])) for end in ends
            )
            dyadic[name] = PairValues(
                first, second, np.array(values, object if any(isinstance(v, str) for v in values) else float)
            )
        listing = Listing(
            ids,
            senders,
            receivers,
            columns,
            "graph",
            attributes=pd.DataFrame(attributes, index=ids),
            outcomes=tuple(description["outcomes"]),
            dyadic=dyadic,
            **{name: description[name] for name in ("directed", "roles", "separate", "time", "trials")},
        )
        return assemble(listing)
