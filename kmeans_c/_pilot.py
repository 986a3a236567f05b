"""Trial fits to a sample, which say what a typical cluster of the data is like."""

import numpy as np

from ._criteria import lacks_peak
from ._data import Array, Data
from ._fitting import Fitted, run_fit
from ._moments import calinski_harabasz, take_moments
from ._parameters import Settings
from ._silhouette import average, by_core

PILOT_KS = (2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 91, 128)
PILOT_ROWS = 5000


def draw_sample(data: Data, settings: Settings) -> Data:
    """Without its outermost hundredth, as a few far rows would pass for the only structure."""
    rows = np.flatnonzero(data.scaled_weights())
    if len(rows) > PILOT_ROWS:
        rows = np.sort(np.random.default_rng(settings.seed).choice(rows, PILOT_ROWS, replace=False))
    squares = take_moments(data.take(rows), np.zeros(len(rows), np.int32), 1, settings.threads).squares
    return data.take(rows[squares <= np.quantile(squares, 0.99, method="higher")])


def most_clusters(sample: Data) -> float:
    """With very few distinct rows in each cluster, or a few that hold its weight, a score rises whatever the groups."""
    weights, direction = sample.scaled_weights(), np.random.default_rng(0).random(sample.matrix.shape[1])
    distinct = min(len(np.unique(sample.matrix @ direction)), weights.sum() ** 2 / (weights @ weights))
    return float(min(1.5 * distinct**0.5, len(weights) - 1))


def choose_trial(sample: Data, trials: list[Fitted], threads: int) -> Array:
    """The labels of the fit with the top Calinski-Harabasz score or, if that has no peak, the top silhouette."""
    scores = [calinski_harabasz(take_moments(sample, fit.labels, len(fit.centres), threads)) for fit in trials]
    if lacks_peak(np.array(scores)):
        scores = [average(sample, by_core(sample, fit.labels, len(fit.centres), threads)) for fit in trials]
    return trials[np.argmax(scores)].labels


def typical_cluster(data: Data, settings: Settings) -> tuple[float, int]:
    """The median of the clusters' greatest standard deviations, and their number, in the best trial."""
    sample, settings = draw_sample(data, settings), settings._replace(start="k-means++", runs=1, refine="glance")
    most = most_clusters(sample)
    trials = [trial for k in PILOT_KS if k <= most and (trial := run_fit(sample, k, settings)).used > 1]
    best = choose_trial(sample, trials, settings.threads) if trials else np.zeros(sample.matrix.shape[0], np.int32)
    moments = take_moments(sample, best, int(best.max()) + 1, settings.threads, by_column=True)
    used = moments.weights > 0
    return float(np.median(np.sqrt(moments.column_squares.max(axis=1)[used] / moments.weights[used]))), int(used.sum())
