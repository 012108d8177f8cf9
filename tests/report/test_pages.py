import base64
import html
import re
import subprocess
import sys
from xml.etree import ElementTree

import fitted
import made_up
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import blockfit as bf
from blockfit.plot.estimates import ESTIMATE
from blockfit.plot.numbers import written, written_estimate
from blockfit.regression import statement
from blockfit.regression.answers.findings import findings
from blockfit.report import charts

SECTIONS = {
    "plain": {"groups", "predictors", "variation"},
    "bare": {"variation"},
    "awkward": {"groups", "predictors", "variation"},
    "layers": {"groups", "predictors", "variation", "layers"},
    "waves": {"groups", "predictors", "variation", "waves"},
    "reports": {"groups", "variation", "observation"},
    "detection": {"groups", "variation", "observation"},
    "unknowns": {"groups", "predictors", "variation", "imputed"},
}


def page_of(result, folder):
    result.report(folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page.replace("<wbr>", ""))).split())


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


@pytest.mark.parametrize("name", fitted.MODELS)
def test_each_design_has_its_sections_findings_and_methods(name, tmp_path):
    fit = fitted.fit(name)
    page = page_of(fit, tmp_path)
    sections, text = re.findall(r'<h2 id="(\w+)"', page), text_of(page)
    assert (sections[0], sections[-3:]) == ("findings", ["checks", "diagnostics", "methods"])
    assert set(sections[1:-3]) == {"network", *SECTIONS[name]}
    stated = [*statement.priors(fit.design), *statement.notes(fit.design), *fit.run.evidence]
    for expected in [*findings(fit), *fit.problems, *stated, *fit.summary().index, "with seed 1", bf.__version__]:
        assert expected in text
    assert not re.search(r"\b(nan|None(?! of these)|inf)\b", text)
    assert all(sentence in text_of(fit._repr_html_()) for sentence in findings(fit) + fit.problems)


def test_the_numbers_are_those_of_the_fit(tmp_path):
    fit = fitted.fit("plain")
    text = text_of(page_of(fit, tmp_path))
    rows = [fit.block_matrix("sex").loc[sender, receiver] for sender in "FM" for receiver in "FM"]
    cells = [" ".join([*written_estimate(*row[ESTIMATE]), "observed", written(row.observed)]) for row in rows]
    assert "F M F {} {} M {} {}".format(*cells) in text
    assert "troop {} ({})".format(*written_estimate(*fit.assortativity().loc["troop", ESTIMATE])) in text
    assert f"elpd {fit.loo().elpd:,.1f}" in text


def test_a_loaded_fit_gives_the_same_page(tmp_path):
    fitted.fit("waves").save(tmp_path / "fit.nc")
    assert page_of(bf.load(tmp_path / "fit.nc"), tmp_path) == page_of(fitted.fit("waves"), tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_a_trial_run_of_a_few_draws_still_gets_a_page(tmp_path):
    text = text_of(page_of(fitted.briefly(made_up.model(8, "poisson"), draws=4), tmp_path))
    assert text.count("There are too few draws for this.") == 2
    assert "Do not trust these results yet." in text
    assert "Kallioinen" not in text


def test_names_in_the_figures_stay_text(tmp_path):
    source = re.search(r'src="data:image/svg\+xml;base64,([^"]+)"', page_of(fitted.fit("awkward"), tmp_path))[1]
    drawn = " ".join(" ".join(ElementTree.fromstring(base64.b64decode(source)).itertext()).split())
    assert fitted.MATH in drawn
    assert fitted.TAG in drawn


@pytest.mark.parametrize("method", ["sbm", "spectral"])
def test_a_partition_leads_with_its_blocks(method, tmp_path):
    found = bf.detect(bf.sbm([25, 15], [[0.8, 0.03], [0.03, 0.8]], seed=1), method=method, n_blocks=2, seed=1)
    for text in map(text_of, (page_of(found, tmp_path), found._repr_html_())):
        assert "The nodes fall into 2 blocks, of 25 and 15 nodes." in text
        assert "In every block, members tie more to each other" in text
        assert found.evidence in text
        assert written(found.block_matrix.iloc[0, 1], 2) in text
    assert ("Sussman" in page_of(found, tmp_path)) == (method == "spectral")


def test_blocks_that_avoid_themselves_are_not_called_communities(tmp_path):
    network, codes = bf.sbm([10, 10], [[0.05, 0.8], [0.8, 0.05]], seed=1), np.arange(20) // 10
    shares = np.eye(2)[codes]
    shares[3] = 0.6, 0.4
    text = text_of(page_of(bf.Partition(network, codes, shares, ""), tmp_path))
    assert "In no block do members tie more to each other" in text
    assert "1 node is in its block with a probability below 0.9" in text
    assert "Probability 3 0 0.60" in text


def test_a_network_without_ties_is_one_block(tmp_path):
    assert "All 5 nodes are in one block." in page_of(bf.detect(bf.erdos_renyi(5, 0.0, seed=1), seed=1), tmp_path)


def test_the_page_of_a_large_partition_stays_small(tmp_path):
    network, codes = bf.erdos_renyi(100_000, 4e-5, seed=1), np.arange(100_000) % 80
    page = page_of(bf.Partition(network, codes, np.eye(80, dtype=np.float32)[codes], ""), tmp_path)
    assert len(page) < 1_000_000
    assert "These are the first 60 of 80 blocks." in page


def test_a_report_opens_no_window_and_changes_no_setting(tmp_path):
    script = (
        "import sys, matplotlib, numpy as np, blockfit as bf; before = matplotlib.rcParams['svg.fonttype'];"
        "bf.Partition(bf.erdos_renyi(4, 1), np.zeros(4, int), np.ones((4, 1)), '').report('r.html');"
        "assert 'matplotlib.pyplot' not in sys.modules and matplotlib.rcParams['svg.fonttype'] == before"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_folder_that_is_missing_is_named(tmp_path):
    with pytest.raises(bf.InputError, match=r"Cannot write .*absent"):
        fitted.fit("bare").report(tmp_path / "absent" / "report.html")


def test_bars_stand_where_their_numbers_say():
    chart = charts.intervals(pd.DataFrame([[1, -1, 2], [2, 1, 3], [np.nan] * 3], columns=ESTIMATE))
    assert [bar.places for bar in chart.bars] == [[6, 50, 72], [50, 72, 94], []]
    assert [bar.clear for bar in chart.bars[:2]] == [False, True]
    assert (chart.reference, "0") in chart.ticks


@given(st.floats(-1e12, 1e12), st.floats(1e-3, 10))
def test_written_numbers_keep_their_value_and_sign(mean, share):
    assert number(written(mean)) == pytest.approx(mean, rel=0.006, abs=1e-300)
    half = abs(mean) * share
    text, ends = written_estimate(mean, mean - half, mean + half)
    for shown, value in zip([text, *ends.split(" to ")], [mean, mean - half, mean + half], strict=True):
        assert number(shown) == pytest.approx(value, rel=0.006, abs=half / 20 + 1e-300)
        assert shown.startswith("−") == (value < 0) or value == 0


def test_counts_too_large_to_simulate_still_get_a_report(tmp_path):
    fit = fitted.fit("plain")
    parameters = fit.draws["parameters"].copy()
    parameters[..., fit.design.coefficients[0].intercept] += 40
    huge = bf.Fit(fit.model, {**fit.draws, "parameters": parameters}, fit.statistics, fit.run)
    text = text_of(page_of(huge, tmp_path))
    assert "No networks could be drawn" in text
    assert "We checked the fit" not in text
