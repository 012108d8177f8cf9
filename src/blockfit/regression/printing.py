"""A fit as text: what was read, any reason for doubt, and then what the data identify."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from blockfit.regression import statement
from blockfit.regression.answers.blocks import outcome_spans, overshoots, pooled_table
from blockfit.regression.answers.findings import findings
from blockfit.regression.answers.tables import fixed_rows, summarise
from blockfit.regression.answers.words import number, percent, sentence_case, tie_unit
from blockfit.regression.sampling.diagnostics import INTERVAL, LOWER, UPPER

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: A grouping with more groups than these is printed without intervals, or not at all.
MOST_GROUPS_WITH_INTERVALS, MOST_GROUPS = 3, 10
MOST_ROWS = 40


def sampling_sentence(fit: Fit) -> str:
    chains, draws = fit.statistics["diverging"].shape
    mixing, checked = fit.mixing, "No R-hat or effective sample"
    if not np.isnan(mixing.r_hat).any():
        checked = f"Largest R-hat {mixing.r_hat.max():.3f}, smallest effective sample {mixing.ess_bulk.min():,.0f}"
    return (
        f"{chains} chain{'s' * (chains > 1)} of {draws:,} draw{'s' * (draws > 1)}, seed {fit.run.seed}. {checked}, "
        f"{mixing.divergences:,} divergences."
    )


def _filled(text: str, indent: str = "") -> str:
    return textwrap.fill(text, statement.WIDTH, initial_indent=indent, subsequent_indent=" " * len(indent))


def _section(title: str, table: pd.DataFrame) -> str:
    lines = table.head(MOST_ROWS).rename_axis(None).to_string().splitlines()
    lines += [f"... and {len(table) - MOST_ROWS} more"] * (len(table) > MOST_ROWS)
    return _filled(title) + "\n" + textwrap.indent("\n".join(line.rstrip() for line in lines), "  ")


def _with_intervals(table: pd.DataFrame) -> list[str]:
    return [
        "no pairs" if np.isnan(mean) else f"{number(mean)} ({number(lower)} to {number(upper)})"
        for mean, lower, upper in table[["mean", LOWER, UPPER]].to_numpy()
    ]


def _estimates(table: pd.DataFrame) -> pd.DataFrame:
    shown = table[["mean", LOWER, UPPER]].map(number).set_axis(["mean", f"{INTERVAL:.0%} from", "to"], axis=1)
    return shown.assign(**{"P(> 0)": table.p_positive.map(percent)}) if "p_positive" in table else shown


def _square(title: str, texts: list[str], levels: list[str]) -> str:
    return _section(title, pd.DataFrame(np.reshape(texts, (len(levels), -1)), levels, levels))


def _tie_sections(fit: Fit, span: slice) -> Iterator[str]:
    design, layer = fit.design, fit.design.layers[span][0]
    title = sentence_case(tie_unit(layer)) + ", averaged over waves" * layer.is_wave
    if not design.groupings:
        yield f"{title}: {_with_intervals(pooled_table(fit, span))[0]}"
    for position, grouping in enumerate(design.groupings):
        if (size := len(grouping.levels)) > MOST_GROUPS:
            yield _filled(f"{title}, by {grouping.name}: see block_matrix({grouping.name!r}).")
            continue
        table = pooled_table(fit, span, position)
        texts = _with_intervals(table)
        if size > MOST_GROUPS_WITH_INTERVALS:
            texts = [text.partition(" (")[0] for text in texts]
        direction = " (from row to column)" * design.pairs.directed
        yield _square(f"{title}, by {grouping.name}{direction}", texts, grouping.levels)
        if grouping.unknown is None and overshoots(fit, span):
            texts = ["no pairs" if np.isnan(mean) else number(mean) for mean in table.observed]
            yield _square("The means that were observed", texts, grouping.levels)


def _effect_sections(fit: Fit) -> list[str]:
    design, table = fit.design, fit.effects("link")
    scales = {"logit": "log odds", "probit": "probit", "log": "log rate", "identity": "outcome"}
    scale = " or ".join(dict.fromkeys(scales[layer.family.link] for layer in design.layers))
    title = f"Change in the {scale} for one unit of each predictor"
    if design.dyad_covariance is not None and any(layer.family.name == "bernoulli" for layer in design.layers):
        title += " (slopes divided by τ, since binary ties say little about dyad_sd, which inflates them all)"
    return [_section(title, _estimates(table))] if len(table) else []


def _variation_sections(fit: Fit) -> list[str]:
    design, fixed = fit.design, fixed_rows(fit.design)
    others = [k for k, row in enumerate(design.rows) if row not in fixed]
    values = fit.reported.reshape(-1, len(design.rows))[:, others]
    table = summarise(values, pd.Index([design.rows[k].name for k in others]))
    title = "Spreads and correlations" + ", and how ties were observed" * (design.observation is not None)
    return [_section(title, _estimates(table))] if others else []


def fit_text(fit: Fit) -> str:
    design = fit.design
    opening = [f"Network: {statement.data_line(design)}", f"Model of {statement.families(design)}"]
    doubts = " ".join(["Do not trust these results yet.", *fit.problems]) if fit.problems else ""
    sections = [
        "\n".join(map(_filled, opening + statement.notes(design) + fit.run.evidence)),
        _filled(doubts),
        "\n".join(_filled(sentence, "- ") for sentence in findings(fit)),
        *(section for span in outcome_spans(design) for section in _tie_sections(fit, span)),
        *_effect_sections(fit),
        *_variation_sections(fit),
        _filled(sampling_sentence(fit))
        + f"\nRanges are {INTERVAL:.0%} intervals. summary() has every parameter, and check() tests the model's fit.",
    ]
    return "\n\n".join(filter(None, sections))
