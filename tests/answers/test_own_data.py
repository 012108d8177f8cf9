"""A dyad's likelihood and its ties given its own data, against plain grids, Monte Carlo and SciPy."""

import fitted
import made_up
import numpy as np
import pytest
from scipy import special, stats

import blockfit as bf
from blockfit.regression.answers.means import expected_tie
from blockfit.regression.answers.own_data import OwnData, pair_covariances
from blockfit.regression.families import family_named

KINDS = [("bernoulli", "logit"), ("bernoulli", "probit"), ("binomial", "logit"), ("binomial", "probit")]
KINDS += [("poisson", "log")]
CURVES = {"logit": special.expit, "probit": special.ndtr, "log": np.exp}
Z = np.linspace(-8, 8, 401)


def likelihood(family, link, y, amount, x, visible=1.0):
    if amount == 0:
        return np.ones_like(x)
    mean = CURVES[link](x) * visible
    return stats.poisson.pmf(y, amount * mean) if family == "poisson" else stats.binom.pmf(y, amount, mean)


def on_a_grid(data, eta, family, link, sd, rho, visible=None):
    """For each dyad: its log likelihood, and the posterior mean and sd of the first pair's probability or rate."""
    prior = stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).pdf(np.dstack(np.meshgrid(Z, Z))) * (Z[1] - Z[0]) ** 2
    found = []
    for k in range(eta.shape[1]):
        seen = 1.0 if visible is None else visible[k]
        rows = zip(data.outcomes[:, k], data.amounts[:, k], eta[:, k], strict=True)
        first, *back = (likelihood(family, link, y, amount, x + sd * Z, seen) for y, amount, x in rows)
        weights, tie = first * (prior @ (back[0] if back else np.ones(len(Z)))), CURVES[link](eta[0, k] + sd * Z)
        mean = weights @ tie / weights.sum()
        found.append((np.log(weights.sum()), mean, np.sqrt(weights @ (tie - mean) ** 2 / weights.sum())))
    return np.array(found).T


def answers(fit):
    draws, data = fit.flat(), OwnData(fit.design, *fit.design.pairs.dyads())
    return data, draws, pair_covariances(fit.design, draws), data.predictors(draws)[:, 0]


@pytest.mark.parametrize(("sd", "rho"), [(0.05, 0.0), (1.0, -0.6), (3.0, 0.95)])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("family", "link"), KINDS)
def test_one_layer_matches_a_grid(pretend, family, link, directed, sd, rho):
    model = made_up.model(7, family, directed, link, unobserved=4, dyad_effects=True)
    given = {"intercept": -1.5, "dyad_sd": sd} | ({"dyadic_reciprocity": rho} if directed else {})
    data, draws, covariances, eta = answers(pretend(model, given, count=1500, node_sd=0.4))
    exact, mean, spread = on_a_grid(data, eta, family, link, sd, rho)
    found = data.log_likelihood(draws, covariances)
    np.testing.assert_allclose(found[[0, 1, -1]], np.tile(exact, (3, 1)), atol=0.005)
    ties, seen = data.ties(draws, covariances, np.random.default_rng(0))[0], data.amounts[0] > 0
    assert np.all(np.abs(ties.mean(axis=0) - mean) < 4.5 * spread / np.sqrt(len(ties)))
    assert np.median(ties.std(axis=0)[seen] / spread[seen]) == pytest.approx(1, abs=0.05)


def test_a_huge_count_far_from_its_predictor(pretend):
    pairs, nodes = made_up.tables(4, "poisson", directed=False)
    pairs["y"] = [0, 1, 30, 1_000, 50_000, 2_000_000]
    model = bf.Model(bf.read(pairs, nodes=nodes, directed=False), outcome="y", node_effects=False)
    data, draws, covariances, _ = answers(pretend(model, {"intercept": -2, "dyad_sd": 2}))
    x = np.linspace(-20, 16, 360_001)
    heights = stats.poisson.logpmf(pairs.y.to_numpy()[:, None], np.exp(x)) + stats.norm.logpdf(x, -2, 2)
    exact = special.logsumexp(heights, axis=1) + np.log(x[1] - x[0])
    np.testing.assert_allclose(data.log_likelihood(draws, covariances)[0], exact, atol=0.003)


@pytest.mark.parametrize("size", [1e5, 1e7, 1e12, 1e15])
@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_counts_too_sharp_for_a_grid(pretend, family, size):
    """Such a count fixes its own predictor, so its dyad's likelihood is a normal density times a Jacobian."""
    pairs, nodes = made_up.tables(5, family)
    share = np.random.default_rng(0).uniform(0.2, 0.8, len(pairs))
    pairs["y"], pairs["scans"] = np.round(size * share), size
    model = bf.Model(bf.read(pairs, nodes=nodes, directed=True), **made_up.arguments(family))
    fit = pretend(model, {"dyad_sd": 1.5, "dyadic_reciprocity": 0.7}, count=2000)
    data, _, _, eta = answers(fit)
    rates = data.outcomes / size
    x, slopes = (np.log(rates), rates) if family == "poisson" else (special.logit(rates), rates * (1 - rates))
    prior = stats.multivariate_normal(cov=1.5**2 * np.array([[1, 0.7], [0.7, 1]]))
    np.testing.assert_allclose(fit.loo().elpd_i, prior.logpdf((x - eta).T) - np.log(size * slopes).sum(0), atol=0.005)
    predicted = fit.predict(pairs)
    np.testing.assert_allclose(predicted["mean"], share, rtol=3 / np.sqrt(size))
    sds = np.sqrt(share * (1 if family == "poisson" else 1 - share) / size)
    assert np.mean((predicted["hdi_94.5%"] - predicted["hdi_5.5%"]) / sds) == pytest.approx(3.196, abs=0.06)


def test_a_huge_count_beside_a_zero(pretend):
    pairs, nodes = made_up.tables(2, "poisson")
    model = bf.Model(bf.read(pairs.assign(y=[1e12, 0]), nodes=nodes, directed=True), outcome="y", node_effects=False)
    data, draws, covariances, _ = answers(pretend(model, {"intercept": 0, "dyad_sd": 9, "dyadic_reciprocity": 0.3}))
    x, back = np.log(1e12), np.linspace(-80, 10, 9001)
    empty = np.exp(-np.exp(back)) @ stats.norm.pdf(back, 0.3 * x, 9 * np.sqrt(0.91)) * 0.01
    exact = stats.norm.logpdf(x, 0, 9) - x + np.log(empty)
    np.testing.assert_allclose(data.log_likelihood(draws, covariances), exact, atol=0.02)


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_drawn_ties_have_the_exact_distribution_while_the_other_parameters_move(pretend, family):
    """Each dyad keeps a tangent from an earlier draw. Its place in its own posterior must still be uniform."""
    given = {"intercept": -3, "dyad_sd": 1.5, "dyadic_reciprocity": 0.6}
    data, draws, covariances, _ = answers(pretend(made_up.model(5, family), given, count=300, jitter=0.3))
    ties, eta = data.ties(draws, covariances, np.random.default_rng(0)), data.predictors(draws)
    link, inverse = ("log", np.log) if family == "poisson" else ("logit", special.logit)
    z, places = Z[::2], []
    for draw, covariance in enumerate(covariances):
        sd = np.sqrt(covariance[0, 0])
        prior = stats.multivariate_normal(cov=covariance / sd**2).pdf(np.dstack(np.meshgrid(z, z)))
        for k, (y, amounts) in enumerate(zip(data.outcomes.T, data.amounts.T, strict=True)):
            x = eta[:, draw, k, None] + sd * z
            there, back = (likelihood(family, link, y[row], amounts[row], x[row]) for row in (0, 1))
            weights = there * (prior @ back)
            places.append(np.interp(inverse(ties[0, draw, k]), x[0], np.cumsum(weights) - weights / 2) / weights.sum())
    assert stats.kstest(places, "uniform").pvalue > 0.01


@pytest.mark.parametrize("effects", [True, False])
def test_gaussian_ties_match_scipy(pretend, effects):
    model, rho = made_up.model(7, "gaussian", unobserved=6, dyad_effects=effects), 0.7 * effects
    given = {"dyad_sd": 1.3, "dyadic_reciprocity": rho} if effects else {"residual_sd": 1.3}
    data, draws, covariances, eta = answers(pretend(model, given, count=2000))
    seen, residuals = data.amounts > 0, data.outcomes - eta
    both = stats.multivariate_normal(cov=1.3**2 * np.array([[1, rho], [rho, 1]])).logpdf(residuals.T)
    exact = np.where(seen.all(axis=0), both, np.sum(stats.norm.logpdf(residuals, 0, 1.3) * seen, axis=0))
    np.testing.assert_allclose(data.log_likelihood(draws, covariances)[0], exact, atol=1e-9)
    expected = eta + ~seen * seen[::-1] * rho * residuals[::-1]
    np.testing.assert_allclose(data.ties(draws, covariances, np.random.default_rng(0)).mean(axis=1), expected, atol=0.1)


def test_no_dyad_effects(pretend):
    data, draws, covariances, eta = answers(pretend(made_up.model(7, "binomial", dyad_effects=False)))
    exact = stats.binom.logpmf(data.outcomes, data.amounts, special.expit(eta)).sum(axis=0)
    np.testing.assert_allclose(data.log_likelihood(draws, covariances)[0], exact, atol=1e-9)


def test_hidden_animals(pretend):
    fit = pretend(fitted.MODELS["detection"](), {"missed": -1.5, "dyad_sd": 1, "dyadic_reciprocity": 0.5}, count=1500)
    data, draws, covariances, eta = answers(fit)
    visible = fit.design.observation.visible(draws, data.first, data.second)[0]
    exact, mean, spread = on_a_grid(data, eta, "binomial", "logit", 1, 0.5, visible)
    np.testing.assert_allclose(data.log_likelihood(draws, covariances)[-1], exact, atol=0.02)
    ties = data.ties(draws, covariances, np.random.default_rng(0))[0]
    assert np.all(np.abs(ties.mean(axis=0) - mean) < 4.5 * spread / np.sqrt(len(ties)))


def test_layers_of_mixed_families_match_monte_carlo(pretend):
    pairs, nodes = made_up.tables(5)
    for family in ("poisson", "gaussian"):
        pairs[family] = made_up.tables(5, family, seed=len(family))[0].y
    pairs.loc[:3, "gaussian"] = np.nan
    families = ["bernoulli", "poisson", "gaussian"]
    model = bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome=["y", *families[1:]], family=families)
    spreads = {f"dyad_sd[{name}]": 1.5 for name in ("y", "poisson", "gaussian")}
    data, draws, covariances, eta = answers(pretend(model, spreads, count=2000, node_sd=0.2))
    found, rng, covariance = data.log_likelihood(draws, covariances)[-1], np.random.default_rng(0), covariances[0]
    ties = data.ties(draws, covariances, rng)
    for k, (y, amounts) in enumerate(zip(data.outcomes.T, data.amounts.T, strict=True)):
        known = 4 + np.flatnonzero(amounts[4:])
        among, residuals = covariance[np.ix_(known, known)], (y - eta[:, k])[known]
        slopes = np.linalg.solve(among, covariance[known, :4]).T
        rest = covariance[:4, :4] - slopes @ covariance[known, :4]
        x = rng.multivariate_normal(eta[:4, k] + slopes @ residuals, rest, 200_000)
        weights = stats.bernoulli.pmf(y[:2], special.expit(x[:, :2])) * stats.poisson.pmf(y[2:4], np.exp(x[:, 2:]))
        weights = weights.prod(axis=1)
        exact = np.log(weights.mean()) + stats.multivariate_normal(cov=among).logpdf(residuals)
        assert found[k] == pytest.approx(exact, abs=0.04)
        assert ties[0, :, k].mean() == pytest.approx(np.average(special.expit(x[:, 0]), weights=weights), abs=0.025)


def test_two_reports_give_the_posterior_of_the_true_tie(pretend):
    given = {"dyad_sd": 1.5, "dyadic_reciprocity": 0.6, "duplication": -1.0, "recall_slope[x, gave]": 0}
    chances = {"recall[gave]": 1.5, "recall[got]": 1, "false_positive[gave]": -2, "false_positive[got]": -3}
    fit = pretend(fitted.MODELS["reports"](), given | chances | {"recall_slope[x, got]": 0}, count=1000, node_sd=0)
    data, draws, covariances, eta = answers(fit)
    answered = fit.network.edges.set_index(["sender", "receiver"])[["gave", "got"]]
    p, ids = {name: special.expit(value) for name, value in chances.items()}, fit.network.nodes.index
    effects = 1.5 * np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 200_000)

    def says(i, j, out, back):
        gave, got = answered.loc[ids[i], ids[j]]
        second = p["recall[got]" if back else "false_positive[got]"]
        second += gave * special.expit(-1) * (1 - second)
        first = p["recall[gave]" if out else "false_positive[gave]"]
        return (first if gave else 1 - first) * (second if got else 1 - second)

    found, rng = data.log_likelihood(draws, covariances)[0], np.random.default_rng(0)
    ties, realised = (data.ties(draws, covariances, rng, realised=each).mean(axis=1) for each in (False, True))
    for k in range(0, len(found), 5):
        i, j, (there, back) = data.first[k], data.second[k], special.expit(eta[:, k] + effects).T
        joint = np.array([1 - there, there]) @ np.array([1 - back, back]).T / len(effects)
        joint *= [[says(i, j, a, b) * says(j, i, b, a) for b in (0, 1)] for a in (0, 1)]
        assert found[k] == pytest.approx(np.log(joint.sum()), abs=0.01)
        np.testing.assert_allclose(ties[:, k], np.array([joint[1].sum(), joint[:, 1].sum()]) / joint.sum(), atol=0.005)
    np.testing.assert_allclose(realised, ties, atol=0.07)


@pytest.mark.parametrize(("family", "link"), KINDS[2:])
def test_expected_tie_matches_quadrature(family, link):
    sds = np.array([0, 0.01, 0.4, 1, 1.7, 3] + [6, 20] * (link != "log"))
    eta, z = np.linspace(-14, 8, 45), np.linspace(-20, 20, 8001)
    exact = [CURVES[link](eta[:, None] + sd * z) @ stats.norm.pdf(z) * (z[1] - z[0]) for sd in sds]
    found = expected_tie(family_named(family, link), np.tile(eta, (len(sds), 1)), sds)
    np.testing.assert_allclose(found, exact, rtol=0.002)
