"""The list of commands, and how they end on bad input."""

import atexit
import gc
import io
import re
import sys

import typer

import blockfit
from blockfit.cli.detect import detect
from blockfit.cli.fit import fit
from blockfit.cli.info import info
from blockfit.cli.power import power
from blockfit.cli.simulate import simulate
from blockfit.errors import InputError

app = typer.Typer(help=blockfit.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(fit)
app.command()(simulate)
app.command()(power)
app.command()(info)
app.command()(detect)


@app.callback(invoke_without_command=True)
def _version(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(f"blockfit {blockfit.__version__}")
        raise typer.Exit


def _with_options(message: str) -> str:
    """The library's messages name its arguments as `outcome=`. Here they are options, unless the message gives both."""
    commands = typer.main.get_group(app).commands.values()
    options = {option for command in commands for parameter in command.params for option in parameter.opts}

    def as_option(match: re.Match[str]) -> str:
        option = "--" + match[1].replace("_", "-")
        return option if option in options else match[0]

    return re.sub(r"(?<!\S)(\w+)=(?=[ .,:]|$)(?! \(--)", as_option, message)


def run() -> None:
    # Imports make a million objects that live to the end, and searching them for garbage takes a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has no τ, and may lack the letters of a user's own names.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="blockfit")
    except InputError as error:
        print(f"Error: {_with_options(str(error))}", file=sys.stderr)
        sys.exit(2)
