"""Each row's silhouette, from the core's distances, SciPy's, or a table of them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ._core import bindings
from ._data import Array, Data, check_finite
from ._moments import check_range

Block: TypeAlias = Callable[[slice, slice], Any]  # the distances from some rows to some others

BLOCK_VALUES = 1 << 19
SCIPY_NAMES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def finish(data: Data, labels: Array, totals: Array, own: Array, other: Array) -> Array:
    """From each row's sum of distances to its own cluster, and its least mean distance to another."""
    # A row of weight 3 has two copies for company. One of weight 1 or less has none.
    company = totals[labels] - np.minimum(data.scaled_weights(), 1 / data.unit)
    own = np.divide(own, company, out=other.copy(), where=company > 0)
    greater = np.maximum(own, other)
    return np.asarray(np.divide(other - own, greater, out=np.zeros(len(own)), where=greater > 0))


def by_core(data: Data, labels: Array, k: int, threads: int) -> Array:
    check_range(data, threads)
    rows, weights = len(labels), data.scaled_weights()
    order, totals = np.argsort(labels, kind="stable"), np.bincount(labels, weights, k)
    own, other = np.zeros(rows), np.full(rows, np.inf)
    bindings.sum_distances(data, order, labels[order], weights[order], own, other, totals, threads)
    own[order], other[order] = own.copy(), other.copy()
    return finish(data, labels, totals, own, other)


def by_blocks(data: Data, labels: Array, k: int, block: Block, most: int) -> Array:
    """A block has at most `most` rows on each side."""
    rows, weights = len(labels), data.scaled_weights()
    totals = np.bincount(labels, weights, k)
    step = max(1, min(most, BLOCK_VALUES // min(rows, most), BLOCK_VALUES // k))
    membership = sparse.csr_array((weights, labels, np.arange(rows + 1)), shape=(rows, k))
    parts = [(part, membership[part]) for first in range(0, rows, most) for part in [slice(first, first + most)]]
    own, other = np.empty(rows), np.empty(rows)
    for first in range(0, rows, step):
        some = slice(first, first + step)
        sums: Any = sum(block(some, part) @ members for part, members in parts)
        sums = sums.toarray() if sparse.issparse(sums) else sums
        if not np.isfinite(sums).all():
            row = first + np.isfinite(sums).all(axis=1).argmin()
            raise ValueError(f"A distance from or to row {row} is NaN or infinite. Does the metric suit the rows?")
        at_own = np.arange(len(sums)), labels[some]
        own[some], sums[at_own] = sums[at_own], np.inf
        other[some] = (sums[:, totals > 0] / totals[totals > 0]).min(axis=1)
    return finish(data, labels, totals, own, other)


def check_distance_table(table: Any) -> None:
    if table.shape[0] != table.shape[1]:
        raise ValueError(f'metric="precomputed" needs a square table of distances, but X has the shape {table.shape}.')
    check_finite(table, "X")
    slack = 100 * np.finfo(table.dtype).eps if table.dtype.kind == "f" else 0
    if (abs(table.diagonal()) > slack).any():
        raise ValueError(
            "The precomputed distance matrix contains non-zero elements on the diagonal. Use np.fill_diagonal(X, 0)."
        )
    values = table.data[: table.nnz] if sparse.issparse(table) else table
    if values.size and values.min() < -slack:
        raise ValueError("Negative values in data passed as precomputed distances. Are they similarities?")


def by_table(data: Data, labels: Array, k: int) -> Array:
    return by_blocks(data, labels, k, lambda some, _: data.matrix[some].astype(np.float64, copy=False), len(labels))


def by_scipy(data: Data, labels: Array, k: int, metric: Any, options: dict[str, Any]) -> Array:
    from scipy.spatial.distance import cdist  # late, to keep the import of the package short

    def dense(part: slice) -> Array:
        rows = data.matrix[part]
        return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, bool if is_boolean else np.float64)

    def block(some: slice, others: slice) -> Array:
        distances: Array = cdist(dense(some), dense(others), metric, **options)
        if some.start >= others.start:
            np.fill_diagonal(distances[:, some.start - others.start :], 0)
        else:
            np.fill_diagonal(distances[others.start - some.start :], 0)
        return distances

    check_finite(data.matrix, "X", data.columns)
    is_boolean = metric in BOOLEAN_METRICS
    metric = SCIPY_NAMES.get(metric, metric) if isinstance(metric, str) else metric
    # SciPy would take these from each block alone.
    if metric == "seuclidean" and "V" not in options:
        options["V"] = dense(slice(None)).var(axis=0, ddof=1)
    if metric == "mahalanobis" and "VI" not in options:
        options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(dense(slice(None)).T))).T
    return by_blocks(data, labels, k, block, max(1, BLOCK_VALUES // data.matrix.shape[1]))


def draw_sample(data: Data, labels: Array, order: Array, size: int) -> Array:
    """The first rows of a random order that have weight, and one more if they all share a cluster."""
    order = order if data.weights is None else order[data.weights[order] > 0]
    differ = labels[order] != labels[order[0]]
    return order[:size] if differ[:size].any() else np.append(order[:size], order[differ.argmax()])


def average(data: Data, values: Array) -> float:
    return float(np.average(values, weights=data.weights))
