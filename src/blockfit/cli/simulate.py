"""`blockfit simulate`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from blockfit.cli.cluster import Scheduler, executor_at
from blockfit.cli.folders import require_writable
from blockfit.errors import InputError

TABLE = 'Rows are split by ";" and cells by ",". Or a file of the numbers, with a row a line.'


def simulate(
    matrix: Annotated[str, typer.Option(help=f'The block matrix, such as "0.6,0.2;0.2,0.4". {TABLE}')],
    out: Annotated[Path, typer.Option(help="A .csv, .graphml, .mtx or .parquet file; with --shards, a new folder.")],
    sizes: Annotated[str | None, typer.Option(help="The nodes in each block, such as 50,50.")] = None,
    assignments: Annotated[str | None, typer.Option(help="Each node's block, as 0,0,1 or in a file.")] = None,
    names: Annotated[str | None, typer.Option(help="The blocks' names, in the order of the matrix.")] = None,
    directed: Annotated[bool, typer.Option("--directed/--undirected", help="Draw each direction apart.")] = False,
    loops: Annotated[bool, typer.Option("--loops", help="Allow self-ties.")] = False,
    family: Annotated[str, typer.Option(help="bernoulli, or poisson for counts.")] = "bernoulli",
    propensity: Annotated[str | None, typer.Option(help="A factor for each node, or a file with one a line.")] = None,
    in_propensity: Annotated[str | None, typer.Option(help="The same for receiving, if it differs.")] = None,
    weights: Annotated[str | None, typer.Option(help="normal, lognormal, gamma, exponential, count, constant.")] = None,
    weight_mean: Annotated[str | None, typer.Option(help="The weights' mean: a number or a matrix.")] = None,
    weight_sd: Annotated[str | None, typer.Option(help="Their standard deviation: a number or a matrix.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same network.")] = None,
    shards: Annotated[bool, typer.Option("--shards", help="Write Parquet shards, never holding the network.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Draw a network from a stochastic block model."""
    from blockfit.io.writing import writer_for
    from blockfit.simulation.sbm import Simulator
    from blockfit.whole_numbers import chosen_seed

    out = out.expanduser()
    if not shards:
        writer_for(out)
        require_writable(out)
    seed = chosen_seed(seed)
    in_file = assignments is not None and _is_file(assignments)
    labels: Any = _words(_file_text(str(assignments), "--assignments").strip() if in_file else assignments)
    if labels and not set(labels) <= set(_words(names) or ()) and all(map(str.isdecimal, labels)):
        labels = [int(label) for label in labels]
    if sizes and re.search(r"\d,0\d\d\b", sizes):
        raise InputError(f"--sizes is {sizes}, but commas split the blocks. Write 1000 for a thousand, not 1,000.")
    simulator = Simulator(
        _list(sizes, "--sizes"),
        _table(matrix, "--matrix"),
        assignments=labels,
        names=_words(names),
        directed=directed,
        loops=loops,
        family=family,
        propensity=_list_or_file(propensity, "--propensity"),
        in_propensity=_list_or_file(in_propensity, "--in-propensity"),
        weights=weights,
        weight_mean=_table(weight_mean, "--weight-mean"),
        weight_sd=_table(weight_sd, "--weight-sd"),
    )
    with executor_at(scheduler) as executor:
        if shards:
            ties = simulator.write_shards(out, seed=seed, executor=executor)
            print(f"{simulator.n_nodes:,} nodes, {ties:,} ties, {'directed' if directed else 'undirected'}")
        else:
            network = simulator.network(seed=seed, executor=executor)
            network.write(out)
            print(network.describe())
    print(f"Wrote {out} with --seed {seed}")


def _words(text: str | None) -> list[str] | None:
    return None if text is None else [word.strip() for word in re.split("[,\n]", text)]


def _list(text: str | None, option: str) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(cell) for cell in re.findall(r"[^\s,;\[\]]+", text)]
    except ValueError as error:
        raise InputError(f"{option} takes numbers, as in 0.6,0.2 ({error}).") from error


def _table(text: str | None, option: str) -> list[Any] | None:
    if text is None:
        return None
    text, option = _typed_or_file(text, option)
    # A closing bracket ends a row too, so that a matrix can be pasted from Python.
    return [row for line in re.split(r"[;\]\n]", text) if (row := _list(line, option))]


def _list_or_file(text: str | None, option: str) -> list[float] | None:
    return None if text is None else _list(*_typed_or_file(text, option))


def _typed_or_file(text: str, option: str) -> tuple[str, str]:
    """The text that holds the numbers, and what to call it in an error."""
    if _is_file(text) or re.search(r"\.[a-zA-Z]{3,}$", text):
        return _file_text(text, option), f"The file {text} for {option}"
    return text, option


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises on a typed list that is too long for a file name.)


def _file_text(path: str, option: str) -> str:
    from blockfit.io.encoding import as_utf8

    try:
        return as_utf8(Path(path).read_bytes()).decode()
    except OSError as error:
        raise InputError(f"Cannot read {path} for {option}: {error.strerror or error}.") from error
