"""Time every public function and command on a small and a large input.

    python benchmarks/everything.py [--nodes 100,10000] [--study-nodes 20,100]

Times are CPU seconds, after compilation. The fits and the power study take a few short chains, so they show the fixed
costs and the cost of a draw; regression.py and large_networks.py time fits that converge. The run fails if some public
name has no row. Needs Linux or macOS, and the `test` extra.
"""

import argparse
import inspect
import re
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import answers
import networkx as nx
import numpy as np
import pandas as pd

import blockfit as bf
from blockfit.cli.main import app

Tasks = dict[str, Callable[[], object]]
FOLDER = Path(answers.SCRATCH.name)
SHORT = {"chains": 1, "tune": 30, "draws": 30, "seed": 1, "progress": False, "checkpoint": False}
WRITTEN = ("csv", "parquet", "mtx", "graphml")
#: Exceptions, and members that docs/api.md leaves out or that only hand back what is stored.
NOT_TIMED = {
    "InputError",
    "ConvergenceWarning",
    "Fit.flat",
    "Network.outcome_name",
    "Network.predictor",
    "Network.totals",
}


def planted(n: int) -> tuple[list[int], np.ndarray]:
    """Four blocks, with a mean degree of about ten."""
    return [n // 4] * 4, (2 + 28 * np.eye(4)) / max(n, 40)


def networks(n: int) -> Tasks:
    net, simulator = bf.sbm(*planted(n), directed=True, seed=1), bf.Simulator(*planted(n), directed=True)
    graph, table = net.to_networkx(), net.edges
    tasks: Tasks = {
        "sbm": lambda: bf.sbm(*planted(n), seed=1),
        "erdos_renyi": lambda: bf.erdos_renyi(n, 10 / n, seed=1),
        "Simulator.network": lambda: simulator.network(seed=1),
        "Simulator.batch, 10 networks": lambda: simulator.batch(10, seed=1),
        "Simulator.write_shards": lambda: simulator.write_shards(Path(tempfile.mkdtemp(dir=FOLDER), "shards"), seed=1),
        "Network.permute": lambda: net.permute(seed=1),
        "Network.adjacency, Network.describe": lambda: (net.adjacency(), net.describe(), net.nodes, net.edges),
        "Network.to_networkx": net.to_networkx,
        "read, a DataFrame": lambda: bf.read(table),
        "read, a SciPy matrix": partial(bf.read, net.adjacency()),
        "read, a NetworkX graph": lambda: bf.read(graph),
    }
    for suffix in WRITTEN:
        tasks[f"Network.write, .{suffix}"] = partial(net.write, FOLDER / f"net.{suffix}")
        tasks[f"read, .{suffix}"] = partial(bf.read, FOLDER / f"net.{suffix}")
    table.to_excel(FOLDER / "other.xlsx", index=False)
    for suffix, write in {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "gml": nx.write_gml}.items():
        write(graph, FOLDER / f"other.{suffix}")
    nx.write_pajek(nx.DiGraph(graph.edges), FOLDER / "other.net")
    for suffix in ("xlsx", "net", "graphml", "gexf", "gml"):
        tasks[f"read, another program's .{suffix}"] = partial(bf.read, FOLDER / f"other.{suffix}")
    return tasks


def groups(n: int) -> Tasks:
    net = bf.sbm(*planted(n), directed=True, seed=1)
    found, embedding = bf.detect(net, seed=1), bf.embed(net, seed=1)
    return {
        "detect": lambda: bf.detect(net, seed=1),
        "detect, spectral": lambda: bf.detect(net, method="spectral", seed=1),
        "BlockClustering.fit": lambda: bf.BlockClustering().fit(net.adjacency()),
        "embed": lambda: bf.embed(net, seed=1),
        "Partition.membership, Partition.certainty": lambda: (found.membership(), found.certainty()),
        "Partition.report": lambda: found.report(FOLDER / "blocks.html"),
        "plot.network": lambda: answers.drawn(bf.plot.network(net, by="block")),
        "plot.adjacency": lambda: answers.drawn(bf.plot.adjacency(net, by="block")),
        "plot.assignments": lambda: answers.drawn(bf.plot.assignments(found)),
        "plot.embedding": lambda: answers.drawn(bf.plot.embedding(embedding)),
    }


def models(n: int) -> Tasks:
    net = bf.sbm(*planted(n), directed=True, seed=1)
    model = bf.Model(net, blocks="block")
    truth = {"intercept": np.log(5 / n), "block_block": 0, "sender_sd": 0.5, "receiver_sd": 0.5, "dyad_sd": 1}

    def with_priors() -> bf.Model:
        priors = {"intercept": bf.Normal(-3, 2), "block_block": bf.StudentT(4, 0, 1), "dyadic_reciprocity": bf.LKJ(2)}
        return bf.Model(
            net, blocks="block", priors=priors | {"sender_sd": bf.HalfNormal(1), "dyad_sd": bf.Exponential(1)}
        )

    return {
        "Model, with Normal, StudentT, HalfNormal, Exponential and LKJ priors": with_priors,
        "Model.estimate": model.estimate,
        "Model.simulate": lambda: model.simulate(truth, seed=1),
        "Model.fit": lambda: model.fit(**SHORT),
    }


def field_tables(n: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every ordered pair of two groups with each kind of outcome, and the nodes."""
    rng, (i, j) = np.random.default_rng(seed), np.nonzero(1 - np.eye(n))
    nodes = pd.DataFrame({"id": range(n), "x": rng.normal(size=n), "sex": np.arange(n) % 2})
    chance = np.where(i % 2 == j % 2, 0.4, 0.1)
    ties = np.zeros((n, n), bool)
    ties[i, j] = rng.random(len(i)) < chance
    gave, got = (rng.binomial(1, np.where(tie, 0.9, 0.03)) for tie in (ties[i, j], ties[j, i]))
    pairs = pd.DataFrame({"sender": i, "receiver": j, "gave": gave, "got": got, "together": rng.binomial(10, chance)})
    return pairs, nodes.assign(seen=rng.binomial(10, 0.85, n))


def studies(n: int) -> Tasks:
    """The designs whose likelihood visits every pair, and a power study."""
    pairs, nodes = field_tables(n, 0)
    net = bf.read(pairs, nodes=nodes, directed=True)
    gappy = bf.read(pairs, nodes=nodes.assign(x=nodes.x.mask(nodes.id < 2)), directed=True)
    days = pd.concat([field_tables(n, day)[0].assign(day=day) for day in range(3)])
    waves = bf.read(days, nodes=nodes, directed=True, time="day")
    scans, fits = {"outcome": "together", "trials": 10, "blocks": "sex"}, {}

    def fit(name: str, network: bf.Network, **arguments: object) -> None:
        fits[name] = bf.Model(network, **arguments).fit(**SHORT)

    return {
        "Model.fit, with Reports": partial(fit, "reports", net, outcome=bf.Reports("gave", "got"), blocks="sex"),
        "Model.fit, with Detection": partial(fit, "hidden", net, detection=bf.Detection("seen", 10), **scans),
        "Model.fit, with three waves": partial(fit, "waves", waves, **scans),
        "plot.over_time": lambda: answers.drawn(bf.plot.over_time(fits["waves"])),
        "Model.fit, with Latent and missing values": partial(
            fit, "unknowns", gappy, outcome="gave", blocks=bf.Latent(2), sender="x"
        ),
        "Fit.partition": lambda: fits["unknowns"].partition(),
        "Fit.imputed": lambda: fits["unknowns"].imputed(),
        "power, Power.summary": lambda: bf.power(
            sizes=[n // 2] * 2, density=0.2, assortativity=0.5, repeats=2, draws=30, chains=1, seed=1
        ).summary(),
    }


def commands(n: int) -> dict[str, str]:
    sizes, matrix = planted(n)
    cells = ";".join(",".join(map(str, row)) for row in matrix)
    fit = "fit made.parquet --blocks block --chains 1 --tune 30 --draws 30 --seed 1"
    return {
        "--help": "--help",
        "simulate": f"simulate --sizes {','.join(map(str, sizes))} --matrix {cells} --seed 1 --out made.parquet",
        "info": "info made.parquet",
        "detect --out": "detect made.parquet --seed 1 --out found",
        "fit": fit,
        "fit --out": f"{fit} --out fitted",
    }


def power_command(n: int) -> dict[str, str]:
    study = "--density 0.2 --assortativity 0.5 --repeats 2 --draws 30 --chains 1 --seed 1"
    return {"power": f"power --sizes {n // 2},{n // 2} {study}"}


def command_seconds(lines: dict[str, str]) -> dict[str, float]:
    found = {}
    for name, line in lines.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, "-m", "blockfit", *line.split()], cwd=FOLDER, check=True, capture_output=True)
        found[f"blockfit {name}"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return found


def task_seconds(tasks: Tasks) -> dict[str, float]:
    return {name: answers.seconds(task) for name, task in tasks.items()}


def of_networks(n: int) -> dict[str, float]:
    found = {name: seconds for tasks in (networks, groups, models) for name, seconds in task_seconds(tasks(n)).items()}
    return found | command_seconds(commands(n))


def of_answers(n: int) -> dict[str, float]:
    fit = answers.stand_in_fit(n)
    return task_seconds({name: partial(ask, fit) for name, ask in (answers.IN_THE_REPORT | answers.OTHERS).items()})


def of_studies(n: int) -> dict[str, float]:
    return task_seconds(studies(n)) | command_seconds(power_command(n))


def untimed(rows: Iterable[str]) -> set[str]:
    """The public functions, classes, methods and commands that no row names."""
    public = {f"plot.{name}" for name in bf.plot.__all__} | set(bf.__all__)
    public |= {f"blockfit {command.callback.__name__}" for command in app.registered_commands}
    for owner in (bf.Network, bf.Simulator, bf.Partition, bf.BlockClustering, bf.Model, bf.Fit, bf.Power):
        methods = [name for name, member in vars(owner).items() if inspect.isfunction(member)]
        public |= {f"{owner.__name__}.{name}" for name in methods if not name.startswith(("_", "set_"))}
    text = "\n".join(rows)
    return {name for name in public - NOT_TIMED if not re.search(rf"(?<![\w.]){re.escape(name)}\b", text)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", default="100,10000")
    parser.add_argument("--study-nodes", default="20,100", help="for the designs that visit every pair")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bf.ConvergenceWarning)
    # This imports and compiles. Large networks have kernels of their own.
    rows = [*of_networks(40), *of_networks(2_000), *of_studies(12), *answers.IN_THE_REPORT, *answers.OTHERS]
    answers.warm_up()
    if missing := untimed(rows):
        sys.exit(f"No row times {', '.join(sorted(missing))}.")
    for timings, sizes in (
        (of_networks, options.nodes),
        (of_answers, options.nodes),
        (of_studies, options.study_nodes),
    ):
        columns = {f"{n:,} nodes": timings(n) for n in map(int, sizes.split(","))}
        print(pd.DataFrame(columns).to_string(float_format="{:.3f}".format, na_rep="refused"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
