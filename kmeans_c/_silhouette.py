"""Each row's silhouette, from its sums of distances; and the core's way to those."""

import numpy as np

from ._core import bindings
from ._data import Array, Data


def finish(data: Data, labels: Array, totals: Array, own: Array, other: Array) -> Array:
    """From each row's sum of distances to its own cluster, and its least mean distance to another."""
    # A row of weight 3 has two copies for company. One of weight 1 or less has none.
    company = totals[labels] - np.minimum(data.scaled_weights(), 1 / data.unit)
    own = np.divide(own, company, out=other.copy(), where=company > 0)
    greater = np.maximum(own, other)
    return np.asarray(np.divide(other - own, greater, out=np.zeros(len(own)), where=greater > 0))


def by_core(data: Data, labels: Array, k: int, threads: int) -> Array:
    """The values must be in range, as a fit or `check_range` shows."""
    rows, weights = len(labels), data.scaled_weights()
    order, totals = np.argsort(labels, kind="stable"), np.bincount(labels, weights, k)
    own, other = np.zeros(rows), np.full(rows, np.inf)
    bindings.sum_distances(data, order, labels[order], weights[order], own, other, totals, threads)
    own[order], other[order] = own.copy(), other.copy()
    blank = np.empty(rows, bool)
    if data.cosine and data.weights is not None and bindings.mark_zero_rows(data.matrix, blank, threads):
        own += blank * np.maximum(weights - 1 / data.unit, 0)  # a row of zeros is unlike even its copies
    return finish(data, labels, totals, own, other)


def draw_sample(data: Data, labels: Array, order: Array, size: int) -> Array:
    """The first rows of a random order that have weight, and one more if they all share a cluster."""
    order = order if data.weights is None else order[data.weights[order] > 0]
    differ = labels[order] != labels[order[0]]
    return order[:size] if differ[:size].any() else np.append(order[:size], order[differ.argmax()])


def average(data: Data, values: Array) -> float:
    return float(np.average(values, weights=data.weights))
