"""The MiniBatchKMeans estimator."""

import sys
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _parameters as parameters
from ._core import bindings
from ._data import Array, Data, Table
from ._faults import check_finite, explain
from ._forms import check_data, is_mapped
from ._metric import prepare
from ._model import CentreModel, warn_of_unused
from ._parameters import DEFAULT_CAP, Batching, Init, Metric, RandomSource, Settings
from ._reports import BATCH_LINES, Reporter, reporting
from ._sklearn import warn
from ._starts import SEEDINGS, check_start, is_given
from ._stream import Stream
from ._threads import count_threads

MOST_WEIGHT = 1e100  # in a stream, whose sums have no common unit to be scaled by


class MiniBatchKMeans(CentreModel):
    """K-means from small random batches of the rows, or from a stream of chunks.

    Each centre is the running mean of the rows that it has won.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        As for `KMeans`, but on a sample of `init_size` rows. If that has enough rows for each cluster (16,
        rising to 256 with very many columns), a named start is first fitted to it, briefly.
    max_iter : int, default=100
        The most rows to draw in all, in multiples of the rows of X.
    batch_size : int, default=1024
        Rows in a batch. They are drawn by weight, with replacement.
    verbose : int, default=0
        Whether to print a line for each step.
    compute_labels : bool, default=True
        Whether to label all the rows at the end.
    random_state : int, RandomState, Generator or None, default=None
    tol : float, default=0.0
        If positive, `fit` stops once the centres' squared shifts in a step add up to at most `tol` times the
        columns' mean variance.
    max_no_improvement : int or None, default=10
        `fit` stops after this many steps without a new low in the running mean of the batches' inertia.
    init_size : int, optional
        The default is three batches or, if that is less than `n_clusters`, three rows for each cluster.
    n_init : "auto" or int, default="auto"
        The number of starts. Each has its own sample, and only the best on one more sample is run. "auto" is 3
        for "random" or a callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre whose weight is under this share of the greatest moves to a row of the batch.
        With 0, centres never jump: `partial_fit` then keeps no sample, and needs its chunks shuffled.
    n_jobs : int or None, default=None
    metric : {"euclidean", "cosine"}, default="euclidean"
    progress : bool, default=False
        These three are as for `KMeans`. Only `fit` shows a bar.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of int32, shape (n_samples,)
        Of X, or of the last chunk. Only with `compute_labels`.
    inertia_ : float
        For those labels. Without `compute_labels`, `fit` estimates it from the batches.
    n_steps_ : int
        The batches and chunks so far.
    n_iter_ : int
        The rows that `fit` drew, in multiples of the rows of X, rounded up.
    converged_ : bool
        False if `max_iter` ended `fit`.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from kmeans_c import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, random_state=0)
    >>> for chunk in [[0], [2]], [[10], [12]]:
    ...     model = model.partial_fit(chunk)
    >>> sorted(model.cluster_centers_.tolist())
    [[1.0], [11.0]]
    """

    _stream: Stream

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: RandomSource = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float = 0.01,
        n_jobs: int | None = None,
        metric: Metric = "euclidean",
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.n_jobs = n_jobs
        self.metric = metric
        self.progress = progress

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, forgetting any earlier ones. The parameters are those of `KMeans.fit`.

        Examples
        --------
        >>> from kmeans_c import MiniBatchKMeans
        >>> MiniBatchKMeans(2, init=[[0], [9]], random_state=0).fit([[1], [8], [2]] * 10).labels_[:3]
        array([0, 1, 0], dtype=int32)
        """
        threads = count_threads(self.n_jobs)
        data = prepare(check_data(X, threads), sample_weight, self.metric, threads)
        k, rows = parameters.check_clusters(self.n_clusters, data), data.counted_rows()
        batching = self._check_batching(k, rows)._replace(pool_bytes=DEFAULT_CAP * is_mapped(data.matrix))
        settings = self._check_settings(k, data, batching, threads)
        if not parameters.check_flag("compute_labels", self.compute_labels):
            check_finite(data.matrix, "X", data.columns)  # the batches may miss a row
        weight = rows if data.weights is None else float(data.weights.sum())
        with reporting(self, BATCH_LINES, batching.most_steps, lambda error: data.inertia(error * weight)) as reporter:
            centres, masses, (error, steps, converged) = self._run(k, data, settings, batching, reporter)
            labels, inertia = self._label(data, centres) or (None, data.inertia(error * weight))
            if reporter:
                reporter.show(steps, inertia, last=True)
        if error == 0:
            warn_of_unused(int(np.count_nonzero(masses)) if labels is None else len(np.unique(labels)), k)
        masses *= weight / rows * min(data.unit, MOST_WEIGHT)
        self._keep(centres, labels, inertia, Stream.begin(settings.seed, masses, error * float(masses.sum())))
        self.n_steps_, self.n_iter_, self.converged_ = steps, -(-steps * batching.batch_size // rows), converged
        self._remember_columns(data)
        return self

    def partial_fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from one more chunk of rows. The parameters are those of `KMeans.fit`.

        The chunks may come in any order, even sorted by cluster, and be of any size: until there are `n_clusters`
        rows, they are only kept. To cope with order, the model holds a bounded sample of the rows, which is saved
        and pickled with it. If this fails, the model stays as it was.

        Examples
        --------
        >>> from kmeans_c import MiniBatchKMeans
        >>> MiniBatchKMeans(1).partial_fit([[0], [2]]).partial_fit([[7]]).cluster_centers_
        array([[3.]])
        """
        threads, is_first = count_threads(self.n_jobs), not hasattr(self, "n_features_in_")
        data = prepare(check_data(X, threads), sample_weight, self.metric, threads, void="any")
        if not 1 / MOST_WEIGHT < data.unit < MOST_WEIGHT:
            raise ValueError("For partial_fit, the greatest weight must be from 1e-100 to 1e100. Please rescale them.")
        ratio = parameters.check_amount("reassignment_ratio", self.reassignment_ratio)
        parameters.check_flag("compute_labels", self.compute_labels)
        lesson, centres, stream = self._resume(data) if self.__sklearn_is_fitted__() else self._begin(data, threads)
        steps = getattr(self, "n_steps_", 0) + 1
        if centres is None:
            self._stream = stream
        else:
            if lesson.counted_rows():
                verbose = parameters.check_flag("verbose", self.verbose)
                reporter = Reporter(BATCH_LINES, None, steps, float) if verbose else None
                try:
                    stream, centres = stream.learn(lesson, centres, steps, ratio, threads, reporter)
                except bindings.BadValues as error:
                    raise explain(error, lesson, centres, "cluster_centers_") from None
            labels, inertia = self._label(data, centres) or (None, None)
            self._keep(centres, labels, inertia, stream)
        self.n_steps_ = steps
        if is_first:
            self._remember_columns(data)
        return self

    def fit_predict(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Array:
        """Fit, and return the labels of X. The parameters are those of `fit`.

        Examples
        --------
        >>> from kmeans_c import MiniBatchKMeans
        >>> model = MiniBatchKMeans(2, init=[[0], [9]], compute_labels=False, random_state=0)
        >>> model.fit_predict([[1], [8], [2]] * 10)[:3]
        array([0, 1, 0], dtype=int32)
        """
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def _why_not_fitted(self) -> str:
        if not hasattr(self, "_stream"):
            return super()._why_not_fitted()
        held = len(self._stream.summary)
        return f"It has {held} rows for n_clusters={self.n_clusters}, so more are needed: call partial_fit again."

    def _resume(self, data: Data) -> tuple[Data, Array | None, Stream]:
        centres = self._check_centres(data)
        centres = centres.astype(Data(centres).width, copy=False)
        stream = getattr(self, "_stream", None) or Stream.begin(self._draw_seed(), np.zeros(len(centres)))
        if not len(centres) == len(stream.masses) == self.n_clusters:
            raise ValueError("The number of clusters has changed since the last chunk. Call fit, or start a new model.")
        if centres.shape[1] != getattr(self, "n_features_in_", centres.shape[1]):
            raise ValueError("The number of columns has changed since the last chunk. Call fit, or start a new model.")
        if not data.counted_rows():
            check_finite(data.matrix, "X", data.columns)
        return data, centres, stream

    def _begin(self, data: Data, threads: int) -> tuple[Data, Array | None, Stream]:
        """The rows to learn from, the start if they are enough for one, and the stream."""
        k = parameters.check_count("n_clusters", self.n_clusters, bindings.MOST_CLUSTERS)
        if hasattr(self, "n_features_in_"):
            self._check_columns(data, self.n_features_in_)
        needed = 1 if is_given(self.init) else k
        if hasattr(self, "_stream") or data.counted_rows() < needed:
            self._check_held(k, data)
            held = (getattr(self, "_stream", None) or Stream.begin(0, np.zeros(0))).hold(data)
            if len(held.summary) < needed:
                return data, None, held
            data = held.summary.contents(self.metric, threads)
        batching = self._check_batching(k, data.counted_rows())._replace(most_steps=0)
        settings = self._check_settings(k, data, batching, threads)
        centres, masses, _ = self._run(k, data, settings, batching, None)
        return data, centres, Stream.begin(settings.seed, masses)

    def _check_held(self, k: int, data: Data) -> None:
        """A fault that waited for the first fit would be blamed on a later chunk."""
        self._check_batching(k, k)
        if isinstance(self.init, str):
            parameters.check_choice("init", self.init, SEEDINGS)
        check_finite(data.matrix, "X", data.columns)
        if not data.cosine and float(abs(data.matrix).max()) > (bindings.LARGEST_NORM / data.matrix.shape[1]) ** 0.5:
            raise explain(bindings.BadValues(), data)

    def _run(
        self, k: int, data: Data, settings: Settings, batching: Batching, reporter: Reporter | None
    ) -> tuple[Array, Array, tuple[float, int, bool]]:
        centres, masses = np.empty((k, data.matrix.shape[1]), data.width), np.zeros(k)
        try:
            return centres, masses, bindings.fit_batches(data, settings, batching, centres, masses, reporter)
        except bindings.BadValues as error:
            raise explain(error, data, settings.start, "init") from None

    def _label(self, data: Data, centres: Array) -> tuple[Array, float] | None:
        return self._assign(data, centres, None, True) if self.compute_labels else None

    def _keep(self, centres: Array, labels: Array | None, inertia: float | None, stream: Stream) -> None:
        self.cluster_centers_, self._stream = centres, stream
        for name, value in ("labels_", labels), ("inertia_", inertia):
            vars(self).pop(name, None)
            if value is not None:
                setattr(self, name, value)

    def _draw_seed(self) -> int:
        return parameters.draw_seed(parameters.check_random_state(self.random_state))

    def _check_batching(self, k: int, rows: int) -> Batching:
        batch_size = min(parameters.check_count("batch_size", self.batch_size), rows)
        init_size = 3 * batch_size if self.init_size is None else parameters.check_count("init_size", self.init_size)
        if init_size < k and self.init_size is not None:
            message = f"init_size={init_size} should be larger than n_clusters={k}. Using three rows for each cluster."
            warn(message, RuntimeWarning)
        patience = self.max_no_improvement
        return Batching(
            batch_size,
            min(3 * k if init_size < k else init_size, rows),
            min(parameters.check_count("max_iter", self.max_iter) * rows // batch_size, sys.maxsize - 1),
            -1 if patience is None else parameters.check_count("max_no_improvement", patience, least=0),
            parameters.check_amount("reassignment_ratio", self.reassignment_ratio),
        )

    def _check_settings(self, k: int, data: Data, batching: Batching, threads: int) -> Settings:
        source = parameters.check_random_state(self.random_state)
        start, runs = check_start(self.init, self.n_init, k, data, source, 3, batching.init_size)
        tol = parameters.check_amount("tol", self.tol)
        return Settings(start, runs, parameters.draw_seed(source), 0, tol, None, "lloyd", (DEFAULT_CAP, 0), threads)
