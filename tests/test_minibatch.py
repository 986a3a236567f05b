import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, assert_nearest, bits, blobs, squared_distances

from kmeans_c import KMeans, MiniBatchKMeans, NotFittedError

each_storage = pytest.mark.parametrize("storage", STORAGES)


def stream(X, k, size, storage=np.asarray, **settings):
    model = MiniBatchKMeans(k, random_state=0, **settings)
    for first in range(0, len(X), size):
        model.partial_fit(storage(X[first : first + size]))
    return model


@each_storage
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_each_centre_is_the_running_mean_of_the_rows_that_it_won(storage, metric):
    X, weights = blobs(900, 10, 4), np.random.default_rng(0).integers(3, size=900) * 1e20
    rows = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    model = MiniBatchKMeans(5, init=X[:5], reassignment_ratio=0, metric=metric)
    centres, sums, masses = rows[:5].copy(), np.zeros((5, 10)), np.zeros(5)
    for chunk in np.split(np.arange(900), 9):
        labels = squared_distances(rows[chunk], centres).argmin(axis=1)
        np.add.at(sums, labels, weights[chunk, None] * rows[chunk])
        np.add.at(masses, labels, weights[chunk])
        centres = sums / (np.linalg.norm(sums, axis=1) if metric == "cosine" else masses)[:, None]
        model.partial_fit(storage(X[chunk]), sample_weight=weights[chunk])
        assert_allclose(model.cluster_centers_, centres, atol=1e-12)
        assert_array_equal(model.labels_, model.predict(storage(X[chunk])))
    assert model.n_steps_ == 9


@each_storage
@pytest.mark.parametrize(
    "init", ["k-means++", "random", lambda X, k, random_state: KMeans(k, random_state=0).fit(X).cluster_centers_]
)
def test_a_fit_ends_close_to_the_full_one(storage, init):
    X = blobs(20_000, 6, 12, spread=0.5)
    model = MiniBatchKMeans(12, init=init, random_state=0).fit(storage(X))
    assert model.inertia_ < 1.01 * KMeans(12, random_state=0).fit(X).inertia_
    assert model.converged_


def test_each_start_has_a_sample_of_its_own_and_the_best_is_run():
    X, seen = blobs(5000, 2, 4, spread=0.01), []
    good = KMeans(4, random_state=0).fit(X)

    def init(rows, k, random_state):
        seen.append(rows.tobytes())
        assert rows.shape == (300, 2)
        return good.cluster_centers_ + (0 if len(seen) == 2 else 100)

    model = MiniBatchKMeans(4, init=init, batch_size=100, reassignment_ratio=0, random_state=0).fit(X)
    assert len(set(seen)) == 3
    assert_array_equal(model.labels_, good.labels_)


def test_a_starved_centre_moves_unless_the_ratio_is_0():
    X, start = blobs(2000, 2, 3), [[0, 0], [1, 1], [500, 500]]
    for method in "fit", "partial_fit":
        kept, moved = (MiniBatchKMeans(3, init=start, reassignment_ratio=ratio, random_state=0) for ratio in (0, 0.01))
        assert getattr(kept, method)(X).cluster_centers_[2].tolist() == [500, 500]
        assert len(set(getattr(moved, method)(X).labels_)) == 3


def test_each_rule_stops_a_fit():
    X = blobs(1000, 3, 3)

    def fit(**settings):
        model = MiniBatchKMeans(3, batch_size=30, max_iter=20, random_state=0, **settings).fit(X)
        assert model.n_iter_ == np.ceil(model.n_steps_ * 30 / 1000)
        return model.n_steps_, model.converged_

    assert fit(max_no_improvement=None) == (666, False)
    assert fit(max_no_improvement=0) == (2, True)
    assert 2 < fit(max_no_improvement=3)[0] < fit(max_no_improvement=30)[0] < 666
    assert fit(max_no_improvement=None, tol=1e-2)[0] < fit(max_no_improvement=None, tol=1e-5)[0] < 666


def test_without_labels_the_inertia_is_estimated_and_bad_values_are_still_found():
    X, weights = blobs(50_000, 3, 5), np.full(50_000, 3.0)
    model = MiniBatchKMeans(5, random_state=0).fit(X, sample_weight=weights)
    labels, inertia = model.labels_, model.inertia_
    assert_array_equal(model.set_params(compute_labels=False).fit_predict(X, sample_weight=weights), labels)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(inertia, rel=0.05)
    X[7, 0] = np.nan
    with pytest.raises(ValueError, match="NaN in row 7"):
        model.set_params(max_no_improvement=0, batch_size=5).fit(X)


@each_storage
def test_the_clusters_of_the_few_rows_that_have_weight_are_found(storage):
    X, weights = blobs(30_000, 2, 1), np.zeros(30_000)
    chosen = np.arange(12) * 2400
    X[chosen], weights[chosen] = np.repeat([[50, 0], [0, 50], [-50, -50]], 4, axis=0), 1
    streamed = MiniBatchKMeans(3, random_state=0)
    for chunk in np.split(np.arange(30_000), 30):
        streamed.partial_fit(storage(X[chunk]), sample_weight=weights[chunk])
    for model in MiniBatchKMeans(3, random_state=0).fit(storage(X), sample_weight=weights), streamed:
        assert_allclose(sorted(model.cluster_centers_.round(9).tolist()), [[-50, -50], [0, 50], [50, 0]])


@each_storage
def test_bursts_of_epoch_seconds_get_exact_labels(storage):
    rng = np.random.default_rng(0)
    X = (1.75e9 + 5 * rng.integers(3, size=6000) + rng.normal(0, 0.3, 6000))[:, None]
    for model in MiniBatchKMeans(3, random_state=0).fit(storage(X)), stream(X, 3, 500, storage):
        assert_allclose(np.sort(model.cluster_centers_[:, 0]) - 1.75e9, [0, 5, 10], atol=0.05)
        assert_nearest(X, model.cluster_centers_, model.predict(storage(X)))


@each_storage
@pytest.mark.parametrize(("columns", "groups", "k", "spread"), [(2, 8, 8, 0.2), (2, 5, 30, 1), (30, 10, 10, 3)])
@pytest.mark.parametrize("size", [37, 1000])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_stream_sorted_by_cluster_ends_as_well_as_a_shuffled_one(storage, columns, groups, k, spread, size, metric):
    X = blobs(20_000 if size == 1000 else 3000, columns, groups, spread=spread)
    in_order = X[np.argsort(KMeans(groups, random_state=0, metric=metric).fit_predict(X), kind="stable")]
    shuffled, ordered = (-stream(rows, k, size, storage, metric=metric).score(X) for rows in (X, in_order))
    assert ordered < 1.1 * shuffled


def test_a_small_far_group_early_in_a_long_sorted_stream_keeps_its_centre():
    rng = np.random.default_rng(0)
    groups = [(300, 20), (0, 40_000), (10, 40_000), (20, 40_000)]
    X = np.vstack([rng.normal(place, 1, (rows, 2)) for place, rows in groups])
    model = stream(X, 4, 1000)
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), [0, 10, 20, 300], atol=1)
    assert len(pickle.dumps(model)) < X.nbytes / 10


@each_storage
def test_rows_are_kept_until_there_are_enough(storage):
    X, model = np.array([[0.0, 1], [5, 5], [9, 0], [2, 8]]), MiniBatchKMeans(4, random_state=0)
    chunk = np.empty((1, 2))  # a reader that reuses its buffer
    for count, chunk[0] in enumerate(X[:3], 1):
        model.partial_fit(storage(chunk))
        with pytest.raises(NotFittedError, match=f"It has {count} rows for n_clusters=4, so more are needed"):
            model.predict(X)
    with pytest.raises(ValueError, match="X has 3 features"):
        model.partial_fit([[1, 2, 3]])
    with pytest.raises(ValueError, match="NaN in row 0"):
        model.partial_fit([[1, np.nan]])
    assert sorted(model.partial_fit(X[3:]).cluster_centers_.tolist()) == sorted(X.tolist())
    assert (len(model.labels_), model.n_steps_) == (1, 4)


@each_storage
def test_chunks_go_on_from_a_fit_and_a_new_fit_forgets_them(storage):
    X = blobs(9000, 4, 2, dtype=np.float32)
    model = MiniBatchKMeans(3, random_state=0).fit(storage(X))
    first = bits(model)
    for chunk in np.split(X[:3000].astype(np.float64) / 100 + 60, 6):
        model.partial_fit(storage(chunk))
    assert model.cluster_centers_.dtype == np.float32
    assert -model.score(X) < 1.05 * KMeans(2, random_state=0).fit(X).inertia_
    assert model.inertia_ < 500
    assert bits(model.fit(storage(X))) == first
    with pytest.raises(ValueError, match="number of clusters has changed"):
        model.set_params(n_clusters=4).partial_fit(X)


def test_float32_centres_follow_steps_that_are_less_than_their_rounding():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(122.35, 3e-4, 20_000), rng.normal(122.3501, 3e-4, 20_000)].astype(np.float32)[:, None]
    assert stream(X, 1, 50, reassignment_ratio=0).cluster_centers_ == np.float32(X.mean(dtype=np.float64))


def test_a_first_chunk_that_could_never_be_fitted_is_refused_at_once():
    model = MiniBatchKMeans(3)
    with pytest.raises(ValueError, match="so large"):
        model.partial_fit([[1e200, 0]])
    with pytest.raises(ValueError, match="greatest weight"):
        model.partial_fit([[1, 0]], sample_weight=[1e306])
    with pytest.raises(ValueError, match="'init' parameter"):
        MiniBatchKMeans(3, init="best").partial_fit([[1, 0]])
    assert model.partial_fit(np.eye(3)).inertia_ == 0


def test_a_stream_refuses_centres_that_were_widened():
    X = blobs(500, 3, 3, dtype=np.float32)
    model = MiniBatchKMeans(3, random_state=0, reassignment_ratio=0).partial_fit(X[:, :1])
    model.cluster_centers_ = np.repeat(model.cluster_centers_, 3, axis=1)
    with pytest.raises(ValueError, match="number of columns has changed"):
        model.partial_fit(X)
