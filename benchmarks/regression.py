"""The smallest effective sample size per CPU second of a fit, beside its peers.

    python benchmarks/regression.py --pymc PYTHON [--bayesforge PYTHON] [--cases baboons,bats]
    python benchmarks/regression.py --bayesforge PYTHON --command

Each peer needs a Python of its own. The cases and the PyMC peer are not distributed with blockfit. Needs
Linux or macOS.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = HERE.parents[1] / "shared" / "cases"
NAMES = "baboons,bats,sim50,counts100,colombia,sim400"
#: A peer is stopped after this many CPU seconds. It has then not converged, so it is credited with just that.
LIMIT, CONVERGED_ESS = 1_200, 400
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def ours(case: Path) -> float:
    """From reading the files to the summary. Like the PyMC peer's, the time leaves out imports and compilation."""
    import blockfit as bf
    from blockfit.regression.density.pair_table import pair_table

    def fit(**settings: int) -> bf.Fit:
        network = bf.read(case / "dyads.csv", nodes=case / "nodes.csv")
        model = bf.Model(network, **json.loads((case / "case.json").read_text())["model"], priors="strand")
        return model.fit(seed=1, progress=False, checkpoint=False, **settings)

    fit(draws=10, tune=30, chains=1).summary()
    pair_table.cache_clear()
    started = time.process_time()
    return fit().summary().ess_bulk.min() / (time.process_time() - started)


def last_line(*command: object, **environment: str) -> str | None:
    """None if the command ran out of time."""
    done = subprocess.run(
        [str(part) for part in command],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (LIMIT, LIMIT)),
    )
    if done.returncode > 0:
        raise RuntimeError(done.stderr)
    return done.stdout.splitlines()[-1] if done.returncode == 0 else None


def compare(names: list[str], pymc: str, bayesforge: str | None, skipped: list[str]) -> None:
    print("| Case | blockfit | PyMC + nutpie | BayesForge | Ratio to the faster |\n|---|--:|--:|--:|--:|")
    ratios = []
    for name in names:
        line = last_line(pymc, CASES / "peer.py", CASES / name, **ONE_THREAD)
        peers = [line and float(line.split()[0])]
        if bayesforge and name not in skipped:
            line = last_line(bayesforge, HERE / "bayesforge_case.py", CASES / name, 2, 500, 500, **ONE_THREAD)
            peers.append(line and json.loads(line)["ess"] / json.loads(line)["seconds"])
        own = float(last_line(sys.executable, __file__, "--ours", name, **ONE_THREAD) or "nan")
        ratios.append(own / max(float(peer or CONVERGED_ESS / LIMIT) for peer in peers))
        shown = [f"{peer:.3g}" if peer else "not converged in 20 minutes" for peer in peers] + ["not run"]
        print(f"| {name} | {own:,.0f} | {shown[0]} | {shown[1]} | {ratios[-1]:,.0f} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):,.0f}")


def timed(*command: object, **environment: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    before, started = os.times(), time.perf_counter()
    last_line(*command, **environment)
    after = os.times()
    return time.perf_counter() - started, sum(after[2:4]) - sum(before[2:4])


def whole_commands(bayesforge: str) -> None:
    case, python = CASES / "sim50", sys.executable
    with tempfile.TemporaryDirectory() as folder:
        options = "--outcome tie --blocks category --sender x --receiver x --dyad kinship --priors strand"
        options += " --chains 1 --tune 500 --draws 500 --seed 1"
        fit = [python, "-m", "blockfit", "fit", case / "dyads.csv", "--nodes", case / "nodes.csv", *options.split()]
        empty_cache = {"NUMBA_CACHE_DIR": folder}
        times = {
            "BayesForge script": timed(bayesforge, HERE / "bayesforge_case.py", case, 1, 500, 500),
            "blockfit fit --out, first run": timed(*fit, "--out", folder, **empty_cache),
            "blockfit fit --out": timed(*fit, "--out", folder, **empty_cache),
            "blockfit fit": timed(*fit, **empty_cache),
            "import pandas": timed(python, "-c", "import pandas; print()"),
            "import blockfit": timed(python, "-c", "import blockfit; print()"),
            "blockfit --help": timed(python, "-m", "blockfit", "--help"),
        }
    print("| Command | Wall seconds | CPU seconds |\n|---|--:|--:|")
    for name, (wall, cpu) in times.items():
        print(f"| {name} | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pymc", default=sys.executable)
    parser.add_argument("--bayesforge")
    parser.add_argument("--cases", default=NAMES)
    parser.add_argument("--pymc-only", default="", help="cases on which to leave BayesForge out")
    parser.add_argument("--command", action="store_true", help="time whole commands on sim50")
    parser.add_argument("--ours", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.ours:
        print(ours(CASES / given.ours))
    elif given.command:
        whole_commands(given.bayesforge)
    else:
        compare(given.cases.split(","), given.pymc, given.bayesforge, given.pymc_only.split(","))
