"""Time each of a fit's answers on a small network and a large one, or beside the sampling of a real case.

    python benchmarks/answers.py [--nodes 100,10000,100000] [--family poisson]
    python benchmarks/answers.py --case FOLDER      # with dyads.csv, nodes.csv and case.json

Times are CPU seconds, after compilation. An answer's cost does not depend on where its draws came from, so the
simulated networks get stand-in draws around their true values, and no time goes into sampling them.
"""

import argparse
import json
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot

import blockfit as bf
from blockfit.regression.sampling.diagnostics import Mixing
from blockfit.regression.sampling.posterior import Run
from blockfit.regression.simulation.networks import simulate_network

SCRATCH = tempfile.TemporaryDirectory()
#: In the order of a report. Later ones reuse what earlier ones worked out, as they do there.
IN_THE_REPORT: dict[str, Callable[[bf.Fit], object]] = {
    "Fit.summary": lambda fit: fit.summary(),
    "Fit.block_matrix, both groupings": lambda fit: [fit.block_matrix(g.name) for g in fit.design.groupings],
    "Fit.assortativity": lambda fit: (fit.assortativity(), fit.assortativity(by_group=True)),
    "Fit.effects": lambda fit: fit.effects(),
    "Fit.variance_partition": lambda fit: fit.variance_partition(),
    "Fit.check": lambda fit: fit.check(),
    "Fit.loo": lambda fit: fit.loo(),
    "Fit.prior_sensitivity": lambda fit: fit.prior_sensitivity(),
    "printing a fit": repr,
    "Fit.report": lambda fit: fit.report(Path(SCRATCH.name, "report.html")),
}
OTHERS: dict[str, Callable[[bf.Fit], object]] = {
    "Fit.contrasts, both groupings": lambda fit: [fit.contrasts(g.name) for g in fit.design.groupings],
    "Fit.node_effects": lambda fit: fit.node_effects(),
    "compare": lambda fit: bf.compare({"one": fit, "other": fit}),
    "Fit.simulate, 10 networks": lambda fit: fit.simulate(10, seed=1),
    "Fit.predict, 1,000 tied pairs": lambda fit: fit.predict(fit.network.edges.head(1000)),
    "Fit.predict, every pair": lambda fit: fit.predict(),
    "Fit.centrality, degree": lambda fit: fit.centrality("degree"),
    "Fit.centrality, eigenvector": lambda fit: fit.centrality("eigenvector"),
    "Fit.statistic": lambda fit: fit.statistic(np.max),
    "Fit.trace": lambda fit: fit.trace,
    "Fit.save": lambda fit: fit.save(Path(SCRATCH.name, "fit.nc")),
    "load": lambda _: bf.load(Path(SCRATCH.name, "fit.nc")),
    "plot.effects": lambda fit: drawn(bf.plot.effects(fit)),
    "plot.block_matrix": lambda fit: drawn(bf.plot.block_matrix(fit)),
    "plot.checks": lambda fit: drawn(bf.plot.checks(fit)),
    "plot.correlations": lambda fit: drawn(bf.plot.correlations(fit)),
}


def drawn(plot: Any) -> None:
    plot.figure.savefig(Path(SCRATCH.name, "plot.png"))
    pyplot.close("all")


def stand_in_fit(n_nodes: int, family: str = "bernoulli") -> bf.Fit:
    """A directed network with about ten ties a node, two groupings and two slopes."""
    rng = np.random.default_rng(0)
    columns = {"clan": rng.choice(list("abcd"), n_nodes), "sex": rng.choice(["F", "M"], n_nodes)}
    nodes = pd.DataFrame({"id": range(n_nodes), "x": rng.normal(size=n_nodes), **columns})
    empty = bf.read(pd.DataFrame({"sender": [0], "receiver": [1], "y": [1]}), nodes=nodes, directed=True)
    terms = {"outcome": "y", "family": family, "blocks": ["clan", "sex"], "sender": "x", "receiver": "x"}
    design = bf.Model(empty, **terms).design
    given = {"intercept": np.log(2.5 / n_nodes), "sender_sd": 0.7, "receiver_sd": 0.7, "dyad_sd": 1.0}
    values = np.array([given.get(entry.row.name, 0.2) for entry in design.parameters.entries])
    effects = rng.normal(0, 0.7, (1, 2, n_nodes))
    model = bf.Model(simulate_network(design, {"parameters": values[None], "node": effects}, rng), **terms)
    shape = (4, 1000 if n_nodes < 10_000 else 125)
    draws = {"parameters": values + rng.normal(0, 0.01, (*shape, len(values)))}
    draws["node"] = effects + rng.normal(0, 0.1, (*shape, 2, n_nodes))
    names = [row.name for row in design.rows]
    mixing = Mixing(names, np.full(len(names), 1e3), np.ones(len(names)), 0)
    run = Run(seed=1, tune=0, target_accept=0.8, thin=1, likelihood="exact", seconds=0)
    return bf.Fit(model, draws, {"diverging": np.zeros(shape, bool)}, run, mixing)


def seconds(task: Callable[[], object]) -> float:
    start = time.process_time()
    try:
        task()
    except bf.InputError as error:
        if "the limit is" not in str(error):  # Only an answer about every pair of a large network may be refused.
            raise
        return np.nan
    return time.process_time() - start


def timings(fit: bf.Fit, others: dict[str, Callable[[bf.Fit], object]]) -> dict[str, float]:
    found = {name: seconds(lambda answer=answer: answer(fit)) for name, answer in IN_THE_REPORT.items()}
    found["all of the above"] = sum(found.values())
    found["peak GB so far, with the draws"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return found | {name: seconds(lambda answer=answer: answer(fit)) for name, answer in others.items()}


def warm_up(family: str = "bernoulli") -> None:
    """Between them, these two sizes import every module and compile every kernel."""
    timings(stand_in_fit(20, family), OTHERS)
    large = stand_in_fit(1000, family)
    large.simulate(seed=1)
    large.block_matrix("sex")


def beside_sampling(folder: Path) -> dict[str, float]:
    network = bf.read(folder / "dyads.csv", nodes=folder / "nodes.csv", directed=True)
    model = bf.Model(network, **json.loads((folder / "case.json").read_text())["model"])
    timings(model.fit(draws=50, tune=50, chains=2, seed=0, checkpoint=False), {})
    fits = []
    sampling = seconds(lambda: fits.append(model.fit(seed=1, checkpoint=False)))
    return timings(fits[0], {}) | {"sampling": sampling}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", default="100,10000,100000")
    parser.add_argument("--family", default="bernoulli", choices=["bernoulli", "poisson"])
    parser.add_argument("--case", type=Path, action="append")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bf.ConvergenceWarning)
    if options.case:
        columns = {folder.name: beside_sampling(folder) for folder in options.case}
    else:
        warm_up(options.family)
        sizes = map(int, options.nodes.split(","))
        columns = {f"{size:,} nodes": timings(stand_in_fit(size, options.family), OTHERS) for size in sizes}
    print(pd.DataFrame(columns).to_string(float_format="{:.3f}".format, na_rep="refused"))


if __name__ == "__main__":
    main()
