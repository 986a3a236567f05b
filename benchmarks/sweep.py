"""Random shapes of data, each fixed by its number."""

from typing import Any

import numpy as np
from scipy import sparse

# Limits that keep the peers' runs to seconds.
MOST_VALUES = 6e7
MOST_PRODUCTS = 5e9
MOST_PAIRS = 2e8


def log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def sparse_rows(rng: np.random.Generator, rows: int, columns: int, length: int, groups: int) -> Any:
    """Unit rows of words with Zipf's frequencies. Half of a row's words are those of its group."""
    words = np.exp(rng.uniform(0, np.log(columns), (rows, length))).astype(np.int32)
    offsets = rng.integers(columns, size=groups)[rng.integers(groups, size=(rows, 1))]
    words[:, ::2] = (words[:, ::2] + offsets) % columns
    starts = length * np.arange(rows + 1, dtype=np.int32)
    X = sparse.csr_matrix((rng.random(words.size) + 0.1, words.ravel(), starts), shape=(rows, columns))
    X.sum_duplicates()
    return sparse.csr_matrix(X.multiply(1 / sparse.linalg.norm(X, axis=1)[:, None]))


def shape(number: int) -> tuple[Any, int, str]:
    """The data, its number of clusters, and a description."""
    rng = np.random.default_rng([2027, number])
    is_sparse, clustered = number % 5 == 4, number % 2 == 0
    while True:
        rows, k = log_uniform(rng, 100, 2e6), log_uniform(rng, 2, 4096)
        length = log_uniform(rng, 3, 500) if is_sparse else log_uniform(rng, 1, 1500)
        columns = log_uniform(rng, 20 * length, 2e5) if is_sparse else length
        values, products = rows * length * (8 if is_sparse else 1), rows * length * k * (8 if is_sparse else 1)
        if (
            4 * k <= rows
            and max(values, 3 * k * columns) < MOST_VALUES
            and products < MOST_PRODUCTS
            and rows * k < MOST_PAIRS
        ):
            break
    groups = log_uniform(rng, max(2, k / 4), 2 * k) if clustered else 1
    if is_sparse:
        X = sparse_rows(rng, rows, columns, length, groups)
    elif clustered:
        X = rng.uniform(-10, 10, (groups, columns))[rng.integers(groups, size=rows)]
        X += rng.normal(0, rng.choice([1, 4]), X.shape)
    else:
        X = rng.choice([rng.random, rng.standard_normal])((rows, columns))
    X = X.astype(rng.choice(["float32", "float64"]))
    size = f"{rows:,} x {columns:,}" + (f" CSR, {X.nnz / rows:.0f} a row" if is_sparse else "")
    return X, k, f"{size}, {X.dtype}, k={k}, {'clustered' if clustered else 'structureless'}"
