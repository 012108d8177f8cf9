"""The sweep's bookkeeping against the density itself, in every kind of design."""

import itertools

import made_up
import numpy as np
import pandas as pd
import pytest

import blockfit as bf
from blockfit.regression.density import shards
from blockfit.regression.density.assemble import Problem
from blockfit.regression.density.sparsity import Sparsity
from blockfit.regression.unknowns import turns
from blockfit.regression.unknowns.attributes import Category
from blockfit.regression.unknowns.chain import Walker, make_plan
from blockfit.regression.unknowns.crowd import log_likelihood, move

DIRECTED = {
    "blocks": ["troop", bf.Latent(4)],
    "sender": "x * sex + log(mass)",
    "receiver": "scale(x) + age + age:troop",
    "dyad": "absdiff(x) + same(sex) * kin + sender(mass):receiver(x)",
}
UNDIRECTED = {"blocks": [bf.Latent(2), "troop"], "node": "x + sex", "dyad": "absdiff(x) + kin"}


def with_gaps(family="bernoulli", directed=True, link="logit", seed=0):
    pairs, nodes = made_up.tables(14, family, directed, link, seed)
    nodes["mass"] = np.random.default_rng(1).lognormal(size=14)
    nodes["camp"] = np.resize(["p", "q", "q", "p", "p"], 14)
    nodes["age"] = np.arange(14.0)
    for column, rows in {"x": [0, 5, 6, 13], "sex": [1, 5, 8], "troop": [2, 6], "mass": [3, 13]}.items():
        nodes.loc[rows, column] = np.nan
    pairs.loc[[3, 20, 21], ["y", "kin"]] = np.nan
    return pairs, nodes


def single(family, directed=True, link="logit", read=None, **changes):
    pairs, nodes = with_gaps(family, directed, link)
    if read:
        camp = nodes.set_index("id").camp
        pairs = pairs[pairs.sender.map(camp) == pairs.receiver.map(camp)]
    arguments = made_up.arguments(family, directed, link) | (DIRECTED if directed else UNDIRECTED) | changes
    return bf.Model(bf.read(pairs, nodes=nodes, directed=directed, **read or {}), **arguments)


def layers():
    pairs, nodes = with_gaps()
    pairs["z"] = with_gaps("poisson")[0].y
    return bf.Model(bf.read(pairs, nodes=nodes, directed=True), outcome=["y", "z"], **DIRECTED)


def waves():
    days = pd.concat([with_gaps("poisson", seed=day)[0].assign(day=day) for day in (1, 2, 4)])
    net = bf.read(days, nodes=with_gaps()[1], directed=True, time="day")
    return bf.Model(net, outcome="y", family="poisson", by_wave=["sender", "block_troop"], **DIRECTED)


def reports():
    pairs, nodes = with_gaps()
    pairs = pairs.assign(got=np.roll(pairs.y, len(pairs) // 2), kin=pairs.kin.fillna(0))
    return bf.Model(
        bf.read(pairs, nodes=nodes, directed=True), outcome=bf.Reports("y", "got", recall="age"), **DIRECTED
    )


def detection():
    pairs, nodes = with_gaps("binomial")
    net = bf.read(pairs, nodes=nodes.assign(seen=np.arange(14) + 15), directed=True)
    return bf.Model(net, outcome="y", trials="scans", detection=bf.Detection("seen", 30), **DIRECTED)


MODELS = {
    "binary": lambda: single("bernoulli"),
    "probit, undirected": lambda: single("bernoulli", False, "probit"),
    "binomial, undirected": lambda: single("binomial", False),
    "counts": lambda: single("poisson"),
    "counts in shards": lambda: single("poisson"),
    "gaussian": lambda: single("gaussian"),
    "no random effects": lambda: single("poisson", node_effects=False, dyad_effects=False),
    "separate groups": lambda: single("poisson", False, read={"separate": "camp"}),
    "layers": layers,
    "waves": waves,
    "reports": reports,
    "detection": detection,
    "sparse": lambda: single("bernoulli", dyad="kin"),
    "sparse probit, undirected": lambda: single("bernoulli", False, "probit", dyad=None),
    "sparse counts": lambda: single("poisson", dyad="kin", exposure=2),
    "sparse, separate groups": lambda: single("poisson", False, read={"separate": "camp"}, dyad="kin", exposure=2),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_tables_give_the_change_in_the_density(name, monkeypatch):
    if "shards" in name:
        monkeypatch.setattr(shards, "SMALLEST_SHARD", 20)
    design = MODELS[name]().design
    sparsity = Sparsity.of(design, "sparse" if "sparse" in name else "exact")
    walker = Walker(*make_plan(Problem.of(design, sparsity), 1), 1, np.zeros(1, np.int64), seed=1)
    walker.start()
    state, claimed = walker.state, []

    def sweep_at_random(tables, order, run_ends, second, unsure, fields, luck, crowd):
        nodes, count, dyads = np.arange(len(order)), len(fields), np.arange(len(second))
        wanted, chosen = walker.rng.integers(count, size=len(order)) * unsure, np.zeros(len(order), np.int64)
        pairs = wanted[np.repeat(order, np.diff(run_ends, prepend=0))] * count + wanted[second]
        claimed.append((tables[pairs, dyads] - tables[0, dyads]).sum() + (fields[wanted, nodes] - fields[0]).sum())
        for node in order if crowd is not None else ():
            claimed.append(log_likelihood(crowd, node, wanted[node], chosen) - log_likelihood(crowd, node, 0, chosen))
            move(crowd, node, wanted[node])
            chosen[node] = wanted[node]
        return wanted

    monkeypatch.setattr(turns, "_sweep", sweep_at_random)
    before, guesses = state.density(state.position)[0], dict(state.guesses)
    for attribute, sweep in walker.sweeps.items():
        sweep(walker.rng)
        if isinstance(attribute, Category):
            logs = np.log(state.laws[attribute])
            claimed.append(logs[guesses[attribute]].sum() - logs[state.guesses[attribute]].sum())
    change = state.density(state.position)[0] - before
    assert abs(change) > 0.01
    assert sum(claimed) == pytest.approx(change, abs=5e-3 if "sparse" in name else 1e-6)

    # The answers must see the same η in a stored draw as the sampler did.
    draw = {key: value[None].copy() for key, value in (state.density.draw(state.position) | state.unknowns()).items()}
    for likelihood, layer in itertools.product(state.density.likelihoods, range(len(design.layers))):
        i, j = likelihood.dyads.first.astype(int), likelihood.dyads.second.astype(int)
        for end, pair in enumerate([(i, j), (j, i)][: design.directions]):
            seen = likelihood.dyads.amounts[layer, end, : len(i)] > 0
            sampled = likelihood.predictor_of(layer).value[end, : len(i)]
            np.testing.assert_allclose(design.linear_predictor(draw, *pair, layer)[0, seen], sampled[seen], atol=1e-9)


@pytest.mark.parametrize("count", [2, 3])
def test_a_sweep_leaves_the_distribution_of_labels_alone(count):
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(4, 1)
    energies, fields, unsure = rng.normal(size=(count, count, 6)), rng.normal(size=(count, 4)), np.arange(4) != 2
    states = np.array([z for z in itertools.product(range(count), repeat=4) if z[2] == 0])
    weights = np.exp(energies[states[:, i], states[:, j], np.arange(6)].sum(1) + fields[states, np.arange(4)].sum(1))
    weights /= weights.sum()
    found, moved = dict.fromkeys(map(tuple, states), 0), 0
    for z in rng.choice(states, 20_000, p=weights):
        candidates = (z + np.arange(count)[:, None] * unsure) % count
        table = energies[candidates[:, None, i], candidates[None, :, j], np.arange(6)].reshape(-1, 6).copy()
        layout = np.arange(4), np.array([3, 5, 6, 6]), j.astype(np.uint32), unsure
        chosen = turns._sweep(table, *layout, fields[candidates, np.arange(4)], rng.random((4, 2)), None)
        found[tuple(candidates[chosen, np.arange(4)])] += 1
        moved += chosen.any()
    assert moved > 4_000
    expected = 20_000 * weights
    assert np.abs((np.array([*found.values()]) - expected) / np.sqrt(expected + 1)).max() < 4
