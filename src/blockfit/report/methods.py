"""A fit's methods paragraph, ready to go into a paper."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from blockfit.regression import statement
from blockfit.regression.answers.words import listed
from blockfit.regression.design import Design
from blockfit.regression.reporting import Reporting
from blockfit.regression.sampling.diagnostics import INTERVAL

if TYPE_CHECKING:
    from blockfit.regression.fit import Fit

#: A longer list of priors stands only under the paragraph.
MAX_PRIORS = 20
_FAMILIES = {"bernoulli": "Bernoulli", "binomial": "binomial", "poisson": "Poisson", "gaussian": "Gaussian"}


def _outcomes(design: Design) -> str:
    is_hidden = isinstance(design.observation, Reporting)
    laws = dict.fromkeys(
        f"{'the true ties' if is_hidden else layer.column} as {_FAMILIES[layer.family.name]} with "
        f"{'an' if layer.family.link == 'identity' else 'a'} {layer.family.link} link"
        for layer in design.layers
    )
    return f"We modelled {listed(list(laws), whole=True)}."


def _terms(design: Design) -> str:
    terms = ["an intercept"]
    if known := [grouping.name for grouping in design.groupings if not grouping.is_latent]:
        terms.append(f"a block matrix for {'each of ' * (len(known) > 1)}{listed(known, whole=True)}")
    for grouping in design.groupings:
        if grouping.is_latent:
            terms.append(f"a block matrix for {len(grouping.levels)} unknown groups (Nowicki and Snijders 2001)")
    for role, slopes in design.terms.slopes.items():
        if names := [":".join(term) for term in slopes.formula.terms]:
            terms.append(f"the {role} predictor{'s' * (len(names) > 1)} {listed(names, whole=True)}")
    units = ["separate groups"] * ("group" in design.effects)
    units += (["senders", "receivers"] if design.pairs.directed else ["nodes"]) * ("node" in design.effects)
    units += ["dyads"] * (design.dyad_covariance is not None)
    if units:
        terms.append(f"random effects of {listed(units)} (Kenny and La Voie 1984)")
    return f"The model had {'; '.join(terms[:-1])}{'; and ' * (len(terms) > 1)}{terms[-1]}."


def _design(design: Design) -> list[str]:
    count, sentences = len(design.layers), []
    if count > 1:
        unit = "waves" if design.layers[0].is_wave else "layers"
        correlated = ", with random effects correlated across them" * bool(design.covariances)
        sentences.append(f"The {count} {unit} were fitted together{correlated}.")
    if isinstance(design.observation, Reporting):
        sentences.append(
            "True ties were inferred from the reports of both ends, allowing for imperfect recall, false positives and "
            "repeated names (Redhead, McElreath and Ross 2023)."
        )
    elif design.observation is not None:
        sentences.append(
            "Each animal's chance of being missed in a scan was estimated, and ties were corrected for it."
        )
    return sentences


def _sampling(fit: Fit) -> str:
    run, how = fit.run, "the No-U-Turn Sampler (Hoffman and Gelman 2014) in nutpie"
    if fit.design.terms.has_unknowns:
        how = "Hamiltonian Monte Carlo, in turn with updates of the unknown attributes"
    chains, draws = fit.statistics["diverging"].shape
    thinned = f", keeping one draw in {run.thin}" * (run.thin > 1)
    sparse = " Pairs without ties were summed on a grid." * (run.likelihood == "sparse")
    return (
        f"The posterior was sampled by {how}: {chains} chain{'s' * (chains > 1)} of {draws:,} draws after {run.tune:,} "
        f"warm-up steps{thinned}, with seed {run.seed}.{sparse}"
    )


def _diagnostics(fit: Fit) -> str:
    mixing = fit.mixing
    if np.isnan(mixing.r_hat).any():
        return "The chains were too short to be checked."
    return (
        f"The largest R-hat was {mixing.r_hat.max():.3f}, the smallest bulk effective sample size "
        f"{mixing.ess_bulk.min():,.0f} (Vehtari et al. 2021), and the number of divergent draws {mixing.divergences:,}."
    )


def _assortativity(design: Design) -> str:
    divided = " For binary ties, it and the slopes are divided by τ." * bool(design.parameters.inflations)
    return (
        "Assortativity is the mean, over pairs of groups, of their two within-group cells less their two between-group "
        f"cells, halved, on the link scale.{divided}"
    ) * bool(design.groupings)


def paragraph(fit: Fit, *, has_checks: bool, has_loo: bool, has_sensitivity: bool) -> str:
    design, priors = fit.design, statement.priors(fit.design)
    sentences = [
        f"We fitted a Bayesian stochastic block model (Holland, Laskey and Leinhardt 1983; Ross, McElreath and Redhead "
        f"2024) to the network ({statement.data_line(design)}) with blockfit {fit.run.version}.",
        _outcomes(design),
        _terms(design),
        *_design(design),
        *statement.notes(design),
        *fit.run.evidence,
        f"The priors were: {'; '.join(priors)}." if len(priors) <= MAX_PRIORS else "The priors are listed below.",
        _sampling(fit),
        _diagnostics(fit),
        "The draws did not pass the checks of convergence." * (not fit.converged),
        f"Estimates are posterior means with {INTERVAL:.0%} highest-density intervals.",
        _assortativity(design),
        "We checked the fit against networks simulated from the posterior." * has_checks,
        "Predictions were scored by leaving out whole dyads (Vehtari, Gelman and Gabry 2017)." * has_loo,
        "Sensitivity to the priors was measured by power scaling (Kallioinen et al. 2024)." * has_sensitivity,
    ]
    return " ".join(filter(None, sentences))
