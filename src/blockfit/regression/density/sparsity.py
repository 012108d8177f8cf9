"""Whether a model's likelihood visits every dyad, or only those that the network lists."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from blockfit.errors import InputError, unknown
from blockfit.regression.density.dyad_plan import DyadPlan
from blockfit.regression.density.sparse.listed import Listed
from blockfit.regression.density.sparse.meetings import Meetings
from blockfit.regression.density.wiring import cross_classify
from blockfit.regression.design import Design
from blockfit.regression.sample import special_pairs

LIKELIHOODS = ("auto", "exact", "sparse")
#: The costs of the sparse likelihood's parts, in visits to one binary dyad. A sampled dyad effect costs several.
_FIXED_COST, _CLASS_COST, _MEETING_COST, _NODE_COST, _SAMPLED_COST = 70_000, 8_000, 1_000, 3, 6


@dataclass
class Sparsity:
    #: None to visit every dyad.
    listed: Listed | None
    #: The dyads that the ordinary likelihood visits.
    n_visited: int
    #: What keeps the model from the sparse likelihood, as a sentence.
    obstacle: str = ""

    @classmethod
    def of(cls, design: Design, choice: str) -> Sparsity:
        if choice not in LIKELIHOODS:
            raise unknown("likelihood", choice, LIKELIHOODS)
        pairs, obstacle = design.pairs, _obstacle(design)
        if obstacle:
            obstacle = f"The model must visit every pair, because of {obstacle}."
            if choice == "sparse":
                raise InputError(f"The sparse likelihood cannot be used. {obstacle}")
            return cls(None, pairs.n_dyads, f"{obstacle} Do without that.")
        per_visit = _SAMPLED_COST if DyadPlan.of(design).has_effects else 1 if pairs.directed else 0.3
        to_beat = np.inf if choice == "sparse" else pairs.n_dyads * per_visit - _grid_cost(design)
        if choice == "exact" or to_beat < 0:
            return cls(None, pairs.n_dyads, 'Try likelihood="sparse".')
        tables = [name for name in _pair_factors(design) if name in pairs.network.dyadic]
        listed = Listed.of(design, *special_pairs(pairs, tables, ordered=False))
        if len(listed.table_of) + per_visit * len(listed.visited[0]) > to_beat:
            return cls(None, pairs.n_dyads)
        return cls(listed, len(listed.visited[0]))

    @property
    def name(self) -> str:
        return "exact" if self.listed is None else "sparse"


def _pair_factors(design: Design) -> list[str]:
    """The factors of the dyad formula that are numeric pair columns as they stand, and so zero where those are."""
    formula = design.terms.slopes["dyad"].formula
    return [name for name in formula.factors if name in design.pairs.column_names and name not in formula.levels]


def _obstacle(design: Design) -> str | None:
    layer, plain = design.layers[0], set(_pair_factors(design))
    dense = [":".join(term) for term in design.terms.slopes["dyad"].formula.terms if not plain & set(term)]
    obstacles = {
        "its several layers or waves": len(design.layers) > 1,
        "its reports or detection": design.observation is not None,
        "the missing node values in its dyad predictors": bool(design.terms.imputation.terms["dyad"]),
        f"its {layer.family.name} family": layer.family.name not in ("bernoulli", "poisson"),
        "an exposure that varies by pair": not isinstance(layer.amount, float),
        f"the dyad predictor {', '.join(dense)}, which is not zero for most pairs": bool(dense),
    }
    return next((what for what, present in obstacles.items() if present), None)


def _grid_cost(design: Design) -> float:
    classes = np.bincount(Meetings(design, cross_classify(design.groupings, design.pairs.n_nodes)[0]).group)
    meetings = classes @ (classes + 1) / 2
    return _FIXED_COST + _CLASS_COST * classes.sum() + _MEETING_COST * meetings + _NODE_COST * design.pairs.n_nodes
