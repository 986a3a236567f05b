"""The iteration, against the textbook's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, WIDTHS, bits, blobs, lloyd

from kmeans_c import ConvergenceWarning, KMeans, _parameters

each_storage = pytest.mark.parametrize("storage", STORAGES)
each_algorithm = pytest.mark.parametrize("algorithm", ["lloyd", "elkan", "auto"])


@each_storage
@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize(
    ("rows", "columns", "k"),
    [(9000, 1, 5), (9000, 2, 70), (5000, 7, 9), (5000, 8, 33), (3000, 51, 17), (1500, 301, 40), (3000, 20, 150)],
)
def test_every_setting_gives_the_same_bits_and_the_reference_labels(storage, dtype, rows, columns, k, monkeypatch):
    X = blobs(rows, columns, 12, spread=2, dtype=dtype)
    X[X < -1] = 0
    start = np.unique(X, axis=0)[:: rows // (2 * k)][:k]
    centres, labels = lloyd(X, start, 10)

    def fit(**settings):
        return KMeans(k, init=start, max_iter=10, tol=0, **settings).fit(storage(X))

    plain = fit(algorithm="full", n_jobs=1)
    assert_array_equal(plain.labels_, labels)
    assert_allclose(plain.cluster_centers_, centres, rtol=1e-6 if dtype == np.float32 else 1e-13)
    for cap in 2.0**28, 20.0 * rows:
        monkeypatch.setattr(_parameters, "DEFAULT_CAP", cap)
        for algorithm in "lloyd", "elkan", "auto":
            for n_jobs in 1, 2, 4:
                assert bits(fit(algorithm=algorithm, n_jobs=n_jobs)) == bits(plain)


@each_storage
@each_algorithm
@pytest.mark.parametrize("weighted", [False, True])
def test_empty_clusters_take_the_farthest_rows(storage, algorithm, weighted):
    X = blobs(4000, 3, 4)
    X[17] = 1e7
    weights = np.random.default_rng(0).integers(3, size=len(X)).astype(float) if weighted else np.ones(len(X))
    start = np.vstack([X[:2], -1e3 * np.arange(1, 13).reshape(4, 3)])
    for steps in 1, 300:
        model = KMeans(6, init=start, max_iter=steps, tol=0, algorithm=algorithm)
        model.fit(storage(X), sample_weight=weights)
        centres, labels = lloyd(X, start, model.n_iter_, weights)
        assert_array_equal(model.labels_, labels)
        assert_allclose(model.cluster_centers_, centres, rtol=1e-12)
    for j in range(6):
        own = model.labels_ == j
        assert_allclose(model.cluster_centers_[j], np.average(X[own], axis=0, weights=weights[own]), rtol=1e-12)


@each_storage
def test_a_refill_spares_a_clusters_last_row_and_takes_the_lowest_index(storage):
    X = np.array([[100.0], [-1], [1], [0]])
    model = KMeans(3, init=[[60], [0], [-500]], max_iter=1).fit(storage(X))
    assert model.cluster_centers_.tolist() == [[100], [0.5], [-1]]


@each_storage
@each_algorithm
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, 280)])
def test_fewer_distinct_rows_than_clusters_stops_soon_with_one_warning(storage, algorithm, init, weights):
    X = np.repeat(np.random.default_rng(0).random((4, 3)), 70, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(4\) found smaller than n_clusters \(7\)") as seen:
        model = KMeans(7, init=init, tol=0, algorithm=algorithm, random_state=0).fit(storage(X), sample_weight=weights)
    assert len(seen) == 1
    assert model.n_iter_ <= 10
    assert model.inertia_ < 1e-28


@each_storage
@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(12.0).reshape(6, 2) ** 3])
@pytest.mark.parametrize("at", [0, 250])
def test_zero_weight_rows_do_not_change_the_fit(storage, init, at):
    X = blobs(500, 2, 4)
    without = KMeans(6, init=init, random_state=3).fit(storage(X))
    weights = np.insert(np.ones(500), at, 0)
    model = KMeans(6, init=init, random_state=3).fit(storage(np.insert(X, at, 1e12, axis=0)), sample_weight=weights)
    assert_allclose(model.cluster_centers_, without.cluster_centers_, rtol=1e-14)
    assert_array_equal(np.delete(model.labels_, at), without.labels_)
    assert model.n_iter_ == without.n_iter_


@each_storage
def test_integer_weights_act_as_repeated_rows(storage):
    X, repeats = blobs(600, 9, 5, spread=3), np.random.default_rng(1).integers(5, size=600)
    weighted = KMeans(7, init=X[:7], tol=1e-2).fit(storage(X), sample_weight=repeats)
    repeated = KMeans(7, init=X[:7], tol=1e-2).fit(storage(np.repeat(X, repeats, axis=0)))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, rtol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=1e-13)
    assert weighted.n_iter_ == repeated.n_iter_


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900, 4])
def test_the_unit_of_the_weights_scales_only_the_inertia(unit):
    X = blobs(300, 3, 4)
    plain, scaled = KMeans(4, random_state=0).fit(X), KMeans(4, random_state=0).fit(X, sample_weight=unit)
    assert_array_equal(scaled.cluster_centers_, plain.cluster_centers_)
    assert scaled.inertia_ == plain.inertia_ * unit


def test_sums_that_take_several_rounds_count_every_row_once():
    X = np.random.default_rng(0).integers(256, size=(300_000, 784), dtype=np.uint8)
    assert_array_equal(KMeans(1, init="random", n_init=1).fit(X).cluster_centers_[0], X.mean(axis=0).astype(np.float32))


def test_converged_is_false_only_where_max_iter_ended_the_run():
    X = blobs(2000, 2, 3)
    cut, whole = (KMeans(9, init=X[:9], max_iter=steps).fit(X) for steps in (2, 300))
    assert (cut.converged_, cut.n_iter_) == (False, 2)
    assert whole.converged_ is True
    assert 2 < whole.n_iter_ < 300


def test_restarts_keep_the_best_run():
    X = blobs(500, 2, 12, spread=0.2)
    starts = [X[8 * run : 8 * run + 8] for run in range(10)]
    supply = iter(starts)
    model = KMeans(8, init=lambda X, k, random_state: next(supply)).fit(X)
    runs = [KMeans(8, init=start).fit(X) for start in starts]
    assert bits(model) == bits(min(runs, key=lambda run: run.inertia_))
    assert next(supply, None) is None
