"""Updating one attribute for all the nodes that lack it.

Each node is offered a few candidates, drawn in a way that does not favour its present value. A new label or value
would change how many ties the node is expected to have, so each candidate comes with a shift of the node's own effects
that makes up for that. The shifts depend only on what the sweep leaves alone, which keeps it exact.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from blockfit.regression.density.wiring import class_stride
from blockfit.regression.dyads import Dyads
from blockfit.regression.pairs import Array, Nodes, PairScope
from blockfit.regression.unknowns.attributes import Attribute, Category, Guesses, Quantity
from blockfit.regression.unknowns.gaps import terms_reading
from blockfit.regression.unknowns.scopes import NodeVersions, PairVersions
from blockfit.regression.unknowns.state import State, grouping_of
from blockfit.regression.unknowns.turns import Turns

#: A sweep costs the square of this in passes over the dyads.
MOST_CANDIDATES = 3
#: For a number: the share of steps to accept, and the share of leaps to anywhere in its distribution.
_ACCEPTED, _LEAPS = 0.45, 0.15


def n_candidates(attribute: Attribute) -> int:
    return min(len(attribute.levels), MOST_CANDIDATES) if isinstance(attribute, Category) else 2


class Sweep:
    def __init__(self, state: State, attribute: Attribute) -> None:
        self.state, self.attribute, design = state, attribute, state.design
        self._place, self._count = grouping_of(design, attribute), n_candidates(attribute)
        terms, scope, nodes = design.terms, design.pairs.nodes, attribute.nodes
        names = [attribute.name] if attribute in terms.imputation.attributes else []
        formulas = {role: slopes.formula for role, slopes in terms.slopes.items()}
        #: By role, the terms that read the attribute, and their rows among the columns.
        self._terms = {role: terms_reading(formula, names, scope) for role, formula in formulas.items()}
        self._rows = {role: formula.rows_of(self._terms[role]) for role, formula in formulas.items()}
        self._turns = Turns(state.density, nodes, self._count, self._rows["dyad"])
        #: The turns' tables, if the attribute changes their dyad predictors.
        self._varying = self._turns.tables if self._terms["dyad"] else None
        self._own = NodeVersions(scope, nodes, self._count)
        self._all = NodeVersions(scope, np.arange(design.pairs.n_nodes), self._count)
        self._pair_scopes = [
            self._pair_scope(self._varying.dyads, k) for k in range(len(design.pairs.waves)) if self._varying
        ]
        self._information = np.zeros(0) if state.node_effects is None else state.node_information()[nodes]
        #: For a number, each node's step as a share of the distribution's sd.
        self.steps = np.full(len(nodes), 0.7)

    def _pair_scope(self, dyads: Dyads, wave: int) -> PairVersions:
        """Every direction of every dyad, for every pair of candidates."""
        design = self.state.design
        ends = np.array([dyads.first, dyads.second], np.int64)
        versions = np.divmod(np.arange(self._count**2), self._count)
        rows = design.pairs.n_nodes * np.transpose(versions)[..., None] + ends
        used = slice(design.directions)
        pairs = PairScope(design.pairs, ends[used].ravel(), ends[::-1][used].ravel(), wave)
        return PairVersions(pairs, self._all, rows[:, used].ravel(), rows[:, ::-1][:, used].ravel())

    def __call__(self, rng: np.random.Generator, learning_rate: float = 0.0) -> None:
        """The density must have been run at the state's position. What a further sweep needs of it is kept current."""
        state, attribute = self.state, self.attribute
        law = state.laws[attribute] = attribute.draw_law(state.guesses[attribute], rng)
        candidates, log_weights = self._candidates(law, rng)
        node_columns = self._make_columns(candidates)
        totals = np.repeat(state.density.inputs.nodes.value[None], self._count, axis=0)
        classes = np.repeat(state.density.classes[None], self._count, axis=0)
        changes, taus = self._changes(node_columns), state.taus()
        pulls = changes
        if self._place is not None:
            moves = (candidates - candidates[0]) * class_stride(state.design.groupings, self._place)
            classes[:, attribute.nodes] = classes[:, attribute.nodes] + moves
            means = self._group_means(law, taus)[:, candidates].transpose(1, 0, 2)
            pulls = changes + means - means[0]
        if (stage := state.node_effects) is not None:
            effects, prior = stage.result.value[:, attribute.nodes], stage.prior_precision.value
            shifts, free_shifts = _make_up(pulls, effects, taus, prior, self._information, log_weights)
            changes = changes + shifts
        totals[:, :, attribute.nodes] += changes

        chosen = self._turns.choose(totals, classes, log_weights, rng)
        picked = chosen, slice(None), np.arange(len(chosen))
        state.density.inputs.nodes.value[:, attribute.nodes] += changes[picked].T
        if stage is not None:
            stage.result.value[:, attribute.nodes] += shifts[picked].T
            state.position[state.node_places[:, attribute.nodes]] += free_shifts[picked].T
        self._keep(candidates, node_columns, chosen)
        if learning_rate:
            self.steps = np.minimum(self.steps * np.exp(learning_rate * ((chosen > 0) - _ACCEPTED)), 1.0)

    def assign(self, guess: Guesses) -> None:
        """Set the attribute outright, as at the start of a chain."""
        candidates = np.repeat(guess[None].astype(self.attribute.values.dtype), self._count, axis=0)
        self._keep(candidates, self._make_columns(candidates), np.zeros(len(guess), np.int64))

    def _candidates(self, law: Array, rng: np.random.Generator) -> tuple[Guesses, Array]:
        """By candidate and node, with the log prior weight of each."""
        attribute, present = self.attribute, self.state.guesses[self.attribute]
        if isinstance(attribute, Quantity):
            # A Crank–Nicolson step is reversible under the normal distribution, whose density therefore cancels.
            steps = np.where(rng.random(len(present)) < _LEAPS, 1.0, self.steps)
            scores = attribute.standardised(present, law) * np.sqrt(1 - steps**2) + rng.normal(0, steps)
            return np.array([present, attribute.from_standard(scores, law)]), np.zeros((2, len(present)))
        offsets = np.arange(len(law))[:, None]
        if len(law) > self._count:
            keys = rng.random((len(law), len(present)))
            keys[0] = -1
            offsets = keys.argsort(axis=0)[: self._count]
        candidates = ((present + offsets) % len(law)).astype(present.dtype)
        return candidates, np.log(law)[candidates]

    def _make_columns(self, candidates: Guesses) -> dict[str, Array]:
        """Fill in the tables' dyad columns, and return by role the node columns, by candidate, row and node."""
        state, node_columns = self.state, {}
        terms = state.design.terms
        guesses = {a: candidates if a is self.attribute else state.guesses[a] for a in terms.imputation.attributes}
        if roles := [role for role in dict.fromkeys(terms.roles) if self._terms[role]]:
            self._own.guess(guesses)
        for role in roles:
            columns = terms.slopes[role].formula.some_columns(self._own, self._terms[role])
            node_columns[role] = columns.reshape(len(columns), self._count, -1).transpose(1, 0, 2)
        if self._varying is None:
            return node_columns
        self._all.guess(guesses)
        for wave, scope in enumerate(self._pair_scopes):
            columns = terms.slopes["dyad"].formula.some_columns(scope, self._terms["dyad"])
            columns = columns.reshape(len(columns), self._count**2, state.design.directions, -1).swapaxes(0, 1)
            self._varying.set_columns(wave, columns)
        return node_columns

    def _changes(self, node_columns: dict[str, Array]) -> Array:
        """What each candidate's predictors add to the node's totals, by candidate, row and node."""
        design, values = self.state.design, self.state.density.parameters.value[0]
        changes = np.zeros((self._count, len(design.layers) * design.directions, len(self.attribute.nodes)))
        for end, role in enumerate(design.terms.roles[: design.directions]):
            if role in node_columns:
                slopes = np.array([values[k.slopes[role][self._rows[role]]] for k in design.coefficients])
                changes[:, end :: design.directions] = slopes @ (node_columns[role] - node_columns[role][0])
        return changes

    def _group_means(self, shares: Array, taus: Array) -> Array:
        """About what being in each group does to a node's expected total of ties, on the scale of η. By row."""
        design, values, means = self.state.design, self.state.density.parameters.value[0], []
        assert self._place is not None
        for layer, coefficients, tau in zip(
            design.layers, design.coefficients, taus[:: design.directions], strict=True
        ):
            # The ratio of the mean's second derivative in η to its first.
            bend = {"poisson": 1.0, "gaussian": 0.0}.get(layer.family.name, -np.tanh(layer.centre / layer.unit / 2))
            bend, cells = bend / (layer.unit * tau), values[coefficients.cells[self._place]]
            for rows in (cells, cells.T)[: design.directions]:
                means.append(np.log(np.exp(bend * rows) @ shares) / bend if abs(bend) > 1e-6 else rows @ shares)
        return np.array(means)

    def _keep(self, candidates: Guesses, node_columns: dict[str, Array], chosen: Nodes) -> None:
        state, attribute, each = self.state, self.attribute, np.arange(len(chosen))
        state.guesses[attribute] = candidates[chosen, each]
        if self._place is not None:
            state.relabel(self._place, attribute.completed(state.guesses[attribute]))
        for role, columns in node_columns.items():
            state.design.terms.slopes[role].columns[self._rows[role], attribute.nodes[:, None]] = columns[
                chosen, :, each
            ]
        if self._varying is not None:
            self._varying.keep_columns(chosen)


@njit(cache=True, nogil=True, error_model="numpy")
def _make_up(
    pulls: Array, effects: Array, taus: Array, prior: Array, information: Array, log_weights: Array
) -> tuple[Array, Array]:
    """The shifts of the effects, and of their free coordinates, that answer pulls on the nodes' totals.

    With P = Σ⁻¹ + W = L Lᵀ as in `density.effects`, they are −P⁻¹ W pull and −L⁻¹ W pull: a node with many ties keeps
    its total, and one with none keeps its effects. The change in the effects' log prior is added to `log_weights`.
    """
    n_candidates, size, n_nodes = pulls.shape
    shifts, free, factor = np.zeros(pulls.shape), np.zeros(pulls.shape), np.zeros((size, size))
    for node in range(n_nodes):
        for i in range(size):
            for j in range(i + 1):
                entry = prior[i, j] + information[node, i, j]
                for k in range(j):
                    entry -= factor[i, k] * factor[j, k]
                factor[i, j] = np.sqrt(entry) if i == j else entry / factor[j, j]
        for s in range(1, n_candidates):
            for i in range(size):
                entry = 0.0
                for j in range(size):
                    entry -= information[node, i, j] * pulls[s, j, node] / taus[j]
                for j in range(i):
                    entry -= factor[i, j] * free[s, j, node]
                free[s, i, node] = entry / factor[i, i]
            for i in range(size - 1, -1, -1):
                entry = free[s, i, node]
                for j in range(i + 1, size):
                    entry -= factor[j, i] * shifts[s, j, node] / taus[j]
                shifts[s, i, node] = taus[i] * entry / factor[i, i]
            for i in range(size):
                for j in range(size):
                    midway = (effects[j, node] + shifts[s, j, node] / 2) / taus[j]
                    log_weights[s, node] -= shifts[s, i, node] / taus[i] * prior[i, j] * midway
    return shifts, free
