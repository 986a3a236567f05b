"""Bad input gets an error that names the cause, and harms nothing."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import STORAGES, bits, blobs
from scipy import sparse

from kmeans_c import KMeans, NotFittedError, kmeans_plusplus

X = blobs(100, 2, 3)
DAYS = [datetime.date(2020, 1, 1 + i % 28) for i in range(100)]


def holding(value, rows=X, at=(57, 1)):
    rows = rows.astype(rows.dtype if isinstance(value, float) else object)
    rows[at] = value
    return rows


def damaged(form, part, at, value):
    matrix = form(X)
    getattr(matrix, part)[at] = value
    return matrix


BAD_ROWS = {
    "NaN in row 57, column 'income'": pd.DataFrame(holding(np.nan), columns=["age", "income"]),
    "NaN.* in row 2, column 'b'": pd.DataFrame({"a": [1, 2, 3], "b": pd.array([1, 2, None], "Int64")}),
    "NaN.* in row 1, column 'b'": pd.DataFrame({"a": [1, 2, 3], "b": pd.array([True, None, False], "boolean")}),
    "NaN in row 0, column 'b'": pl.DataFrame({"a": [1.0, 2, 3], "b": [None, 1, 2]}),
    "NaN in row 57, column 1": holding(None),
    "infinity.* in row 57, column 1": holding(np.inf, X.astype(np.float16)),
    "masked value in row 57, column 1": np.ma.masked_invalid(holding(np.nan)),
    "masked value in row 5, column 0": list(np.ma.masked_equal(holding(-999.0, X, (5, 0)), -999)),
    "text in row 57, column 1: '1.5'": holding("1.5"),
    "text in row 1, column 1: 'x'": [[1, 2], [3, "x"], [5, 6]],
    "text in row 0, column 'city'": pd.DataFrame({"a": X[:, 0], "city": "Oslo"}),
    "text in row 0, column 'zip'": pl.DataFrame({"a": X[:, 0], "zip": ["0150"] * 100}),
    "date or time in column 'day'": pd.DataFrame({"a": X[:, 0], "day": pd.to_datetime(DAYS)}),
    "date or time.* column 'utc'": pd.DataFrame({"a": X[:, 0], "utc": pd.to_datetime(DAYS, utc=True)}),
    "date or time in column 'when'": pl.DataFrame({"a": X[:, 0], "when": DAYS}),
    "Complex data not supported": X + 1j,
    "Complex data not": sparse.csr_array(X + 1j),
    "Complex data": holding(1j),
    "too large for float64": holding(10**400),
    "structured array": np.zeros(5, "f8,f8"),
    r"0 sample\(s\)": X[:0],
    r"0 feature\(s\)": X[:, :0],
    "got 1D array.* Reshape your data": X[:, 0],
    "got 3D array": X[None],
    "rows differ in length": [[1, 2], [3], [4, 5]],
    "the limit is 67,108,864": np.broadcast_to(0.0, (3, 2**40)),
    "the limit is 2,147,483,647": sparse.csr_array((3, 2**40)),
}


@pytest.mark.parametrize("message", BAD_ROWS)
@pytest.mark.parametrize("method", ["fit", "predict", "transform", "score"])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_bad_rows_are_named_and_leave_the_model_as_it_was(message, method):
    model = KMeans(3, random_state=0).fit(X)
    before = bits(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(BAD_ROWS[message])
    assert bits(model) == before
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("columns", [1, 7, 8, 300])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 999])
def test_one_value_that_is_not_finite_is_found_on_every_path(storage, columns, value, row):
    clean = blobs(1000, columns, 3, dtype=np.float32)
    rows, weights = storage(holding(value, clean, (row, columns - 1))), np.arange(1000) != row
    model = KMeans(3, random_state=0).fit(clean)
    calls = [
        model.predict,
        model.transform,
        KMeans(1).fit(clean).predict,
        KMeans(3, init=clean[1:4], algorithm="elkan").fit,
        KMeans(3, init=lambda X, k, random_state: clean[:3]).fit,
        lambda rows: KMeans(3, init="random").fit(rows, sample_weight=weights),
        lambda rows: kmeans_plusplus(rows, 1, sample_weight=weights),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=f"(NaN|infinity).* in row {row}, column {columns - 1}"):
            call(rows)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", 5, 100), ("indices", 5, -1), ("indptr", 0, 1), ("indptr", 1, 10**9), ("indptr", -1, 10**9)],
)
def test_damaged_compressed_matrices_are_refused(form, part, at, value):
    with pytest.raises(ValueError, match="out of range"):
        KMeans(3).fit(damaged(form, part, at, value))


@pytest.mark.parametrize("value", [-1, 3])
def test_a_bad_index_in_the_middle_of_a_row_is_refused(value):
    matrix = sparse.csr_array(np.ones((5, 3)))
    matrix.indices[7] = value
    with pytest.raises(ValueError, match="out of range"):
        KMeans(2).fit(matrix)


@pytest.mark.parametrize("value", [-1, 10**9])
def test_damaged_coordinates_are_refused(value):
    with pytest.raises(ValueError, match="index"):
        KMeans(3).fit(damaged(sparse.coo_array, "row", 3, value))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (holding(-1.0, np.ones(100), 7), "Negative values.* row 7"),
        (holding(np.nan, np.ones(100), 7), "sample_weight has NaN in row 7"),
        (holding(np.inf, np.ones(100), 7), "sample_weight has infinity.* in row 7"),
        (np.zeros(100), "weight.* zero"),
        (np.ones(99), r"expected \(100,\)"),
        (np.ones((100, 2)), r"expected \(100,\)"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(3).fit(X, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "n_clusters": [0, 2.0, "3", True, None, 2**31],
        "init": ["kmeans++"],
        "n_init": [0, "all", 1.5],
        "max_iter": [0, None, 2**70],
        "tol": [-1, np.nan, np.inf, "small"],
        "verbose": [-1, "yes"],
        "random_state": [-1, 2**64, "seed", 0.5],
        "copy_x": ["no"],
        "algorithm": ["hamerly", None],
        "precompute_distances": ["yes", 2],
        "n_jobs": [0, 1.5, "all"],
    }.items(),
)
def test_bad_settings_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"{name}.* must be"):
            KMeans(**{name: value}).fit(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 101}, "n_samples=100 should be >= n_clusters=101"),
        ({"init": X[:2]}, r"initial centers \(2, 2\) does not match the number of clusters 8"),
        ({"init": lambda X, k, random_state: X[:k, :1]}, "does not match the number of features of the data 2"),
        ({"init": holding(np.nan, X[:8], (3, 0))}, "init has NaN in row 3, column 0"),
        ({"init": lambda X, k, random_state: X.sort()}, "read-only"),
    ],
)
def test_bad_starts_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**settings).fit(X)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("rows", [1, 100])
def test_centres_edited_badly_are_named(storage, rows):
    model = KMeans(3).fit(X)
    for centres, message in [
        (holding(np.nan, X[:3], (2, 1)), "cluster_centers_ has NaN in row 2, column 1"),
        (X[:0], "one row for each centre"),
        (X[:3, :1], "X has 2 features, but KMeans is expecting 1 features as input"),
    ]:
        model.cluster_centers_ = centres
        for method in model.predict, model.transform:
            with pytest.raises(ValueError, match=message):
                method(storage(X[:rows]))


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError, match="not fitted"):
        KMeans().predict(X)


def test_a_column_of_other_objects_is_named():
    with pytest.raises(TypeError, match="not a number in row 0, column 'month'"):
        KMeans(2).fit(pd.DataFrame({"a": [1, 2, 3], "month": pd.period_range("2020-01", periods=3, freq="M")}))
