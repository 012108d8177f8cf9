"""Block matrices, contrasts, assortativity, effects and variation, against known truth and sums done by hand."""

import re

import fitted
import made_up
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit

import blockfit as bf
from blockfit.regression.answers import averages, effects, observed
from blockfit.regression.answers.findings import findings

LOWER, UPPER = "hdi_5.5%", "hdi_94.5%"
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)
WEIGHTS /= WEIGHTS.sum()


def two_sexes(preference, gregarious, seed, n=80):
    """F sends and receives `gregarious` more, and the true assortativity is `preference`."""
    rng = np.random.default_rng(seed)
    female, (i, j) = np.arange(n) % 2, np.nonzero(1 - np.eye(n))
    sends, gets = gregarious * female + rng.normal(0, 0.5, (2, n))
    p = expit(-2 - gregarious / 2 + preference * (female[i] == female[j]) + sends[i] + gets[j])
    pairs = pd.DataFrame({"sender": i, "receiver": j, "y": rng.binomial(1, p)})
    return bf.read(pairs, nodes=pd.DataFrame({"id": range(n), "sex": np.where(female, "F", "M")}), directed=True)


@pytest.mark.parametrize("gregarious", [0, 1.5])
@pytest.mark.parametrize(
    ("preference", "words"), [(0.7, "are assortative by"), (-0.7, "are disassortative by"), (0, "no clear preference")]
)
def test_the_sign_is_right_and_gregariousness_is_no_preference(preference, words, gregarious):
    network = two_sexes(preference, gregarious, seed=1)
    fit = fitted.briefly(bf.Model(network, blocks="sex", dyad_effects=False), 200)
    row = fit.assortativity().loc["sex"]
    assert words in findings(fit)[0]
    ratios = re.findall(r"F sends more \((\S+) times.* receives more \((\S+) times", " ".join(findings(fit)))
    np.testing.assert_allclose(np.log(np.array(ratios, float)).ravel(), [gregarious] * 2 * bool(gregarious), atol=0.4)
    assert abs(row["mean"] - preference) < row[UPPER] - row[LOWER]
    sex, edges = network.nodes.sex, network.edges
    density = edges.groupby([edges.sender.map(sex), edges.receiver.map(sex)]).y.mean()
    np.testing.assert_allclose(fit.block_matrix("sex")["mean"].loc[density.index], density, atol=0.003)


def pair_table(fit):
    """Every pair with its η in the first draw, from the trace alone."""
    first, nodes, pairs = fit.trace.posterior.isel(chain=0, draw=0), fit.network.nodes, fit.network.edges
    i, j = (nodes.index.get_indexer(pairs[end]) for end in ("sender", "receiver"))
    pairs = pairs.assign(a=nodes.sex.to_numpy()[i], b=nodes.sex.to_numpy()[j], x=nodes.x.to_numpy()[i])
    values = fit.summary()["mean"]
    if fit.network.directed:
        own = first.sender_effect.values[i] + first.receiver_effect.values[j] + values["sender[x]"] * pairs.x
    else:
        totals = first.node_effect.values + values["node[x]"] * nodes.x.to_numpy()
        own, (pairs["a"], pairs["b"]) = totals[i] + totals[j], np.sort(pairs[["a", "b"]].to_numpy(str)).T
    cells = values[("block_sex[" + pairs.a + ", " + pairs.b + "]")].to_numpy()
    return pairs.assign(eta=values["intercept"] + cells + own + values["dyad[kin]"] * pairs.kin)


def averaged(family, eta, sd):
    curve = {"poisson": np.exp, "gaussian": np.positive}.get(family, expit)
    return curve(np.asarray(eta)[:, None] + sd * NODES) @ WEIGHTS


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The draws are all equal, so they have no diagnostics.
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("family", ["bernoulli", "binomial", "poisson", "gaussian"])
def test_cells_and_effects_match_sums_by_hand(pretend, family, directed):
    given = {"intercept": -2, "block_sex[F, M]": -0.6, "dyad_sd": 1.2, "dyad[kin]": 0.9}
    fit = pretend(made_up.model(90, family, directed, unobserved=9, dyad_effects=True), given)
    pairs = pair_table(fit)
    cells = pairs.assign(tie=averaged(family, pairs.eta, 1.2)).groupby(["a", "b"]).tie.mean()
    np.testing.assert_allclose(fit.block_matrix()["mean"].loc[cells.index], cells, rtol=1e-3)
    rates = pairs.y / (pairs.scans if family in ("binomial", "poisson") else 1)
    np.testing.assert_allclose(fit.block_matrix().observed.loc[cells.index], rates.groupby([pairs.a, pairs.b]).mean())
    arrow = "→" if directed else "–"
    found = fit.contrasts(against=("M", "M")).loc[(f"F {arrow} M", f"M {arrow} M"), "mean"]
    assert found == pytest.approx(cells["F", "M"] - cells["M", "M"], rel=2e-3)
    row, step = fit.effects().loc["dyad[kin]"], pairs.kin[pairs.y.notna()].std(ddof=0)
    low, high = (averaged(family, pairs.eta + 0.9 * side * step, 1.2).mean() for side in (-0.5, 0.5))
    assert (row["mean"], row.step) == pytest.approx((high - low, step), rel=5e-3)
    new = fit.predict(pairs[["sender", "receiver"]], new=True)
    np.testing.assert_allclose(new["mean"], averaged(family, pairs.eta, 1.2), rtol=1e-3)
    tau = np.sqrt(1 + 1.2**2 * 3 / np.pi**2) if family == "bernoulli" else 1
    assert fit.assortativity().loc["sex", "mean"] == pytest.approx((0.4 if directed else 0.8) / tau)
    assert fit.effects("link").loc["dyad[kin]", "mean"] == pytest.approx(0.9 / tau)


def test_a_few_busy_nodes_are_no_difference_between_groups():
    """Ties are nearly exact, so the difference between the cells is as sure as a t test on the nodes says."""
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(30, 1)
    own, sex = rng.normal(size=30), np.resize(["F", "M"], 30)
    pairs = pd.DataFrame({"node1": i, "node2": j, "y": own[i] + own[j] + rng.normal(0, 0.1, len(i))})
    network = bf.read(pairs, nodes=pd.DataFrame({"id": range(30), "sex": sex}))
    fit = fitted.briefly(bf.Model(network, family="gaussian", blocks="sex"), 1000)
    row, cells = fit.contrasts().loc[("F – F", "M – M")], fit.block_matrix()["mean"]
    assert row["mean"] == pytest.approx(cells["F", "F"] - cells["M", "M"])
    low, high = stats.ttest_ind(own[::2], own[1::2]).confidence_interval(0.89)
    assert row[UPPER] - row[LOWER] == pytest.approx(2 * (high - low), rel=0.2)


def test_empty_unknown_groups_do_not_dilute_assortativity():
    pairs, nodes = made_up.tables(24, "gaussian", within=2, dyad_sd=0.5)
    network = bf.read(pairs, nodes=nodes, directed=True)
    fit = fitted.briefly(bf.Model(network, outcome="y", blocks=bf.Latent(4), sender="x", dyad="kin"))
    assert fit.assortativity()["mean"].item() == pytest.approx(2, abs=0.25)


def test_a_category_is_compared_with_its_first_level(pretend):
    pairs, nodes = made_up.tables(9)
    nodes["rank"], nodes["adult"] = np.resize(["a", "b", "c"], 9), np.resize([10, 20], 9)
    network = bf.read(pairs, nodes=nodes, directed=True)
    model = bf.Model(network, outcome="y", sender="rank", node_effects=False, dyad_effects=False)
    table = pretend(model, {"intercept": -1, "sender[rank=b]": 0.5, "sender[rank=c]": 2}).effects()
    np.testing.assert_allclose(table["mean"], expit([-0.5, 1]) - expit(-1))
    model = bf.Model(network, outcome="y", receiver="adult", node_effects=False, dyad_effects=False)
    row = pretend(model, {"intercept": -3, "receiver[adult]": 0.1}).effects().iloc[0]
    assert (row["mean"], row.step) == pytest.approx((expit(-1) - expit(-2), 10))


def test_a_trait_gives_the_answer_that_its_groups_give():
    pairs, nodes = made_up.tables(24, "gaussian")
    network = bf.read(pairs, nodes=nodes.assign(size=np.where(nodes.sex == "F", 3.0, 8.0)), directed=True)
    terms = [{"blocks": "sex"}, {"dyad": "same(sex)"}, {"dyad": "absdiff(size)"}]
    tables = [fitted.briefly(bf.Model(network, outcome="y", **term), 300).assortativity() for term in terms]
    assert [table.index[0] for table in tables] == ["sex", "same(sex)", "absdiff(size)"]
    np.testing.assert_allclose([table["mean"].iloc[0] for table in tables], tables[0]["mean"].iloc[0], atol=0.03)


def test_by_group_finds_the_one_group_that_keeps_to_itself(pretend):
    pairs, nodes = made_up.tables(9, "poisson")
    network = bf.read(pairs, nodes=nodes.assign(g=np.resize(list("abc"), 9)), directed=True)
    fit = pretend(bf.Model(network, outcome="y", blocks="g"), {"block_g[a, a]": 2.2})
    np.testing.assert_allclose(fit.assortativity(by_group=True)["mean"], [1, 0.5, 0.5])
    assert fit.assortativity().loc["g", "mean"] == pytest.approx(2 / 3)
    assert fit.contrasts(scale="link").loc[("a → a", "b → c"), "mean"] == pytest.approx(2)


@pytest.mark.parametrize("directed", [True, False])
def test_sampled_pairs_agree_with_all_pairs_within_the_stated_error(pretend, monkeypatch, directed):
    """With a tiny group, separate sites, and a rare predictor that carries many of the ties."""
    rng, n = np.random.default_rng(0), 500
    nodes = pd.DataFrame({"id": range(n), "g": ["few"] * 6 + ["a", "b"] * 247, "site": rng.integers(2, size=n)})
    site = nodes.site.to_numpy()
    i, j = np.nonzero(np.triu(rng.random((n, n)) < 0.02, 1) & (site[:, None] == site))
    ties = pd.DataFrame({"sender": i, "receiver": j})
    kin = pd.DataFrame({"sender": np.r_[i[::3], j[::3]], "receiver": np.r_[j[::3], i[::3]], "kin": 1.0})
    network = bf.read(ties, nodes=nodes, dyadic={"kin": kin}, directed=directed, separate="site")
    model, given = bf.Model(network, blocks="g", dyad="kin"), {"intercept": -5, "dyad[kin]": 4}
    fit = pretend(model, given)
    exact, exact_effects = fit.block_matrix(), fit.effects()
    for module in (averages, effects, observed):
        monkeypatch.setattr(module, "MOST_PAIRS", 10_000)
    fit = pretend(model, given)
    sampled = fit.block_matrix()
    assert np.all(np.abs(sampled["mean"] - exact["mean"]) < 3 * sampled.sampling_sd)
    np.testing.assert_allclose(sampled.observed, exact.observed)
    drawn = bf.plot.block_matrix(network, by="g", ax=Figure().add_subplot()).images[0].get_array()
    np.testing.assert_allclose(drawn, exact.observed.unstack())
    assert np.all(sampled.sampling_sd < 0.03 * exact["mean"])
    np.testing.assert_allclose(fit.effects()["mean"], exact_effects["mean"], rtol=0.02)


def test_cells_follow_labels_that_vary_by_draw():
    pairs, nodes = made_up.tables(12, "gaussian", within=0.3)
    nodes.loc[:4, "sex"] = None
    model = bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome="y", blocks="sex", node_effects=False)
    fit = fitted.briefly(model)
    labels = fit.design.groupings[0].labels(fit.flat())
    assert len(np.unique(labels, axis=0)) > 1
    # With nothing else in the model, every pair of a cell has the same mean, whoever is in it.
    posterior = fit.trace.posterior
    expected = (posterior.intercept + posterior.block_sex).mean(["chain", "draw"]).values
    np.testing.assert_allclose(fit.block_matrix()["mean"].unstack(), expected)


def test_an_absent_node_is_left_out_of_its_wave(pretend):
    days = [made_up.tables(6, "poisson", seed=day)[0].assign(day=day) for day in (1, 2)]
    days[1] = days[1].query("sender != 'n000' and receiver != 'n000'")
    network = bf.read(pd.concat(days), nodes=made_up.tables(6)[1], directed=True, time="day")
    fit = pretend(bf.Model(network, outcome="y", blocks="sex"))
    among_f = [("n002", "n004"), ("n004", "n002")]
    expected = fit.predict(among_f, new=True).query("wave == 2")["mean"].mean()
    assert fit.block_matrix().loc[("F", "F", "2"), "mean"] == pytest.approx(expected)
    seen = days[1].set_index(["sender", "receiver"]).y[among_f].mean()
    assert fit.block_matrix().loc[("F", "F", "2"), "observed"] == pytest.approx(seen)
    assert fit.centrality().loc[("n000", "2"), "mean"] == 0


def test_a_cell_without_pairs_is_blank(pretend):
    pairs, nodes = made_up.tables(7)
    fit = pretend(
        bf.Model(bf.read(pairs, nodes=nodes.assign(g=list("aaabbbc")), directed=True), outcome="y", blocks="g")
    )
    assert list(fit.block_matrix()["mean"].isna()) == [False] * 8 + [True]
    assert fit.contrasts().loc[("a → a", "c → c")].isna().all()
    assert "c has only one member" in " ".join(findings(fit))


def test_a_cell_that_was_never_observed_is_named(pretend):
    pairs, nodes = made_up.tables(6)
    sex = nodes.set_index("id").sex
    pairs.loc[(pairs.sender.map(sex) == "M") & (pairs.receiver.map(sex) == "F"), "y"] = np.nan
    fit = pretend(bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome="y", blocks="sex"))
    assert "no pair was observed from M to F." in " ".join(findings(fit))


def test_a_wave_without_data_stays_out_of_the_mean_over_waves(pretend):
    days = [made_up.tables(6, "poisson")[0].assign(day=day) for day in (1, 2)]
    network = bf.read(pd.concat([days[0], days[1].assign(y=np.nan)]), directed=True, time="day")
    model = bf.Model(network, outcome="y", dyad="kin")
    usual, wild = (pretend(model, {"intercept[2]": value}) for value in (0, 9))
    assert usual.effects().equals(wild.effects())
    assert len({re.search("over waves: .*", repr(fit))[0] for fit in (usual, wild)}) == 1


def test_a_mean_far_above_the_data_is_named_beside_the_observed_one():
    """Most pairs never meet and the rest have similar counts, which only very wide dyad effects can imitate."""
    pairs, nodes = made_up.tables(16, "poisson")
    rng = np.random.default_rng(0)
    pairs["y"] = rng.poisson(30, len(pairs)) * (rng.random(len(pairs)) < 0.3)
    fit = fitted.briefly(bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome="y", blocks="sex"))
    assert f"where the data have {pairs.y.mean():#.3g}" in findings(fit)[-1]
    assert "The means that were observed" in repr(fit)
    assert fit.check().missed["largest outcome"]
    assert "observed" in bf.plot.block_matrix(fit, ax=Figure().add_subplot()).texts[0].get_text()
    assert "overshoots" not in repr(fitted.fit("plain"))


def test_what_was_not_observed_directly_has_no_observed_mean():
    for name, grouping in [("reports", "sex"), ("detection", "sex"), ("unknowns", "latent")]:
        assert "observed" not in fitted.fit(name).block_matrix(grouping)


def test_a_link_between_layers_is_found_in_its_direction():
    pairs, nodes = made_up.tables(20, "gaussian")
    rng = np.random.default_rng(0)
    generous = pd.Series(rng.normal(0, 2, 20), nodes.id)
    pairs["give"] = pairs.sender.map(generous) + rng.normal(size=len(pairs))
    pairs["take"] = -pairs.receiver.map(generous) + rng.normal(size=len(pairs))
    fit = fitted.briefly(bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome=["give", "take"]))
    assert any(text.startswith("Those who send more in give receive less in take") for text in findings(fit))


def test_variance_partition(pretend):
    given = {"sender_sd": 1, "receiver_sd": 2, "dyad_sd": 3}
    shares = pretend(made_up.model(8), given).variance_partition()["mean"]
    assert list(shares.index) == ["sender", "receiver", "dyad", "residual"]
    np.testing.assert_allclose(shares, np.array([1, 4, 9, np.pi**2 / 3]) / (14 + np.pi**2 / 3))
    model = made_up.model(8, "poisson", directed=False, unobserved=3)
    parts = np.array([2, 9, np.log(1 + 1 / model.network.edges.y.mean())])
    np.testing.assert_allclose(
        pretend(model, {"node_sd": 1, "dyad_sd": 3}).variance_partition()["mean"], parts / parts.sum()
    )


def test_node_effects_are_those_of_the_trace():
    fit = fitted.fit("layers")
    expected = fit.trace.posterior.receiver_effect.sel(id="n003", layer="help").mean()
    assert fit.node_effects().loc[("n003", "receiver", "help"), "mean"] == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.block_matrix(), "sex, troop"),
        (lambda fit: fit.block_matrix("sexx"), "sex"),
        (lambda fit: fit.contrasts("sex", against=("F", "X")), "'X'"),
        (lambda fit: fit.contrasts("sex", against="FM"), "two groups"),
        (lambda fit: fit.effects("odds"), "response"),
        (lambda fit: fitted.fit("bare").block_matrix(), "no groups"),
        (lambda fit: fitted.fit("bare").node_effects(), "no node effects"),
    ],
)
def test_bad_questions_are_named(ask, message):
    with pytest.raises(bf.InputError, match=message):
        ask(fitted.fit("plain"))
