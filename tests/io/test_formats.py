"""Graph files, workbooks, R files and objects in memory. Other libraries write the files wherever they can."""

import datetime
import re
import zipfile

import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
import scipy.io
import scipy.sparse

import blockfit as bf

TIES = {("ash", "elm"): 1.5, ("elm", "oak"): 2, ("oak", "ash"): 4}
IDS = ["ash", "elm", "oak", "yew"]
MATRIX = np.array([[0, 1.5, 0, 0], [0, 0, 2, 0], [4, 0, 0, 0], [0, 0, 0, 0]])
PAIRS = pd.DataFrame([(*pair, value) for pair, value in TIES.items()], columns=["sender", "receiver", "weight"])
NODES = pd.DataFrame({"id": IDS, "sex": list("FMFM")})


def as_networkx():
    graph = nx.DiGraph()
    graph.add_nodes_from((node, {"sex": sex}) for node, sex in NODES.to_numpy())
    graph.add_weighted_edges_from(PAIRS.to_numpy().tolist())
    return graph


def as_igraph():
    return igraph.Graph.DataFrame(PAIRS, vertices=NODES, use_vids=False)


@pytest.fixture
def check(ties):
    def is_the_example(network, *, attributes=True):
        assert (list(network.nodes.index), network.directed, ties(network, "weight")) == (IDS, True, TIES)
        assert not attributes or list(network.nodes["sex"]) == list("FMFM")

    return is_the_example


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.graphml", lambda path: nx.write_graphml(as_networkx(), path)),
        ("a.xml", lambda path: nx.write_graphml(as_networkx(), path)),
        ("a.gexf", lambda path: nx.write_gexf(as_networkx(), path)),
        ("a.gml.gz", lambda path: nx.write_gml(as_networkx(), path)),
        ("a.net", lambda path: nx.write_pajek(as_networkx(), path)),
        ("a.graphml", lambda path: as_igraph().write_graphml(path)),
        ("a.gml", lambda path: as_igraph().write_gml(path)),
        ("a.net", lambda path: as_igraph().write_pajek(path)),
    ],
)
def test_graph_files(tmp_path, check, name, write):
    write(str(tmp_path / name))
    check(bf.read(tmp_path / name), attributes=name != "a.net")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.dl", "dl n=4\nlabels:\nash,elm,oak,yew\ndata:\n0 1.5 0 0\n0 0 2 0\n4 0 0 0\n0 0 0 0\n"),
        ("a.txt", "DL N=4 format=edgelist1\nlabels embedded:\ndata:\nash elm 1.5\nelm oak 2\noak ash 4\nyew\n"),
        ("a.net", "*Vertices 4\n1 ash\n2 elm\n3 oak\n4 yew\n*Matrix\n0 1.5 0 0\n0 0 2 0\n4 0 0 0\n0 0 0 0\n"),
    ],
)
def test_typed_graph_files(read, check, name, content):
    check(read(content, name), attributes=False)


@pytest.mark.parametrize("matrix", [MATRIX, scipy.sparse.coo_array(MATRIX)])
def test_matrix_market(tmp_path, check, matrix):
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    check(bf.read(tmp_path / "a.mtx", nodes=NODES))


def test_objects(check):
    for graph in (as_networkx(), as_igraph(), bf.read(PAIRS, nodes=NODES).to_networkx()):
        check(bf.read(graph))
    for source in (PAIRS, MATRIX, scipy.sparse.csr_array(MATRIX), pd.DataFrame(MATRIX, IDS, IDS).iloc[:, ::-1]):
        check(bf.read(source, nodes=NODES))


def test_parquet(tmp_path, check):
    PAIRS.to_parquet(tmp_path / "a.parquet")
    check(bf.read(tmp_path / "a.parquet", nodes=NODES))


def test_r_files(tmp_path, check):
    rdata.write_rds(tmp_path / "a.rds", PAIRS.astype({"sender": object, "receiver": object}))
    check(bf.read(tmp_path / "a.rds", nodes=NODES))
    rdata.write_rda(tmp_path / "a.RData", {"groom": MATRIX, "fight": MATRIX.T, "people": NODES.astype(object)})
    check(bf.read(tmp_path / "a.RData", sheet="groom", nodes_sheet="people"))
    with pytest.raises(bf.InputError, match="several objects: groom, fight"):
        bf.read(tmp_path / "a.RData")


def test_workbook_with_several_sheets(tmp_path, check):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["by", "JS"], ["in", "May"]]).to_excel(book, sheet_name="Read me")
        pd.DataFrame(MATRIX, IDS, IDS).to_excel(book, sheet_name="Grooming", startrow=3, startcol=2)
        NODES.to_excel(book, sheet_name="Individuals", index=False)
    check(bf.read(path, nodes=path))


def test_workbook_cells_keep_their_meaning(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Grooming"],
        ["Date", "Actor", "Recipient", "Duration"],
        [datetime.date(2024, 3, 1), 7, "007", datetime.time(0, 1, 30)],
        [datetime.date(2024, 3, 2), "007", 7, datetime.time(0, 2)],
    ):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    edges = bf.read(tmp_path / "a.xlsx", time="date").edges
    assert edges.to_numpy().tolist() == [["7", "007", "2024-03-01", 90], ["007", "7", "2024-03-02", 120]]


def test_a_decimal_comma_in_pajek(read, ties):
    assert ties(read('*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2 1,5\n2,1,3\n', "a.net")) == {("a", "b"): 1.5, ("b", "a"): 3}


def workbook_of(path, *rows):
    """The rows stand in the second sheet. The first has a formula of its own, which must not matter."""
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["=TODAY()"])
    sheet = book.create_sheet("Ties")
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


def with_formula_saved_as(path, cell):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, re.sub(rb'<c r="C3">.*?</c>', cell.encode(), xml))
    return path


FORMULA_ROWS = ["sender", "receiver", "count"], ["ash", "elm", 1], ["elm", "oak", "=1+1"], ["oak", "ash", 3]


@pytest.mark.parametrize(
    ("rows", "address"),
    [
        (FORMULA_ROWS, "C3"),
        ([*FORMULA_ROWS[:2], ["=B2", "=A2", "=C2"]], "A3"),
        ([["sender", "receiver", "total"], ["ash", "elm", "=1+1"], ["elm", "oak", "=2+1"]], "C2"),
        ([[None, "ash", "elm"], ["ash", 0, 1], ["elm", "=C2", 0]], "B3"),
    ],
)
def test_formulas_that_were_never_calculated_are_refused(tmp_path, rows, address):
    with pytest.raises(bf.InputError, match=f"cell {address} of the sheet 'Ties' holds a formula"):
        bf.read(workbook_of(tmp_path / "a.xlsx", *rows))


@pytest.mark.parametrize("cell", ['<c r="C3"><f>1+1</f><v>0</v></c>', '<c r="C3" t="str"><f>1+1</f></c>'])
def test_formulas_from_other_scripts_are_refused(tmp_path, cell):
    with pytest.raises(bf.InputError, match="never calculated"):
        bf.read(with_formula_saved_as(workbook_of(tmp_path / "a.xlsx", *FORMULA_ROWS), cell))


@pytest.mark.parametrize(
    ("cell", "value"), [('<c r="C3"><f>1+1</f><v>2</v></c>', 2), ('<c r="C3" t="str"><f>""</f><v></v></c>', None)]
)
def test_calculated_formulas_give_their_result(tmp_path, ties, cell, value):
    path = with_formula_saved_as(workbook_of(tmp_path / "a.xlsx", *FORMULA_ROWS), cell)
    assert ties(bf.read(path)) == {("ash", "elm"): 1, ("elm", "oak"): value, ("oak", "ash"): 3}


def test_totals_need_not_be_calculated(tmp_path, ties):
    rows = [[name, *row, "=SUM(B2:D2)"] for name, row in (("a", [0, 1, 0]), ("b", [0, 0, 2]), ("c", [3, 0, 0]))]
    path = workbook_of(tmp_path / "a.xlsx", [None, *"abc", "Total"], *rows, ["Total", *["=SUM(B2:B4)"] * 4])
    assert ties(bf.read(path)) == {("a", "b"): 1, ("b", "c"): 2, ("c", "a"): 3}
