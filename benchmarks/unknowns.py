"""Speed and accuracy of fits with unknown groups and missing predictors.

Usage:
    python benchmarks/unknowns.py speed NODES TERMS        default fits, with the groups unknown and known
    python benchmarks/unknowns.py short NODES TERMS        the same, with one short chain each
    python benchmarks/unknowns.py recovery KIND NETWORKS   agreement with the hidden groups, and coverage of the slopes
    python benchmarks/unknowns.py number KIND GROUPS NETWORKS   what Latent() chooses
    python benchmarks/unknowns.py gaps NETWORKS            coverage of slopes and imputed values, with a quarter missing
    python benchmarks/unknowns.py colombia CASE SPLITS [DRAWS]   ethnicity, hidden for a random third of the people
    python benchmarks/unknowns.py pymc PYTHON [CASE ...]   effective draws per CPU second, against PyMC in that Python

KIND is binary or counts. TERMS is distance, with which a fit must visit every pair, or plain.
"""

import json
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import blockfit as bf

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
import hidden_groups as hidden  # noqa: E402
from references import missing_cases  # noqa: E402

LOWER, UPPER = "hdi_5.5%", "hdi_94.5%"
KINDS = {"binary": {"n": 120}, "counts": {"n": 45, "strength": 1.3, "intercept": -1.0, "family": "poisson"}}


def timed(model: Any, **settings: Any) -> tuple[Any, float]:
    start = time.process_time()
    fit = model.fit(**{"seed": 1, "progress": False, "checkpoint": False} | settings)
    return fit, time.process_time() - start


def described(fit: Any, seconds: float) -> str:
    chains, draws = fit.statistics["diverging"].shape
    return (
        f"{seconds:.1f} CPU s, {chains} x {draws} draws, {fit.statistics['n_steps'].mean():.0f} steps a draw, ESS "
        f"{fit.mixing.ess_bulk.min():.0f} ({fit.mixing.names[fit.mixing.ess_bulk.argmin()]}), "
        f"R-hat {fit.mixing.r_hat.max():.3f}, converged: {fit.converged}"
        + "".join(f" {note}" for note in fit.run.notes)
    )


def sized(n: int, group: Any, terms: str) -> Any:
    # The mean degree stays near that of 150 nodes with distance.
    intercept, plain = -2.3 - np.log(max(n / 150, 1)), terms == "plain"
    net = hidden.network(n, intercept=intercept - 1.6 * plain, area=float(not plain))
    return bf.Model(net, blocks=["sex", group], **hidden.ARGUMENTS | ({"dyad": None} if plain else {}))


def speed(nodes: str, terms: str, **settings: int) -> None:
    seconds = []
    for group in ("clan", bf.Latent(3)):
        for likelihood in ("exact", "sparse")[: 1 + (terms == "plain")]:  # Compiles.
            timed(sized(30, group, terms), draws=5, tune=5, chains=1, likelihood=likelihood)
        fit, took = timed(sized(int(nodes), group, terms), **settings)
        print(group, fit.run.likelihood, described(fit, took), flush=True)
        seconds.append(took)
    agreement = adjusted_mutual_info_score(fit.network.nodes.clan, fit.partition().labels)
    print(f"{seconds[1] / seconds[0]:.2f} times as long, AMI {agreement:.3f}")


def short(nodes: str, terms: str) -> None:
    speed(nodes, terms, draws=150, tune=75, chains=1)


def covered(fit: Any) -> dict[str, bool]:
    table = fit.summary()
    return {row: table.loc[row, LOWER] <= truth <= table.loc[row, UPPER] for row, truth in hidden.SLOPES.items()}


def recovery(kind: str, networks: str) -> None:
    rows = []
    for seed in range(int(networks)):
        net = hidden.network(**KINDS[kind], seed=seed)
        fit, _ = timed(bf.Model(net, blocks=["sex", bf.Latent(3)], **hidden.ARGUMENTS), draws=300, chains=2, seed=seed)
        found = {"latent": fit.partition(), "detect": bf.detect(net, outcome="y", seed=seed)}
        rows.append({name: adjusted_mutual_info_score(net.nodes.clan, p.labels) for name, p in found.items()})
        rows[-1] |= covered(fit) | {"chains disagree": bool(fit.run.problems)}
        print(seed, *(f"{value:.2f}" for value in rows[-1].values()), flush=True)
    table = pd.DataFrame(rows).astype(float)
    print(table.agg(["mean", "min", "max"]).round(3).to_string())
    print("AMI of at least 0.8:", (table[list(found)] >= 0.8).sum().to_dict())


def number(kind: str, groups: str, networks: str) -> None:
    for seed in range(int(networks)):
        net = hidden.network(**KINDS[kind], groups=int(groups), seed=seed)
        model = bf.Model(net, blocks=["sex", bf.Latent()], **hidden.ARGUMENTS)
        # The search is the default one. Only the last fit, which chooses nothing, is cut short.
        fit, seconds = timed(model, draws=10, tune=10, seed=seed)
        print(f"{groups} true, {seconds:.0f} CPU s:", *fit.run.evidence, flush=True)


def gaps(networks: str) -> None:
    rows = []
    for seed in range(int(networks)):
        (pairs, nodes), rng = hidden.tables(40, 1, 0, -1.0, "poisson", seed), np.random.default_rng(seed)
        left = nodes.assign(**{name: nodes[name].mask(rng.permutation(40) < 10) for name in ("age", "sex")})
        model = bf.Model(bf.read(pairs, nodes=left, directed=True), blocks="sex", **hidden.ARGUMENTS)
        fit, _ = timed(model, draws=300, chains=2, seed=seed)
        age, sex = (fit.imputed().loc[name] for name in ("age", "sex"))
        inside = nodes.age[age.index].between(age[LOWER], age[UPPER]).mean()
        rows.append(covered(fit) | {"ages": inside, "sexes right": (sex.level == nodes.sex[sex.index]).mean()})
    print(pd.DataFrame(rows).mean().round(3).to_string())


def colombia(case: str, splits: str, draws: str = "") -> None:
    folder = Path(case)
    nodes, arguments = pd.read_csv(folder / "nodes.csv"), json.loads((folder / "case.json").read_text())["model"]
    for seed in range(int(splits)):
        unseen = np.random.default_rng(seed).permutation(len(nodes)) < len(nodes) / 3
        net = bf.read(folder / "dyads.csv", nodes=nodes.assign(ethnicity=nodes.ethnicity.mask(unseen)))
        fit, seconds = timed(bf.Model(net, **arguments), **{"draws": int(draws), "chains": 2} if draws else {})
        truth = nodes[unseen].set_index("id").ethnicity
        right, majority = fit.partition().labels[truth.index] == truth, nodes.ethnicity[~unseen].mode()[0] == truth
        print(f"{right.sum()} of {len(truth)} right, majority {majority.sum()}.", described(fit, seconds), flush=True)


def pymc(python: str, *names: str) -> None:
    for name in names or ("numbers", "categories", "labels"):
        model = missing_cases.model(missing_cases.CASES[name])
        timed(model, draws=10)
        fit, seconds = timed(model)
        command = [python, "-B", str(TESTS / "references" / "missing_in_pymc.py"), "speed", name]
        ours, theirs = fit.mixing.ess_bulk.min() / seconds, float(subprocess.check_output(command))
        print(f"{name}: {ours:.0f} against {theirs:.1f}, {ours / theirs:.1f} times.", described(fit, seconds))


if __name__ == "__main__":
    warnings.simplefilter("ignore", bf.ConvergenceWarning)
    {run.__name__: run for run in (speed, short, recovery, number, gaps, colombia, pymc)}[sys.argv[1]](*sys.argv[2:])
