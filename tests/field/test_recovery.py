"""Each design finds the values that `field_cases` drew its networks from, where a plain model is misled."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from references.field_cases import CASES

SIZES = {"layers": 40, "undirected_layers": 45, "waves": 36, "undirected_waves": 40, "reports": 90, "detection": 45}
QUICK = {"draws": 300, "chains": 1, "seed": 1, "checkpoint": False}


@cache
def fitted(name, seed=1):
    data = CASES[name].data(SIZES[name], seed)
    return data, CASES[name].model(data).fit(**QUICK)


def distances(fit, truth):
    """From the truth to the posterior mean, in posterior standard deviations."""
    summary = fit.summary()
    return ((summary["mean"] - pd.Series(truth)) / summary.sd).dropna()


@pytest.mark.parametrize("name", CASES)
def test_recovers_its_parameters(name):
    data, fit = fitted(name)
    found = distances(fit, data.truth)
    assert len(found) == len(data.truth)
    assert found.abs().max() < 3.5, found.sort_values(key=abs).tail(3)
    # Wide posteriors would pass that, so most of the true effects must also be told from none.
    effects = [row for row, value in data.truth.items() if abs(value) >= 0.3 and "_sd" not in row]
    signs = np.sign([data.truth[row] for row in effects])
    assert np.mean(signs * distances(fit, dict.fromkeys(effects, 0))[effects] > 2) >= 0.75


def test_waves_tell_which_effect_leads():
    posterior = fitted("waves")[1].trace.posterior
    assert (posterior.receiver_sender_correlation > posterior.sender_receiver_correlation).mean() > 0.99


def pooled_distances(name, seeds, **plainly):
    """For the design and for a plain model, distances over several networks, scaled to a standard normal."""
    own, plain = [], []
    for data, fit in (fitted(name), *(fitted(name, seed) for seed in range(2, seeds + 1))):
        own.append(distances(fit, data.truth))
        plain.append(distances(CASES[name].model(data, **plainly).fit(**QUICK), data.truth))
    return sum(own) / np.sqrt(seeds), sum(plain) / np.sqrt(seeds)


def test_two_reports_do_not_take_good_memory_for_generosity():
    own, plain = pooled_distances("reports", 2, outcome="gave")
    assert plain["sender[x]"] > 3
    assert abs(own["sender[x]"]) < 2


def test_two_reports_find_the_true_network_better_than_either_or_both():
    data, fit = fitted("reports")
    pairs = data.pairs
    chances = fit.predict(pairs[["sender", "receiver"]], draws=100)["mean"].to_numpy()
    given, credited = pairs.gave == 1, np.roll(pairs.got == 1, len(pairs) // 2)
    rules = (given, credited, given | credited, given & credited)
    assert np.sum((chances > 0.5) != pairs.tie) < 0.8 * min(np.sum(rule != pairs.tie) for rule in rules)
    assert chances.mean() == pytest.approx(pairs.tie.mean(), rel=0.15)


def test_detection_does_not_take_hiding_for_shyness():
    own, plain = pooled_distances("detection", 4, detection=None)
    assert (plain[["intercept", "sender[x]"]] < -2.5).all()
    assert (own[["intercept", "sender[x]"]].abs() < 2).all()
