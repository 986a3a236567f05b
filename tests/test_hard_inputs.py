"""The numbers, weights and faults that trip other libraries, through every door. test_forms.py does so for forms."""

import pickle

import numpy as np
import pytest
from bad_inputs import BAD_ROWS, BAD_WEIGHTS, X, damaged, holding
from doors import DOORS, ESTIMATORS, EUCLIDEAN_FITS, FITS, WEIGHTED_DOORS
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, blobs, close_positions, epoch_seconds, same_partition, squared_distances
from scipy import sparse

from kmeans_c import ConvergenceWarning, describe, kmeans_plusplus, metrics


def each(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


each_storage = pytest.mark.parametrize("storage", STORAGES)


@each("fit", EUCLIDEAN_FITS)
@each_storage
@pytest.mark.parametrize("make", [close_positions, epoch_seconds])
def test_small_gaps_at_large_offsets_give_exact_labels_and_distances(fit, storage, make):
    rows, groups = make()
    model = fit(storage(rows), k=len(set(groups)))
    squares = squared_distances(rows, model.cluster_centers_)
    assert same_partition(model.labels_, groups)
    assert_array_equal(model.predict(storage(rows)), squares.argmin(axis=1))
    assert_allclose(model.transform(storage(rows)), np.sqrt(squares), rtol=1e-9 if rows.dtype == float else 1e-6)
    assert [model.inertia_, -model.score(storage(rows))] == pytest.approx([float(squares.min(axis=1).sum())] * 2)
    spreads = [np.sqrt(squares[model.labels_ == j, j].mean()) for j in range(squares.shape[1])]
    assert_allclose(describe(model, storage(rows)).spreads, spreads, rtol=1e-9)
    assert len(set(groups[kmeans_plusplus(storage(rows), len(spreads), random_state=0)[1]])) == len(spreads)


@pytest.fixture(scope="module")
def millions():
    return np.random.default_rng(0).normal(1000, 1, (2_000_000, 1)).astype(np.float32)


@pytest.mark.parametrize("name", EUCLIDEAN_FITS)
@each_storage
def test_millions_of_float32_rows_match_a_wide_sum(name, storage, millions):
    model = FITS[name](storage(millions), k=1, **({"max_std": 9, "min_size": 1} if name == "ISODATA" else {}))
    # A mini-batch centre is the mean of the rows that were drawn.
    slack = 0.02 if name == "MiniBatchKMeans" else 0
    assert abs(model.cluster_centers_[0, 0] - np.float32(millions.mean(dtype=np.longdouble))) <= slack
    assert model.inertia_ == pytest.approx(squared_distances(millions, model.cluster_centers_).sum(), rel=1e-13)


@each_storage
def test_scores_of_millions_of_float32_rows_match_a_wide_sum(storage, millions):
    labels, wide = millions[:, 0] > 1000, millions[:, 0].astype(np.longdouble)
    low, high = wide[~labels], wide[labels]
    within = len(low) * low.var() + len(high) * high.var()
    ratio = (len(wide) * wide.var() / within - 1) * (len(wide) - 2)
    overlap = (abs(low - low.mean()).mean() + abs(high - high.mean()).mean()) / (high.mean() - low.mean())
    assert metrics.calinski_harabasz_score(storage(millions), labels) == pytest.approx(float(ratio), rel=1e-9)
    assert metrics.davies_bouldin_score(storage(millions), labels) == pytest.approx(float(overlap), rel=1e-9)


EXTREMES = [("f4", 2.0**120), ("f4", 2.0**-115), *(("f8", 2.0**e) for e in (450, 520, 1015, -440, -530, -700, -1000))]


@each("fit", FITS)
@each_storage
@pytest.mark.parametrize("columns", [3, 11])
def test_extreme_scales_give_the_right_partition_or_ask_for_rescaling(fit, storage, columns):
    groups = np.arange(300) % 3
    rows = np.random.default_rng(0).normal(np.eye(3, columns)[groups], 0.01)
    for dtype, scale in EXTREMES:
        try:
            assert same_partition(fit(storage((rows * scale).astype(dtype))).labels_, groups), scale
        except ValueError as error:
            assert "rescale" in str(error)
            assert not 1e-140 < scale < 1e140


@pytest.mark.parametrize("name", [name for name in DOORS if "_score" in name or "_samples" in name])
@each_storage
@pytest.mark.parametrize("columns", [3, 40])
def test_scores_ignore_the_scale_or_ask_for_rescaling(name, storage, columns):
    rows = blobs(100, columns, 3).astype(np.float32)
    for dtype, scale in EXTREMES:
        try:
            assert_allclose(DOORS[name](storage(rows.astype(dtype) * scale)), DOORS[name](rows), 1e-5, 1e-6)
        except ValueError as error:
            assert "rescale" in str(error).lower()
            assert not 1e-140 < scale < 1e140


@each("door", DOORS)
@each_storage
def test_no_door_answers_values_that_are_too_large_with_infinity_or_nan(door, storage):
    try:
        assert all(np.isfinite(part).all() for part in door(storage(X * 1e300)))
    except ValueError as error:
        assert "rescale" in str(error).lower()


@pytest.mark.parametrize("name", ["KMeans", "KMeans cosine", "k_means", "select_k", "MiniBatchKMeans"])
@each_storage
def test_starts_that_attract_no_row_are_put_to_use(name, storage):
    rows = np.r_[blobs(300, 3, 2) + 20, [[900, 500, 100]]]
    start = np.r_[rows[:1], -1e4 - np.eye(3)]
    model = FITS[name](storage(rows), k=4, init=start, tol=0)
    assert len(set(model.labels_)) == 4
    if name in ("KMeans", "k_means", "select_k"):
        assert_allclose(model.cluster_centers_, [rows[model.labels_ == j].mean(axis=0) for j in range(4)], rtol=1e-13)


@pytest.mark.parametrize("name", [name for name in FITS if name not in ("ISODATA", "partial_fit")])
@each_storage
def test_too_few_distinct_rows_give_no_inertia_and_one_warning(name, storage):
    rows = np.repeat(np.eye(4) * 3, 70, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(4\)") as caught:
        model = FITS[name](storage(rows), k=7, tol=0)
    assert len(caught) == 1
    assert getattr(model, "n_steps_", getattr(model, "n_iter_", 0)) <= 10
    assert model.inertia_ < 1e-25
    assert model.cluster_centers_.shape == (7, 4)
    assert len(set(model.labels_)) == 4
    assert_array_equal(model.predict(storage(rows)), model.labels_)


@pytest.mark.parametrize("name", ["ISODATA", "partial_fit"])
@each_storage
def test_too_few_distinct_rows_are_no_fault_where_the_count_is_open_or_more_may_come(name, storage):
    model = FITS[name](storage(np.repeat(np.eye(4) * 3, 70, axis=0)), k=7)
    assert model.inertia_ < 1e-25
    assert len(set(model.labels_)) == 4


@pytest.mark.parametrize("name", [name for name in WEIGHTED_DOORS if name != "silhouette_score sampled"])
@each_storage
def test_a_far_row_of_no_weight_changes_nothing(name, storage):
    rows, weights = blobs(400, 5, 4), np.random.default_rng(0).uniform(0.5, 2, 400)
    padded = DOORS[name](storage(np.r_[rows, np.full((1, 5), 1e9)]), np.r_[weights, 0])
    # A cluster's size counts rows of any weight.
    for found, wanted in list(zip(padded, DOORS[name](storage(rows), weights), strict=True))[name == "describe" :]:
        assert_allclose(found[:400] if np.shape(found) == (401,) else found, wanted, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", ["KMeans", "KMeans cosine", "k_means", "select_k", "partial_fit", "ISODATA"])
@each_storage
def test_whole_weights_repeat_rows(name, storage):
    rows, counts = blobs(300, 4, 5), np.random.default_rng(0).integers(1, 5, 300)
    settings = {"init": rows[:3]} | ({"max_std": 1.5, "min_size": 10} if name == "ISODATA" else {})
    weighted, repeated = (
        FITS[name](storage(rows), counts, **settings),
        FITS[name](storage(rows.repeat(counts, 0)), **settings),
    )
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, rtol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@each("fit", FITS)
@each_storage
def test_the_clusters_of_the_few_rows_that_have_weight_are_found(fit, storage):
    rows, weights, groups = blobs(20_000, 3, 9), np.zeros(20_000), np.arange(60) % 3
    rows[::334], weights[::334] = np.random.default_rng(0).normal(30 * np.eye(3)[groups], 0.1), 1
    assert same_partition(fit(storage(rows), weights).labels_[::334], groups)


@each("door", DOORS)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_bad_rows_are_named(door):
    sparse_faults = {
        "X has NaN in row 57, column 1": sparse.csr_array(holding(np.nan)),
        "infinity.* row 57, column 1": sparse.csc_array(holding(-np.inf)),
        "damaged sparse matrix": damaged(sparse.csr_array, "indices", 5, 2),
        "offsets are out of range": damaged(sparse.csr_array, "indptr", 1, 10**9),
    }
    for message, rows in (BAD_ROWS | sparse_faults).items():
        with pytest.raises(ValueError, match=message):
            door(rows)


@pytest.mark.parametrize("name", WEIGHTED_DOORS)
@each_storage
def test_bad_weights_are_named(name, storage):
    for message, weights in BAD_WEIGHTS.items():
        if name != "partial_fit" or "zero" not in message:  # a chunk may have nothing to teach
            with pytest.raises(ValueError, match=message):
                DOORS[name](storage(X), weights)


@pytest.mark.parametrize("name", [name for name in FITS if name not in ("ISODATA", "partial_fit")])
def test_more_clusters_than_rows_are_refused(name):
    with pytest.raises(ValueError, match=r"n_samples=100 should be >= n_clusters=101|the 100 rows, not 101"):
        FITS[name](X, k=101)


@pytest.mark.parametrize("name", [name for name in FITS if name != "BisectingKMeans"])
def test_a_start_of_the_wrong_shape_is_refused(name):
    for start in X[:2], X[:3, :1], X[0]:
        with pytest.raises(ValueError, match=r"init must have the shape \(3, 2\)"):
            FITS[name](X, init=start)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_model_stays_as_it_was_after_any_refusal(name):
    model = FITS[name](X)
    before = pickle.dumps(model)
    for method in [getattr(model, name) for name in ("fit", "partial_fit", "score") if hasattr(model, name)]:
        for rows, weights in [*((rows, None) for rows in BAD_ROWS.values()), (X, -1), (X, np.nan)]:
            with pytest.raises(ValueError):
                method(rows, sample_weight=weights)
    assert pickle.dumps(model) == before
