"""The report of a fit."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from blockfit.errors import InputError
from blockfit.plot.estimates import ESTIMATE, correlation_square, courses, fitted_blocks, row_names
from blockfit.plot.grouping import network_and_groups, outcome_of
from blockfit.plot.numbers import written, written_estimate
from blockfit.plot.waves import MAX_PANELS, draw_course
from blockfit.regression import statement
from blockfit.regression.answers.blocks import outcome_spans, pooled_table
from blockfit.regression.answers.checks import check_sentences, replicates
from blockfit.regression.answers.findings import CLEAR, findings
from blockfit.regression.answers.sensitivity import sensitivity_sentences
from blockfit.regression.answers.tables import fixed_rows, summarise
from blockfit.regression.answers.words import listed, tie_unit
from blockfit.regression.printing import sampling_sentence
from blockfit.regression.reporting import Reporting
from blockfit.regression.sampling.diagnostics import LEAST_ESS, MOST_R_HAT
from blockfit.regression.simulation.outcomes import recorded_layers
from blockfit.report import charts, methods, partition_page, pictures
from blockfit.report.page import render, write_page
from blockfit.report.references import cited_in

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: With more groups than this, contrasts are too many to read.
MAX_CONTRASTED = 3
#: The nodes that are named at each end, the layers that get their own charts, and the rows of the summary.
EXTREMES, MAX_LAYERS, MAX_SUMMARY = 5, 8, 500


class Titled(NamedTuple):
    title: str
    chart: Any


def write(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write one HTML page that needs no other file."""
    design, summary = fit.design, fit.summary()
    checks, loo, sensitivity = _if_possible(fit.check), _if_possible(fit.loo), _if_possible(fit.prior_sensitivity)
    paragraph = methods.paragraph(
        fit, has_checks=checks is not None, has_loo=loo is not None, has_sensitivity=sensitivity is not None
    )
    html = render(
        "fit.html",
        **overview(fit),
        clear=f"{CLEAR:.1%}",
        by_group=charts.intervals(fit.assortativity(by_group=True)) if _has_many_groups(fit) else None,
        contrasts=_contrasts(fit),
        latent=_latent(fit),
        imputed=_imputed(fit),
        slopes=charts.intervals(fit.effects("link")),
        waves=_waves(fit),
        correlations=_correlations(fit),
        has_reports=isinstance(design.observation, Reporting),
        **_other_parameters(fit, summary),
        variance=charts.intervals(fit.variance_partition(), None),
        extremes=_extremes(fit),
        network=_network(fit),
        **_checks(fit, checks),
        loo=loo,
        sensitivity=sensitivity,
        sensitivity_sentences=[] if sensitivity is None else sensitivity_sentences(fit),
        max_rows=charts.MAX_ROWS,
        run=fit.run,
        summary=summary.head(MAX_SUMMARY),
        n_parameters=len(summary),
        mixed=not fit.mixing.problems(),
        limits=(MOST_R_HAT, LEAST_ESS),
        methods=paragraph,
        equations=statement.equations(design),
        priors=statement.priors(design),
        references=cited_in(paragraph),
    )
    write_page(html, path)


def overview(fit: Fit) -> dict[str, Any]:
    """What both the page and a notebook show."""
    design = fit.design
    return {
        "outcomes": listed(list(dict.fromkeys(layer.column for layer in recorded_layers(design))), whole=True),
        "data": statement.data_line(design),
        "families": statement.families(design),
        "directed": design.pairs.directed,
        "problems": fit.problems,
        "findings": findings(fit) or [_mean_tie(fit)],
        "notes": statement.notes(design) + fit.run.evidence,
        "assortativity": charts.intervals(fit.assortativity()),
        "matrices": _matrices(fit),
        "effects": _effects(fit),
        "sampling": sampling_sentence(fit),
    }


def _if_possible(answer: Callable[[], Any]) -> Any:
    """None if the fit cannot give this answer, as with too few draws, or counts too large to simulate."""
    try:
        return answer()
    except InputError:
        return None


def _checks(fit: Fit, table: pd.DataFrame | None) -> dict[str, Any]:
    if table is None:
        return {"checks": None}
    return {
        "checks": charts.checks(table, replicates(fit)),
        "check_sentences": check_sentences(fit),
        "missed": table.index[table.missed].tolist(),
    }


def _outcomes(fit: Fit) -> range:
    """The layers that get their own charts. Waves count as one."""
    return range(min(len(outcome_spans(fit.design)), MAX_LAYERS))


def _mean_tie(fit: Fit) -> str:
    layer = fit.design.layers[0]
    bar = charts.intervals(pooled_table(fit, outcome_spans(fit.design)[0])).bars[0]
    return f"Over all pairs, the {tie_unit(layer)} is {bar.text} ({bar.note})."


def _matrices(fit: Fit) -> list[Titled]:
    found = []
    for grouping in fit.design.groupings:
        for k in _outcomes(fit):
            square, label, observed, _ = fitted_blocks(fit, grouping.name, fit.design.layers[k].own_name)
            found.append(Titled(f"{label}, by {grouping.name}", charts.matrix(*square, observed=observed)))
    return found


def _has_many_groups(fit: Fit) -> bool:
    """With two groups, each one's assortativity is the overall one."""
    return any(len(grouping.levels) > 2 for grouping in fit.design.groupings)


def _contrasts(fit: Fit) -> list[Titled]:
    if len(fit.design.layers) > 1:
        return []
    names = [grouping.name for grouping in fit.design.groupings if len(grouping.levels) <= MAX_CONTRASTED]
    return [Titled(name, charts.intervals(fit.contrasts(name, scale="link"))) for name in names]


def _latent(fit: Fit) -> list[partition_page.Block]:
    is_latent = any(grouping.is_latent for grouping in fit.design.groupings)
    return partition_page.blocks(fit.partition()) if is_latent else []


def _imputed(fit: Fit) -> list[tuple[str, str]]:
    """Each missing value's column and node, and what it probably was."""
    table = _if_possible(fit.imputed) if fit.design.terms.has_unknowns else None
    if table is None:
        return []

    def guess(row: pd.Series) -> str:
        if pd.notna(row.get("probability")):
            return f"{row.level} (probability {row.probability:.2f})"
        return "{} ({})".format(*written_estimate(*row[ESTIMATE]))

    shown = table.head(charts.MAX_ROWS + 1)
    return list(zip(row_names(shown), (guess(row) for _, row in shown.iterrows()), strict=True))


def _effects(fit: Fit) -> list[Titled]:
    """A chart for each outcome, since their units differ."""
    design, table, found = fit.design, fit.effects(), []
    rows = {entry.row.name: entry.row for entry in design.parameters.entries}
    for layer in (design.layers[k] for k in _outcomes(fit)):
        own = table.loc[[name for name in table.index if layer.own_name in (None, rows[name].labels[-1])]]
        steps = [f"{row.change}: {written(row.step, 2)}" for row in own.itertuples()]
        if len(own):
            found.append(Titled(f"Change in the {tie_unit(layer)}", charts.intervals(own, remarks=steps)))
    return found


def _waves(fit: Fit) -> list[pictures.Picture]:
    if not fit.design.layers[0].is_wave:
        return []
    return [
        pictures.picture(partial(draw_course, fit=fit, name=name, table=table, zero=k > 0), 4.0, 2.6, name)
        for k, (name, table) in enumerate(list(courses(fit).items())[:MAX_PANELS])
    ]


def _correlations(fit: Fit) -> list[Titled]:
    design = fit.design
    if len(_outcomes(fit)) == 1:
        return []
    levels = ["node"] * ("node" in design.effects) + ["dyad"] * (design.dyad_covariance is not None)
    return [Titled(level, charts.matrix(*correlation_square(fit, level), (-1, 1))) for level in levels]


def _other_parameters(fit: Fit, summary: pd.DataFrame) -> dict[str, charts.Intervals]:
    """The rows of the summary that are not cells or slopes, sorted by the scale that they are on."""
    design = fit.design
    chances = [] if design.observation is None else design.observation.chances
    spreads = {k for own in design.covariances for k in own.spreads} | set(design.residual_sds.values())
    kinds = {
        "chances": [chance.intercept for chance in chances],
        "chance_slopes": [k for chance in chances for k in chance.slopes],
        "spreads": spreads,
    }
    kind_of = {design.parameters[k].row: kind for kind, positions in kinds.items() for k in positions}
    kind_of |= dict.fromkeys(fixed_rows(design), "fixed")
    kind_of |= {row: "in the maps of correlations" for row in design.rows if "other_layer" in row.dims}
    found = np.array([kind_of.get(row, "reciprocities") for row in design.rows])
    references = {"chances": None, "chance_slopes": 0.0, "spreads": None, "reciprocities": 0.0}
    return {kind: charts.intervals(summary[found == kind], reference) for kind, reference in references.items()}


def _extremes(fit: Fit) -> list[Titled]:
    """The nodes with the highest and the lowest effects. Only these need intervals, which matters among 100,000."""
    design, ids, found = fit.design, fit.network.nodes.index, []
    if "node" not in design.effects or design.layers[0].is_wave:
        return []
    for k, row in enumerate(design.effects["node"].rows[: MAX_LAYERS * design.directions]):
        draws = fit.draws["node"][:, :, k]
        order = np.argsort(-draws.mean(axis=(0, 1)))
        named = np.delete(order, slice(EXTREMES, -EXTREMES))
        table = summarise(draws[:, :, named].reshape(-1, len(named)).astype(float), ids[named])
        found.append(Titled(row.name, charts.intervals(table)))
    return found


def _network(fit: Fit) -> dict[str, Any]:
    """The observed ties of the first outcome, by the first grouping."""
    network, groups = network_and_groups(fit, None)
    return {
        "pictures": pictures.network_pictures(network, groups, outcome_of(fit, None)),
        "legend": [] if groups is None else pictures.legend(groups),
        "by": groups and groups.title,
        "column": fit.design.layers[0].column,
    }
