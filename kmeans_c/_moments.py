"""The means of given clusters and the spread about them, and the two scores that follow from those."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ._core import bindings
from ._data import Array, Data
from ._faults import explain

TABLE_VALUES = 1 << 20  # distances held at a time


@dataclass
class Moments:
    """Weights are in the data's `unit`. A cluster of no weight has a mean of zeros."""

    data: Data
    labels: Array
    weights: Array  # of the clusters
    means: Array
    squares: Array  # each row's squared distance from its mean
    column_squares: Array  # for each cluster and column, the weighted sum of squares; empty unless it was asked for

    def sum_by_cluster(self, values: Array) -> Array:
        weighted = values if self.data.weights is None else values * self.data.weights
        return np.bincount(self.labels, weighted, len(self.means))

    def offsets(self) -> Array:
        """From the mean of all rows to each cluster's. Going by one of them keeps a huge constant column exact."""
        offsets: Array = self.means - self.means[self.weights.argmax()]
        offsets -= np.einsum("j,jc->c", self.weights / self.weights.sum(), offsets)
        return offsets

    def within(self) -> float:
        return float((self.squares if self.data.weights is None else self.squares * self.data.weights).sum())

    def between(self) -> float:
        offsets = self.offsets()
        return float((self.weights * np.einsum("jc,jc->j", offsets, offsets)).sum())


def check_range(data: Data, threads: int) -> None:
    """One pass of distances meets every value that is not finite, or is too large or too small."""
    rows = data.matrix.shape[0]
    origin = np.zeros((1, data.matrix.shape[1])) if data.cosine else data.rows(np.zeros(1, np.intp))
    try:
        bindings.assign(data, origin, None, np.empty(rows, np.int32), None, True, threads)
    except bindings.BadValues as error:
        raise explain(error, data) from None


def take_moments(data: Data, labels: Array, k: int, threads: int, *, by_column: bool = False) -> Moments:
    rows, columns = data.matrix.shape
    weights, means, squares = np.empty(k), np.empty((k, columns)), np.empty(rows)
    column_squares = np.zeros((k * by_column, columns))
    try:
        bindings.take_moments(data, labels, weights, means, squares, column_squares if by_column else None, threads)
    except bindings.BadValues as error:
        raise explain(error, data) from None
    return Moments(data, labels, weights, means, squares, column_squares)


def count_observations(data: Data) -> float:
    """A weight above 1 repeats its row. A lesser one only says how much the row counts."""
    if data.weights is None:
        return float(data.matrix.shape[0])
    return float(np.maximum(data.weights[data.weights > 0], 1 / data.unit).sum()) * data.unit


def calinski_harabasz(moments: Moments) -> float:
    within, between, k = moments.within(), moments.between(), np.count_nonzero(moments.weights)
    if within == 0:
        return math.inf if between else 1.0
    return float(between / within * (count_observations(moments.data) - k) / (k - 1))


def gaps_between(means: Array, threads: int) -> Iterator[tuple[slice, Array]]:
    """The distances from all the means (rows) to a block of them, with infinity from each to itself."""
    step = max(1, TABLE_VALUES // len(means))
    for first in range(0, len(means), step):
        some = slice(first, first + step)
        gaps = np.empty((len(means), len(means[some])))
        # The core lays out the centres afresh in each call, so they should be the few.
        bindings.transform(Data(means), means[some], gaps, threads)
        np.fill_diagonal(gaps[first:], np.inf)
        yield some, gaps


def davies_bouldin(moments: Moments, threads: int) -> float:
    used = np.flatnonzero(moments.weights)
    means = moments.means if len(used) == len(moments.means) else moments.means[used]
    spreads, total = moments.sum_by_cluster(np.sqrt(moments.squares))[used] / moments.weights[used], 0.0
    for some, gaps in gaps_between(means, threads):
        if not gaps.all():
            return math.inf
        total += ((spreads[:, None] + spreads[some]) / gaps).max(axis=0).sum()
    return float(total / len(used))
