"""The FILE argument and the reading options that every command shares."""

import inspect
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from blockfit.cli.signatures import set_options
from blockfit.errors import InputError


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False, rich_help_panel="Reading FILE")


def _shared(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The network: a table, a matrix or a graph file.")],
    nodes: Annotated[Path | None, _option("A table of node attributes.", metavar="FILE")] = None,
    dyadic: Annotated[list[str] | None, _option("A further matrix or pair table.", metavar="NAME=FILE")] = None,
    directed: Annotated[bool | None, _option("Whether ties have a direction.", "--directed/--undirected")] = None,
    outcome: Annotated[list[str] | None, _option("The column that holds the ties.", metavar="COLUMN")] = None,
    separate: Annotated[str | None, _option("Node attribute of groups that never meet.", metavar="COLUMN")] = None,
    time: Annotated[str | None, _option("The column that holds each row's wave.", metavar="COLUMN")] = None,
    shape: Annotated[str | None, _option("pairs, matrix, or groups (group by individual).", metavar="NAME")] = None,
    sheet: Annotated[str | None, _option("The sheet of a workbook, or object of an R file.", metavar="NAME")] = None,
    nodes_sheet: Annotated[str | None, _option("The sheet that holds the node table.", metavar="NAME")] = None,
    sender_column: Annotated[str | None, _option("The column of senders.", metavar="COLUMN")] = None,
    receiver_column: Annotated[str | None, _option("The column of receivers.", metavar="COLUMN")] = None,
    id_column: Annotated[str | None, _option("The node table's column of ids.", metavar="COLUMN")] = None,
    header: Annotated[bool | None, _option("Whether the first row names the columns.", "--header/--no-header")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: a point or a comma.", metavar="MARK")] = None,
    keep_case: Annotated[bool, _option("Names that differ only by case are different.", "--keep-case")] = False,
) -> None:
    """Only the signature is used. Each option is the argument of `read` that has its name."""


def reads_network(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command FILE and the reading options, and hand it what was read as `network`.

    A command that has a parameter with the name of a reading option gets that option's value too: with
    `outcome: list[str] | None`, it gets every --outcome.
    """
    shared = inspect.signature(_shared).parameters
    own = inspect.signature(command, eval_str=True).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        from blockfit.io.reading import read

        options = {name: arguments[name] for name in shared}
        options["dyadic"] = dict(_named_file(entry) for entry in options["dyadic"] or ())
        with warnings.catch_warnings(record=True) as notes:
            network = read(options.pop("file"), **options)
        for note in notes:
            print(f"Note: {note.message}", file=sys.stderr)
        command(network=network, **{name: value for name, value in arguments.items() if name in own})

    set_options(run, shared.values(), own.values(), without="network")
    return run


def _named_file(entry: str) -> tuple[str, Path]:
    name, equals, file = entry.partition("=")
    if not equals:
        return Path(entry).name.partition(".")[0], Path(entry)
    if not name.strip() or not file:
        raise InputError(f"--dyadic takes NAME=FILE, such as kinship=kinship.csv, not {entry!r}.")
    return name.strip(), Path(file)
