"""What the clusters of a fitted model are like."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._data import Array, Data, Table
from ._metric import NO_DIRECTION
from ._model import CentreModel, check_model
from ._moments import Moments, take_moments
from ._parameters import check_count
from ._tables import figure, printable, tabulate
from ._threads import count_threads


class Feature(NamedTuple):
    name: str
    column: int
    mean: float  # in the cluster
    overall: float  # the mean of all rows
    score: float  # their difference, in standard deviations of all rows


@dataclass(repr=False, eq=False)
class Description:
    """What `describe` found, with an entry for each cluster. Printed, it is a table.

    Attributes
    ----------
    sizes : ndarray of int
        The rows, of any weight.
    shares : ndarray
        Of the total weight.
    spreads : ndarray
        The root mean square distance to the centre or, for a cosine model, the mean of one minus the cosine.
    nearest_rows : ndarray of int
        The position in X of the cluster's row that is nearest its centre.
    features : list of lists of named tuples
        The columns that set the cluster apart, most telling first. Each has its `name` and `column`, its `mean` in the
        cluster and `overall`, and as `score` the difference in standard deviations.

    A cluster with no weight in X has a spread of NaN, the nearest row -1, and no features.

    Examples
    --------
    >>> from kmeans_c import KMeans, describe
    >>> describe(KMeans.from_centers([[0], [9]]), [[3], [0], [9]]).nearest_rows
    array([1, 2])
    """

    sizes: Array
    shares: Array
    spreads: Array
    nearest_rows: Array
    features: list[list[Feature]]

    def __repr__(self) -> str:
        rows = [
            [
                str(j),
                f"{self.sizes[j]:,}",
                f"{self.shares[j]:.1%}",
                figure(self.spreads[j]),
                str(self.nearest_rows[j]) if self.nearest_rows[j] >= 0 else "-",
                ", ".join(f"{printable(feature.name)} {feature.score:+.2f}" for feature in features),
            ]
            for j, features in enumerate(self.features)
        ]
        heading = ["cluster", "size", "share", "spread", "nearest row", "set apart by (standard deviations)"]
        return tabulate(heading, rows)


def find_nearest_rows(data: Data, labels: Array, squares: Array, k: int) -> Array:
    squares = squares if data.weights is None else np.where(data.weights > 0, squares, np.nan)
    least = np.full(k, np.inf)
    np.fmin.at(least, labels, squares)
    nearest, found = np.full(k, -1), np.flatnonzero(squares == least[labels])
    clusters, firsts = np.unique(labels[found], return_index=True)
    nearest[clusters] = found[firsts]
    return nearest


def find_features(moments: Moments, names: Sequence[Any] | None, top: int) -> list[list[Feature]]:
    offsets, weights = moments.offsets(), moments.weights
    squares = moments.column_squares.sum(axis=0) + np.einsum("j,jc,jc->c", weights, offsets, offsets)
    deviations = np.where(squares > 0, np.sqrt(squares / weights.sum()), np.inf)
    features = []
    for means, offset, weight in zip(moments.means, offsets, weights, strict=True):
        scores = offset / deviations
        # Rounded, so that columns which tie keep their order in any storage.
        sizes = abs(scores).round(9) * (weight > 0)
        close = np.flatnonzero(sizes >= max(np.partition(sizes, -min(top, len(sizes)))[-min(top, len(sizes))], 1e-9))
        features.append(
            [
                Feature(
                    f"x{c}" if names is None else str(names[c]),
                    c,
                    *map(float, (means[c], means[c] - offset[c], scores[c])),
                )
                for c in close[np.argsort(-sizes[close], kind="stable")[:top]].tolist()
            ]
        )
    return features


def describe(
    model: CentreModel,
    X: Table,
    *,
    sample_weight: ArrayLike | None = None,
    feature_names: Sequence[Any] | None = None,
    top: int = 5,
) -> Description:
    """Say how large and how tight each cluster is, which row is typical of it, and what sets it apart.

    Parameters
    ----------
    model : a fitted estimator of this package
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows that it was fitted on, or any others. For a cosine model, they count at unit length.
    sample_weight : array-like of shape (n_samples,), optional
    feature_names : sequence of shape (n_features,), optional
        Such as a vectorizer's ``get_feature_names_out()``. The default is a frame's names, or "x0", "x1" and so on.
    top : int, default=5
        The most columns to name for each cluster: those whose mean there is farthest from their mean overall, in
        standard deviations.

    Returns
    -------
    Description

    Examples
    --------
    >>> from kmeans_c import KMeans, describe
    >>> model = KMeans.from_centers([[1, 5], [9, 5]])
    >>> describe(model, [[0, 5], [2, 5], [9, 5]], feature_names=["age", "height"])
    cluster  size  share  spread  nearest row  set apart by (standard deviations)
          0     2  66.7%       1            0  age -0.69
          1     1  33.3%       0            2  age +1.38
    """
    data, centres = check_model(model)._check_rows(X, sample_weight)
    (rows, columns), k, top = data.matrix.shape, len(centres), check_count("top", top)
    names = model._column_names(data) if feature_names is None else list(feature_names)
    if names is not None and (len(names) != columns or isinstance(feature_names, str | set | dict)):
        raise ValueError(f"feature_names must list one name for each of the {columns} columns, in their order.")
    if data.counted_rows() == 0:
        raise ValueError(NO_DIRECTION)
    squares = np.empty(rows)
    labels, _ = model._assign(data, centres, squares, True)
    moments = take_moments(data, labels, k, count_threads(model.n_jobs), by_column=True)
    errors = np.divide(moments.sum_by_cluster(squares), moments.weights, np.full(k, np.nan), where=moments.weights > 0)
    return Description(
        np.bincount(labels, minlength=k),
        moments.weights / moments.weights.sum(),
        errors / 2 if data.cosine else np.sqrt(errors),
        find_nearest_rows(data, labels, squares, k),
        find_features(moments, names, top),
    )
