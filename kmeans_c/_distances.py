"""Silhouettes by the metrics that the core lacks, or from a table, a block of distances at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.spatial.distance import cdist

from ._data import Array, Data
from ._faults import check_finite
from ._silhouette import finish

type Block = Callable[[slice, slice], Any]  # the distances from some rows to some others

BLOCK_VALUES = 1 << 19
SPARSE_ROWS = 8  # a block is as wide as all its rows' columns together
SCIPY_NAMES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
SCIPY_OPTIONS = {"p", "w", "V", "VI"}
BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def by_blocks(data: Data, labels: Array, k: int, block: Block, step: int, most: int) -> Array:
    """A block is from at most `step` rows to at most `most`."""
    rows, weights = len(labels), data.scaled_weights()
    totals = np.bincount(labels, weights, k)
    step = max(1, min(step, BLOCK_VALUES // min(rows, most), BLOCK_VALUES // k))
    membership = sparse.csr_array((weights, labels, np.arange(rows + 1)), shape=(rows, k), copy=True)
    membership.eliminate_zeros()  # a row of no weight may be at a distance of NaN
    parts = [(part, membership[part]) for first in range(0, rows, most) for part in [slice(first, first + most)]]
    own, other = np.empty(rows), np.empty(rows)
    for first in range(0, rows, step):
        some = slice(first, first + step)
        sums: Any = sum(block(some, part) @ members for part, members in parts)
        sums = sums.toarray() if sparse.issparse(sums) else sums
        sums[(weights[some] == 0) & ~np.isfinite(sums).all(axis=1)] = 0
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
    def block(some: slice, _: slice) -> Any:
        return data.matrix[some].astype(np.float64, copy=False)

    return by_blocks(data, labels, k, block, len(labels), len(labels))


def by_sparse_manhattan(data: Data, labels: Array, k: int) -> Array:
    def block(some: slice, others: slice) -> Array:
        left, right, unused = matrix[some], matrix[others], np.ones(matrix.shape[1])
        used = np.unique(left.indices)
        unused[used] = 0
        inside = cdist(left[:, used].toarray(), right[:, used].toarray(), "cityblock") if len(used) else 0
        return np.asarray(np.zeros((left.shape[0], 1)) + inside + abs(right) @ unused)

    matrix = sparse.csr_array(data.matrix).astype(np.float64, copy=False)
    most = max(1, BLOCK_VALUES * len(labels) // (SPARSE_ROWS * matrix.nnz + 1))
    return by_blocks(data, labels, k, block, SPARSE_ROWS, most)


def haversine(some: Array, others: Array) -> Array:
    """The angles between places, each a latitude and a longitude in radians."""
    if some.shape[1] != 2:
        raise ValueError('metric="haversine" needs two columns: latitude and longitude, in radians.')
    north, east = np.sin((some.T[:, :, None] - others.T[:, None, :]) / 2) ** 2
    return np.asarray(2 * np.arcsin(np.sqrt((north + np.cos(some[:, :1]) * np.cos(others[:, 0]) * east).clip(0, 1))))


def by_scipy(data: Data, labels: Array, k: int, metric: Any, options: dict[str, Any]) -> Array:
    def dense(part: slice) -> Array:
        rows = data.matrix[part]
        return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, bool if is_boolean else np.float64)

    def block(some: slice, others: slice) -> Array:
        pair = dense(some), dense(others)
        distances: Array = haversine(*pair) if metric == "haversine" else cdist(*pair, metric, **options)
        if some.start >= others.start:
            np.fill_diagonal(distances[:, some.start - others.start :], 0)
        else:
            np.fill_diagonal(distances[others.start - some.start :], 0)
        return distances

    if isinstance(metric, str):
        metric = SCIPY_NAMES.get(metric, metric)
        metric = "sqeuclidean" if metric == "euclidean" and options.pop("squared", False) else metric
        if unknown := sorted(options.keys() - SCIPY_OPTIONS):
            raise TypeError(f"{unknown[0]!r} is not a parameter of this function, nor of metric={metric!r}.")
    if metric == "cityblock" and sparse.issparse(data.matrix) and not options:
        return by_sparse_manhattan(data, labels, k)
    is_boolean = metric in BOOLEAN_METRICS
    # SciPy would take these from each block alone. Their scale has no effect on a silhouette.
    if metric == "seuclidean" and "V" not in options:
        options["V"] = [np.cov(column, aweights=data.weights, ddof=0) for column in dense(slice(None)).T]
    if metric == "mahalanobis" and "VI" not in options:
        options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(dense(slice(None)).T, aweights=data.weights, ddof=0)))
    most = max(1, BLOCK_VALUES // data.matrix.shape[1])
    return by_blocks(data, labels, k, block, most, most)
