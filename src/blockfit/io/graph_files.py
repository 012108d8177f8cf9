"""GraphML, GEXF and GML, through NetworkX."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pandas as pd

from blockfit.errors import InputError
from blockfit.io.damage import refusing
from blockfit.io.encoding import read_decoded
from blockfit.io.graphml import MARK, read_written_graphml
from blockfit.io.graphs import from_graph
from blockfit.io.ids import text_of, tidy
from blockfit.io.limits import read_bytes
from blockfit.io.listing import Layout, Listing
from blockfit.network import Network


def _read_xml(path: Path) -> bytes:
    data = read_bytes(path).lstrip()
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise InputError("It defines XML entities, which can expand without bound and are not read. Write them out.")
    return data


def read_graphml(path: Path, layout: Layout) -> Listing | Network:
    data = _read_xml(path)
    with refusing("It is not valid GraphML"), warnings.catch_warnings(action="ignore"):
        if MARK in data[:1000]:
            return read_written_graphml(data)
        listing = _tidied(nx.read_graphml(io.BytesIO(data), force_multigraph=True))
    # igraph numbers its nodes n0, n1, ... and keeps the user's ids in an attribute.
    return _named_by(listing, "name") if text_of(listing.ids).str.fullmatch(r"n\d+").all() else listing


def read_gexf(path: Path, layout: Layout) -> Listing:
    data = _read_xml(path)
    # NetworkX knows only one spelling of each version's namespace, and the elements that matter are the same in all.
    data = re.sub(rb'xmlns="https?://(www\.)?gexf\.net/[^"]*"', b'xmlns="http://www.gexf.net/1.2draft"', data, count=1)
    with refusing("It is not valid GEXF"):
        return _tidied(nx.read_gexf(io.BytesIO(data)))


def read_gml(path: Path, layout: Layout) -> Listing:
    text = read_decoded(path).encode("ascii", "xmlcharrefreplace").decode()
    if not re.search(r"\bmultigraph\s+1", text):
        # Otherwise NetworkX refuses repeated ties.
        text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", re.sub(r"\bmultigraph\s+0", "", text), count=1)
    with refusing("It is not valid GML"):
        listing = _tidied(nx.parse_gml(text, label=None))
    return _named_by(listing, "label" if listing.attributes is not None and "label" in listing.attributes else "name")


def _tidied(graph: nx.Graph) -> Listing:
    """The listing of a graph from a file, less what only says how to draw it."""
    for data in [data for _, data in graph.nodes(data=True)] + [data for _, _, data in graph.edges(data=True)]:
        for name in ("viz", "graphics", "LabelGraphics", "networkx_key"):
            data.pop(name, None)
    listing = from_graph(graph)
    listing.columns.pop("id", None)
    return _with_ids(listing, tidy(listing.ids, typed=False), listing.attributes)


def _named_by(listing: Listing, attribute: str) -> Listing:
    """The listing with an attribute as its ids, if that tells all nodes apart."""
    table = listing.attributes
    if table is None or attribute not in table or table[attribute].hasnans:
        return listing
    ids = tidy(table[attribute], typed=False)
    return _with_ids(listing, ids, table.drop(columns=attribute)) if text_of(ids).is_unique else listing


def _with_ids(listing: Listing, ids: pd.Index, table: pd.DataFrame | None) -> Listing:
    return replace(listing, ids=ids, attributes=None if table is None else table.set_axis(ids))
