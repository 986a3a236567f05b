"""Bad input gets an error that names the cause, and harms nothing."""

import numpy as np
import pandas as pd
import pytest
from bad_inputs import X, damaged, holding
from oracle import STORAGES, blobs
from scipy import sparse

from kmeans_c import KMeans, NotFittedError, kmeans_plusplus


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
        (holding(np.inf, X[:3], (1, 0)).astype("f4"), "cluster_centers_ has infinity.* in row 1, column 0"),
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


@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN"), (np.inf, "infinity"), (-1e-300, "Negative")])
def test_one_bad_weight_is_found_in_any_place(value, words):
    for row in range(19):
        with pytest.raises(ValueError, match=f"{words}.* in row {row}"):
            KMeans(2).fit(X[:19], sample_weight=np.where(np.arange(19) == row, value, 1))
