"""Leave-one-dyad-out against refits and against ArviZ, and the ranking of rivals."""

import fitted
import made_up
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import blockfit as bf
from blockfit.regression.answers import loo, psis

pytestmark = pytest.mark.filterwarnings("ignore::blockfit.ConvergenceWarning")


@pytest.mark.parametrize("n_draws", [100, 1000])
def test_smoothing_matches_arviz(n_draws):
    values = -(np.random.default_rng(0).normal(size=(n_draws, 30)) ** 2) * np.linspace(0.01, 1, 30)
    log_weights, shapes = array_stats.psislw(values.T)
    expected = [special.logsumexp(log_weights + values.T, axis=1), np.log(np.exp(values).mean(axis=0)), shapes]
    np.testing.assert_allclose(psis.leave_one_out(values), expected, atol=1e-9)


def test_a_very_heavy_tail_matches_arviz():
    values = -(np.random.default_rng(0).normal(size=(1000, 5)) ** 2) * 30
    np.testing.assert_allclose(psis.leave_one_out(values)[2], array_stats.psislw(values.T)[1], rtol=1e-6)


def test_a_likelihood_that_does_not_vary_is_reliable():
    np.testing.assert_allclose(psis.leave_one_out(np.full((100, 1), -2.0))[:, 0], [-2, -2, 0])


def refitted_score(pairs, nodes, family, dyad):
    """Refit without one dyad, and average its likelihood over the trace and over simulated dyad effects."""
    rows = [dyad, dyad + len(pairs) // 2]
    hidden = pairs.assign(y=pairs.y.mask(pairs.index.isin(rows)))
    fit = fitted.briefly(bf.Model(bf.read(hidden, nodes=nodes, directed=True), **made_up.arguments(family)), 2000)
    draws, nodes = fit.trace.posterior.to_dataset().stack(sample=("chain", "draw")), nodes.set_index("id")
    z, rho, chance = np.random.default_rng(0).normal(size=(2, 100, 4000)), draws.dyadic_reciprocity.values, 1
    effects = draws.dyad_sd.values * np.array([z[0], rho * z[0] + np.sqrt(1 - rho**2) * z[1]])
    for pair, effect in zip(pairs.loc[rows].itertuples(), effects, strict=True):
        i, j = pair.sender, pair.receiver
        parts = [draws.intercept, draws.block_sex.sel(sex_sender=nodes.sex[i], sex_receiver=nodes.sex[j])]
        parts += [draws["sender"] * nodes.x[i], draws.dyad * pair.kin]
        parts += [draws.sender_effect.sel(id=i), draws.receiver_effect.sel(id=j)]
        eta = sum(part.values.ravel() for part in parts) + effect
        if family == "poisson":
            chance = chance * stats.poisson.pmf(pair.y, pair.scans * np.exp(eta))
        else:
            chance = chance * special.expit(eta if pair.y else -eta)
    return np.log(chance.mean())


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_loo_agrees_with_refits(family):
    pairs, nodes = made_up.tables(10, family)
    result = fitted.briefly(made_up.model(10, family), 4000).loo()
    # The dyads for which leaving out matters most, among those that the result calls reliable.
    table = result.pointwise.reset_index().query("pareto_k < 0.5").nlargest(4, "p")
    refits = [refitted_score(pairs, nodes, family, dyad) for dyad in table.index]
    assert table.p.min() > 0.3
    np.testing.assert_allclose(table.elpd, refits, atol=0.2)


def test_the_true_model_wins():
    pairs, nodes = made_up.tables(30, "poisson")
    network, true = bf.read(pairs, nodes=nodes, directed=True), made_up.arguments("poisson")
    rivals = {
        "no groups": {"blocks": ()},
        "wrong groups": {"blocks": "troop"},
        "no dyad effects": {"dyad_effects": False},
        "no node effects": {"node_effects": False},
    }
    fits = {name: fitted.briefly(bf.Model(network, **true | changes), 200) for name, changes in rivals.items()}
    # The order of the nodes must not matter.
    fits["true"] = fitted.briefly(bf.Model(network.permute(seed=1), **true), 200)
    table = bf.compare(fits)
    assert table.index[0] == "true"
    assert list(table.verdict) == ["best"] + ["worse"] * 4
    scores = [fits[name].loo().elpd_i.rename(index=str) for name in ("true", "no groups")]
    gaps = np.subtract(
        *(
            s.groupby([frozenset(k) for k in s.index]).sum().rename(lambda k: str(sorted(k))).sort_index()
            for s in scores
        )
    )
    assert tuple(table.loc["no groups", ["elpd_diff", "dse"]]) == pytest.approx(
        (gaps.sum(), gaps.std(ddof=0) * 435**0.5)
    )


def test_a_sample_of_dyads_stands_for_all(pretend, monkeypatch):
    model, given = made_up.model(120, unobserved=300), {"intercept": -1.5}
    exact = pretend(model, given, jitter=0.05).loo()
    monkeypatch.setattr(loo, "MOST_DYADS", 1000)
    monkeypatch.setattr(loo, "SAMPLE_SIZE", 1000)
    sampled = pretend(model, given, jitter=0.05).loo()
    assert exact.subsampling_se == 0
    assert abs(sampled.elpd - exact.elpd) < 3 * sampled.subsampling_se < 0.08 * -exact.elpd
    assert "stood for all" in repr(sampled)


def test_unlike_things_are_not_compared(pretend):
    counts = pretend(made_up.model(8, "poisson"), jitter=0.1)
    others = [made_up.model(8, "poisson", seed=1), made_up.model(8, "poisson", unobserved=1), made_up.model(9)]
    others.append(bf.Model(counts.network, outcome="y", family="gaussian"))
    for other in others:
        with pytest.raises(bf.InputError, match="same thing"):
            bf.compare({"a": counts, "b": pretend(other, jitter=0.1)})
    with pytest.raises(bf.InputError, match="by name"):
        bf.compare([counts, counts])
