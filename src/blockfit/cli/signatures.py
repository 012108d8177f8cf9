"""Typer reads a command's options from its signature, so commands share options by sharing parameters."""

from collections.abc import Callable, Iterable
from inspect import Parameter, Signature


def set_options(command: Callable[..., None], *groups: Iterable[Parameter], without: str = "") -> None:
    """Give the command the parameters of all the groups. Of two with one name, the first counts."""
    options: dict[str, Parameter] = {}
    for group in groups:
        for option in group:
            options.setdefault(option.name, option.replace(kind=Parameter.KEYWORD_ONLY))
    options.pop(without, None)
    command.__signature__ = Signature(list(options.values()))  # type: ignore[attr-defined]
    command.__annotations__ = {name: option.annotation for name, option in options.items()}
