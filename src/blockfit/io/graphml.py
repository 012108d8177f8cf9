"""The GraphML that `Network.write` writes. Whole columns become text at once, with no graph object between."""

from pathlib import Path
from typing import Any
from xml.parsers import expat

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from blockfit.errors import InputError
from blockfit.io.stored import KEY, description_of, parse_description, restore, stored_listing, tables_of
from blockfit.io.table import Table
from blockfit.network import Network

MARK = f'<key id="{KEY}" for="graph" attr.name="{KEY}" attr.type="string"/>'.encode()
_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_ENDS = {"node": ("id",), "edge": ("source", "target")}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def _escaped(cells: Any) -> Any:
    text = cells.cast(pa.string())
    if pa.types.is_large_string(cells.type) or pa.types.is_string(cells.type):
        for odd in text.filter(pc.match_substring_regex(text, r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"))[:1]:
            raise InputError(f"GraphML cannot hold the control character in {odd.as_py()!r}. Write CSV or Parquet.")
        for character, entity in _ESCAPES.items():
            text = pc.replace_substring(text, character, entity)
    return text


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_floating(kind):
        return "double"
    return "long" if pa.types.is_integer(kind) else "boolean" if pa.types.is_boolean(kind) else "string"


def write_graphml(network: Network, path: Path) -> None:
    listing = stored_listing(network)
    pairs, nodes = tables_of(listing, network.directed)
    parts = (("node", nodes, _ENDS["node"]), ("edge", pairs, _ENDS["edge"]))
    keys = [
        f'<key id="{tag}{k}" for="{tag}" attr.name="{_escaped(pa.array([field.name]))[0]}" '
        f'attr.type="{_type_name(field.type)}"/>'
        for tag, table, ends in parts
        for k, field in enumerate(list(table.schema)[len(ends) :])
    ]
    head = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<graphml xmlns="{_NAMESPACE}">',
        MARK.decode(),
        *keys,
        f'<graph edgedefault="{"directed" if network.directed else "undirected"}">',
        f'<data key="{KEY}">{_escaped(pa.array([description_of(listing, network.directed)]))[0]}</data>\n',
    ]
    with pa.output_stream(path) as stream:
        stream.write("\n".join(head).encode())
        for tag, table, ends in parts:
            for batch in table.to_batches(2**16):
                cells = [_escaped(column) for column in batch.columns]
                opening = [piece for end, ids in zip(ends, cells, strict=False) for piece in (f' {end}="', ids, '"')]
                data = [
                    pc.binary_join_element_wise(f'<data key="{tag}{k}">', values, "</data>", "").fill_null("")
                    for k, values in enumerate(cells[len(ends) :])
                ]
                lines = pc.binary_join_element_wise(f"<{tag}", *opening, ">", *data, f"</{tag}>\n", "")
                stream.write("".join(lines.to_pylist()).encode())
        stream.write(b"</graph>\n</graphml>\n")


class _Parser:
    """Gathers a file's nodes and edges column by column. A tree of its elements would take several times as long."""

    def __init__(self, data: bytes) -> None:
        self.description = ""
        #: By tag: the header, the columns that hold the ends, and each key's cells by row.
        self._headers = {tag: list(ends) for tag, ends in _ENDS.items()}
        self._ends: dict[str, list[list[str]]] = {tag: [[] for _ in ends] for tag, ends in _ENDS.items()}
        self._cells: dict[str, dict[str, dict[int, str]]] = {tag: {} for tag in _ENDS}
        self._tag, self._key, self._texts = "node", "", list[str]()
        self._expat = expat.ParserCreate()
        self._expat.StartElementHandler, self._expat.CharacterDataHandler = self._start, self._texts.append
        self._expat.Parse(data, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "edge":
            sources, targets = self._ends[tag]
            sources.append(attributes["source"])
            targets.append(attributes["target"])
            self._tag = tag
        elif tag == "data":
            self._key, self._expat.EndElementHandler = attributes.get("key", ""), self._end_data
            self._texts.clear()
        elif tag == "node":
            self._ends[tag][0].append(attributes["id"])
            self._tag = tag
        elif tag == "key" and (owner := attributes.get("for", "")) in _ENDS:
            self._headers[owner].append(attributes["attr.name"])
            self._cells[owner][attributes["id"]] = {}

    def _end_data(self, _: str) -> None:
        self._expat.EndElementHandler = None
        if self._key == KEY:
            self.description = "".join(self._texts)
        elif (cells := self._cells[self._tag].get(self._key)) is not None:
            cells[len(self._ends[self._tag][0]) - 1] = "".join(self._texts)

    def table(self, tag: str) -> Table:
        rows = range(len(self._ends[tag][0]))
        columns = [*self._ends[tag], *([cells.get(row, "") for row in rows] for cells in self._cells[tag].values())]
        return Table(self._headers[tag], pd.DataFrame(dict(enumerate(columns)), dtype="str"))


def read_written_graphml(data: bytes) -> Network:
    """NetworkX would lose the order of the rows and of each pair, which a guessed direction still needs."""
    parser = _Parser(data)
    description = parse_description(parser.description)
    if description is None:
        raise InputError(f"Its description is damaged. Delete the key and the data named {KEY} to read the rest.")
    return restore(description, parser.table("edge"), parser.table("node"))
