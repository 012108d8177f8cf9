"""UCINET's DL files: full and half matrices, edge lists and node lists, of one relation or several."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from blockfit.errors import InputError
from blockfit.io.encoding import read_decoded
from blockfit.io.ids import check_distinct, tidy
from blockfit.io.limits import check_cells, check_nodes
from blockfit.io.listing import Layout, Listing
from blockfit.io.relations import Tie, node_position, side_by_side, split_words, tie_value, whole_number

_FORMATS = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "el1": "edgelist1", "nl1": "nodelist1"}
_LABELS = re.compile(r"\b(?:(row|col|column|matrix|level)[ \t]+)?labels[ \t]*(?::?\s*(embedded)\b:?|:)", re.I)
_SETTING = re.compile(r"\b(n|nm|nr|nc|format|diagonal)(?:[ \t]*=[ \t]*|[ \t]+)(\w+)", re.I)
Lines = list[tuple[int, list[str]]]


@dataclass
class _Nodes:
    """Nodes by number, or by a label that is given in the header or met in the data. DL ignores its case."""

    n: int
    embedded: bool
    labels: list[str] = field(default_factory=list)
    positions: dict[str, int] = field(default_factory=dict)

    def add(self, label: str, line: int) -> int:
        if label.lower() not in self.positions:
            if len(self.labels) == self.n:
                raise InputError(
                    f"Line {line}: {label[:40]!r} is one label more than the {self.n:,} nodes that it declares."
                )
            self.positions[label.lower()] = len(self.labels)
            self.labels.append(label)
        return self.positions[label.lower()]

    def find(self, word: str, line: int) -> int:
        return self.add(word, line) if self.embedded else node_position(word, self.n, line)


def read_dl(path: Path, layout: Layout) -> Listing:
    text = read_decoded(path)
    start = re.search(r"\bdata[ \t]*:", text, re.I)
    if not re.match(r"\s*dl\b", text, re.I) or start is None:
        raise InputError("A DL file starts with 'dl n=...' and has a line 'data:', and this does not.")
    header = text[: start.start()]
    settings, labels, embedded = _header(header)
    if "n" not in settings and (settings.get("nr") != settings.get("nc") or "nr" not in settings):
        raise InputError(
            "It does not give the number of nodes as n=. Two-mode DL files, with nr= and nc=, are not read."
        )
    n, n_relations = whole_number(settings.get("n") or settings["nr"], 1), whole_number(settings.get("nm", "1"), 1)
    check_nodes(n, len(text))
    form = _FORMATS.get(settings.get("format", "fm"), settings.get("format"))
    if form not in _FORMATS.values():
        raise InputError(f"The format {form!r} is not read. Export it as one of: {', '.join(_FORMATS.values())}.")
    given = labels.get("row") or labels.get("") or labels.get("col", [])
    if given and (len(given) != n or sorted(labels.get("col", given)) != sorted(given)):
        raise InputError(
            f"It declares {n:,} nodes, so its rows and columns need the same {n:,} labels. It has {len(given):,}."
        )
    check_distinct(pd.Index([label.lower() for label in given], dtype="str"), "the labels")
    nodes = _Nodes(n, bool(embedded))
    for label in given:
        nodes.add(label, 1)
    rows = enumerate(text[start.end() :].splitlines(), header.count("\n") + 1)
    lines = [(line, words) for line, content in rows if (words := split_words(content))]
    if form in ("edgelist1", "nodelist1"):
        relations = _lists(lines, nodes, form == "nodelist1")
    else:
        across = [nodes.add(label, 1) for label in labels.get("col", ())]
        relations = _matrices(
            lines, nodes, str(form), settings.get("diagonal") != "absent", embedded, across, n_relations
        )
    names = labels.get("matrix") or (
        [f"relation{k + 1}" for k in range(len(relations))] if n_relations > 1 else ["weight"]
    )
    if not len(set(names)) == len(names) == len(relations) == n_relations:
        raise InputError(
            f"It declares {n_relations:,} relations, but has {len(set(names)):,} names and data for {len(relations):,}."
        )
    check_cells(sum(map(len, relations)), n_relations, len(text))
    if nodes.labels and len(nodes.labels) < n:
        raise InputError(
            f"It declares {n:,} nodes but names only {len(nodes.labels):,}. List them all under 'labels:'."
        )
    ids = tidy(nodes.labels, typed=False) if nodes.labels else pd.RangeIndex(1, n + 1, name="id")
    pairs = side_by_side(dict(zip(names, relations, strict=True)))
    return Listing(ids, *pairs, "matrix", False if str(form).endswith("half") else None)


def _header(header: str) -> tuple[dict[str, str], dict[str, list[str]], set[str]]:
    """The settings, the lists of labels, and the sides whose labels stand in the data."""
    first, *rest = _LABELS.split(header)
    labels: dict[str, list[str]] = {}
    embedded: set[str] = set()
    for side, is_embedded, content in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        side = {"column": "col", "level": "matrix"}.get((side or "").lower(), (side or "").lower())
        if is_embedded:
            embedded |= {side} if side else {"row", "col"}
            first += f"\n{content}"
        else:
            listed, *later = re.split(r"(?im)^(?=[ \t]*(?:format|diagonal)\b)", content, maxsplit=1)
            labels[side], first = split_words(listed), "\n".join([first, *later])
    return {name.lower(): value.lower() for name, value in _SETTING.findall(first)}, labels, embedded


def _lists(lines: Lines, nodes: _Nodes, is_node_list: bool) -> list[list[Tie]]:
    relations: list[list[Tie]] = [[]]
    for line, words in lines:
        if words == ["!"]:
            relations += [[]] if line != lines[-1][0] else []
            continue
        first = nodes.find(words[0], line)
        if is_node_list or len(words) < 3:
            relations[-1] += [(first, nodes.find(word, line), 1.0) for word in words[1:]]
        elif len(words) == 3:
            relations[-1].append((first, nodes.find(words[1], line), tie_value(words[2], line)))
        else:
            raise InputError(f"Line {line} has more than two nodes and a value. Put quotes around labels with spaces.")
    return relations


def _matrices(
    lines: Lines, nodes: _Nodes, form: str, diagonal: bool, embedded: set[str], across: list[int], n_relations: int
) -> list[list[Tie]]:
    n = nodes.n
    words = [(word, line) for line, row in lines for word in row if word != "!"]
    cells = (n * (n - 1) if form == "fullmatrix" else n * (n - 1) // 2) + n * diagonal
    expected = n_relations * (cells + n * len(embedded & {"row", "col"}))
    if len(words) != expected or not cells:
        raise InputError(f"Its header calls for {expected:,} entries under 'data:', but there are {len(words):,}.")
    stream, relations = iter(words), []
    for _ in range(n_relations):
        columns = [nodes.add(*next(stream)) for _ in range(n)] if "col" in embedded else across or range(n)
        ties: list[Tie] = []
        for i in range(n):
            row = nodes.add(*next(stream)) if "row" in embedded else i
            for j in range(i if form == "upperhalf" else 0, i + 1 if form == "lowerhalf" else n):
                # UCINET saves a missing value as 1E+38.
                if (
                    (diagonal or i != j)
                    and (value := tie_value(*next(stream)))
                    and (abs(value) < 1e37 or row != columns[j])
                ):
                    ties.append((row, columns[j], value if value < 1e37 else float("nan")))
        relations.append(ties)
    return relations
