"""The KMeans estimator."""

import warnings
from functools import partial
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _parameters as parameters
from ._core import bindings
from ._data import Array, Data, Table, check_data, check_weights, explain
from ._model import CentreModel
from ._parameters import Init, RandomSource, Refine
from ._sklearn import ConvergenceWarning
from ._threads import count_threads

VERBOSE_LINES = {
    "seeded": "Initialization complete",
    "stepped": "Iteration {step}, inertia {inertia}.",
    "settled": "Converged at iteration {step}: strict convergence.",
    "within tolerance": "Converged at iteration {step}: center shift {shift} within tolerance {tolerance}.",
    "refined": "Refined to inertia {inertia}.",
}


def print_event(weight_unit: float, event: str, step: int, value: float, tolerance: float) -> None:
    print(VERBOSE_LINES[event].format(step=step, inertia=value * weight_unit, shift=value, tolerance=tolerance))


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
        "auto" caps the table of bounds and the narrow copy of X at 256 MiB each. True lifts both caps, and
        False keeps one lower bound a row.
    n_jobs : int or None, default=None
        The most threads to use. None and -1 mean every core that the process may use, -2 all but one.
    refine : {"auto", "thorough"} or None, default="auto"
        A search for a better optimum, from the best run; it never ends above that run's inertia. "auto" has a
        small budget of steps, and applies only if `init` is "k-means++" and the run converged. "thorough" has
        twenty times the budget, and applies to any start. Both give one column its exact optimum, if rows times
        clusters is at most 2**20. None is plain k-means++ and Lloyd.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 if X is float32 or a type of at most 16 bits, and otherwise float64.
    labels_ : ndarray of int32, shape (n_samples,)
        Always equal to ``predict(X)``.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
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
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomSource = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        precompute_distances: bool | Literal["auto"] = "auto",
        n_jobs: int | None = None,
        refine: Refine = "auto",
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

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. If this fails, the model stays as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Weights of at least 0. A row of weight 0 gets a label, and has no other effect.

        Returns
        -------
        self
        """
        data = check_data(X)
        rows, columns = data.matrix.shape
        k = parameters.check_clusters(self.n_clusters, data)
        weights, unit = check_weights(sample_weight, rows)
        options = self._check_options(k, unit)
        start, runs, seed = self._check_start(k, data)
        centres, labels = np.empty((k, columns), data.width), np.empty(rows, np.int32)
        try:
            inertia, steps, converged, used = bindings.fit(
                data.matrix, weights, start, centres, labels, runs, seed, *options
            )
        except bindings.BadValues as error:
            raise explain(error, data, None if isinstance(start, str) else start.reshape(-1, columns), "init") from None
        if used < k:
            warnings.warn(
                f"Number of distinct clusters ({used}) found smaller than n_clusters ({k}). "
                "Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.cluster_centers_, self.labels_ = centres, labels
        self.inertia_, self.n_iter_, self.converged_ = inertia * unit, steps, converged
        self._remember_columns(data)
        return self

    def _check_options(self, k: int, weight_unit: float) -> "bindings.FitOptions":
        parameters.check_flag("copy_x", self.copy_x)
        algorithm = parameters.check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan", "full"))
        if algorithm == "elkan" and k == 1:
            message = "algorithm='elkan' doesn't make sense for a single cluster, as there is no rival to rule out."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return (
            parameters.check_count("max_iter", self.max_iter),
            parameters.check_tolerance(self.tol),
            parameters.check_refine(self.refine),
            algorithm,
            *parameters.memory_caps(self.precompute_distances),
            count_threads(self.n_jobs),
            partial(print_event, weight_unit) if parameters.check_flag("verbose", self.verbose) else None,
        )

    def _check_start(self, k: int, data: Data) -> tuple[str | Array, int, int]:
        """The name of a seeding or each run's centres, the number of runs, and the seed."""
        automatic = isinstance(self.n_init, str) and self.n_init == "auto"
        runs = 10 if automatic else parameters.check_count("n_init", self.n_init)
        source = parameters.check_random_state(self.random_state)
        if isinstance(self.init, str):
            name = parameters.check_choice("init", self.init, ("k-means++", "random"))
            return name, 1 if automatic and name == "k-means++" else runs, parameters.draw_seed(source)
        if callable(self.init):
            start = parameters.call_init(self.init, runs, k, data, source)
        else:
            if not automatic and runs > 1:
                message = f"Explicit initial center position passed: performing only one init, not n_init={runs}."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            start, runs = parameters.check_start(self.init, k, data), 1
        return start, runs, parameters.draw_seed(source) if self.refine == "thorough" else 0
