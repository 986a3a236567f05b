"""Properties that hold for any data. test_levels.py repeats them on each vector level."""

from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from oracle import STORAGES, assert_nearest, bits, hard_rows, quiet_fit, some_weights, squared_distances

from kmeans_c import KMeans, _parameters, kmeans_plusplus

storages = st.sampled_from(STORAGES)
seeds = st.integers(0, 2**32 - 1)
counts = st.integers(2, 40)


def with_centres(centres):
    model = KMeans(len(centres))
    model.cluster_centers_ = centres
    return model


@given(hard_rows(), storages, counts, seeds, st.sampled_from([0, 1e-11, 1e-9, 1e-7, 1e-5, 1e-3]))
def test_rows_near_a_tie_get_the_nearest_centre(X, storage, k, seed, lead):
    rng = np.random.default_rng(seed)
    centres = X[rng.integers(len(X), size=k)].astype(np.float64)
    a, b = centres[rng.integers(k, size=(2, 100))]
    rows = np.vstack([X, (a + b) / 2 + lead * rng.normal(size=(100, 1)) * (a - b)])
    assert_nearest(rows, centres, with_centres(centres).predict(storage(rows)))


@given(storages, st.integers(1, 12), counts, seeds, st.sampled_from([1e-8, 1e-7, 1e-6, 1e-5, 1e-3]))
def test_groups_finer_than_a_screen_can_see_get_the_nearest_centre(storage, columns, k, seed, spread):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(3, columns))[rng.integers(3, size=k + 300)] + rng.normal(0, spread, (k + 300, columns))
    assert_nearest(points[k:], points[:k], with_centres(points[:k]).predict(storage(points[k:])))


@given(storages, st.integers(1, 70), counts, seeds, st.sampled_from([1, 3, 200]), st.sampled_from(["f4", "f8"]))
def test_the_lowest_index_wins_an_exact_tie(storage, columns, k, seed, rows, width):
    rng = np.random.default_rng(seed)
    X, centres = rng.integers(-1, 2, (rows, columns)).astype(float), rng.integers(-1, 2, (k, columns)).astype(width)
    assert with_centres(centres).predict(storage(X)).tolist() == squared_distances(X, centres).argmin(axis=1).tolist()


@given(storages, st.sampled_from([8, 9, 16, 64, 255, 1024]), seeds)
def test_rounding_that_all_goes_one_way_misleads_no_screen(storage, columns, seed):
    # Equal entries round alike, so that the errors add up instead of cancelling.
    rng = np.random.default_rng(seed)
    half = np.arange(columns) < columns // 2
    angles = rng.uniform(0.5, 1) + rng.uniform(0, 0.05, 90)
    points = np.where(half, np.cos(angles)[:, None], np.sin(angles)[:, None])
    rows = np.zeros((160, columns))
    rows[np.arange(160) % 16 > 7] = points[:80]  # the rows that set the screen's origin stay at zero
    assert_nearest(rows, points[80:], with_centres(points[80:]).predict(storage(rows)))


@given(hard_rows(), storages, counts, seeds, st.sampled_from([1, 2, 30]), st.sampled_from([0, 1e-4, 1]))
def test_labels_and_inertia_are_those_of_the_final_centres(X, storage, k, seed, max_iter, tol):
    weights = some_weights(seed, len(X))
    model = quiet_fit(storage(X), min(k, len(X)), weights, random_state=seed, max_iter=max_iter, tol=tol)
    assert_nearest(X, model.cluster_centers_, model.labels_)
    assert np.array_equal(model.labels_, model.predict(storage(X)))
    inertia = (squared_distances(X, model.cluster_centers_).min(axis=1) * (1 if weights is None else weights)).sum()
    assert abs(model.inertia_ - inertia) <= 1e-12 * inertia
    assert model.score(storage(X), sample_weight=weights) == -model.inertia_


@given(hard_rows(1500), storages, counts, seeds, st.sampled_from(["k-means++", "random"]))
def test_speed_settings_change_no_bit(X, storage, k, seed, init):
    def fit(**settings):
        weights = some_weights(seed, len(X))
        settings |= {"init": init, "n_init": 2, "max_iter": 15, "tol": 0, "random_state": seed}
        return bits(quiet_fit(storage(X), min(k, len(X)), weights, **settings))

    plain = fit(algorithm="lloyd", n_jobs=1)
    assert fit(algorithm="elkan", n_jobs=2, precompute_distances=True) == plain
    assert fit(algorithm="elkan", n_jobs=1, precompute_distances=False) == plain
    assert fit(algorithm="auto", n_jobs=2) == plain
    # A small cap makes centres share bounds, and leaves rows out of the narrow copy.
    with mock.patch.object(_parameters, "DEFAULT_CAP", 24.0 * len(X)):
        assert fit(algorithm="elkan", n_jobs=1) == plain


@given(hard_rows(), storages, counts, seeds)
def test_transform_is_accurate_and_zero_on_a_centre(X, storage, k, seed):
    centres = X[np.random.default_rng(seed).integers(len(X), size=k)]
    distances = with_centres(centres).transform(storage(X))
    assert distances.dtype == X.dtype
    rtol, atol = (1e-9, 0) if X.dtype == np.float64 else (1e-6, 1e-45)
    np.testing.assert_allclose(distances, np.sqrt(squared_distances(X, centres)), rtol=rtol, atol=atol)


@given(hard_rows(), storages, counts, seeds)
def test_seeding_takes_distinct_rows_of_positive_weight_while_there_are_any(X, storage, k, seed):
    k, weights = min(k, len(X)), some_weights(seed, len(X))
    centres, indices = kmeans_plusplus(storage(X), k, sample_weight=weights, random_state=seed)
    counted = np.ones(len(X), bool) if weights is None else weights > 0
    assert np.array_equal(centres, X[indices])
    assert counted[indices].all()
    assert len(np.unique(centres, axis=0)) == min(k, len(np.unique(X[counted], axis=0)))
    assert len(set(indices)) == min(k, counted.sum())
