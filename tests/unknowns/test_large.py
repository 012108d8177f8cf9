"""Unknown groups among hundreds of nodes with few ties each."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import blockfit as bf
from blockfit.regression.density.assemble import Problem
from blockfit.regression.density.sparsity import Sparsity
from blockfit.regression.sampling import budget
from blockfit.regression.sampling.tuning import tune
from blockfit.regression.unknowns.residuals import residual_ties
from blockfit.regression.unknowns.starts import detect_in
from blockfit.regression.unknowns.state import State

N = 300
CLANS = np.arange(N) % 3


@pytest.fixture(scope="module")
def model():
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(N, 1)
    effects = rng.normal(0, 0.5, N)
    y = rng.poisson(np.exp(-4.5 + 1.6 * (CLANS[i] == CLANS[j]) + effects[i] + effects[j] + rng.normal(size=len(i))))
    ties = pd.DataFrame({"node1": i, "node2": j, "y": y})[y > 0]
    return bf.Model(bf.read(ties, nodes=pd.DataFrame({"id": range(N)}), directed=False), blocks=bf.Latent(3))


@pytest.mark.parametrize("likelihood", ["exact", "sparse"])
def test_chains_start_near_the_groups_of_rare_counts(model, likelihood):
    design = model.design
    state = State(Problem.of(design, Sparsity.of(design, likelihood)), {"unknown latent": np.zeros(N, np.int32)}, 1)
    tune(state.density)
    residuals = residual_ties(state, 0, np.zeros(state.density.n_core))
    assert adjusted_mutual_info_score(CLANS, detect_in(residuals, N, 3, np.random.default_rng(0))[0]) > 0.5


def test_a_sparse_fit_finds_them(model):
    with pytest.warns(bf.ConvergenceWarning):
        fit = model.fit(draws=30, tune=30, chains=1, seed=1, likelihood="sparse", checkpoint=False)
    assert adjusted_mutual_info_score(CLANS, fit.partition().labels) > 0.7
    held = sum(values[0, 0].nbytes for values in fit.draws.values())
    assert budget.draw_bytes(model.design) == pytest.approx(held, rel=0.02)
