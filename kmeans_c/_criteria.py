"""What a whole curve over k says: the elbow, the gap statistic, and whether Calinski-Harabasz has a peak."""

from collections.abc import Iterator

import numpy as np

from ._data import Array, Data
from ._kmeans import KMeans
from ._metric import unit_centres
from ._moments import take_moments

REFERENCES = 10
REFERENCE_ROWS = 2000  # or 20 for each cluster, if that is more
REFERENCE_COLUMNS = 256


def lacks_peak(scores: Array) -> bool:
    """Calinski-Harabasz rises with k whatever the groups, if the rows lie along one line or few share a cluster."""
    scores = scores[~np.isnan(scores)]
    return len(scores) > 0 and bool(scores[-1] >= 0.9 * scores.max())


def find_elbow(ks: Array, inertias: Array, total: float) -> int:
    """The k where the inertia bends most on log-log axes, on which data without clusters gives a straight line.

    `total` is the inertia of one cluster.
    """
    if not inertias.all():
        return int(ks[inertias.argmin()])
    if ks[0] > 1:
        ks, inertias = np.r_[1, ks], np.r_[total, inertias]
    bends = np.diff(np.diff(np.log(inertias)) / np.diff(np.log(ks)))
    return int(ks[1 + bends.argmax()] if len(bends) else ks[-1])


def bounding_box(data: Data, sample: Array) -> tuple[Array, Array]:
    """The lower corner and the sides, in the columns whose sides are longest."""
    low, high = np.full(data.matrix.shape[1], np.inf), np.full(data.matrix.shape[1], -np.inf)
    for part in np.array_split(sample, min(len(sample), 1 + len(sample) * len(low) // 2**20)):
        rows = data.rows(part).astype(np.float64)
        rows = unit_centres(rows, "X") if data.cosine else rows
        low, high = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
    longest = np.argsort(low - high, kind="stable")[:REFERENCE_COLUMNS]
    return low[longest], (high - low)[longest]


def reference_errors(data: Data, order: Array, ks: Array, seed: int, threads: int) -> Iterator[Array]:
    """For each k, the mean squared error of fits to several sets of noise, drawn evenly from the rows' bounding box."""
    sample = order[: max(REFERENCE_ROWS, 20 * ks[-1])]
    (low, sides), rng = bounding_box(data, sample), np.random.default_rng(seed)
    noise = [low * data.cosine + sides * rng.random((len(sample), len(sides))) for _ in range(REFERENCES)]
    for k in ks:
        errors = np.zeros(REFERENCES)
        for index, rows in enumerate(noise if sides.any() and k < len(sample) else []):
            model = KMeans(k, random_state=seed, metric="cosine" if data.cosine else "euclidean", n_jobs=threads)
            errors[index] = take_moments(Data(rows, cosine=data.cosine), model.fit_predict(rows), k, threads).within()
        yield errors / len(sample)


def measure_gaps(errors: Array, references: Array) -> tuple[Array, Array]:
    """The gap statistic (Tibshirani, Walther and Hastie, 2001) and its standard error, for each k."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(references)
        return logs.mean(axis=1) - np.log(errors), logs.std(axis=1) * np.sqrt(1 + 1 / REFERENCES)


def choose_by_gap(ks: Array, gaps: Array, errors: Array) -> int:
    """The least k within a standard error of the greatest gap. The first local peak is often far too early."""
    best = np.nanargmax(gaps)
    return int(ks[np.argmax(gaps >= gaps[best] - errors[best])])
