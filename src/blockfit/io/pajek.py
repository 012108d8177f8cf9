"""Pajek .net and .paj files: arcs, edges, their lists and matrices, with partitions and vectors."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from blockfit.errors import InputError
from blockfit.io.cells import is_number
from blockfit.io.encoding import read_decoded
from blockfit.io.ids import tidy
from blockfit.io.limits import DECLARED_NODES, check_cells, check_nodes
from blockfit.io.listing import Layout, Listing
from blockfit.io.relations import Tie, node_position, side_by_side, split_words, tie_value, whole_number

_TIE_SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_SECTIONS = (*_TIE_SECTIONS, "*network", "*vertices", "*partition", "*vector", "*permutation", "*cluster")


class _Section(NamedTuple):
    keyword: str
    arguments: list[str]
    line: int
    rows: list[tuple[int, list[str]]]


def read_pajek(path: Path, layout: Layout) -> Listing:
    text = read_decoded(path)
    sections = _sections(text)
    vertices = next((section for section in sections if section.keyword == "*vertices"), None)
    if vertices is None or not vertices.arguments:
        raise InputError("A Pajek file needs a line such as '*Vertices 20', and this has none.")
    for second in [section for section in sections if section.keyword == "*network"][1:]:
        raise InputError(
            f"Line {second.line} starts a second network. Save the one that you want in a file of its own."
        )
    n = whole_number(vertices.arguments[0], vertices.line)
    check_nodes(n, len(text))
    with_ties = [section for section in sections if section.keyword in _TIE_SECTIONS and section.rows]
    directed = any(section.keyword in ("*arcs", "*arcslist", "*matrix") for section in with_ties)
    relations: dict[str, list[Tie]] = {}
    for section in with_ties:
        for relation, (a, b, value) in _ties(section, n):
            ties = relations.setdefault(relation, [])
            ties.append((a, b, value))
            if directed and section.keyword.startswith("*edges") and a != b:
                ties.append((b, a, value))
    check_cells(sum(map(len, relations.values())), len(relations), len(text))
    ids, attributes = _nodes(vertices, n, sections)
    if with_ties and all(section.keyword == "*matrix" for section in with_ties):
        return Listing(ids, *side_by_side(relations), "matrix", attributes=attributes)
    return Listing(ids, *side_by_side(relations), "graph", directed, attributes=attributes)


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for line, content in enumerate(text.splitlines(), 1):
        # Among spaces, the comma in a tie's value is a decimal mark.
        words = split_words(re.sub(r"^(\s*\d+\s+\d+\s+-?\d+),(?=\d+(\s|$))", r"\1.", content))
        if not words or content.lstrip().startswith(("%", "#")):
            continue
        if content.lstrip().startswith("*"):
            keyword = words[0].lower()
            if keyword not in _SECTIONS:
                raise InputError(f"Line {line}: {words[0][:40]!r} is not a section of a Pajek network.")
            sections.append(_Section(keyword, words[1:], line, []))
        elif not sections or sections[-1].keyword == "*network":
            raise InputError(f"Line {line} stands before '*Vertices'. Start it with % if it is a comment.")
        else:
            sections[-1].rows.append((line, words))
    return sections


def _ties(section: _Section, n: int) -> list[tuple[str, Tie]]:
    """Each tie with its relation: a heading such as `*Arcs :2 "likes"` names one."""
    named = section.arguments and section.arguments[0].startswith(":")
    relation = (
        (section.arguments[-1] if len(section.arguments) > 1 else f"relation{section.arguments[0][1:]}")
        if named
        else "weight"
    )
    if section.keyword == "*matrix":
        values = [tie_value(word, line) for line, words in section.rows for word in words]
        if len(values) != n * n:
            raise InputError(f"Line {section.line}: the matrix has {len(values):,} values, not {n:,} times {n:,}.")
        return [(relation, (*divmod(k, n), value)) for k, value in enumerate(values) if value]
    ties = []
    for line, words in section.rows:
        first = node_position(words[0], n, line)
        if section.keyword.endswith("list"):
            ties += [(relation, (first, node_position(word, n, line), 1.0)) for word in words[1:]]
        elif len(words) < 2:
            raise InputError(f"Line {line}: a tie needs two nodes.")
        else:
            # After the nodes come the value, if any, and then times and drawing options.
            valued = len(words) > 2 and (is_number(words[2]) or words[2][:1].isdigit())
            ties.append(
                (relation, (first, node_position(words[1], n, line), tie_value(words[2], line) if valued else 1.0))
            )
    return ties


def _nodes(vertices: _Section, n: int, sections: list[_Section]) -> tuple[pd.Index, pd.DataFrame]:
    """Labels are the ids if they tell all nodes apart. Partitions and vectors become attributes."""
    labels = {node_position(words[0], n, line): words[1].strip() for line, words in vertices.rows if len(words) > 1}
    ids: pd.Index = pd.RangeIndex(1, n + 1, name="id")
    columns: dict[str, Any] = {}
    if labels and n <= len(labels) + DECLARED_NODES // 100:
        names = tidy([labels.get(k) or str(k + 1) for k in range(n)], typed=False)
        ids, labels = (names, {}) if names.is_unique else (ids, labels)
    if labels:
        columns["label"] = pd.Series(labels).astype("category").reindex(range(n)).array
    for heading, values in pairwise(sections):
        if heading.keyword in ("*partition", "*vector") and values.keyword == "*vertices":
            if len(values.rows) != n:
                raise InputError(f"Line {heading.line}: it has {len(values.rows):,} values for {n:,} nodes.")
            numbers = pd.Series([tie_value(words[0], line) for line, words in values.rows], dtype=float)
            whole = heading.keyword == "*partition" and (numbers % 1 == 0).all()
            columns[" ".join(heading.arguments) or heading.keyword[1:]] = numbers.to_numpy(int if whole else float)
    return ids, pd.DataFrame(columns, index=ids)
