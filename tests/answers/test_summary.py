"""The summary's diagnostics against ArviZ, and fits with too few draws to have any."""

import fitted
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

import blockfit as bf
from blockfit.regression.sampling.diagnostics import Mixing, summary_table


@pytest.mark.parametrize("shape", [(1, 8), (2, 9), (4, 11), (2, 30), (3, 301), (4, 1000)])
def test_diagnostics_match_arviz(shape):
    rng = np.random.default_rng(0)
    rows = [lfilter([1], [1, -memory], rng.normal(size=shape)) for memory in np.linspace(-0.95, 0.999, 30)]
    rows += [rows[20].round(), np.exp(3 * rows[15]), rows[15] + np.arange(shape[0])[:, None]]
    rows, names = np.array(rows), list(map(str, range(len(rows))))
    values = rows.transpose(1, 2, 0)
    table = summary_table(values, Mixing.of(names, values, 0))
    expected = {
        "ess_bulk": array_stats.ess(rows, method="bulk"),
        "ess_tail": array_stats.ess(rows, method="tail", prob=(0.05, 0.95)),
        "mcse_mean": array_stats.mcse(rows, method="mean"),
        "mcse_sd": array_stats.mcse(rows, method="sd"),
    }
    if shape[0] > 1:  # ArviZ has no R-hat for the halves of one chain.
        expected["r_hat"] = array_stats.rhat(rows)
    for column, theirs in expected.items():
        np.testing.assert_allclose(table[column], theirs, rtol=1e-8, err_msg=column)


@pytest.mark.filterwarnings("error")
def test_a_chain_that_never_moves_is_not_trusted():
    values = np.full((2, 100, 1), 0.1)
    mixing = Mixing.of(["still"], values, 0)
    assert mixing.too_short
    assert mixing.problems()
    assert summary_table(values, mixing)["mean"].item() == pytest.approx(0.1)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::blockfit.ConvergenceWarning")
@pytest.mark.parametrize("chains", [1, 2])
def test_one_draw_gives_its_answers_without_warnings(chains, tmp_path):
    fit = fitted.MODELS["plain"]().fit(draws=1, tune=20, chains=chains, seed=1, checkpoint=False)
    summary = fit.summary()
    assert summary[["mcse_mean", "mcse_sd", "ess_bulk", "ess_tail", "r_hat"]].isna().all(axis=None)
    assert summary.sd.isna().all() == (chains == 1)
    tables = [summary, fit.block_matrix("sex"), fit.contrasts("sex"), fit.assortativity(), fit.effects(), fit.check()]
    for table in [*tables, fit.variance_partition(), fit.node_effects(), fit.predict(), fit.centrality()]:
        assert np.isfinite(table["mean"]).all()
    assert "nan" not in repr(fit)
    fit.report(tmp_path / "report.html")
    with pytest.raises(bf.InputError, match="at least 25 draws"):
        fit.loo()
