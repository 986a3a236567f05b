"""Values on which float arithmetic goes wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, blobs, same_partition, squared_distances
from scipy import sparse

from kmeans_c import KMeans, kmeans_plusplus
from kmeans_c.metrics import silhouette_samples

pytestmark = pytest.mark.parametrize("storage", STORAGES)


def test_a_small_value_that_the_row_lacks_still_counts_beside_a_large_one(storage):
    model = KMeans(2)
    model.cluster_centers_ = np.array([[1.1e15, 3.3e14, 2e-9, 0], [1.1e15, 3.3e14, 0, 1e-9]])
    labels, distances = model.predict(storage(np.array([[1.1e15, 3.3e14, 0, 0]])), return_distance=True)
    assert labels.tolist() == [1]
    assert distances == pytest.approx([1e-9], rel=1e-12, abs=0)


@pytest.mark.parametrize("columns", [2, 11])
def test_outliers_that_pass_through_a_cluster_leave_no_trace(storage, columns):
    X = blobs(1000, columns, 1)
    X[[5, 6, 7]] = [[1.1e60], [1.3e40], [1.7e20]]
    start = np.vstack([X[0], np.full((3, columns), -1e70)])
    model = KMeans(4, init=start, tol=0).fit(storage(X))
    assert_allclose(model.cluster_centers_[0], np.delete(X, [5, 6, 7], axis=0).mean(axis=0), rtol=1e-13)


@pytest.mark.parametrize("columns", [2, 11])
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1e30), ("f4", 1e-36), ("f8", 1e140), ("f8", 1e-135)])
def test_extreme_scales_give_the_right_partition(storage, columns, dtype, scale):
    groups = np.arange(300) % 3
    X = (np.random.default_rng(0).normal(groups[:, None], 0.01, (300, columns)) * scale).astype(dtype)
    assert same_partition(KMeans(3, random_state=0).fit(storage(X)).labels_, groups)


@pytest.mark.parametrize("columns", [2, 11])
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("scale", [1e155, 1e200, 1e307, 1e-160, 1e-200, 1e-320])
def test_squares_out_of_range_ask_for_rescaling(storage, columns, init, scale):
    with pytest.raises(ValueError, match="rescale"):
        KMeans(3, init=init, random_state=0).fit(storage(blobs(300, columns, 3) * scale))


def test_small_values_count_in_far_columns_of_an_unsorted_row(storage):
    model = KMeans(1)
    model.cluster_centers_ = np.zeros((1, 200_000))
    model.cluster_centers_[0, [5, 64, 70_000, 199_999]] = 1.1e15, 3e-9, 3.3e14, 4e-9
    row = sparse.csr_array(([3.3e14, 1.1e15], [70_000, 5], [0, 2]), shape=(1, 200_000))
    assert model.score(row if storage is sparse.csr_array else row.toarray()) == pytest.approx(
        -25e-18, rel=1e-12, abs=0
    )


@pytest.mark.parametrize("scale", [1e150, 1e-200])
def test_seeding_and_edited_centres_out_of_range_ask_for_rescaling(storage, scale):
    X, model = blobs(300, 2, 3) * scale, KMeans(3)
    model.cluster_centers_ = X[:3]
    for call in model.predict, model.transform, model.score, lambda X: kmeans_plusplus(X, 3):
        with pytest.raises(ValueError, match="rescale"):
            call(storage(X))


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_a_fit_refuses_centres_that_predict_would(storage, algorithm):
    with pytest.raises(ValueError, match="rescale"):
        KMeans(2, init="random", algorithm=algorithm).fit(storage(np.c_[np.full(4, 1e150), [0, 1, 10, 11]]))


def test_distances_too_large_for_float32_ask_for_rescaling(storage):
    X = np.array([[-3e38], [3e38]], np.float32)
    model = KMeans(1).fit(X[:1])
    for call in model.transform, lambda X: model.predict(X, return_distance=True):
        with pytest.raises(ValueError, match="rescale"):
            call(storage(X))


@pytest.mark.parametrize("seed", range(8))
def test_a_huge_constant_column_does_not_loosen_the_tolerance(storage, seed):
    X = np.random.default_rng(seed).random((1001, 3))
    X[:, 0] = 0
    offset = np.array([1.7e18 + 256 * seed, 0, 0])
    plain, shifted = (KMeans(8, init=rows[:8]).fit(storage(rows)) for rows in (X, X + offset))
    assert shifted.n_iter_ == plain.n_iter_
    assert_array_equal(shifted.labels_, plain.labels_)


@pytest.mark.parametrize("weight", [1e-140, 1e-300, 5e-324])
def test_a_vanishing_weight_is_not_an_error(storage, weight):
    model = KMeans(2, random_state=0).fit(storage(np.array([[2.0], [3], [10]])), sample_weight=[1, weight, 1])
    assert sorted(model.cluster_centers_[:, 0]) == [2, 10]


@pytest.mark.parametrize("spread", [1, 1e-2, 1e-7])
def test_long_rows_keep_their_digits_where_dot_products_would_cancel(storage, spread):
    X = blobs(300, 100, 4, spread=spread) + 1e3
    X[7] *= 1e9
    squares, labels = squared_distances(X, X), squared_distances(X, X[:4]).argmin(axis=1)
    assert_allclose(KMeans.from_centers(X[:40]).transform(storage(X)), np.sqrt(squares[:, :40]), rtol=1e-10)
    wanted = silhouette_samples(np.sqrt(squares), labels, metric="precomputed")
    assert_allclose(silhouette_samples(storage(X), labels), wanted, atol=1e-10)


@pytest.mark.parametrize(("centres", "row"), [([[1, 0], [0, 1]], [1e149, 0]), ([[1, 0]], [1, 1e-200])])
def test_a_row_at_the_edge_of_the_range_gets_its_label_alone_as_among_others(storage, centres, row):
    model = KMeans.from_centers(np.array(centres, np.float32))
    assert model.predict(storage([row]))[0] == model.predict(storage([row] * 100))[0] == 0
