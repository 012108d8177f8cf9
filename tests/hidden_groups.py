"""Networks in which a known grouping and distance hide a weaker grouping. Nothing here is shared with the package."""

import numpy as np
import pandas as pd
from scipy.special import expit

import blockfit as bf

SLOPES = {"sender[age]": 0.4, "receiver[age]": -0.3, "dyad[distance]": -4.0}
ARGUMENTS = {"outcome": "y", "sender": "age", "receiver": "age", "dyad": "distance"}


def correlated(rng, count, sd, rho):
    return sd * rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], count).T


def tables(n=150, groups=3, strength=1.6, intercept=-2.3, family="bernoulli", seed=0, area=1.0):
    """Every ordered pair, and the nodes with their hidden `clan`. One's own sex adds 2.5 on the link scale."""
    rng = np.random.default_rng(seed)
    sex, clan, age, home = rng.integers(2, size=n), rng.integers(groups, size=n), rng.normal(size=n), rng.random((n, 2))
    first, second = np.triu_indices(n, 1)
    i, j = np.r_[first, second], np.r_[second, first]
    distance = np.sqrt(area) * np.linalg.norm(home[i] - home[j], axis=1)
    sends, gets = correlated(rng, n, 0.5, 0.4)
    eta = intercept + 2.5 * (sex[i] == sex[j]) + strength * (clan[i] == clan[j]) + sends[i] + gets[j]
    eta += correlated(rng, len(first), 1.0, 0.6).ravel()
    eta += np.array(list(SLOPES.values())) @ [age[i], age[j], distance]
    y = rng.poisson(np.exp(eta)) if family == "poisson" else rng.binomial(1, expit(eta))
    nodes = pd.DataFrame({"id": np.arange(n), "sex": np.array(["F", "M"])[sex], "clan": clan, "age": age})
    return pd.DataFrame({"sender": i, "receiver": j, "y": y, "distance": distance}), nodes


def network(*arguments, **choices):
    pairs, nodes = tables(*arguments, **choices)
    return bf.read(pairs, nodes=nodes, directed=True)
