"""The error that bad input raises, and the look-up of names that users type."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the place, the value and the fix."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    names = [str(choice) for choice in choices]
    by_folded = {choice.casefold(): choice for choice in names}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"There is no {kind} {name!r}.{hint} The choices are: {listed or '(none)'}.")


def resolve(kind: str, name: object, choices: Iterable[Any], fold: Callable[[str], str] = str.casefold) -> Any:
    """The choice with this name, or else the only one that is the same after `fold`."""
    by_text, wanted = {str(choice): choice for choice in choices}, str(name)
    alike = [wanted] if wanted in by_text else [text for text in by_text if fold(text) == fold(wanted)]
    if len(alike) != 1:
        raise unknown(kind, name, by_text)
    return by_text[alike[0]]
