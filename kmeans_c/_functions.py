"""K-means and its seeding as plain functions."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _parameters as parameters
from ._core import bindings
from ._core.bindings import DEFAULT_MAX_ITER, DEFAULT_TOL, MOST_TRIALS
from ._data import Array, Table
from ._faults import explain
from ._forms import check_data
from ._kmeans import KMeans
from ._metric import prepare
from ._parameters import Init, Metric, RandomSource, Refine
from ._threads import count_threads


def k_means(
    X: Table,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Init = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = DEFAULT_MAX_ITER,
    verbose: int = False,
    tol: float = DEFAULT_TOL,
    random_state: RandomSource = None,
    copy_x: bool = True,
    algorithm: str = "auto",
    return_n_iter: bool = False,
    precompute_distances: bool | Literal["auto"] = "auto",
    n_jobs: int | None = None,
    refine: Refine = "auto",
    metric: Metric = "euclidean",
    progress: bool = False,
) -> tuple[Any, ...]:
    """Cluster the rows of X. The parameters are those of `KMeans` and its `fit`.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    labels : ndarray of int32, shape (n_samples,)
    inertia : float
    n_iter : int
        Only with `return_n_iter`.

    Examples
    --------
    >>> from kmeans_c import k_means
    >>> centers, labels, inertia = k_means([[0], [2], [10], [12]], 2, random_state=0)
    >>> sorted(centers.tolist()), inertia
    ([[1.0], [11.0]], 4.0)
    """
    model = KMeans(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        verbose=verbose,
        random_state=random_state,
        copy_x=copy_x,
        algorithm=algorithm,
        precompute_distances=precompute_distances,
        n_jobs=n_jobs,
        refine=refine,
        metric=metric,
        progress=progress,
    ).fit(X, sample_weight=sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result


def kmeans_plusplus(
    X: Table,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: RandomSource = None,
    n_local_trials: int | None = None,
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """Choose starting centres among the rows, by greedy k-means++.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
    x_squared_norms : array-like of shape (n_samples,), optional
        Accepted for scikit-learn's sake. Only its length is looked at.
    random_state : int, RandomState, Generator or None, default=None
    n_local_trials : int, optional
        The candidates for each centre, of which the one that lowers the inertia most is kept. The default is
        ``2 + int(log(n_clusters))``; 1 is the original k-means++.
    n_jobs : int or None, default=None
        As for `KMeans`.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The rows of X that were chosen.

    Examples
    --------
    >>> from kmeans_c import kmeans_plusplus
    >>> centers, indices = kmeans_plusplus([[0], [0], [7], [7]], 2, random_state=0)
    >>> sorted(centers.tolist())
    [[0.0], [7.0]]
    """
    threads = count_threads(n_jobs)
    data = prepare(check_data(X, threads), sample_weight, "euclidean", threads)
    rows = data.matrix.shape[0]
    indices = np.empty(parameters.check_clusters(n_clusters, data), np.intp)
    if x_squared_norms is not None and np.shape(x_squared_norms)[:1] != (rows,):
        raise ValueError(
            f"The length of x_squared_norms {np.shape(x_squared_norms)} should be equal to the length of "
            f"n_samples {rows}."
        )
    trials = 0 if n_local_trials is None else parameters.check_count("n_local_trials", n_local_trials, MOST_TRIALS)
    seed = parameters.draw_seed(parameters.check_random_state(random_state))
    try:
        bindings.seed(data, indices, trials, seed, parameters.DEFAULT_CAP, threads)
    except bindings.BadValues as error:
        raise explain(error, data) from None
    return data.rows(indices), indices
