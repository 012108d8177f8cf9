"""What a fit found, in plain sentences. The printed result and the report share them."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from blockfit.regression.answers.assortativity import assortativity
from blockfit.regression.answers.blocks import cell_draws, outcome_spans, overshoots, pooled_table
from blockfit.regression.answers.effects import effects
from blockfit.regression.answers.observed import observed_averages
from blockfit.regression.answers.tables import layer_level
from blockfit.regression.answers.words import listed, number, percent, tie_unit
from blockfit.regression.design import Design
from blockfit.regression.layers import Layer
from blockfit.regression.sampling.diagnostics import INTERVAL, LOWER, UPPER

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: A sign is called when its posterior probability is at least the first of these.
CLEAR, HINT = 0.975, 0.9
#: With more layers or waves than this, one sentence counts them.
MOST_SENTENCES = 4

_RECIPROCITIES = {
    "dyadic_reciprocity": ("Ties tend to be returned", "Ties tend to run one way"),
    "generalized_reciprocity": ("Those who send more also receive more", "Those who send more receive less"),
}
_ACROSS_LAYERS = {
    "node_correlation": "Those who have more in {} have {more} in {}",
    "sender_correlation": "Those who send more in {} send {more} in {}",
    "receiver_correlation": "Those who receive more in {} receive {more} in {}",
    "sender_receiver_correlation": "Those who send more in {} receive {more} in {}",
    "dyad_correlation": "A pair with more in {} has {more} in {}",
    "dyad_cross_correlation": "More in {} is returned with {more} in {}",
}


def called_sign(p_positive: float) -> int:
    return 1 if p_positive >= CLEAR else -1 if p_positive <= 1 - CLEAR else 0


def _ratio(log_ratio: float) -> str:
    ratio = math.exp(min(log_ratio, 99))
    return f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:.2f}" if 0.1 <= ratio < 2 else f"{ratio:#.2g}"


def _size(row: pd.Series, layer: Layer, alike: str, unlike: str) -> str:
    mean, lower, upper = row[["mean", LOWER, UPPER]]
    if layer.family.link in ("logit", "log"):
        start = f"the odds of a tie {alike} are" if layer.family.link == "logit" else f"the rate {alike} is"
        size = f"{start} {_ratio(mean)} times {'those' if layer.family.link == 'logit' else 'that'} {unlike}"
        return f"{size} ({INTERVAL:.0%} interval {_ratio(lower)} to {_ratio(upper)})"
    what = "the probit of a tie" if layer.family.link == "probit" else layer.column
    size = f"{what} {alike} differs by {'+' * int(mean > 0)}{number(mean)} from that {unlike}"
    return f"{size} ({INTERVAL:.0%} interval {number(lower)} to {number(upper)})"


def _excess(gap: float, layer: Layer) -> str:
    if layer.family.link in ("logit", "log"):
        return f"{_ratio(gap)} times the {'odds' if layer.family.link == 'logit' else 'rate'}"
    return f"by {number(gap)}" + " in the probit" * (layer.family.link == "probit")


def _subject(design: Design, trait: str) -> tuple[str, str, str]:
    """A trait's name, and words for the pairs that are alike in it and for the others."""
    for grouping in design.groupings:
        if grouping.name == trait:
            return "the inferred groups" if grouping.is_latent else trait, "within a group", "between groups"
    function, _, inner = trait.removesuffix(")").partition("(")
    return inner, "for two who match", "for two who differ" + " by an average amount" * (function == "absdiff")


def _where(design: Design, layer: Any) -> str:
    return "" if layer in (None, "all") else f" in wave {layer}" if design.layers[0].is_wave else f" in {layer}"


def _among(design: Design, layers: list[str]) -> str:
    if len(layers) > MOST_SENTENCES:
        return f"in {len(layers)} of the {len(design.layers)} {layer_level(design)}s"
    return "in " + f"wave{'s' * (len(layers) > 1)} " * design.layers[0].is_wave + listed(layers)


def _assortativity_sentence(design: Design, trait: str, name: Any, row: pd.Series) -> str:
    layer = next((layer for layer in design.layers if layer.name == name), design.layers[0])
    subject, alike, unlike = _subject(design, trait)
    where = _where(design, name)
    lean, chance = max(("assortative", row.p_positive), ("disassortative", 1 - row.p_positive), key=lambda x: x[1])
    if sign := called_sign(row.p_positive):
        start = f"Ties{where} are {lean} by {subject} (like {'goes with' if sign > 0 else 'avoids'} like)"
    else:
        start = f"There is no clear preference by {subject}{where}" + ", only a hint of one" * int(chance >= HINT)
    return (
        f"{start}: other things equal, {_size(row, layer, alike, unlike)}. The probability that ties are {lean} is "
        f"{percent(chance)}."
    )


def assortativity_sentences(fit: Fit) -> list[str]:
    design, table, sentences = fit.design, assortativity(fit, by_group=False), []
    for trait, rows in table.groupby(level=0, sort=False):
        names = rows.index.get_level_values(-1) if table.index.nlevels > 1 else [None]
        if len(rows) <= MOST_SENTENCES:
            sentences += [_assortativity_sentence(design, trait, n, rows.iloc[k]) for k, n in enumerate(names)]
            continue
        signs = rows.p_positive.map(called_sign)
        sentences.append(
            f"Ties are clearly assortative by {_subject(design, trait)[0]} in {(signs > 0).sum()} of the {len(rows)} "
            f"{table.index.names[-1]}s, clearly disassortative in {(signs < 0).sum()}, and unclear in "
            f"{(signs == 0).sum()}."
        )
    for grouping in design.groupings:
        alone = [level for level, size in zip(grouping.levels, grouping.sizes, strict=True) if size == 1]
        if grouping.is_latent:
            sentences.append(
                "The inferred groups are whichever best explain the ties, so their assortativity describes them, and "
                "is no test of whether there are groups."
            )
        elif alone and grouping.unknown is None:
            sentences.append(
                f"In {grouping.name}, {listed(alone)} ha{'s' if len(alone) == 1 else 've'} only one member, and so no "
                "ties within the group. That part of the answer comes from the prior."
            )
    return sentences


def _unobserved_sentences(fit: Fit) -> list[str]:
    """Cells that no outcome has any data on. A group of one has its own sentence."""
    design, seen, sentences = fit.design, observed_averages(fit), []
    for position, grouping in enumerate(design.groupings if seen else []):
        blank = np.all([np.isnan(layer.cells[position][0]) for layer in seen], axis=0) & ~np.diag(grouping.sizes == 1)
        if grouping.unknown is None and blank.any():
            cells = np.argwhere(blank if design.pairs.directed else np.triu(blank))
            names = [f"from {grouping.levels[k]} to {grouping.levels[m]}" for k, m in cells]
            sentences.append(
                f"In {grouping.name}, no pair was observed {listed(names, 'or')}. That part of the answer comes from "
                "the prior."
            )
    return sentences


def _gregariousness_sentences(fit: Fit) -> list[str]:
    """Which of two groups has more ties. Assortativity cancels this, and so the two do not stand in for each other."""
    design, sentences = fit.design, []
    verbs = {"sends": 2, "receives": 1} if design.pairs.directed else {"interacts": 2}
    for position, grouping in enumerate(design.groupings):
        layers = cell_draws(fit, position)
        if len(grouping.levels) != 2 or len(layers) > MOST_SENTENCES:
            continue
        for k, (name, cells) in enumerate(layers.items()):
            gaps = {verb: np.diff(cells.mean(axis=axis)) for verb, axis in verbs.items()}
            for sign, (more, less) in {-1: grouping.levels, 1: grouping.levels[::-1]}.items():
                called = [
                    f"{verb} more ({_excess(sign * gap.mean(), design.layers[k])})"
                    for verb, gap in gaps.items()
                    if called_sign(float(np.mean(gap > 0))) == sign
                ]
                if called:
                    sentences.append(
                        f"By {_subject(design, grouping.name)[0]}{_where(design, name)}, other things equal, the group "
                        f"{more} {listed(called)} than the group {less}."
                    )
    return sentences


def _effect_sentences(fit: Fit) -> list[str]:
    table = effects(fit, "link")
    signs = table.p_positive.map(called_sign)
    starts = {1: "Ties rise with", -1: "Ties fall with", 0: "There is no clear effect of"}
    slopes = {entry.row.name: entry.row for entry in fit.design.parameters.entries}
    owners = {"sender": "the sender's", "receiver": "the receiver's", "node": "each member's", "dyad": "the pair's"}

    def in_words(names: pd.Index) -> list[str]:
        layers: dict[str, list[str]] = {}
        for variable, (column, *layer), _ in map(slopes.__getitem__, names):
            layers.setdefault(f"{owners[variable]} {column}", []).extend(layer)
        return [f"{slope} ({_among(fit.design, own)})" if own else slope for slope, own in layers.items()]

    named = {start: in_words(table.index[signs == sign]) for sign, start in starts.items()}
    return [
        f"{start} {listed(names, 'or' if start == starts[0] else 'and')}." for start, names in named.items() if names
    ]


def _correlation_sentences(fit: Fit) -> list[str]:
    """Reciprocity, and then the strongest links between layers."""
    within, across = [], []
    for row, values in zip(fit.design.rows, fit.reported.reshape(-1, len(fit.design.rows)).T, strict=True):
        sign, size = called_sign(float(np.mean(values > 0))), f"(correlation {values.mean():.2f})"
        if sign and row.variable in _RECIPROCITIES:
            where = f" in {row.labels[0]}" if row.labels else ""
            within.append(f"{_RECIPROCITIES[row.variable][sign < 0]}{where} {size}.")
        elif sign and row.variable in _ACROSS_LAYERS and "other_layer" in row.dims:
            text = _ACROSS_LAYERS[row.variable].format(*row.labels, more="more" if sign > 0 else "less")
            across.append((abs(values.mean()), f"{text} {size}."))
    strongest = [sentence for _, sentence in sorted(across, reverse=True)[:MOST_SENTENCES]]
    rest = len(across) - len(strongest)
    return (
        within
        + strongest
        + [f"The table of correlations has {rest} more that {'is' if rest == 1 else 'are'} clear."] * (rest > 0)
    )


def _overshoot_sentences(fit: Fit) -> list[str]:
    sentences = []
    for span in filter(partial(overshoots, fit), outcome_spans(fit.design)):
        layer, overall = fit.design.layers[span][0], pooled_table(fit, span).iloc[0]
        sentences.append(
            f"The model overshoots the size of {layer.column}: its mean is {number(overall['mean'])} where the data "
            f"have {number(overall.observed)}. That happens when pairs differ so widely that it expects a few far "
            f"above any that were seen. Quote the observed means and the ratios, not the {tie_unit(layer)} or "
            "changes in it."
        )
    return sentences


def findings(fit: Fit) -> list[str]:
    """The groups first, then the predictors, then reciprocity."""
    groups = assortativity_sentences(fit) + _unobserved_sentences(fit) + _gregariousness_sentences(fit)
    return groups + _effect_sentences(fit) + _correlation_sentences(fit) + _overshoot_sentences(fit)
