"""The choice of k in one call."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from tqdm.auto import tqdm

from . import _criteria, _silhouette
from . import _parameters as parameters
from ._data import Array, Data, Table
from ._forms import check_data
from ._kmeans import KMeans
from ._metric import prepare
from ._moments import calinski_harabasz, check_range, davies_bouldin, take_moments
from ._parameters import Metric, RandomSource
from ._tables import figure, tabulate
from ._threads import count_threads

USUAL_KS = range(2, 11)
TITLES = {
    "silhouette": "silhouette",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
    "elbow": "elbow",
    "gap": "gap",
}
SIGNS = {"silhouette": 1, "calinski_harabasz": 1, "davies_bouldin": -1}  # whether higher is better


@dataclass(repr=False, eq=False)
class Selection:
    """What `select_k` found. Printed, it is a table.

    Attributes
    ----------
    best_k : int
    best_model : KMeans
    criterion : str
        The one that decided.
    ks : ndarray of int
        Rising. The arrays below have a value for each.
    models : dict
        The fitted `KMeans` for each k.
    inertia, silhouette, calinski_harabasz, davies_bouldin : ndarray
        A score is NaN where it has no meaning: for one cluster, or one for each row.
    gap, gap_error : ndarray or None
        Only if the criterion is "gap".
    choices : dict
        The k that each criterion prefers.
    silhouette_rows : int
        How many rows the silhouette saw.
    notes : list of str
        Reasons to look past `best_k`.

    Examples
    --------
    >>> from kmeans_c import select_k
    >>> select_k([[0], [1], [10], [11], [20], [21]], [2, 3, 4]).inertia
    array([101.5,   1.5,   1. ])
    """

    criterion: str
    ks: Array
    models: dict[int, KMeans]
    inertia: Array
    silhouette: Array
    calinski_harabasz: Array
    davies_bouldin: Array
    gap: Array | None
    gap_error: Array | None
    choices: dict[str, int]
    silhouette_rows: int
    notes: list[str]

    @property
    def best_k(self) -> int:
        return self.choices[self.criterion]

    @property
    def best_model(self) -> KMeans:
        return self.models[self.best_k]

    def __repr__(self) -> str:
        names = [name for name in ("inertia", *SIGNS, "gap") if getattr(self, name) is not None]
        rows = [
            [
                f"{'* ' if k == self.best_k else ''}{k}",
                *(figure(getattr(self, name)[index]) for name in names),
                ", ".join(TITLES[name] for name, choice in self.choices.items() if choice == k),
            ]
            for index, k in enumerate(self.ks)
        ]
        table = tabulate(["k", *(TITLES.get(name, name) for name in names), "chosen by"], rows)
        notes = [f"The best k is {self.best_k}, by the {TITLES[self.criterion]} criterion.", *self.notes]
        return "\n".join([table, "", *(textwrap.fill(note, 100, break_on_hyphens=False) for note in notes)])


def check_ks(ks: Any, data: Data) -> Array:
    if not isinstance(ks, Iterable):
        raise parameters.refuse("ks", ks, "the numbers of clusters to try, such as range(2, 11)")
    if ks is USUAL_KS:
        ks = ks[: max(1, data.counted_rows() - 2)]
    distinct = set()
    for k in ks:
        if not parameters.is_integer(k) or not 1 <= k <= data.counted_rows():
            raise ValueError(f"Each k in ks must be an integer from 1 to the {data.counted_rows()} rows, not {k!r}.")
        distinct.add(int(k))
    if not distinct:
        raise parameters.refuse("ks", ks, "at least one number of clusters")
    return np.array(sorted(distinct))


def score_model(data: Data, model: KMeans, order: Array, sample_size: int, threads: int) -> list[float]:
    """The mean squared error about the clusters' means and about one mean, then the three scores."""
    labels, k = model.labels_, model.n_clusters
    moments = take_moments(data, labels, k, threads)
    within, weight = moments.within(), moments.weights.sum()
    errors = [within / weight, (within + moments.between()) / weight]
    if not 1 < np.count_nonzero(moments.weights) < len(order):
        return [*errors, math.nan, math.nan, math.nan]
    if sample_size < len(order):
        sample = _silhouette.draw_sample(data, labels, order, sample_size)
        data, labels = data.take(sample), labels[sample]
    silhouette = _silhouette.average(data, _silhouette.by_core(data, labels, k, threads))
    return [*errors, silhouette, calinski_harabasz(moments), davies_bouldin(moments, threads)]


def decide(choices: dict[str, int], calinski_harabasz: Array) -> str:
    """The criterion that "auto" follows."""
    overruled = _criteria.lacks_peak(calinski_harabasz) and choices["elbow"] == choices["silhouette"]
    return "silhouette" if overruled and choices["elbow"] != choices["calinski_harabasz"] else "calinski_harabasz"


def write_notes(result: Selection, rows: int) -> list[str]:
    notes, ks, best = [], result.ks, result.best_k
    if others := [f"{TITLES[name]} prefers {k}" for name, k in result.choices.items() if k != best]:
        notes.append(f"The criteria disagree: {', '.join(others)}. The top score is not always the useful answer.")
    # An elbow needs a k on each side of it.
    if best >= ks[-2 if result.criterion == "elbow" and len(ks) > 1 else -1]:
        notes.append(f"{best} is at the upper edge of the range: a greater k may do better.")
    elif best == ks[0] > 1:
        advice = "the rows may have no clusters at all" if best == 2 else "a smaller k may do better"
        notes.append(f"{best} is at the lower edge of the range: {advice}.")
    if result.silhouette_rows < rows:
        notes.append(f"The silhouette is from a random sample of {result.silhouette_rows:,} of the {rows:,} rows.")
    return notes


def select_k(
    X: Table,
    ks: Iterable[int] = USUAL_KS,
    *,
    criterion: str = "auto",
    random_state: RandomSource = None,
    sample_weight: ArrayLike | None = None,
    metric: Metric = "euclidean",
    sample_size: int | None = 10_000,
    n_jobs: int | None = None,
    progress: bool = False,
    **params: Any,
) -> Selection:
    """Fit `KMeans` for each k, score the fits, and choose one.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    ks : iterable of int, default=range(2, 11)
        The default stops short of the number of rows.
    criterion : {"auto", "calinski_harabasz", "silhouette", "davies_bouldin", "elbow", "gap"}, default="auto"
        "auto" is Calinski-Harabasz, unless that has no clear peak while the silhouette and the elbow agree. "elbow" is
        the sharpest bend of the inertia on log-log axes. "gap" sets the inertia against that of noise; it takes ten
        more fits for each k, and is the only one that can prefer k=1.
    random_state : int, RandomState, Generator or None, default=None
        With an int, each model is the one that ``KMeans(k, random_state=random_state)`` gives.
    sample_weight : array-like of shape (n_samples,), optional
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", so is the silhouette; the other scores are those of the rows at unit length. Rows of zeros count
        in none of them.
    sample_size : int or None, default=10_000
        The most rows that the silhouette sees. They are the same for each k. None means all.
    n_jobs : int or None, default=None
    progress : bool, default=False
        Whether to show a tqdm bar, which counts the ks.
    **params
        Other parameters of `KMeans`, such as `refine` or `n_init`.

    Returns
    -------
    Selection

    Examples
    --------
    >>> from kmeans_c import select_k
    >>> result = select_k([[0], [1], [2], [10], [11], [12], [20], [21], [22]], range(2, 6))
    >>> result.best_k, sorted(result.best_model.cluster_centers_.tolist())
    (3, [[1.0], [11.0], [21.0]])
    """
    threads = count_threads(n_jobs)
    data = prepare(check_data(X, threads), sample_weight, metric, threads)
    tried, criterion = check_ks(ks, data), parameters.check_choice("criterion", criterion, ("auto", *TITLES))
    seed = parameters.draw_seed(parameters.check_random_state(random_state))
    order = np.random.default_rng(seed).permutation(np.flatnonzero(data.scaled_weights()))
    seen = len(order) if sample_size is None else min(parameters.check_count("sample_size", sample_size), len(order))
    check_range(data, threads)
    if take_moments(data, np.zeros(data.matrix.shape[0], np.int32), 1, threads).within() == 0:
        raise ValueError("Every row of X that counts is the same, so there is only one cluster.")

    references = _criteria.reference_errors(data, order, tried, seed, threads)
    models, scores, noise = {}, [], []
    for k in (
        tqdm(tried.tolist(), "select_k", unit="k") if parameters.check_flag("progress", progress) else tried.tolist()
    ):
        models[k] = KMeans(k, random_state=seed, metric=metric, n_jobs=n_jobs, **params)
        models[k].fit(data.matrix, sample_weight=sample_weight)._remember_columns(data)
        scores.append(score_model(data, models[k], order, seen, threads))
        if criterion == "gap":
            noise.append(next(references))

    errors, totals, *curves = np.array(scores).T
    choices = {
        name: int(tried[np.nanargmax(sign * curve)])
        for (name, sign), curve in zip(SIGNS.items(), curves, strict=True)
        if not np.isnan(curve).all()
    }
    choices["elbow"] = _criteria.find_elbow(tried, errors, totals[0])
    gap, gap_error = _criteria.measure_gaps(errors, np.array(noise)) if noise else (None, None)
    if gap is not None and gap_error is not None and not np.isnan(gap).all():
        choices["gap"] = _criteria.choose_by_gap(tried, gap, gap_error)
    criterion = decide(choices, curves[1]) if criterion == "auto" else criterion
    if criterion not in choices:
        raise ValueError(
            f"No k in ks has a {TITLES[criterion]} score: it needs at least 2 clusters, and fewer than rows."
        )
    inertia = np.array([model.inertia_ for model in models.values()])
    result = Selection(
        criterion, tried, models, inertia, curves[0], curves[1], curves[2], gap, gap_error, choices, seen, []
    )
    result.notes = write_notes(result, len(order))
    return result
