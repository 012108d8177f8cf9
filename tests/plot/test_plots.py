import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba_array
from matplotlib.text import Text

import blockfit as bf
from blockfit.plot import style

B = [[0.6, 0.2], [0.2, 0.4]]
PLOTS = ["network", "adjacency", "assignments", "block_matrix", "embedding"]


@pytest.fixture(scope="module")
def schools():
    return bf.sbm({"South": 60, "North": 40}, B, seed=1)


def pixels(ax):
    return ax.images[0].get_array().filled(np.nan)


def texts(drawn):
    drawn.figure.draw_without_rendering()
    return [text.get_text() for text in drawn.figure.findobj(Text)]


def test_adjacency_keeps_the_order_unless_groups_are_given(schools):
    shuffled = schools.permute(seed=2)
    dense = shuffled.adjacency().toarray()
    assert (pixels(bf.plot.adjacency(shuffled)) == dense).all()
    order = np.argsort(shuffled.nodes["block"].to_numpy() == "North", kind="stable")
    ax = bf.plot.adjacency(shuffled, by="block")
    assert (pixels(ax) == dense[np.ix_(order, order)]).all()
    assert [(label.get_text(), label.get_position()[1]) for label in ax.get_yticklabels()] == [
        ("South", 30),
        ("North", 80),
    ]


def test_labels_are_joined_by_id(schools):
    backwards = schools.nodes["block"].iloc[::-1]
    assert (pixels(bf.plot.adjacency(schools, backwards)) == pixels(bf.plot.adjacency(schools, "block"))).all()


def test_direction_weights_and_unobserved_pairs():
    pairs = pd.DataFrame({"sender": list("abca"), "receiver": list("bcac"), "gifts": [2, -1, np.nan, 4]})
    np.testing.assert_array_equal(pixels(bf.plot.adjacency(pairs)), [[0, 2, 4], [0, 0, -1], [np.nan, 0, 0]])
    ax = bf.plot.block_matrix(pairs, by={"c": "y", "a": "x", "b": "x"})
    np.testing.assert_array_equal(pixels(ax), [[1, 1.5], [0, np.nan]])


@pytest.mark.parametrize(("directed", "loops"), [(False, False), (True, False), (False, True), (True, True)])
def test_aggregated_cells_are_means_over_their_pairs(directed, loops):
    network = bf.sbm([400, 377], np.eye(2), directed=directed, loops=loops).permute(seed=1)
    image = pixels(bf.plot.adjacency(network, by="block"))
    second = np.arange(len(image)) >= round(len(image) * 400 / 777)
    assert len(image) < 300
    assert (image == (second[:, None] == second)).all(), "no cell mixes the groups"


@pytest.mark.parametrize("sizes", [[310], [2000, 1, 3], [2] * 400])
def test_aggregating_invents_no_unobserved_pairs(sizes):
    ax = bf.plot.adjacency(bf.sbm(sizes, np.ones((len(sizes), len(sizes)))), by="block")
    assert not np.isnan(pixels(ax)).any()
    assert "not observed" not in ax.get_xlabel()


def test_a_tiny_group_keeps_a_row_of_its_own():
    assert pixels(bf.plot.adjacency(bf.sbm([5000, 3], [[0, 0], [0, 1]]), by="block"))[-1, -1] == 1


def test_a_small_network_names_its_nodes():
    network = bf.sbm(assignments={"$Ann": "b", "Bo": "a", "Cy": "b"}, matrix=B, seed=1)
    matrix, layout = bf.plot.network(network, by="block").axes
    columns = {label.get_text(): label.get_position()[0] for label in matrix.get_xticklabels()}
    assert columns == {"Bo": 0.5, "$Ann": 1.5, "Cy": 2.5}
    dots = layout.collections[-1]
    (alone,) = dots.get_offsets()[(dots.get_facecolors() == style.colours(1)).all(axis=1)]
    assert [text.get_text() for text in layout.texts if np.allclose(text.xy, alone)] == ["Bo"]


def test_the_layout_separates_groups_that_it_is_not_told(schools):
    dots = bf.plot.network(schools, by="block").axes[1].collections[-1]
    south = (dots.get_facecolors() == style.colours(1)).all(axis=1)
    across = dots.get_offsets()[:, 0]
    assert south.sum() == 60
    assert abs(np.corrcoef(across, south)[0, 1]) > 0.8


def test_the_strip_shows_each_node_and_keeps_proportions_when_stacked():
    ax = bf.plot.assignments(["b", "a", None, "b"])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b", "(none)"]
    assert (pixels(ax)[0] == style.colours(3)[[1, 0, 2, 1]]).all()
    stacked = pixels(bf.plot.assignments(np.arange(100_000) % 4 == 0))
    assert ((stacked == style.colours(2)[1]).all(axis=2).mean(axis=0) == 0.25).all()


@pytest.mark.parametrize(
    ("matrix", "written"),
    [
        (B, "0.6 0.2 0.2 0.4"),
        ([[0.5, 1e-5], [0, 0.25]], "0.50 1e−5 0 0.25"),
        ([[0.0098, 4e-6], [0, 4.4e-5]], "9.8e−3 4.0e−6 0 4.4e−5"),
        (pd.DataFrame([[2, 1], [4, 3]], ["a", "b"], ["b", "a"]), "1 2 3 4"),
    ],
)
def test_the_block_matrix_is_annotated(matrix, written):
    assert [text.get_text() for text in bf.plot.block_matrix(matrix).texts] == written.split()


def test_a_partition_can_be_drawn_or_be_the_groups(schools):
    found = bf.detect(schools.permute(seed=2), method="spectral", seed=3)
    np.testing.assert_allclose(pixels(bf.plot.block_matrix(schools, by=found)), found.block_matrix)
    np.testing.assert_allclose(pixels(bf.plot.block_matrix(found)), found.block_matrix)
    assert (pixels(bf.plot.network(found).axes[0]) == pixels(bf.plot.adjacency(found.network, by=found))).all()
    assert (pixels(bf.plot.assignments(found))[0] == style.colours(found.n_blocks)[found.labels]).all()
    for ax in bf.plot.embedding(found), bf.plot.embedding(found.embedding, by=found):
        np.testing.assert_allclose(np.sort(ax.collections[0].get_offsets(), 0), np.sort(found.embedding.iloc[:, :2], 0))


@pytest.mark.parametrize("name", PLOTS)
def test_users_text_stays_text_and_inside_the_figure(name):
    names = [
        r"$\frac{$ or $5",
        "_hidden",
        *(f"A community far up the northern river valley, number {i}" for i in range(28)),
    ]
    network = bf.sbm([1] * 10 + [20] * 20, np.eye(30) * 0.5 + 0.01, names=names, seed=1)
    drawn = getattr(bf.plot, name)(network, by="block", title=r"$\oops{$")
    assert {r"$\oops{$", *names[:2]} <= set(texts(drawn))
    assert len({text for text in texts(drawn) if "community" in text}) == 28
    inside, figure = drawn.figure.get_tightbbox(), drawn.figure.bbox_inches.padded(0.01)
    assert figure.contains(*inside.min) and figure.contains(*inside.max)
    if name == "adjacency":
        rows = [label.get_window_extent() for label in drawn.get_yticklabels()]
        assert not any(a.padded(-0.5).overlaps(b.padded(-0.5)) for a, b in combinations(rows, 2))


@pytest.mark.parametrize("name", PLOTS[1:])
def test_one_panel_goes_on_the_given_axes(name, schools):
    ax = pyplot.figure().add_subplot()
    assert getattr(bf.plot, name)(schools, by="block", ax=ax, title="Schools") is ax
    assert (ax.get_title(), len(pyplot.get_fignums())) == ("Schools", 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLOTS[:4])
@pytest.mark.parametrize(("sizes", "p"), [([1], 1), ([3, 0, 1], 0), ([2], 1), ([6000], 0), ([3] * 60, 0.1)])
def test_degenerate_networks(name, sizes, p):
    network = bf.sbm(sizes, np.full((len(sizes), len(sizes)), p), directed=True, seed=1)
    assert "0" in texts(getattr(bf.plot, name)(network, by="block"))


@pytest.mark.parametrize(("name", "by"), [*((name, "block") for name in PLOTS[:4]), ("network", None)])
def test_a_million_nodes_need_no_dense_matrix(name, by):
    network = bf.sbm([250_000] * 4, np.eye(4) * 8e-6 + 1e-7, seed=1)
    tracemalloc.start()
    getattr(bf.plot, name)(network, by=by)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * (network.n_nodes + network.n_edges)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda net: bf.plot.network(net, by="blok"), "Did you mean 'block'"),
        (lambda net: bf.plot.adjacency(net, by=[0, 1]), "2 labels for 100 nodes"),
        (lambda net: bf.plot.adjacency(net, by={0: "a"}), "no label for the node 1"),
        (lambda net: bf.plot.adjacency(net, outcome="gifts"), "no pair column"),
        (lambda net: bf.plot.block_matrix([[1, 2]]), "1 by 2"),
        (lambda net: bf.plot.block_matrix(B, names=["a"]), "1 names for 2 blocks"),
        (lambda net: bf.plot.embedding(net, dimensions=(0, 99)), "two positions"),
        (lambda net: bf.plot.assignments(range(5000)), "5,000 groups"),
    ],
)
def test_bad_arguments_leave_no_figure(draw, message, schools):
    with pytest.raises(bf.InputError, match=message):
        draw(schools)
    assert not pyplot.get_fignums()


def test_the_colours_stay_apart_for_red_green_blind_readers():
    # The dichromat projections of Viénot, Brettel and Mollon (1999): not the model that the palette was chosen under.
    protan = [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]]
    deutan = [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]]

    def closest(palette):
        linear = to_rgba_array(palette)[:, :3] ** 2.2
        views = [(linear @ np.transpose(vision)).clip(0, 1) ** (1 / 2.2) for vision in (np.eye(3), protan, deutan)]
        return min(np.linalg.norm(a - b) for seen in views for a, b in combinations(seen, 2))

    assert closest(style.PALETTE[:8]) > 2 * closest(pyplot.get_cmap("tab10").colors[:8])
    assert closest(style.PALETTE) > closest(pyplot.get_cmap("tab20").colors)


@pytest.mark.parametrize("directed", [True, False])
def test_a_node_that_is_absent_from_a_wave_is_left_out_of_it(directed):
    ends = list(combinations("abcd", 2))
    ends += [pair[::-1] for pair in ends] * directed
    rows = [(*pair, day, int(set(pair) != {"b", "c"})) for day in (1, 2) for pair in ends]
    # Nobody saw a on the second day, nor d on the first, so those two never met.
    rows = [row for row in rows if "da"[row[2] - 1] not in row[:2]]
    table = pd.DataFrame(rows, columns=["sender", "receiver", "day", "y"])
    nodes = pd.DataFrame({"id": list("abcd"), "g": list("xxyy")})
    network = bf.read(table, nodes=nodes, time="day", directed=directed)
    expected = [[0, 1, 1, np.nan], [1, 0, 0, 1], [1, 0, 0, 1], [np.nan, 1, 1, 0]]
    np.testing.assert_array_equal(pixels(bf.plot.adjacency(network)), expected)
    np.testing.assert_array_equal(pixels(bf.plot.block_matrix(network, by="g")), [[1, 0.5], [0.5, 1]])

    # A list of ties alone cannot show that anybody was away.
    ties = bf.read(table[table.y > 0].drop(columns="y"), nodes=nodes, time="day", directed=directed)
    np.testing.assert_array_equal(pixels(bf.plot.adjacency(ties))[0], [0, 0.5, 0.5, 0])
