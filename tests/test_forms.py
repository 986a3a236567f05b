"""Data as users hold it gives the result of a clean array."""

import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from doors import DOORS, FITS
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, bits, blobs
from scipy import sparse

from kmeans_c import KMeans

X = np.maximum(blobs(400, 9, 4, spread=2), 0).round()
X[3] = 0
NAMES = list("abcdefghi")

each_door = pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
each_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def unaligned(X):
    array = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    array[:] = X
    return array


DENSE_FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "objects": lambda X: X.astype(object),
    "decimals": lambda X: [[Decimal(value) for value in row] for row in X],
    "long double": lambda X: X.astype(np.longdouble),
    "nothing masked": np.ma.masked_invalid,
    "pandas": pd.DataFrame,
    "pandas mixed": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: "uint8", 3: object}),
    "pandas nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "polars mixed": lambda X: pl.DataFrame(X, schema=NAMES).cast({"a": pl.Int8, "b": pl.Decimal(9, 2)}),
}


@each_door
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_dense_forms_give_the_bits_of_the_array(door, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    expected = door(X)
    for name, form in (DENSE_FORMS | {"file": lambda _: np.load(tmp_path / "rows.npy", mmap_mode="r")}).items():
        for found, wanted in zip(door(form(X)), expected, strict=True):
            assert_array_equal(found, wanted, name)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 9), (511, 7), (513, 8), (1025, 17), (20_000, 9)])
def test_any_strides_are_read_on_any_number_of_threads(dtype, rows, columns):
    table = np.random.default_rng(0).integers(200, size=(2 * columns, rows)).astype(dtype).T
    model = KMeans.from_centers(np.eye(columns), n_jobs=3)
    for view in table[:, :columns], table[::-1, ::-2], np.broadcast_to(table[0, :columns], (rows, columns)):
        assert_array_equal(model.transform(view), model.transform(view.copy()))


def test_a_long_frame_of_mixed_columns_is_copied_once():
    rows = np.tile(X, (50, 1))
    frame, model = pd.DataFrame(rows).astype({0: int}), KMeans.from_centers(X[:5])
    tracemalloc.start()
    labels, peak = model.predict(frame), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(labels, model.predict(rows))
    assert peak < 1.3 * rows.nbytes


def with_wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def with_unsorted_indices(X):
    flipped = sparse.csr_array(X[:, ::-1])
    return sparse.csr_array((flipped.data, X.shape[1] - 1 - flipped.indices, flipped.indptr), X.shape)


def with_duplicates(X):
    half = sparse.csr_array(X / 2)
    return sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), X.shape)


SPARSE_FORMS = [
    *(with_wide_indices, with_unsorted_indices, with_duplicates, lambda X: with_duplicates(X).tocoo()),
    *(sparse.csr_matrix, sparse.csr_array, sparse.csc_matrix, sparse.csc_array, sparse.coo_matrix, sparse.coo_array),
    *(sparse.lil_array, sparse.dok_array, sparse.bsr_array),
]


@each_door
def test_sparse_forms_give_the_dense_result_and_stay_unchanged(door):
    expected = door(X)
    for form in SPARSE_FORMS:
        matrix = form(X)
        before = pickle.dumps(matrix)
        for found, wanted in zip(door(matrix), expected, strict=True):
            assert_allclose(found, wanted, rtol=1e-10, atol=1e-12, err_msg=form.__name__)
        assert pickle.dumps(matrix) == before


@each_door
def test_other_number_types_give_the_result_of_floats(door):
    for dtype, width in [("?", "f4"), ("u1", "f4"), ("i2", "f4"), ("f2", "f4"), ("i4", "f8"), ("u8", "f8")]:
        rows = X.astype(dtype)
        for storage in STORAGES[: 1 if dtype == "f2" else 2]:
            for found, wanted in zip(door(storage(rows)), door(storage(rows.astype(width))), strict=True):
                assert_allclose(found, wanted, rtol=1e-7, err_msg=dtype)


def test_a_sparse_matrix_with_no_values_is_one_point():
    model = KMeans(1).fit(sparse.csr_array((40, 3)))
    assert (model.cluster_centers_.tolist(), model.inertia_) == ([[0, 0, 0]], 0)


@pytest.mark.parametrize("columns", [3, 5, 9])
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "f2", "f4", "u4", "i4", "u8", "i8"])
def test_small_types_are_fitted_as_float32_and_wide_integers_as_float64(dtype, columns):
    rows = (X[:, :columns] * (9 if dtype[0] in "u?" else -9)).astype(dtype)
    width = np.float32 if dtype in ("?", "u1", "i1", "u2", "i2", "f2", "f4") else np.float64
    model = KMeans(2, random_state=0).fit(rows)
    assert model.cluster_centers_.dtype == model.transform(rows).dtype == width
    assert bits(model) == bits(KMeans(2, random_state=0).fit(rows.astype(width)))
    if dtype != "f2":
        assert_array_equal(model.predict(sparse.csr_array(rows)), model.labels_)


def test_every_finite_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    model = KMeans(1).fit([[-70000.0]])
    assert_array_equal(model.transform(halves[:, None])[:, 0], halves.astype(np.float64) + 70000)


@each_fit
@pytest.mark.parametrize(("fitted", "given"), [("f4", "f8"), ("f8", "f4")])
def test_a_model_predicts_rows_of_the_other_width(fit, fitted, given):
    model = fit(X.astype(fitted))
    for storage in STORAGES:
        assert_array_equal(model.predict(storage(X.astype(given))), model.labels_)


@pytest.mark.parametrize("fit", [fit for name, fit in FITS.items() if name != "k_means"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_are_kept_and_checked(fit, frame):
    def table(names):
        return frame(dict(zip(names, X.T, strict=True)))

    model = fit(table(NAMES))
    assert model.feature_names_in_.tolist() == NAMES
    with pytest.raises(ValueError, match="same order"):
        model.predict(table(NAMES[::-1]))
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- z\n.*missing:\n- i\n"):
        model.predict(table("abcdefghz"))
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.predict(table(NAMES))
