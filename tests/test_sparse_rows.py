"""CSR rows are read where they lie, several values at a time, so a row must owe nothing to its neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracle import assert_nearest, blobs
from scipy import sparse

from kmeans_c import KMeans


def rows_of_lengths(rng, longest, columns=40, rows=200):
    """From empty to `longest`, with columns in no order."""
    lengths = rng.integers(longest + 1, size=rows)
    indices = np.concatenate([rng.permutation(columns)[:length] for length in lengths]).astype(np.int32)
    offsets = np.r_[0, lengths.cumsum()].astype(np.int32)
    return sparse.csr_array((rng.uniform(1, 9, len(indices)), indices, offsets), shape=(rows, columns))


def scaled(X, factors, dtype):
    values = X.data * np.repeat(factors, np.diff(X.indptr))
    return sparse.csr_array((values.astype(dtype), X.indices, X.indptr), shape=X.shape)


@pytest.mark.parametrize("k", [2, 3, 5, 9, 17, 40])
@pytest.mark.parametrize("longest", [1, 3, 4, 5, 8, 9, 13, 40])
def test_rows_of_each_length_beside_huge_and_tiny_ones(longest, k):
    rng = np.random.default_rng([longest, k])
    X, centres = rows_of_lengths(rng, longest), rng.normal(size=(k, 40))
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)  # so that the dot products alone decide
    for dtype, odd in [("f8", [1e-100, 1e100]), ("f4", [1e-40, 1e37]), ("i8", [0, 1e17]), ("u1", [0, 20])]:
        table = scaled(X, rng.choice([1, *odd], 200, p=[0.96, 0.02, 0.02]), dtype)
        labels = KMeans.from_centers(centres).predict(table)
        assert_nearest(table.toarray(), centres, labels)
        table.indices, table.indptr = table.indices.astype(np.int64), table.indptr.astype(np.int64)
        assert_array_equal(KMeans.from_centers(centres).predict(table), labels)


@pytest.mark.parametrize("k", [2, 7, 20])
@pytest.mark.parametrize("longest", [3, 30])
@pytest.mark.parametrize(("dtype", "power"), [("f8", 250), ("f8", 25), ("f4", 36)])
def test_the_cosine_ignores_a_row_s_scale(dtype, power, longest, k):
    rng = np.random.default_rng([longest, k])
    X, centres = rows_of_lengths(rng, longest), rng.normal(size=(k, 40))
    labels = KMeans.from_centers(centres, metric="cosine").predict(
        scaled(X, 10 ** rng.uniform(-power, power, 200), dtype)
    )
    assert_array_equal(labels, (X @ (centres.T / np.linalg.norm(centres, axis=1))).argmax(axis=1))


@pytest.mark.parametrize("offset", [0, 0.3, 1e9], ids=["variance from lengths", "either", "variance measured"])
@pytest.mark.parametrize("tol", [1e-1, 1e-2, 1e-3])
def test_tol_ends_a_fit_at_the_step_where_it_ends_a_dense_one(tol, offset):
    X, weights = blobs(3000, 12, 1), np.random.default_rng(0).random(3000)
    X += offset - X.mean(axis=0)
    model = KMeans(9, init=X[:9], tol=tol)
    steps = [model.fit(table, sample_weight=weights).n_iter_ for table in (X, sparse.csr_array(X))]
    assert 1 < steps[0] == steps[1] < model.set_params(tol=0).fit(X, sample_weight=weights).n_iter_


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("row", [0, 1, 9_999, 10_000, 31_234, 59_999])
def test_each_thread_s_share_of_the_indices_is_checked(row, index_type):
    model = KMeans.from_centers(np.eye(4)).set_params(n_jobs=3)

    def table(columns=(0, 1, 2), end=3 * row + 3):
        X = sparse.csr_array(np.tile([3.0, 2, 2, 0], (60_000, 1)))
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        X.indices[3 * row : 3 * row + 3], X.indptr[row + 1] = columns, end
        return X

    assert model.predict(table((3, 1, 2)))[row] == 3
    assert model.predict(table((0, 2, 2)))[row] == 2  # as repeats add up
    for X in table((0, 1, 4)), table((0, 4, 2)), table((0, -1, 2)), table(end=3 * row - 1), table(end=10**9):
        with pytest.raises(ValueError, match="damaged sparse matrix"):
            model.predict(X)
