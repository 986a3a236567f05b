"""The BisectingKMeans estimator."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _parameters as parameters
from ._core import bindings
from ._core.bindings import DEFAULT_MAX_ITER, DEFAULT_TOL
from ._data import Data, Table
from ._faults import check_finite, explain
from ._forms import check_data
from ._metric import prepare
from ._model import CentreModel, warn_of_unused
from ._parameters import DEFAULT_CAP, RandomSource, Settings
from ._reports import LLOYD_LINES, reporting
from ._splitting import Splitter
from ._starts import SEEDINGS, as_stream, call_init
from ._threads import count_threads

STRATEGIES = ("biggest_inertia", "largest_cluster")


class BisectingKMeans(CentreModel):
    """K-means by splitting one cluster in two, until there are enough.

    A row's label follows the tree of splits: at each fork it takes the nearer of two centres, and the first if they
    tie. That need not be the nearest of all the final centres. Once `cluster_centers_` has been edited, it is.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"} or callable, default="random"
        How each split starts. In a large cluster, "random" starts are first run on a sample. A function
        ``init(X, 2, random_state)`` gets the rows of the cluster to split.
    n_init : int, default=1
        The number of starts for each split.
    random_state : int, RandomState, Generator or None, default=None
    max_iter : int, default=300
    verbose : int, default=0
    copy_x : bool, default=True
    algorithm : {"auto", "lloyd", "elkan", "full"}, default="auto"
        These five are as for `KMeans`, and apply to each split.
    tol : float, default=1e-4
        A split stops once moving its two centres gains at most `tol` times the inertia of the cluster that is split.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Whether to split the cluster of the greatest inertia, or of the greatest weight.
    n_jobs : int or None, default=None
    progress : bool, default=False
        These two are as for `KMeans`. The bar counts splits.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of int32, shape (n_samples,)
        Always equal to ``predict(X)``.
    inertia_ : float
    n_iter_ : int
        The most steps that a split took.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from kmeans_c import BisectingKMeans
    >>> model = BisectingKMeans(3, random_state=0).fit([[0], [1], [10], [11], [50], [51]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.5], [10.5], [50.5]], 1.5)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Callable[..., ArrayLike] = "random",
        n_init: int = 1,
        random_state: RandomSource = None,
        max_iter: int = DEFAULT_MAX_ITER,
        verbose: int = 0,
        tol: float = DEFAULT_TOL,
        copy_x: bool = True,
        algorithm: str = "auto",
        bisecting_strategy: Literal["biggest_inertia", "largest_cluster"] = "biggest_inertia",
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. The parameters are those of `KMeans.fit`.

        Examples
        --------
        >>> from kmeans_c import BisectingKMeans
        >>> BisectingKMeans(2).fit([[0], [2], [50]]).inertia_
        2.0
        """
        threads = count_threads(self.n_jobs)
        data = prepare(check_data(X, threads), sample_weight, "euclidean", threads)
        k = parameters.check_clusters(self.n_clusters, data)
        by_inertia = parameters.check_choice("bisecting_strategy", self.bisecting_strategy, STRATEGIES) == STRATEGIES[0]
        splitter = self._open_splitter(data, k, threads)
        try:
            with reporting(self, LLOYD_LINES, k - 1, data.inertia, "split") as reporter:
                used = splitter.grow(by_inertia, reporter)
        except bindings.BadValues as error:
            raise explain(error, data, splitter.settings.start, "init") from None
        leaves, tree = splitter.harvest()
        labels = np.empty(data.matrix.shape[0], np.int32)
        for label, leaf in enumerate(leaves):
            labels[leaf.picks] = label
        warn_of_unused(used, k)
        self.cluster_centers_ = splitter.mean if tree is None else tree.leaves()
        self.labels_, self._tree = labels, tree
        self.inertia_, self.n_iter_ = data.inertia(sum(leaf.inertia for leaf in leaves)), splitter.most_steps
        self._remember_columns(data)
        return self

    def _open_splitter(self, data: Data, k: int, threads: int) -> Splitter:
        parameters.check_flag("copy_x", self.copy_x)
        init, source = self.init, parameters.check_random_state(self.random_state)
        if callable(init):
            check_finite(data.matrix, "X", data.columns)
            source = as_stream(source)
        settings = Settings(
            "random" if callable(init) else parameters.check_choice("init", init, SEEDINGS),
            parameters.check_count("n_init", self.n_init),
            parameters.draw_seed(source),
            parameters.check_count("max_iter", self.max_iter),
            parameters.check_amount("tol", self.tol) * data.matrix.shape[1],
            None,
            parameters.check_choice("algorithm", self.algorithm, parameters.ALGORITHMS),
            (DEFAULT_CAP, DEFAULT_CAP),
            threads,
        )
        draw_start = (lambda rows: call_init(init, rows, 2, data, source)) if callable(init) else None
        return Splitter(data, k, settings, draw_start)
