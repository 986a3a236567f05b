"""The KMeans estimator."""

from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from scipy import sparse

from . import _parameters as parameters
from ._core.bindings import DEFAULT_MAX_ITER, DEFAULT_TOL, RANDOM_RUNS
from ._data import Data, Table
from ._faults import check_finite
from ._fitting import Fitted, run_fit
from ._forms import check_data, is_lazy
from ._metric import prepare
from ._model import CentreModel, warn_of_unused
from ._parameters import Init, Metric, RandomSource, Refine, Settings
from ._reports import LLOYD_LINES, reporting
from ._sklearn import warn
from ._starts import check_centres, check_start
from ._threads import count_threads
lazy from . import _dask


class KMeans(CentreModel):
    """K-means clustering of dense or sparse rows.

    Every label names the centre that is nearest in float64. `algorithm`, `precompute_distances` and `n_jobs`
    change the speed, and never a bit of the result.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        Greedy k-means++; distinct rows drawn by weight; centres of shape (n_clusters, n_features); or a
        function ``init(X, n_clusters, random_state)`` that returns such centres.
    n_init : "auto" or int, default="auto"
        The number of starts, of which the one with the least inertia is kept. "auto" is 10 for "random" or a
        callable, and otherwise 1.
    max_iter : int, default=300
        The most Lloyd steps from one start, and in the run that closes a refinement.
    tol : float, default=1e-4
        A run stops once the centres' squared shifts add up to at most `tol` times the columns' mean weighted
        variance, or once no row changes cluster. The run that closes a refinement stops by the same rule.
    verbose : int, default=0
        Whether to print a line for each step.
    random_state : int, RandomState, Generator or None, default=None
        None draws a seed from NumPy's global state.
    copy_x : bool, default=True
        Accepted for scikit-learn's sake. X is never changed.
    algorithm : {"auto", "lloyd", "elkan", "full"}, default="auto"
        "lloyd" (or "full") keeps no bounds between steps, "elkan" keeps one for each row and centre, and
        "auto" keeps as many as pay for the data's shape.
    precompute_distances : "auto" or bool, default="auto"
        "auto" caps the table of bounds and the narrow copy of a dense X at 256 MiB each. True lifts both caps, and
        False keeps one lower bound a row.
    n_jobs : int or None, default=None
        The most threads to use. None and -1 mean every core that the process may use, -2 all but one.
    refine : {"auto", "thorough"} or None, default="auto"
        A search for a better optimum, from the best run; it never ends above that run's inertia. "auto" has a
        small budget of steps, and applies only if `init` is "k-means++" and the run converged. "thorough" has
        twenty times the budget, and applies to any start. Both give one column its exact optimum, if rows times
        clusters is at most 2**20, and on a small table also try a second k-means++ start. None is plain k-means++
        and Lloyd.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is spherical k-means: only the rows' directions count, the centres have unit length, and a
        distance is one minus the cosine. A row of zeros is at distance 1 from every centre, gets label 0, and
        moves none.
    progress : bool, default=False
        Whether to show a tqdm bar, with the step and the inertia.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 if X is float32 or a type of at most 16 bits, and otherwise float64.
    labels_ : ndarray of int32, shape (n_samples,)
        Always equal to ``predict(X)``.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres, or of one minus the cosines.
    n_iter_ : int
        The steps that the best run took before any refinement, so at most `max_iter`.
    converged_ : bool
        False if `max_iter` ended the run that gave the centres.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X was a data frame whose column names are all strings.

    Examples
    --------
    >>> from kmeans_c import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [0, 2], [9, 0], [9, 2]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.0, 1.0], [9.0, 1.0]], 4.0)
    >>> model.predict([[3, 5]], return_distance=True)[1]
    array([5.])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = DEFAULT_MAX_ITER,
        tol: float = DEFAULT_TOL,
        verbose: int = 0,
        random_state: RandomSource = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        precompute_distances: bool | Literal["auto"] = "auto",
        n_jobs: int | None = None,
        refine: Refine = "auto",
        metric: Metric = "euclidean",
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.precompute_distances = precompute_distances
        self.n_jobs = n_jobs
        self.refine = refine
        self.metric = metric
        self.progress = progress

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. If this fails, the model stays as it was.

        Parameters
        ----------
        X : array-like, data frame, sparse matrix or Dask array of shape (n_samples, n_features)
            With a Dask array, the starts and the refinement see a weighted sample, and `labels_` is lazy.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Weights of at least 0. A row of weight 0 gets a label, and has no other effect.

        Returns
        -------
        self

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans(1).fit([[0], [8]], sample_weight=[3, 1]).cluster_centers_
        array([[2.]])
        """
        if is_lazy(X):
            data, fitted = _dask.fit(self, X, sample_weight)
        else:
            data, fitted = self._fit_in_memory(X, sample_weight)
        warn_of_unused(fitted.used, len(fitted.centres))
        self.cluster_centers_, self.inertia_ = fitted.centres, fitted.inertia
        self.n_iter_, self.converged_ = fitted.steps, fitted.converged
        self._remember_columns(data)
        self.labels_ = self.predict(X) if is_lazy(X) else fitted.labels
        return self

    def _fit_in_memory(self, X: Table, sample_weight: ArrayLike | None) -> tuple[Data, Fitted]:
        threads = count_threads(self.n_jobs)
        data = prepare(check_data(X, threads), sample_weight, self.metric, threads)
        k = parameters.check_clusters(self.n_clusters, data)
        settings = self._check_settings(k, data, threads)
        with reporting(self, LLOYD_LINES, settings.max_iter, data.inertia) as reporter:
            fitted = run_fit(data, k, settings, reporter)
            if reporter:
                reporter.show(fitted.steps, fitted.inertia, last=True)
        return data, fitted

    def _check_settings(self, k: int, data: Data, threads: int) -> Settings:
        parameters.check_flag("copy_x", self.copy_x)
        source, refine = parameters.check_random_state(self.random_state), parameters.check_refine(self.refine)
        start, runs = check_start(self.init, self.n_init, k, data, source, RANDOM_RUNS, data.matrix.shape[0])
        settings = Settings(
            start,
            runs,
            parameters.draw_seed(source) if isinstance(start, str) or refine == "thorough" else 0,
            parameters.check_count("max_iter", self.max_iter),
            parameters.check_amount("tol", self.tol),
            refine,
            parameters.check_choice("algorithm", self.algorithm, parameters.ALGORITHMS),
            parameters.memory_caps(self.precompute_distances),
            threads,
        )
        if settings.algorithm == "elkan" and k == 1:
            message = "algorithm='elkan' doesn't make sense for a single cluster, as there is no rival to rule out."
            warn(message, RuntimeWarning)
        return settings

    @classmethod
    def from_centers(cls, centers: Table, **params: Any) -> Self:
        """Make a model that predicts, with no fit.

        Parameters
        ----------
        centers : array-like, data frame or sparse matrix of shape (n_clusters, n_features)
            They are copied, and become `init` too. A frame's column names are kept.
        **params
            Other parameters of `KMeans`, such as `metric` or `n_jobs`.

        Examples
        --------
        >>> from kmeans_c import KMeans
        >>> KMeans.from_centers([[0, 0], [9, 9]]).predict([[8, 7]])
        array([1], dtype=int32)
        """
        data = check_data(centers.toarray() if sparse.issparse(centers) else centers)
        check_finite(data.matrix, "centers", data.columns)
        model = cls(**{"n_clusters": len(data.matrix), "init": data.matrix.copy()} | params)
        prepare(data, None, model.metric, count_threads(model.n_jobs), void="blank")
        model.cluster_centers_ = check_centres(data.matrix, model.n_clusters, data).copy()
        model._remember_columns(data)
        return model
