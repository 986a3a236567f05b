import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, bits, blobs, squared_distances
from scipy import sparse

from kmeans_c import BisectingKMeans, KMeans


def first_two(X, k, random_state):
    return X[:k]


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize("columns", [2, 30])
def test_the_fit_is_one_split_after_another_and_new_rows_follow_them(storage, strategy, columns):
    X, new, weights = blobs(2000, columns, 7), blobs(500, columns, 7, 1), np.random.default_rng(0).uniform(1, 3, 2000)
    leaves = [(np.arange(2000), np.arange(500), X[0])]

    def score(leaf):
        errors = squared_distances(X[leaf[0]], [leaf[2]])[:, 0] if strategy == "biggest_inertia" else 1
        return (weights[leaf[0]] * errors).sum()

    while len(leaves) < 9:
        at = np.argmax([score(leaf) for leaf in leaves])
        rows, later, _ = leaves[at]
        pair = KMeans(2, init=X[rows[:2]], tol=0).fit(X[rows], sample_weight=weights[rows])
        sides = squared_distances(new[later], pair.cluster_centers_).argmin(axis=1)
        leaves[at : at + 1] = [(rows[pair.labels_ == j], later[sides == j], pair.cluster_centers_[j]) for j in (0, 1)]

    model = BisectingKMeans(9, init=first_two, tol=0, bisecting_strategy=strategy).fit(
        storage(X), sample_weight=weights
    )
    assert_allclose(model.cluster_centers_, [leaf[2] for leaf in leaves], atol=1e-12)
    for label, (rows, later, _) in enumerate(leaves):
        assert_array_equal(np.flatnonzero(model.labels_ == label), rows)
        assert_array_equal(np.flatnonzero(model.predict(storage(new)) == label), later)


def test_a_large_cluster_of_one_value_is_never_split():
    X = np.r_[np.zeros(9000), 100 + np.arange(8.0)][:, None]
    model = BisectingKMeans(5, bisecting_strategy="largest_cluster", random_state=0).fit(X)
    assert np.count_nonzero(np.bincount(model.labels_)) == 5
    assert len(set(model.labels_[:9000])) == 1


def test_a_tree_as_deep_as_it_has_leaves():
    X = 2.0 ** np.arange(-400, 400, 0.5)[:, None]
    model = BisectingKMeans(len(X), random_state=0).fit(X)
    assert model.inertia_ == 0
    assert_array_equal(model.cluster_centers_[model.predict(X)], X)


def test_once_the_centres_are_edited_rows_take_the_nearest():
    X = blobs(900, 2, 1)
    model = BisectingKMeans(9, random_state=0).fit(X)
    assert (model.predict(X) != squared_distances(X, model.cluster_centers_).argmin(axis=1)).any()
    for centres in model.cluster_centers_[::-1], model.cluster_centers_[:5]:
        model.cluster_centers_ = centres
        assert_array_equal(model.predict(X), squared_distances(X, centres).argmin(axis=1))


def test_the_first_of_two_equally_near_children_wins():
    assert BisectingKMeans(2, init=first_two).fit([[0.0], [10]]).predict([[5], [6]]).tolist() == [0, 1]


def test_one_cluster_is_the_mean():
    X = blobs(100, 3, 2)
    model = BisectingKMeans(1).fit(X)
    assert_allclose(model.cluster_centers_, [X.mean(axis=0)])
    assert model.inertia_ == pytest.approx(X.var(axis=0).sum() * 100)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e4], ids=["inertia from the sums", "inertia measured"])
@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_wide_rows_give_one_tree_on_any_threads_and_storage(dtype, offset, init):
    rng = np.random.default_rng(0)
    X = (blobs(1500, 3000, 12) * (rng.random((1500, 3000)) < rng.random(3000) ** 40)).astype(dtype)
    X[:, 7] += offset
    weights = rng.choice([0, 0.5, 3], 1500)
    dense, one, four = (
        BisectingKMeans(40, init=init, random_state=0, n_jobs=threads).fit(storage(X), sample_weight=weights)
        for storage, threads in [(np.asarray, 3), (sparse.csr_array, 1), (sparse.csr_array, 4)]
    )
    assert bits(one) == bits(four)
    assert_array_equal(dense.labels_, one.labels_)
    for model in dense, four:
        assert_array_equal(model.predict(X), model.labels_)
        errors = ((X.astype(np.longdouble) - model.cluster_centers_[model.labels_]) ** 2).sum(axis=1)
        assert model.inertia_ == pytest.approx(float(weights @ errors), rel=1e-12)
