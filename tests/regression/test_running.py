"""Seeds, retries, interruptions, checkpoints and executors."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import made_up
import numpy as np
import pytest
from scipy.signal import lfilter

import blockfit as bf
from blockfit import parallel
from blockfit.regression.density.assemble import Problem
from blockfit.regression.sampling import budget, nuts, pilot, sampler
from blockfit.regression.sampling.chains import Chain, Task, run_chain


@pytest.fixture(scope="module")
def model():
    return made_up.model(10, "poisson")


def assert_same_draws(one, other):
    for name, values in one.draws.items():
        np.testing.assert_array_equal(values, other.draws[name])


def test_a_seed_fixes_the_draws_on_any_number_of_cores(model, monkeypatch):
    first = model.fit(draws=50)
    monkeypatch.setattr(parallel, "n_threads", lambda: 1)
    assert_same_draws(first, model.fit(draws=50, seed=first.run.seed))
    with ThreadPoolExecutor(3) as executor:
        assert_same_draws(first, model.fit(draws=50, seed=first.run.seed, executor=executor))
    assert not np.array_equal(first.reported, model.fit(draws=50).reported)
    assert not np.array_equal(first.reported[0], first.reported[1])


def test_a_cluster_that_loses_a_worker_gives_the_same_draws(cluster):
    model = made_up.model(20)
    with cluster.losing_a_worker():
        spread = model.fit(seed=5, draws=300, executor=cluster.executor)
    assert_same_draws(spread, model.fit(seed=5, draws=300))


def test_given_draws_are_kept_exactly_and_too_few_are_reported(model):
    with pytest.warns(bf.ConvergenceWarning):
        fit = model.fit(draws=30, chains=3, thin=2, seed=1)
    assert fit.trace.posterior.intercept.shape == (3, 30)
    assert not fit.converged
    assert "Take more draws" in " ".join(str(fit).split())


def test_default_draws_go_on_until_they_are_enough(model, monkeypatch):
    monkeypatch.setattr(sampler, "DRAWS", 100)
    fit = model.fit(seed=1, chains=2)
    assert fit.converged
    assert fit.reported.shape[1] >= 400


def test_divergences_bring_smaller_steps(model, monkeypatch):
    monkeypatch.setattr(sampler, "TARGETS", (0.02, *sampler.TARGETS[1:]))
    fit = model.fit(seed=1)
    assert fit.converged
    assert fit.run.target_accept > 0.9
    assert "divergent" in fit.run.notes[0]


def test_a_rerun_picks_up_the_chains_that_finished(model, monkeypatch, tmp_path, capsys):
    ran, run_chain = [], sampler.run_chain

    def crash_on_the_third(task):
        ran.append(task.seed)
        if len(ran) == 3:
            raise MemoryError
        return run_chain(task)

    monkeypatch.setattr(parallel, "n_threads", lambda: 1)
    monkeypatch.setattr(sampler, "run_chain", crash_on_the_third)
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / "chains"
    with pytest.raises(MemoryError):
        model.fit(draws=60, checkpoint="~/chains")
    made_up.model(10, "poisson", seed=1).fit(draws=60, checkpoint=folder)
    assert "Picked up" not in capsys.readouterr().err
    resumed = model.fit(draws=60, checkpoint=folder)
    assert "Picked up 2 of 4" in capsys.readouterr().err
    assert not list(folder.iterdir())
    assert_same_draws(resumed, model.fit(draws=60, seed=resumed.run.seed))


@pytest.mark.parametrize("chains", [1, 4])
def test_ctrl_c_stops_the_fit_and_returns_nothing(chains):
    script = f"""
import signal, made_up
from blockfit.regression.sampling.chains import Recorder
signal.signal(signal.SIGINT, signal.default_int_handler)
keep = Recorder.keep
Recorder.keep = lambda *arguments: (print("sampling", flush=True), keep(*arguments))
made_up.model(10, "poisson").fit(draws=10_000, thin=2_000, chains={chains})
print("finished")
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(made_up.__file__).parent, **pipes) as process:
        try:
            assert "sampling" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            out, error = process.communicate(timeout=120)
        finally:
            process.kill()
    assert "finished" not in out
    assert "KeyboardInterrupt" in error


def test_a_fit_too_large_for_memory_is_refused_with_the_way_out(model, monkeypatch):
    monkeypatch.setattr(budget, "free_memory", lambda: 1e9)
    with pytest.raises(bf.InputError, match=r"GB.*fewer draws"):
        model.fit(draws=10**9)
    network = bf.sbm([15_000] * 2, np.full((2, 2), 1e-4), directed=True, seed=1)
    with pytest.raises(bf.InputError, match=r"449,985,000 pairs.*same\(block\)"):
        bf.Model(network, dyad="same(block)").fit()


def test_progress_goes_to_standard_error(model, capsys):
    model.fit(draws=20, seed=1, progress=True)
    shown = capsys.readouterr()
    assert "100%" in shown.err
    assert not shown.out
    assert model.estimate().seconds > 0


def test_slow_parameters_bring_longer_trajectories():
    rng = np.random.default_rng(0)

    def chains(carry_over):
        free = lfilter([1], [1, -carry_over], rng.normal(size=(4, 2_200, 3)), axis=1)[:, -200:]
        return [Chain({}, {"n_steps": np.full(200, 15)}, {"free": draws}, 0.0) for draws in free]

    # Jumps of √(2 × 0.03) sds need about 55 steps. A least depth of 5 gives 48 on average, and one of 6 gives 96.
    assert (pilot.depth_needed(chains(0.2), 0), pilot.depth_needed(chains(0.97), 0)) == (0, 5)


def test_a_chain_that_is_stopped_before_it_starts_ends_quietly(model, capfd):
    task = Task(Problem.of(model.design), nuts.Settings(50, 50, 1, 0.8), 0, 1, None, np.ones(1, int), np.zeros(1, int))
    with pytest.raises(nuts.Stopped):
        run_chain(task)
    assert "panic" not in capfd.readouterr().err
