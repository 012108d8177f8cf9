import os
from unittest.mock import Mock

import fitted
import made_up
import pandas as pd
import pytest
from typer.testing import CliRunner

import blockfit as bf
from blockfit.cli.main import app

MODEL = ["--outcome", "y", "--family", "poisson", "--blocks", "sex", "--sender", "x", "--dyad", "kin"]
SAMPLING = ["--chains", "2", "--draws", "100", "--tune", "100", "--seed", "1"]


@pytest.fixture
def arguments(tmp_path):
    for table, name in zip(made_up.tables(10, "poisson"), ("pairs.csv", "nodes.csv"), strict=True):
        table.to_csv(tmp_path / name, index=False)
    return ["fit", str(tmp_path / "pairs.csv"), "--nodes", str(tmp_path / "nodes.csv"), *MODEL, *SAMPLING]


def test_out_gets_the_draws_the_summary_and_the_report(command, arguments, tmp_path):
    out = tmp_path / "new" / "out"
    done = command(*arguments, "--out", out)
    assert done.returncode == 0, done.stderr
    assert sorted(path.name for path in out.iterdir()) == ["fit.nc", "report.html", "summary.csv"]
    loaded = bf.load(out / "fit.nc")
    assert done.stdout.strip() == repr(loaded)
    pd.testing.assert_frame_equal(pd.read_csv(out / "summary.csv", index_col=0), loaded.summary())
    assert "A block model of y" in (out / "report.html").read_text(encoding="utf-8")

    network = bf.read(tmp_path / "pairs.csv", nodes=tmp_path / "nodes.csv")
    model = bf.Model(network, outcome="y", family="poisson", blocks="sex", sender="x", dyad="kin")
    pd.testing.assert_frame_equal(fitted.briefly(model).summary(), loaded.summary())


def test_out_gets_the_unknown_groups_and_the_missing_values(arguments, tmp_path):
    nodes = pd.read_csv(tmp_path / "nodes.csv")
    nodes.assign(x=nodes.x.mask(nodes.id == "n002")).to_csv(tmp_path / "nodes.csv", index=False)
    done = CliRunner().invoke(app, [*arguments, "--latent", "2", "--out", str(tmp_path / "out")])
    assert done.exit_code == 0, done.exception
    fit, blocks = bf.load(tmp_path / "out" / "fit.nc"), pd.read_csv(tmp_path / "out" / "blocks.csv", index_col="id")
    assert blocks.iloc[:, 0].to_dict() == fit.partition().labels.to_dict()
    imputed = pd.read_csv(tmp_path / "out" / "imputed.csv", index_col=["column", "id"])
    assert imputed.loc[("x", "n002"), "mean"] == pytest.approx(fit.imputed()["mean"].item())


def test_a_report_that_cannot_be_written_loses_nothing(arguments, tmp_path, monkeypatch):
    report = bf.Fit.report
    monkeypatch.setattr(bf.Fit, "report", lambda fit, path: report(fit, path.parent / "absent" / path.name))
    done = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "out")])
    assert isinstance(done.exception, bf.InputError)
    assert "report.html" in str(done.exception)
    assert repr(bf.load(tmp_path / "out" / "fit.nc")) in done.stdout
    assert (tmp_path / "out" / "summary.csv").exists()


def test_a_closed_pipe_loses_no_file(arguments, tmp_path, monkeypatch):
    monkeypatch.setattr("blockfit.cli.fit.print", Mock(side_effect=BrokenPipeError), raising=False)
    assert CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "out")]).exit_code == 1
    assert len(list((tmp_path / "out").iterdir())) == 3


def test_letters_that_the_output_lacks_are_spelled_out(command, tmp_path):
    (tmp_path / "ties.csv").write_text("sender,receiver,友\na,b,1\n", encoding="utf-8")
    done = command("info", tmp_path / "ties.csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0, done.stderr
    assert "\\u53cb" in done.stdout


@pytest.mark.parametrize(("out", "message"), [("nodes.csv", "Cannot make the folder"), ("out", "it is a folder")])
def test_a_wrong_out_is_refused_before_sampling(arguments, tmp_path, monkeypatch, out, message):
    (tmp_path / "out" / "report.html").mkdir(parents=True)
    monkeypatch.delattr(bf.Model, "fit")
    done = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / out)])
    assert isinstance(done.exception, bf.InputError)
    assert message in str(done.exception)


@pytest.mark.parametrize(("out", "message"), [("net.xyz", "suffix"), ("absent/net.csv", "No such file")])
def test_a_wrong_out_is_refused_before_simulating(tmp_path, monkeypatch, out, message):
    monkeypatch.delattr("blockfit.simulation.sbm.Simulator.network")
    done = CliRunner().invoke(app, ["simulate", "--sizes", "5", "--matrix", "0.5", "--out", str(tmp_path / out)])
    assert isinstance(done.exception, bf.InputError)
    assert message in str(done.exception)


def test_without_out_no_file_is_written(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, arguments)
    assert done.stdout.startswith("Network: 10 nodes")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["nodes.csv", "pairs.csv"]


def test_an_error_names_options_and_not_arguments(command, arguments):
    done = command(*arguments, "--node", "x")
    assert "in --sender and --receiver, not in --node." in done.stderr
