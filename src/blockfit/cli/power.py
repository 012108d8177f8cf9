"""`blockfit power`."""

import inspect
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import blockfit as bf
from blockfit.cli.cluster import Scheduler, executor_at
from blockfit.cli.folders import make_folder, write_files
from blockfit.cli.modelling import states_model
from blockfit.cli.reading import reads_network
from blockfit.cli.signatures import set_options
from blockfit.errors import InputError


def _study(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False, rich_help_panel="The study")


def _running(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Running")


def _report(
    model: Any,
    sizes: Annotated[list[str] | None, _study("Nodes in each group, such as 15,15. Repeat to compare.", "N,N")] = None,
    density: Annotated[float | None, _study("The share of pairs that have a tie.")] = None,
    assortativity: Annotated[float | None, _study("The true effect. 0.7 doubles the odds within groups.")] = None,
    parameters: Annotated[list[str] | None, _study('A true value, as "dyad_sd=0.5". Repeatable.', "NAME=X")] = None,
    out: Annotated[Path | None, _running("Write power.csv and repeats.csv.", "DIR")] = None,
    repeats: Annotated[int, _running("Networks to simulate and fit for each design.")] = 100,
    draws: Annotated[int | None, _running("Draws a chain. By default 1,000, and more if needed.")] = None,
    chains: Annotated[int, _running("The chains of each fit.")] = 4,
    seed: Annotated[int | None, _running("The same seed gives the same result.")] = None,
    progress: Annotated[bool | None, _running("Show a bar. By default, on a terminal.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """With `sizes`, `model` is a dict of the arguments that describe the ties."""
    from blockfit.files import write_result_table

    study = {"sizes": list(map(_sizes, sizes)), **model} if sizes else {"model": model}
    study |= {"density": density, "assortativity": assortativity, "parameters": dict(map(_value, parameters or ()))}
    make_folder(out, "power.csv", "repeats.csv")
    with executor_at(scheduler) as executor:
        running = {"repeats": repeats, "draws": draws, "chains": chains, "seed": seed, "progress": progress}
        result = bf.power(**study, **running, executor=executor)
    print(result)
    tables = {"power.csv": result.summary(), "repeats.csv": result.repeats.set_index("design")}
    write_files(out, {name: partial(write_result_table, table) for name, table in tables.items()})


def _sizes(text: str) -> list[int]:
    words = re.split(r"\s*[,+]\s*|\s+", text.strip())
    if not all(re.fullmatch(r"[1-9][0-9]{0,17}", word) for word in words):
        raise InputError(f"--sizes takes the nodes in each group, such as 15,15 or 1000,1000, not {text!r}.")
    return list(map(int, words))


def _value(entry: str) -> tuple[str, float]:
    name, _, number = entry.rpartition("=")
    return name.strip(), _number(number if name else "", f'--parameters takes "NAME=NUMBER", not {entry!r}.')


def _number(text: str, complaint: str) -> float:
    try:
        return float(text)
    except ValueError as error:
        raise InputError(complaint) from error


_with_files = reads_network(states_model(_report))
_OPTIONS = inspect.signature(_with_files).parameters


def power(**arguments: Any) -> None:
    """Plan a study: how often would it detect an effect?

    Give the groups: --sizes 15,15 --density 0.2 --assortativity 0.7. Or give --nodes or FILE, and a model as for fit.
    """
    if not arguments["sizes"]:
        if arguments["file"] is None and arguments["nodes"] is None:
            raise InputError("Give the group sizes, such as --sizes 15,15, or your own nodes with --nodes.")
        return _with_files(**arguments)
    own = {name: arguments.pop(name) for name in inspect.signature(_report).parameters if name != "model"}
    ties = {"directed": arguments.pop("directed")}
    for name in ("family", "link"):
        ties[name] = ", ".join(arguments.pop(name) or ()) or None
    for name in ("trials", "exposure"):
        text = ", ".join(arguments.pop(name) or ()) or None
        ties[name] = None if text is None else _number(text, f"With --sizes, --{name} takes a number, not {text!r}.")
    for name, value in arguments.items():
        if value not in (None, [], _OPTIONS[name].default):
            option = "FILE" if name == "file" else f"--{name.replace('_', '-')}"
            raise InputError(f"{option} does not go with --sizes. For a fuller model, list its nodes with --nodes.")
    return _report(ties, **own)


_FILE = Annotated[Path | None, typer.Argument(metavar="FILE", help="A pilot study, or a table of every pair.")]
set_options(power, [_OPTIONS["file"].replace(annotation=_FILE, default=None)], _OPTIONS.values())
