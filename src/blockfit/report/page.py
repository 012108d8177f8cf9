"""Filling in the templates. Everything that goes into them is escaped, so users' text stays text."""

import math
import os
import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from blockfit import __version__
from blockfit.files import replacing
from blockfit.plot.numbers import written


def _count(value: float) -> str:
    return written(value) if math.isnan(value) else f"{value:,.0f}"


def _breakable(name: str) -> Markup:
    """A long name may wrap where its parts join, and not in the middle of a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_\[:])", name))


@cache
def _environment() -> Environment:
    loader = PackageLoader("blockfit.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": written, "count": _count, "breakable": _breakable}
    environment.globals["version"] = __version__
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def write_page(html: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(html, encoding="utf-8")
