"""Spectral detection: a Gaussian mixture on the embedded nodes."""

import warnings

import numpy as np

from blockfit.detection.blocks import Problem
from blockfit.detection.description import saved_nats
from blockfit.detection.graph import Floats, Labels, renumbered
from blockfit.detection.reciprocity import counted_twice
from blockfit.detection.spectrum import Embedding, one_blas_thread
from blockfit.detection.starts import clusters, directions

#: The mixture is fitted to at most this many nodes a block, and then applied to all.
FITTED_PER_BLOCK = 500
SHAPED_UP_TO, RIDGE = 12, 1e-2


def _tightest_clusters(points: Floats, k: int, rng: np.random.Generator) -> Labels:
    """k-means often splits one block and joins two others, so it competes with twice as many clusters, merged."""
    from scipy.cluster.hierarchy import cut_tree, ward
    from scipy.spatial.distance import pdist

    def explained(labels: Labels) -> float:
        members = np.eye(k)[labels]
        return float((((members.T @ points) ** 2).sum(axis=1) / np.maximum(members.sum(axis=0), 1)).sum())

    candidates = [clusters(points, k, rng) for _ in range(2)]
    fine = renumbered(clusters(points, min(2 * k, len(points)), rng))
    if fine.max() >= k:
        members = np.eye(fine.max() + 1)[fine]
        candidates.append(cut_tree(ward(pdist(members.T @ points / members.sum(axis=0)[:, None])), k).ravel()[fine])
    return max(candidates, key=explained)


def _mixture(problem: Problem, embedding: Embedding, k: int, rng: np.random.Generator) -> tuple[Labels, Floats]:
    """Labels with k blocks, none empty, and the mixture's probabilities."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    placed = np.asarray(embedding.points.any(axis=1))
    # With degree correction a block is a ray from the origin, so only a node's direction tells its block.
    points = (directions(embedding.points) if problem.degree_corrected else embedding.points)[placed]
    shares = np.full((len(placed), k), 1 / k)
    if 1 < k <= len(points):
        # Points that all coincide, as those of a complete network do, must not have their rounding errors blown up.
        points = points.astype(float) / max(points.std(axis=0).max(), 1e-3 * np.abs(points).max())
        sample = points[rng.permutation(len(points))[: FITTED_PER_BLOCK * k]]
        members = np.eye(k)[_tightest_clusters(sample, k, rng)] + 1e-9
        n_dimensions, means = points.shape[1], members.T @ sample / members.sum(axis=0)[:, None]
        precision = 1 / (((sample - members @ means) ** 2).mean() + RIDGE)
        # A covariance for each block needs many nodes for each dimension, and in many dimensions much time too.
        if n_dimensions > SHAPED_UP_TO:
            shape, precisions = "spherical", np.full(k, precision)
        elif len(sample) > 20 * k * n_dimensions:
            shape, precisions = "full", np.tile(precision * np.eye(n_dimensions), (k, 1, 1))
        else:
            shape, precisions = "tied", precision * np.eye(n_dimensions)
        mixture = GaussianMixture(
            k,
            covariance_type=shape,
            reg_covar=RIDGE,
            weights_init=members.sum(axis=0) / members.sum(),
            means_init=means,
            precisions_init=precisions,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(sample)
        shares[:] = mixture.weights_
        shares[placed] = mixture.predict_proba(points)
    shares = shares[:, np.argsort(problem.renaming(shares.argmax(axis=1), k))]
    known = np.full(len(placed), -1) if problem.known is None else problem.known
    shares[known >= 0] = np.eye(k)[known[known >= 0]]
    labels = shares.argmax(axis=1)
    for empty in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        can_leave = (known < 0) & (np.bincount(labels)[labels] > 1)
        labels[np.where(can_leave, shares[:, empty], -1).argmax()] = empty
    return labels, shares


def _worth(problem: Problem, labels: Labels) -> float:
    saving = saved_nats(problem.graph, labels, problem.degree_corrected)
    return saving - counted_twice(problem.graph, labels, saving)


def cluster_embedding(problem: Problem, embedding: Embedding, rng: np.random.Generator) -> tuple[Labels, Floats]:
    """Labels and probabilities.

    A block model has at least as many blocks as its matrix has dimensions, so start there, and add blocks while the
    description gets shorter. An information criterion for the mixture would split every cloud that is not Gaussian.
    """
    most = problem.graph.n_nodes if problem.known is None else problem.n_known + int((problem.known < 0).sum())
    k = problem.n_blocks or min(max(embedding.n_signals, problem.n_known, 1), most)
    with one_blas_thread():
        best = _mixture(problem, embedding, k, rng)
        worth = _worth(problem, best[0])
        for more in range(k + 1, 0 if problem.n_blocks else most + 1):
            other = _mixture(problem, embedding, more, rng)
            other_worth = _worth(problem, other[0])
            if other_worth <= worth:
                break
            best, worth = other, other_worth
    return best
