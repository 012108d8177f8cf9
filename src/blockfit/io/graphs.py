"""NetworkX and igraph objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from blockfit.io.cells import typed_values
from blockfit.io.ids import as_text, check_distinct, tidy
from blockfit.io.listing import Listing
from blockfit.io.table import from_frame
from blockfit.network import Network


def from_graph(graph: Any) -> Listing:
    if hasattr(graph, "get_edgelist"):
        attributes = {name: graph.vs[name] for name in graph.vs.attributes()}
        labelled = "name" in attributes
        ids = attributes.pop("name", range(graph.vcount()))
        ends = np.array(graph.get_edgelist(), dtype=np.intp).reshape(-1, 2)
        columns = {name: graph.es[name] for name in graph.es.attributes()}
    else:
        labelled, ids = True, list(graph)
        position = {node: k for k, node in enumerate(ids)}
        attributes = by_column([data for _, data in graph.nodes(data=True)], graph.graph.get("node_default", {}))
        edges = list(graph.edges(data=True))
        ends = np.array([(position[a], position[b]) for a, b, _ in edges], dtype=np.intp).reshape(-1, 2)
        columns = by_column([data for _, _, data in edges], graph.graph.get("edge_default", {}))
    index = tidy(ids)
    check_distinct(index, "the graph's nodes")
    if "weight" in columns:
        # Both libraries and the graph formats give a tie without a weight the weight 1.
        columns["weight"] = [1 if weight is None else weight for weight in columns["weight"]]
    values = {as_text(name): typed_values(pd.Series(cells, dtype=object)) for name, cells in columns.items()}
    if "weight" in values and values["weight"].dtype == object:
        values["weight"] = from_frame(pd.DataFrame({"weight": values["weight"]})).values(0)
    nodes = {as_text(name): list(map(_plain, cells)) for name, cells in attributes.items()}
    return Listing(
        index,
        ends[:, 0].copy(),
        ends[:, 1].copy(),
        {f"{name}_value" if name in ("sender", "receiver") else name: cells for name, cells in values.items()},
        "graph",
        directed=bool(graph.is_directed()),
        labelled=labelled,
        attributes=pd.DataFrame(nodes, index=index),
        outcomes=("weight",) if "weight" in values else None,
    )


def by_column(records: Sequence[Mapping[Any, Any]], defaults: Mapping[Any, Any]) -> dict[Any, list[Any]]:
    names = dict.fromkeys(name for record in (defaults, *records) for name in record)
    return {name: [record.get(name, defaults.get(name)) for record in records] for name in names}


def _plain(cell: Any) -> Any:
    """Attributes such as positions become text, since a table's cells have to be comparable."""
    if isinstance(cell, str):
        return cell.strip() or None
    return str(cell) if isinstance(cell, list | dict | set | np.ndarray) else cell


def to_networkx(network: Network, outcome: str | None = None) -> Any:
    import networkx as nx

    kinds = (nx.Graph, nx.DiGraph) if network.time is None else (nx.MultiGraph, nx.MultiDiGraph)
    graph = kinds[network.directed]()
    nodes = network.nodes
    ids = nodes.index
    graph.add_nodes_from(
        zip(ids.tolist(), _records({name: column.tolist() for name, column in nodes.items()}, len(ids)), strict=True)
    )
    outcome = outcome or next(iter(network.outcomes), None)
    totals = network.totals(outcome)
    tied = np.abs(totals) > 0
    columns = dict(network.columns)
    if outcome is not None:
        columns[outcome] = totals.astype(columns[outcome].dtype)
    records = _records({name: values[tied].tolist() for name, values in columns.items()}, np.count_nonzero(tied))
    graph.add_edges_from(
        zip(ids[network.senders[tied]].tolist(), ids[network.receivers[tied]].tolist(), records, strict=True)
    )
    return graph


def _records(columns: Mapping[Any, list[Any]], n: int | np.integer) -> list[dict[Any, Any]]:
    """One dict a row, without its empty cells."""
    return [{name: cells[k] for name, cells in columns.items() if pd.isna(cells[k]) is not True} for k in range(n)]
