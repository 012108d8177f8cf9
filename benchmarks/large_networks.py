"""Fits of large sparse networks: their time, their memory, and whether they recover the truth.

    python benchmarks/large_networks.py NODES [--draws N --tune N --chains N] [--likelihood exact] [--out summary.csv]
    python benchmarks/large_networks.py NODES --shift    how far the sparse likelihood can move a posterior mean

The network is directed and binary, with a mean degree of 10, four groups and one predictor. Needs Linux.
"""

import argparse
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import blockfit as bf

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from plain import largest_shift

GROUPS, DEGREE = list("ABCD"), 10
TERMS = {"family": "bernoulli", "blocks": "group", "sender": "x", "receiver": "x"}
TRUTH = {
    "sender[x]": 0.3,
    "receiver[x]": -0.2,
    "sender_sd": 0.6,
    "receiver_sd": 0.5,
    "generalized_reciprocity": 0.4,
    "dyad_sd": 1.0,
    "dyadic_reciprocity": 0.6,
}
WITHIN = 1.5


def network(n: int) -> bf.Network:
    rng = np.random.default_rng(n)
    nodes = pd.DataFrame({"id": np.arange(n), "group": rng.choice(GROUPS, n), "x": rng.normal(size=n)})
    empty = bf.read(pd.DataFrame({"sender": [], "receiver": []}), nodes=nodes, directed=True)
    cells = {f"block_group[{a}, {b}]": WITHIN * (a == b) for a in GROUPS for b in GROUPS}
    # Rare ties are as many as the mean of exp(η) says.
    variance = sum(TRUTH[name] ** 2 for name in TRUTH if "reciprocity" not in name)
    intercept = np.log(DEGREE / n) - variance / 2 - np.log(np.exp(list(cells.values())).mean())
    return bf.Model(empty, **TERMS).simulate(TRUTH | cells | {"intercept": intercept}, seed=n)


def main(n: int, likelihood: str, out: str | None, **sampling: int | None) -> None:
    options = {"seed": 1, "progress": False, "checkpoint": False}
    with warnings.catch_warnings(action="ignore", category=bf.ConvergenceWarning):
        bf.Model(network(300), **TERMS).fit(draws=4, tune=4, chains=1, likelihood="sparse", **options)  # Compiles.
    net, started = network(n), time.process_time()
    fit = bf.Model(net, **TERMS).fit(likelihood=likelihood, **options, **sampling)
    summary, seconds = fit.summary(), time.process_time() - started
    print(f"{n:,} nodes, {net.n_edges:,} ties, {fit.run.likelihood} likelihood, draws {fit.statistics['lp'].shape}")
    print(f"{seconds:,.0f} CPU seconds, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB at the peak")
    print(f"R-hat {summary.r_hat.max():.3f}, ESS {summary.ess_bulk.min():.0f}, {fit.mixing.divergences} divergences")
    print(f"{fit.statistics['n_steps'].mean():.0f} steps a draw", *fit.run.notes)
    cells = fit.trace["posterior"]["block_group"].to_numpy().reshape(-1, len(GROUPS) ** 2)
    contrast = cells[:, :: len(GROUPS) + 1].mean(axis=1) - np.delete(cells, np.s_[:: len(GROUPS) + 1], 1).mean(axis=1)
    table = summary.loc[list(TRUTH), ["mean", "sd", "ess_bulk"]].assign(truth=list(TRUTH.values()))
    table.loc["within − between"] = [contrast.mean(), contrast.std(), np.nan, WITHIN]
    print(table.assign(z=(table["mean"] - table.truth) / table.sd).round(3))
    if out:
        summary.to_csv(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("n", type=int, metavar="NODES")
    parser.add_argument("--draws", type=int)
    parser.add_argument("--tune", type=int)
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--likelihood", default="auto")
    parser.add_argument("--out")
    parser.add_argument("--shift", action="store_true")
    given = vars(parser.parse_args())
    if given.pop("shift"):
        print(f"At most {largest_shift(bf.Model(network(given['n']), **TERMS).design, 300):.4f} sds")
    else:
        main(**given)
