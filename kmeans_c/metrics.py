"""Scores of a clustering, with scikit-learn's signatures and values, for dense or sparse rows.

Each takes `sample_weight`. A whole weight gives the score of the repeated rows, and a row of weight 0 has no effect.
A weight below 1 scales its row's part in every mean, and the row still counts as one observation.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _distances, _moments, _silhouette
from ._data import Array, Data, Table
from ._faults import check_finite
from ._forms import check_data
from ._labels import check_labels
from ._parameters import RandomSource, check_count, check_random_state, refuse
from ._starts import as_stream
from ._threads import count_threads
from ._weights import check_weights

__all__ = ["calinski_harabasz_score", "davies_bouldin_score", "silhouette_samples", "silhouette_score"]

type Distance = str | Callable[..., float]


def _check(X: Table, labels: ArrayLike, sample_weight: ArrayLike | None, threads: int) -> tuple[Data, Array, int]:
    data = check_data(X, threads)
    data.weights, data.unit = check_weights(sample_weight, data.matrix.shape[0])
    return data, *check_labels(labels, data)


def _check_metric(metric: Any, data: Data) -> None:
    if not isinstance(metric, str) and not callable(metric):
        raise refuse("metric", metric, "a name or a function")
    if metric == "precomputed":
        _distances.check_distance_table(data.matrix)


def _silhouettes(data: Data, labels: Array, k: int, metric: Distance, options: dict[str, Any], threads: int) -> Array:
    options.pop("working_memory", None)
    if metric == "precomputed":
        return _distances.by_table(data, labels, k)
    data.cosine = metric == "cosine" and not options
    _moments.check_range(data, threads)
    if metric in ("euclidean", "l2", "cosine") and not options:
        return _silhouette.by_core(data, labels, k, threads)
    return _distances.by_scipy(data, labels, k, metric, options)


def silhouette_samples(
    X: Table, labels: ArrayLike, *, metric: Distance = "euclidean", sample_weight: ArrayLike | None = None, **kwds: Any
) -> Array:
    """Say for each row, from -1 to 1, how much nearer its own cluster is than the next (Rousseeuw, 1987).

    With a the row's mean distance to the rest of its cluster, and b the least to another cluster, the value is
    (b - a) / max(a, b). A row alone in its cluster gets 0. Time grows with the square of the rows, and memory only with
    the rows.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        For "precomputed", the square table of distances.
    labels : array-like of shape (n_samples,)
        Numbers or text, of at least two kinds.
    metric : str or callable, default="euclidean"
        "euclidean" and "cosine" are compiled. Also "precomputed", "manhattan", "haversine", or whatever
        SciPy's `cdist` takes.
    sample_weight : array-like of shape (n_samples,), optional
    **kwds
        `n_jobs`, as for `KMeans`. Any others go to `cdist`.

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> from kmeans_c.metrics import silhouette_samples
    >>> silhouette_samples([[0], [1], [5]], ["near", "near", "far"])
    array([0.8 , 0.75, 0.  ])
    """
    threads = count_threads(kwds.pop("n_jobs", None))
    data, numbers, k = _check(X, labels, sample_weight, threads)
    _check_metric(metric, data)
    width = np.float32 if data.matrix.dtype == np.float32 else np.float64
    return _silhouettes(data, numbers, k, metric, kwds, threads).astype(width, copy=False)


def silhouette_score(
    X: Table,
    labels: ArrayLike,
    *,
    metric: Distance = "euclidean",
    sample_size: int | None = None,
    random_state: RandomSource = None,
    sample_weight: ArrayLike | None = None,
    **kwds: Any,
) -> float:
    """Return the mean of `silhouette_samples`. Higher is better.

    Parameters
    ----------
    X, labels, metric, sample_weight, **kwds
        As for `silhouette_samples`.
    sample_size : int, optional
        Score only so many random rows, among themselves. If they all share a cluster, a row of another is added.
    random_state : int, RandomState, Generator or None, default=None

    Returns
    -------
    float

    Examples
    --------
    >>> from kmeans_c.metrics import silhouette_score
    >>> silhouette_score([[0], [0], [5], [5]], [0, 0, 1, 1])
    1.0
    """
    threads = count_threads(kwds.pop("n_jobs", None))
    data, numbers, k = _check(X, labels, sample_weight, threads)
    _check_metric(metric, data)
    source = check_random_state(random_state)
    if sample_size is not None:
        check_finite(data.matrix, "X", data.columns)
        order = (np.random if source is None else as_stream(source)).permutation(len(numbers))
        sample = _silhouette.draw_sample(data, numbers, order, check_count("sample_size", sample_size))
        if metric == "precomputed":
            weights = None if data.weights is None else data.weights[sample]
            data = Data(data.matrix[np.ix_(sample, sample)], None, weights, data.unit)
        else:
            data = data.take(sample)
        numbers = numbers[sample]
    return _silhouette.average(data, _silhouettes(data, numbers, k, metric, kwds, threads))


def calinski_harabasz_score(
    X: Table, labels: ArrayLike, *, sample_weight: ArrayLike | None = None, n_jobs: int | None = None
) -> float:
    """Return the variance between the clusters over that within them (Calinski and Harabasz, 1974). Higher is better.

    Clusters of identical rows score infinity, unless all the rows are the same: that scores 1.

    Parameters
    ----------
    X, labels, sample_weight
        As for `silhouette_samples`.
    n_jobs : int or None, default=None
        As for `KMeans`.

    Returns
    -------
    float

    Examples
    --------
    >>> from kmeans_c.metrics import calinski_harabasz_score
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    threads = count_threads(n_jobs)
    return _moments.calinski_harabasz(_moments.take_moments(*_check(X, labels, sample_weight, threads), threads))


def davies_bouldin_score(
    X: Table, labels: ArrayLike, *, sample_weight: ArrayLike | None = None, n_jobs: int | None = None
) -> float:
    """Return how much, on average, a cluster overlaps its worst neighbour (Davies and Bouldin, 1979). Lower is better.

    Two clusters with one centre score infinity.

    Parameters
    ----------
    X, labels, sample_weight, n_jobs
        As for `calinski_harabasz_score`.

    Returns
    -------
    float

    Examples
    --------
    >>> from kmeans_c.metrics import davies_bouldin_score
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    threads = count_threads(n_jobs)
    return _moments.davies_bouldin(_moments.take_moments(*_check(X, labels, sample_weight, threads), threads), threads)
