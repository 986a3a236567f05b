"""The ISODATA estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _parameters as parameters
from ._core.bindings import DEFAULT_MAX_ITER, DEFAULT_TOL, MOST_CLUSTERS
from ._data import Data, Table
from ._fitting import Fitted, run_fit
from ._forms import check_data
from ._metric import prepare
from ._model import CentreModel
from ._moments import check_range, take_moments
from ._parameters import DEFAULT_CAP, Init, RandomSource, Settings
from ._pilot import typical_cluster
from ._regrouping import Limits, find_outliers, find_tiny, merge_close, split_wide
from ._reports import ROUND_LINES, Reporter, reporting
from ._starts import check_start, is_given
from ._threads import count_threads

# In standard deviations of a typical cluster. Splits are bold, as the merges undo those that found no gap.
WIDE, CLOSE = 1.5, 3.2
# The halves of a normal cluster lie 1.6 standard deviations apart, so with this ratio of the thresholds a split stands.
RATIO = 1.5
THRESHOLDS = ("max_std", "min_distance", "min_size")
TINY = 0.05  # of the mean cluster's weight


class ISODATA(CentreModel):
    """K-means that finds its own number of clusters, by splitting and merging (Ball and Hall, 1965).

    Each round runs Lloyd's iteration. It then drops clusters that are tiny or, if there are none, merges those that are
    close or, if there are none, splits those that are wide. It ends when there is nothing to do, or when the merges
    undo the splits.

    The thresholds that are "auto" follow the data's scale. Trial fits to a sample, with up to 128 clusters, give the
    size and width of a typical cluster.

    Parameters
    ----------
    n_clusters : int, default=8
        The number to start from, if the rows and `max_clusters` allow so many.
    max_std : "auto" or float, default="auto"
        A cluster is split if its standard deviation in some column is greater. "auto" is 1.5 times a typical cluster's
        or, if `min_distance` is given, two thirds of that.
    min_distance : "auto" or float, default="auto"
        Two clusters are merged if their centres are closer, however wide the result. "auto" is 3.2 times a typical
        cluster's standard deviation or, if `max_std` is given, 1.5 times that. If both are "auto", the part of a
        distance that the chance error of two means explains is left out.
    min_size : "auto" or float, default="auto"
        A cluster with fewer rows, or less weight, is dropped. "auto" is 5% of a typical cluster's. If it lay so far
        off that it would make its neighbour wide, its rows are outliers: they get a label, and move no centre.
    max_clusters : int or None, default=None
        Splits stop at so many.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
    max_iter : int, default=100
        The most rounds.
    tol : float, default=1e-4
    verbose : int, default=0
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int or None, default=None
    progress : bool, default=False
        `init` and these five are as for `KMeans`. The lines and the bar count rounds.

    Attributes
    ----------
    n_clusters_ : int
        The number found.
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    labels_ : ndarray of int32, shape (n_samples,)
        Always equal to ``predict(X)``.
    inertia_ : float
    max_std_, min_distance_, min_size_ : float
        The thresholds that were used.
    n_iter_ : int
        The rounds.
    converged_ : bool
        False if `max_iter` ended them.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from kmeans_c import ISODATA
    >>> model = ISODATA(1, max_std=2).fit([[0], [1], [10], [11], [50], [51]])
    >>> model.n_clusters_, sorted(model.cluster_centers_.tolist())
    (3, [[0.5], [10.5], [50.5]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        max_std: float | str = "auto",
        min_distance: float | str = "auto",
        min_size: float | str = "auto",
        max_clusters: int | None = None,
        init: Init = "k-means++",
        max_iter: int = 100,
        tol: float = DEFAULT_TOL,
        verbose: int = 0,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_std = max_std
        self.min_distance = min_distance
        self.min_size = min_size
        self.max_clusters = max_clusters
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. The parameters are those of `KMeans.fit`.

        Examples
        --------
        >>> from kmeans_c import ISODATA
        >>> ISODATA(1, max_std=2).fit([[0], [1], [50], [51]]).n_clusters_
        2
        """
        threads = count_threads(self.n_jobs)
        data = prepare(check_data(X, threads), sample_weight, "euclidean", threads)
        (k, most), source = self._check_counts(data), parameters.check_random_state(self.random_state)
        rounds, tol = parameters.check_count("max_iter", self.max_iter), parameters.check_amount("tol", self.tol)
        start, _ = check_start(self.init, 1, k, data, source, 1, data.matrix.shape[0])
        caps = DEFAULT_CAP, DEFAULT_CAP
        settings = Settings(start, 1, parameters.draw_seed(source), DEFAULT_MAX_ITER, tol, None, "auto", caps, threads)
        check_range(data, threads)  # before a sample is drawn, so that an error names the right row
        limits = self._find_limits(data, most, settings)
        with reporting(self, ROUND_LINES, rounds, float, "round") as reporter:
            found, done, converged = regroup(data, k, settings, limits, rounds, reporter)
        self.labels_, self.inertia_ = self._assign(data, found.centres, None, True)  # outliers count in the inertia
        self.cluster_centers_, self.n_clusters_ = found.centres, len(found.centres)
        self.n_iter_, self.converged_ = done, converged
        self.max_std_, self.min_distance_, self.min_size_ = limits.std, limits.distance, limits.weight * data.unit
        self._remember_columns(data)
        return self

    def _check_counts(self, data: Data) -> tuple[int, int]:
        """The number of clusters to start from, and the most."""
        most = min(data.counted_rows(), MOST_CLUSTERS)
        if self.max_clusters is not None:
            most = min(most, parameters.check_count("max_clusters", self.max_clusters))
        k = parameters.check_count("n_clusters", self.n_clusters, MOST_CLUSTERS)
        if is_given(self.init) and k > most:
            raise ValueError(f"init has n_clusters={k} centres, but max_clusters and the rows allow only {most}.")
        return min(k, most), most

    def _find_limits(self, data: Data, most: int, settings: Settings) -> Limits:
        std, distance, size = (check_threshold(name, getattr(self, name)) for name in THRESHOLDS)
        automatic = std is None and distance is None
        width, count = typical_cluster(data, settings) if automatic or size is None else (0, 1)
        if std is None:
            std, distance = (WIDE * width, CLOSE * width) if distance is None else (distance / RATIO, distance)
        weight = TINY * data.scaled_weights().sum() / count if size is None else size / data.unit
        return Limits(std, std * RATIO if distance is None else distance, float(weight), most, automatic)


def check_threshold(name: str, value: Any) -> float | None:
    if isinstance(value, str) and value != "auto":
        raise parameters.refuse(name, value, '"auto" or a finite number of at least 0')
    return None if isinstance(value, str) else parameters.check_amount(name, value)


def regroup(
    data: Data, k: int, settings: Settings, limits: Limits, rounds: int, reporter: Reporter | None
) -> tuple[Fitted, int, bool]:
    """The final clusters, the rounds taken, and whether they ended by themselves."""
    grouping, settled = run_fit(data, k, settings), None
    for done in range(1, rounds + 1):
        if reporter:
            reporter.tell("regrouped", done, grouping.inertia, len(grouping.centres))
        moments = take_moments(data, grouping.labels, len(grouping.centres), settings.threads, by_column=True)
        tiny = find_tiny(moments, limits)
        if len(tiny) and len(outliers := find_outliers(moments, limits, tiny, settings.threads)):
            weights = np.where(np.isin(grouping.labels, outliers), 0, data.scaled_weights())
            data, settled = replace(data, weights=weights), None
        centres = np.delete(moments.means, tiny, 0) if len(tiny) else merge_close(moments, limits, settings.threads)
        if centres is None:
            if settled and grouping.inertia > settled.inertia * (1 - 1e-4):
                return min(settled, grouping, key=lambda state: state.inertia), done, True
            settled, centres = grouping, split_wide(moments, limits)
        if centres is None:
            return grouping, done, True
        grouping = run_fit(data, len(centres), settings._replace(start=centres.astype(data.width)))
    return grouping, rounds, False
