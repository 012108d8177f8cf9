"""One small network, saved in the ways that people save it."""

import bz2
import gzip

import pandas as pd
import pytest

import blockfit as bf

TIES = {("ash", "elm"): 1.5, ("elm", "oak"): 2, ("oak", "ash"): 4}
CLEAN = "sender,receiver,w\nash,elm,1.5\nelm,oak,2\noak,ash,4\n"
MATRIX = ",ash,elm,oak\nash,0,1.5,0\nelm,0,0,2\noak,4,0,0\n"
SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Excel UTF-8": "\ufeff" + CLEAN.replace("\n", ",,\r\n") + ",,,,\r\n",
    "Excel Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "European Excel": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "gzip": gzip.compress(CLEAN.encode()),
    "columns in another order": "w,Recipient,Actor\n1.5,elm,ash\n2,oak,elm\n4,ash,oak\n",
    "write.csv": '"","actor","recipient","w"\n"1","ash","elm",1.5\n"2","elm","oak",2\n"5","oak","ash",4e+00\n',
    "write.table": '"actor" "recipient" "w"\n"3" "ash" "elm" 1.5\n"7" "elm" "oak" 2\n"8" "oak" "ash" 4\n',
    "title": "Grooming,,\n,,\n" + CLEAN,
    "title with commas": "Grooming, troop A, 2021\n" + CLEAN,
    "comments": "# collected in May\n# " + CLEAN,
    "note": CLEAN + "Source: field notes 2021,,\n",
    "note with a comma": CLEAN + "Note: elm was ill, see diary\n",
    "notes in two cells": CLEAN + ",,\nNotes:,elm was ill in May,\nObserver:,JS,\n",
    "total": CLEAN + "Total,,7.5\n",
    "total without a label": CLEAN + ",,7.5\n",
    "total under both ids": CLEAN + "Total,Total,7.5\n",
    "several summaries": CLEAN + "Mean,,2.5\nSD,,1.3\n",
    "units": CLEAN.replace("w\n", "w\n-,-,(min)\n"),
    "Markdown": "|" + CLEAN.replace("w\n", "w\n---,---,---\n").replace(",", "|").replace("\n", "|\n|")[:-1],
    "written twice by R": '"","X","actor","recipient","w"\n"1",1,"ash","elm",1.5\n"2",2,"elm","oak",2\n'
    '"3",3,"oak","ash",4\n',
    "id before the role": "id_recipient,id_actor,w\nelm,ash,1.5\noak,elm,2\nash,oak,4\n",
    "record number and date": "S.No.,date_obs,actor,recipient,w\n1,45001,ash,elm,1.5\n2,45002,elm,oak,2\n"
    "3,45002,oak,ash,4\n",
    "durations under any name": "actor,recipient,grooming\nash,elm,0:00:01.5\nelm,oak,0:00:02\noak,ash,00:00:04\n",
    "matrix, pandas margins": ",ash,elm,oak,All\nash,0,1.5,0,1.5\nelm,0,0,2,2\noak,4,0,0,4\nAll,4,1.5,2,7.5\n",
    "matrix, named sums": ",ash,elm,oak,Given\nash,0,1.5,0,1.5\nelm,0,0,2,2\noak,4,0,0,4\nReceived,4,1.5,2,\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "joined files": CLEAN.replace("oak,ash", "sender,receiver,w\noak,ash"),
    "repeats add up": CLEAN.replace("oak,ash,4", "oak,ash,1\noak,ash,3"),
    "observer is no outcome": "sender,receiver,w,observer\nash,elm,1.5,1\nelm,oak,2,2\noak,ash,4,1\n",
    "durations": "actor,recipient,duration\nash,elm,0:00:01.5\nelm,oak,0:00:02\noak,ash,00:00:04\n",
    "matrix": MATRIX,
    "matrix, shuffled": "id,oak,ash,elm\nelm,2,0,0\nash,0,0,1.5\noak,0,4,0\n",
    "matrix, write.table": '"ash" "elm" "oak"\n"ash" NA 1.5 0\n"elm" 0 NA 2\n"oak" 4 0 NA\n',
    "matrix, write.csv2": '"";"ash";"elm";"oak"\n"ash";0;1,5;0\n"elm";0;0;2\n"oak";4;0;0\n',
    "matrix, marked diagonal": ",ash,elm,oak\nash,x,1.5,0\nelm,0,x,2\noak,4,0,x\n",
    "matrix, title and notes": "Grooming, troop A, 2021\n" + MATRIX + ",,,\nNotes,,,\nrows groom columns,,,\n",
    "matrix, pivot table": "Sum of w,Column Labels,,,\nRow Labels,ash,elm,oak,Grand Total\n"
    "ash,0,1.5,0,1.5\nelm,0,0,2,2\noak,4,0,0,4\nGrand Total,4,1.5,2,7.5\n",
    "matrix, named sides": ",,Recipient,,\n,,ash,elm,oak\nActor,ash,0,1.5,0\n,elm,0,0,2\n,oak,4,0,0\n",
    "matrix, labels last": "ash,elm,oak,\n0,1.5,0,ash\n0,0,2,elm\n4,0,0,oak\n",
    "matrix, remarks": ",ash,elm,oak,Remarks\nash,0,1.5,0,checked\nelm,0,0,2,\noak,4,0,0,ill\n",
    "matrix, no row labels": "ash,elm,oak\n0,1.5,0\n0,0,2\n4,0,0\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_gives_the_clean_result(read, ties, content):
    network = read(content)
    assert (sorted(network.nodes.index), network.directed, ties(network)) == (["ash", "elm", "oak"], True, TIES)


@pytest.mark.parametrize(
    "content",
    [
        "0 1.5 0\n0 0 2\n4 0 0\n",
        '"V1","V2","V3"\n0,1.5,0\n0,0,2\n4,0,0\n',
        '"","V1","V2","V3"\n"1",0,1.5,0\n"2",0,0,2\n"3",4,0,0\n',
    ],
)
def test_a_matrix_without_labels_is_joined_by_position(read, ties, content):
    assert ties(read(content, nodes="id,sex\nash,F\nelm,M\noak,F\n")) == TIES


@pytest.mark.parametrize(
    "content", [",a,b,c\na,,1,2\nb,,,3\nc,,,\n", ",a,b,c\na,0\nb,1,0\nc,2,3,0\n", ",a,b\nb,1,\nc,2,3\n"]
)
def test_a_triangle_is_undirected(read, ties, content):
    network = read(content)
    assert not network.directed
    assert not network.direction_guessed
    assert ties(network) == {("a", "b"): 1, ("a", "c"): 2, ("b", "c"): 3}


@pytest.mark.parametrize(
    ("content", "directed", "guessed"),
    [
        ("winner,loser\na,b\nb,c\n", True, False),
        ("id1,id2\na,b\nb,a\nb,c\n", False, False),
        ("from,to\na,b\nb,c\n", True, True),
        ("source,target\na,b\nb,c\n", False, True),
        ("source,target\na,b\nb,a\nb,c\n", True, True),
        ("source,target\na,b\nb,a\n", False, False),
        ("sender,receiver\na,b\nb,a\n", False, True),
        ("Source,Target,Type\n1,2,Directed\n2,3,Directed\n", True, False),
    ],
)
def test_direction(read, content, directed, guessed):
    network = read(content)
    assert (network.directed, network.direction_guessed) == (directed, guessed)
    assert ("a guess" in network.describe()) == guessed


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("sender,receiver\n007,7\n7,1.10\n1.1,7\n", ["007", "1.1", "1.10", "7"]),
        ("sender,receiver\n1.0,2\n2.0,1e+05\n", [1, 2, 100_000]),
        ("0.000e+00 1.000e+00\n1.000e+00 1.200e+01\n1.200e+01 0.000e+00\n", [0, 1, 12]),
        (",001,002,003\n1,0,1,0\n2,0,0,1\n3,1,1,0\n", [1, 2, 3]),
        (",a,b,c,hub\na,0,1,0,1\nb,0,0,1,1\nc,1,0,0,1\nhub,1,1,1,0\n", ["a", "b", "c", "hub"]),
        ("date,ind1,ind2,groom,play,fight\n2024-01-01,a,b,1,0,0\n2024-01-02,b,c,0,1,1\n", ["a", "b", "c"]),
        ("sender,receiver\n#1,#2\n#2,#3\n", ["#1", "#2", "#3"]),
        ("ind1,sex1,ind2,sex2\n1,F,2,M\n2,M,3,F\n", [1, 2, 3]),
        ("troop,animal_a,animal_b\n1,11,12\n2,21,22\n", [11, 12, 21, 22]),
        ("node1 node2\nnode2 node3\nnode3 node1\n", ["node1", "node2", "node3"]),
        ("1 2 {'weight': 3}\n2 3 {}\n3 4 {}\n4 1 {}\n", [1, 2, 3, 4]),
        ("sender;receiver\nJosé;Zoë\n".encode("cp1252"), ["José", "Zoë"]),
    ],
)
def test_ids(read, content, ids):
    assert list(read(content).nodes.index) == ids


def test_doubtful_readings_are_said_aloud(read):
    with pytest.warns(UserWarning, match="NA is read as the id"):
        assert list(read("sender,receiver\nNA,b\n").nodes.index) == ["NA", "b"]
    with pytest.warns(UserWarning, match="'Feed' and 'feed' differ"):
        read("sender,receiver,context\na,b,Feed\nb,c,feed\n")
    with pytest.warns(UserWarning, match="fill them with 0"):
        assert "3 unobserved pairs" in read(",a,b,c\na,,1,\nb,1,,2\nc,,,\n").describe()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no data"),
        ("sender,receiver\n", {}, "no rows"),
        (CLEAN.replace("2", "2x"), {}, "Row 3, column 'w': '2x'"),
        (CLEAN.replace("2", "inf"), {}, "Row 3, column 'w'"),
        (MATRIX.replace("2", "2x"), {}, "Row 'elm', column 'oak': '2x'"),
        (MATRIX.replace("\noak", "\nyew"), {}, "'oak' is not in the matrix's row labels"),
        (MATRIX, {"directed": False}, "ash to elm is 1.5, but elm to ash is 0"),
        (CLEAN + "Ash,oak,1\n", {}, "'Ash' and 'ash' differ only by case"),
        (CLEAN + "ash.,oak,1\n", {}, "'ash' and 'ash.' differ"),
        (CLEAN + "ａｓｈ,oak,1\n", {}, "differ only"),
        (CLEAN + ",oak,1\n", {}, "Row 5 .* lacks an id"),
        ('"sender","receiver"\n"a","b"\n"b",NA\n', {}, "Row 3 .* lacks an id"),
        ("sender;receiver;w\na;b;1.250\n", {}, "could be 1.25 or 1250"),
        ("from to\nAnn Lee Bo\nBo Cy\n", {}, "more cells than the header"),
        ('ego,alter\na,"b, c"\nb,a\nc,a\n', {}, "names several nodes"),
        ("student,friend1,friend2\n1,2,3\n2,1,3\n3,1,4\n4,1,2\n", {}, "several partners"),
        ("actor,recipient,duration\na,b,1:30\n", {}, "'1:30' is not a number"),
        ("1 2 4\n2 3 1\n3 1 5\n", {}, "could be a matrix or a list of pairs"),
        ('sender,receiver\n"a,b\nc,d\n', {}, "never closed"),
        ('{"nodes": [], "links": []}', {}, "JSON"),
        (CLEAN + "ash,?,1\n", {}, "stands in the place of an id"),
        ('"from","to"\n1,2\n2,3\n3,NA\n4,5\n', {}, "'NA' stands in the place of an id"),
        (CLEAN + "\nid,sex\nash,F\nelm,M\n", {}, "Row 6 .* starts a second table"),
        (CLEAN + ",,9\n", {}, "Row 5 .* lacks an id"),
        ("actor,recipient,friend\na,b,yes\nb,c,no\nc,a,noo\n", {}, "yes and no, but also 'noo'"),
        ("actor,recipient,grooming\na,b,3 min\nb,c,0 min\n", {}, "numbers with units"),
        ("0,11,12,13\n11,0,1,0\n12,0,0,1\n13,1,1,0\n", {}, "could be the ids or the ties"),
        ("20 1 2 A B\n40 2 3 B A\n60 1 3 A A\n80 1 2 A B\n", {}, "which two columns"),
        ("group,id\ng1,a\ng1,b\ng2,b\n", {}, "which two columns"),
        ("id,scan1,scan2,scan3\na,1,0,1\nb,1,1,0\n", {"shape": "groups"}, "Transpose"),
        ("day,actor,recipient\n24-01-03,a,b\n", {"time": "day"}, "could be 2003-01-24 or 2024-01-03"),
        (CLEAN, {"outcome": "v"}, "no pair column 'v'"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, options, message):
    with pytest.raises(bf.InputError, match=f"ties.csv: .*{message}"):
        read(content, **options)


def test_options_settle_what_is_in_doubt(read, ties):
    assert ties(read("1 2 3\n2 3 1\n3 1 5\n", shape="pairs", directed=True)) == {(1, 2): 3, (2, 3): 1, (3, 1): 5}
    assert ties(read("sender;receiver;w\na;b;1.250\n", decimal=",")) == {("a", "b"): 1250}
    assert ties(read("x,y,z\na,b,c\n", sender_column="z", receiver_column="x", directed=True)) == {("c", "a"): 1}
    assert read("sender,receiver\na,A\n", keep_case=True).n_nodes == 2


def test_events_are_counted(read, ties):
    network = read("date,actor,recipient\n2024-03-01,a,b\n2024-03-02,a,b\n2024-03-02,b,a\n")
    assert ties(network) == {("a", "b"): 2, ("b", "a"): 1}


def test_repeated_rows_add_outcomes_and_trials_but_not_predictors(read):
    network = read("sender,receiver,y,scans,kin\na,b,1,10,0.5\na,b,2,20,0.25\na,b,,5,0.5\n", outcome="y")
    assert (network.totals("y")[0], network.totals("scans", beside="y")[0]) == (3, 30)
    with pytest.raises(bf.InputError, match="a, b disagree on 'kin'"):
        network.predictor("kin")


@pytest.mark.parametrize(
    ("waves", "expected"),
    [
        (["13/03/2024", "02/04/2024"], ["2024-03-13", "2024-04-02"]),
        (["03/13/2024", "04/02/2024"], ["2024-03-13", "2024-04-02"]),
        (["01.02.2024", "02.01.2024"], ["2024-02-01", "2024-01-02"]),
        (["01.2025", "03.2020"], ["2025-01-01", "2020-03-01"]),
        (["2020/21", "2019/20"], ["2020/21", "2019/20"]),
        (["wave 10", "wave 2"], [10, 2]),
    ],
)
def test_waves(read, waves, expected):
    network = read("when,actor,recipient\n" + "".join(f"{wave},a,b\n" for wave in waves), time="when")
    assert (network.columns["when"].tolist(), network.n_edges) == (expected, 1)


def test_ambiguous_dates_are_refused(read):
    with pytest.raises(bf.InputError, match="could be 2024-02-01 or 2024-01-02"):
        read("day,actor,recipient\n01/02/2024,a,b\n", time="day")


@pytest.mark.parametrize(("yes", "no"), [("T", "F"), ("oui", "non"), ("present", "absent"), ("yes", "0")])
def test_words_for_a_tie(read, ties, yes, no):
    assert ties(read(f"actor,recipient,friend\na,b,{yes}\nb,c,{no}\n")) == {("a", "b"): 1}


def test_a_third_column_of_timestamps_is_no_weight(read, ties):
    assert ties(read("1 2 1082040961\n2 3 1082155839\n1 2 1082439619\n2 3 1082439700\n")) == {(1, 2): 2, (2, 3): 2}


def test_node_tables_as_typed(read):
    nodes = read(CLEAN, nodes="id,sex,age\n-,-,(years)\nash,F,3\nelm,?,4\noak,M,5\nMax,M,6\nMean,,4.5\nSD,,1\n").nodes
    assert nodes["sex"].fillna("").to_dict() == {"ash": "F", "elm": "", "oak": "M", "Max": "M"}
    assert list(read(CLEAN, nodes="name\nash\nelm\noak\nold yew\n").nodes.index) == ["ash", "elm", "oak", "old yew"]


@pytest.mark.parametrize(
    "content",
    [
        "date,a,b,c\n2024-01-01,1,1,0\n2024-01-02,0,1,1\n2024-01-03,1,1,1\n2024-01-04,1,0,0\n",
        "a,b,c,date\n1,1,0,2024-01-01\n0,1,1,2024-01-02\n1,1,1,2024-01-03\n1,0,0,2024-01-04\n",
        "group,a,b,c,total,notes\n1,1,1,0,2,rain\n2,0,1,1,2,\n3,1,1,1,3,\n4,1,0,0,1,\n",
        "scan,a,b,c\n1,x,x,\n2,,x,x\n3,x,x,x\n4,x,,\n",
    ],
)
def test_group_by_individual(read, content):
    network = read(content)
    assert (network.directed, network.outcomes, network.trials) == (False, ("together",), "either_seen")
    assert network.edges.to_numpy().tolist() == [["a", "b", 2, 4], ["a", "c", 1, 4], ["b", "c", 2, 3]]


def test_ticks_are_ties_and_their_blanks_are_not(tmp_path):
    (tmp_path / "ticks.csv").write_text("sender,receiver,friend\na,b,x\nb,a,\na,c,X\nc,a,\n")
    assert bf.read(tmp_path / "ticks.csv").adjacency().toarray().tolist() == [[0, 1, 1], [0, 0, 0], [0, 0, 0]]


def test_group_codes_that_are_equal_as_numbers_stay_apart(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,group,mass\na,1.1,1.1\nb,1.10,1.10\nc,1.2,2\n")
    nodes = bf.read(pd.DataFrame({"sender": ["a"], "receiver": ["b"]}), nodes=tmp_path / "nodes.csv").nodes
    assert (nodes.group.tolist(), nodes.mass.tolist()) == (["1.1", "1.10", "1.2"], [1.1, 1.1, 2])


WITH_TOTALS = "0,2,0,1,3\n1,0,4,0,5\n0,0,0,2,2\n3,1,0,0,4\n4,3,4,3,{}\n"
UNLABELLED = {
    "file": lambda save, text: save(text),
    "DataFrame": lambda save, text: pd.read_csv(save(text), header=None),
    "array": lambda save, text: pd.read_csv(save(text), header=None).to_numpy(),
}


@pytest.mark.parametrize("source", UNLABELLED.values(), ids=UNLABELLED)
def test_the_totals_of_a_matrix_without_labels_are_no_node(save, source):
    for corner in (14, ""):
        network = bf.read(source(save, WITH_TOTALS.format(corner)))
        assert network.adjacency().toarray().tolist() == [[0, 2, 0, 1], [1, 0, 4, 0], [0, 0, 0, 2], [3, 1, 0, 0]]
    with pytest.raises(bf.InputError, match="could be totals or a node"):
        bf.read(source(save, WITH_TOTALS.format(0)))


def test_a_label_tells_totals_from_a_node(read):
    assert read("V1,V2,V3,V4,V5\n" + WITH_TOTALS.format(14), shape="matrix").n_nodes == 4
    assert read("a,b,c,d,Total\n" + WITH_TOTALS.format("")).n_nodes == 4
    assert read("a,b,c,d,e\n" + WITH_TOTALS.format(0)).n_nodes == 5


@pytest.mark.parametrize("label", ["All", "Σ", "Somme"])
def test_a_blank_corner_tells_totals_under_any_label(read, label):
    matrix = ",a,b,c,d,{0}\na,{1},2,0,1,3\nb,1,{1},4,0,5\nc,0,0,{1},2,2\nd,3,1,0,{1},4\n{0},4,3,4,3,\n"
    assert read(matrix.format(label, 0)).n_nodes == 4
    with pytest.raises(bf.InputError, match="could be totals or a node"):
        read(matrix.format(label, ""))


def test_a_node_that_is_tied_to_all_is_no_total(read):
    assert read("0,1,0,0,1\n1,0,0,0,1\n0,0,0,1,1\n0,0,1,0,1\n1,1,1,1,0\n").n_nodes == 5


def test_bzip2_at_any_level(read, ties):
    assert ties(read(bz2.compress(CLEAN.encode(), 1), "ties.csv.bz2")) == ties(read(CLEAN))


def test_a_dyadic_table_needs_a_name(read, save):
    with pytest.raises(bf.InputError, match="takes its tables by name"):
        read(CLEAN, dyadic=save(MATRIX, "kin.csv"))
