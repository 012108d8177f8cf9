"""Numbers, lists and units as sentences have them."""

import math

from blockfit.regression.layers import Layer
from blockfit.regression.reporting import TrueTies

MOST_NAMED = 8


def percent(probability: float) -> str:
    """Draws cannot show that anything is certain."""
    return (
        "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{math.floor(100 * probability)}%"
    )


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def listed(names: list[str], last: str = "and", *, whole: bool = False) -> str:
    """Unless `whole`, a long list ends in a count of the rest."""
    if len(names) > MOST_NAMED and not whole:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def tie_unit(layer: Layer) -> str:
    """What the expected tie of a layer measures."""
    if isinstance(layer, TrueTies):
        return "probability of a true tie"
    per_exposure = "per pair" if layer.amount == 1.0 else "per unit of exposure"
    return {
        "bernoulli": "probability of a tie" + (f" in {layer.own_name}" if layer.own_name else ""),
        "binomial": f"probability of {layer.column} in a trial",
        "poisson": f"expected {layer.column} {per_exposure}",
        "gaussian": f"expected {layer.column}",
    }[layer.family.name]


def sentence_case(text: str) -> str:
    return text[0].upper() + text[1:]
