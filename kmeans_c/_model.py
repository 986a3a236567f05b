"""What every fitted model can do with its centres."""

import os
from collections.abc import Sequence
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from ._core import bindings
from ._data import Array, Data, Table
from ._faults import explain
from ._fitting import run_assign
from ._forms import check_data, in_native_order, is_lazy, to_numbers
from ._metric import prepare, unit_centres
from ._sklearn import Clusterer, ConvergenceWarning, NotFittedError, warn
from ._threads import count_threads
from ._tree import Tree
lazy from . import _dask
lazy from ._saving import save  # it imports every estimator

type FilePath = str | os.PathLike[str]


def warn_of_unused(used: int, k: int) -> None:
    if used < k:
        message = f"Number of distinct clusters ({used}) found smaller than n_clusters ({k})."
        warn(f"{message} Possibly due to duplicate points in X.", ConvergenceWarning)


def describe_mismatch(fitted: Array, given: Array) -> str:
    message = "The feature names should match those that were passed during fit.\n"
    unseen, missing = sorted(set(given) - set(fitted)), sorted(set(fitted) - set(given))
    for heading, names in ("unseen at fit time", unseen), ("seen at fit time, yet now missing", missing):
        if names:
            shown = names if len(names) <= 5 else [*names[:5], "..."]
            message += f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in shown)
    return message if unseen or missing else message + "Feature names must be in the same order as they were in fit.\n"


def distance_type(data: Data, centres: Array) -> type[np.floating[Any]]:
    return data.width if centres.dtype == np.float32 else np.float64


class CentreModel(Clusterer):
    """The methods that follow from `cluster_centers_`, which they read afresh in every call."""

    cluster_centers_: Array
    labels_: Array
    n_features_in_: int
    feature_names_in_: Array
    n_jobs: int | None
    _tree: Tree | None = None

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Array:
        """Fit, and return `labels_`. The parameters are those of `fit`.

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans(2, init=[[0], [9]]).fit_predict([[1], [8], [2]])
        array([0, 1, 0], dtype=int32)
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Array:
        """Fit, and return ``transform(X)``. The parameters are those of `fit`.

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans(1).fit_transform([[1], [5]])
        array([[2.],
               [2.]])
        """
        return self.fit(X, sample_weight=sample_weight)._distances(X)

    @overload
    def predict(self, X: Table, *, return_distance: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: Table, *, return_distance: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: Table, *, return_distance: bool = False) -> Array | tuple[Array, Array]:
        """Name each row's nearest centre. The lowest index wins a tie. A bisecting model follows its tree.

        Parameters
        ----------
        X : array-like, data frame, sparse matrix or Dask array of shape (n_samples, n_features)
            For a Dask array, the result is a lazy one.
        return_distance : bool, default=False
            Whether to return the distances too.

        Returns
        -------
        labels : ndarray of int32, shape (n_samples,)
        distances : ndarray of shape (n_samples,)
            Each row's distance to its centre, as in `transform`. Only with `return_distance`.

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans.from_centers([[0], [10]]).predict([[7], [5]], return_distance=True)
        (array([1, 0], dtype=int32), array([3., 5.]))
        """
        if is_lazy(X):
            return _dask.predict(self, X, return_distance)  # type: ignore[no-any-return]
        data, centres = self._check_rows(X)
        if not return_distance:
            return self._assign(data, centres, None, False)[0]
        squares = np.empty(data.matrix.shape[0])
        labels, _ = self._assign(data, centres, squares, True)
        distances, width = squares / 2 if data.cosine else np.sqrt(squares, out=squares), distance_type(data, centres)
        if data.blank is not None:
            distances[data.blank] = 1
        if distances.max() > np.finfo(width).max:
            raise explain(bindings.BadValues(), data, centres, "cluster_centers_")
        return labels, distances.astype(width, copy=False)

    def transform(self, X: Table) -> Array:
        """Measure each row against each centre: the Euclidean distance, or one minus the cosine.

        Parameters
        ----------
        X : array-like, data frame, sparse matrix or Dask array of shape (n_samples, n_features)
            For a Dask array, the result is a lazy one.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            float32 if both the model and X are, and otherwise float64.

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans.from_centers([[0], [10]]).transform([[7]])
        array([[7., 3.]])
        """
        return self._distances(X)

    def score(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of X, so that higher is better. The parameters are those of `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans.from_centers([[0], [10]]).score([[7], [1]])
        -10.0
        """
        if is_lazy(X):
            return _dask.score(self, X, sample_weight)
        return -self._assign(*self._check_rows(X, sample_weight), None, True)[1]

    def save(self, path: FilePath) -> None:
        """Write the whole model to an .npz file, with no pickle, for `kmeans_c.load`.

        The name is used as it is given. An earlier file is replaced in one step, so a failure leaves it intact. A
        callable `init` is stored as the fitted centres or, for a bisecting model, as "random".

        Examples
        --------
        >>> import tempfile
        >>> from kmeans_c import KMeans, load
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     KMeans(1).fit([[1], [5]]).save(f"{folder}/model.npz")
        ...     load(f"{folder}/model.npz").inertia_
        8.0
        """
        if not hasattr(self, "n_features_in_") and not hasattr(self, "cluster_centers_"):
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet, so it has nothing to save.")
        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        """Lazy labels would take the rows' whole graph along, and perhaps the rows."""
        state: Any = super().__getstate__() or {}
        return {name: value for name, value in state.items() if name != "labels_" or not is_lazy(value)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def _why_not_fitted(self) -> str:
        return "Call fit first."

    def _check_fitted(self) -> None:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. {self._why_not_fitted()}")

    def _distances(self, X: Table) -> Array:
        if is_lazy(X):
            return _dask.transform(self, X)  # type: ignore[no-any-return]
        data, centres = self._check_rows(X)
        distances = np.empty((data.matrix.shape[0], len(centres)), distance_type(data, centres))
        try:
            bindings.transform(data, centres, distances, count_threads(self.n_jobs))
        except bindings.BadValues as error:
            raise explain(error, data, centres, "cluster_centers_") from None
        if data.blank is not None:
            distances[data.blank] = 1
        return distances

    def _tree_for(self, centres: Array) -> Tree | None:
        """The forks say nothing of centres that have been edited."""
        return self._tree if self._tree is not None and self._tree.ends_in(centres) else None

    def _assign(self, data: Data, centres: Array, squares: Array | None, measured: bool) -> tuple[Array, float]:
        return run_assign(data, centres, squares, measured, count_threads(self.n_jobs), self._tree_for(centres))

    def _remember_columns(self, data: Data) -> None:
        self.n_features_in_ = data.matrix.shape[1]
        if (names := data.names) is not None:
            self.feature_names_in_ = names
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _column_names(self, data: Data) -> Sequence[Any] | None:
        return getattr(self, "feature_names_in_", None) if data.columns is None else data.columns

    def _check_names(self, given: Array | None) -> None:
        fitted, model = getattr(self, "feature_names_in_", None), type(self).__name__
        if fitted is None and given is not None:
            warn(f"X has feature names, but {model} was fitted without feature names.")
        elif fitted is not None and given is None:
            message = f"X does not have valid feature names, but {model} was fitted with feature names."
            warn(message)
        elif fitted is not None and given is not None and not np.array_equal(fitted, given):
            raise ValueError(describe_mismatch(fitted, given))

    def _check_columns(self, data: Data, columns: int) -> None:
        self._check_names(data.names)
        if data.matrix.shape[1] != columns:
            raise ValueError(
                f"X has {data.matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{columns} features as input."
            )

    def _check_centres(self, data: Data) -> Array:
        centres = to_numbers(self.cluster_centers_, "cluster_centers_")
        if centres.ndim != 2 or len(centres) == 0:
            raise ValueError(f"cluster_centers_ must have one row for each centre, but its shape is {centres.shape}.")
        if len(centres) > bindings.MOST_CLUSTERS:
            raise ValueError(f"cluster_centers_ has {len(centres):,} rows; the limit is {bindings.MOST_CLUSTERS:,}.")
        self._check_columns(data, centres.shape[1])
        return unit_centres(centres, "cluster_centers_") if data.cosine else in_native_order(centres)

    def _check_rows(self, X: Table, sample_weight: ArrayLike | None = None) -> tuple[Data, Array]:
        """New rows, and the centres to set them against."""
        self._check_fitted()
        threads, metric = count_threads(self.n_jobs), getattr(self, "metric", "euclidean")
        data = prepare(check_data(X, threads), sample_weight, metric, threads, void="blank")
        return data, self._check_centres(data)


def check_model(model: Any) -> CentreModel:
    if not isinstance(model, CentreModel):
        raise TypeError(
            f"The first argument must be a kmeans_c estimator, not {type(model).__name__}. For another library's "
            "model, pass KMeans.from_centers(model.cluster_centers_); for a pipeline, its last step and its input."
        )
    return model
