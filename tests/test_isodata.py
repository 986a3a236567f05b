import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, assert_nearest, bits, blobs, grid_of_groups, hard_rows, some_weights

from kmeans_c import ISODATA

X = grid_of_groups(15, 80)


@pytest.mark.parametrize("start", [1, 5, 30])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-60, 0), (1e60, 0), (1, 1.75e9)])
def test_the_count_is_found_from_any_start_at_any_scale(start, scale, offset):
    for seed in range(3):
        model = ISODATA(start, random_state=seed).fit(X * scale + offset)
        assert np.bincount(model.labels_).tolist() == [80] * 15
        assert (model.n_clusters_, model.converged_) == (15, True)


@pytest.mark.parametrize("start", [5, 30])
def test_the_count_is_found_in_many_columns(start):
    assert [ISODATA(start, random_state=seed).fit(blobs(4000, 100, 20)).n_clusters_ for seed in range(8)] == [20] * 8


@pytest.mark.parametrize("start", [1, 5, 30])
@pytest.mark.parametrize("far", [300, 1e9])
def test_outliers_move_no_centre(start, far):
    model = ISODATA(start, random_state=0).fit(np.r_[X, [[far, 0], [0, -2 * far]]])
    assert np.bincount(model.labels_[:-2]).tolist() == [80] * 15
    assert_allclose(model.cluster_centers_, [X[model.labels_[:-2] == j].mean(axis=0) for j in range(15)])


@pytest.mark.parametrize("seed", range(3))
def test_the_count_is_found_on_a_line_on_a_lattice_and_with_uneven_weights(seed):
    rng, plane = np.random.default_rng(seed), grid_of_groups(3, 300)
    line = 20 * (np.arange(900) % 3)[:, None] + rng.normal(size=(900, 1))
    cases = [(line, None), (np.c_[line * 1000, plane], None), (plane.round(), None), (plane, rng.lognormal(0, 2, 900))]
    assert [ISODATA(random_state=seed).fit(rows, sample_weight=w).n_clusters_ for rows, w in cases] == [3] * 4


def test_the_start_is_cut_down_to_what_is_allowed():
    assert ISODATA(max_clusters=5).fit(X).n_clusters_ == 5
    assert ISODATA().fit([[0], [0], [9], [9]]).n_clusters_ == 2


@settings(max_examples=60)
@given(hard_rows(), st.sampled_from(STORAGES), st.integers(1, 20), st.integers(0, 2**32 - 1))
def test_labels_and_inertia_are_those_of_the_final_centres(X, storage, k, seed):
    weights = some_weights(seed, len(X))
    model = ISODATA(min(k, len(X)), random_state=seed).fit(storage(X), sample_weight=weights)
    assert_nearest(X, model.cluster_centers_, model.labels_)
    assert_array_equal(model.labels_, model.predict(storage(X)))
    assert model.score(storage(X), sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-12, abs=0)
    assert (len(model.cluster_centers_), model.cluster_centers_.dtype) == (model.n_clusters_, X.dtype)


def test_threads_storage_and_rows_of_no_weight_change_nothing():
    rows = grid_of_groups(9, 900)
    plain = ISODATA(3, random_state=0, n_jobs=1).fit(rows)
    assert bits(ISODATA(3, random_state=0, n_jobs=4).fit(rows)) == bits(plain)
    for storage in STORAGES:
        padded = storage(np.r_[rows, [[1e9, 0]]])
        model = ISODATA(3, random_state=0).fit(padded, sample_weight=np.arange(8101) < 8100)
        assert_allclose(model.cluster_centers_, plain.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize(
    ("thresholds", "centres"),
    [
        ({"max_std": 1}, [0.5, 10.5, 50.5, 200]),
        ({"max_std": 10}, [5.5, 50.5, 200]),
        ({"max_std": 1, "min_distance": 15}, [5.5, 50.5, 200]),
        ({"max_std": 1, "max_clusters": 2}, [20.5, 200]),
        ({"max_std": 1, "min_size": 2}, [0.5, 10.5, 50.5]),
    ],
)
def test_given_thresholds_decide(thresholds, centres):
    model = ISODATA(1, **thresholds).fit([[0], [1], [10], [11], [50], [51], [200]])
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), centres)
    assert model.max_std_ == thresholds["max_std"]


@pytest.mark.parametrize("distinct", [1, 4])
def test_repeated_rows_give_a_cluster_each(distinct):
    model = ISODATA(7, random_state=0).fit(np.repeat(np.eye(4)[:distinct], 70, axis=0))
    assert (model.n_clusters_, model.inertia_) == (distinct, 0)


def test_rounds_are_counted_shown_and_limited(capsys):
    model = ISODATA(1, max_iter=2, verbose=1, progress=True).fit(X)
    printed, bar = capsys.readouterr()
    assert (model.n_iter_, model.converged_, model.n_clusters_) == (2, False, 4)
    assert printed.splitlines()[1].startswith("Round 2: 2 clusters, inertia ")
    assert " 2/2 " in bar


@pytest.mark.parametrize(
    ("settings", "rows", "words"),
    [
        ({"max_std": -1}, X, "'max_std' parameter"),
        ({"min_size": "small"}, X, "'min_size' parameter"),
        ({"max_clusters": 3, "init": X[:8]}, X, "allow only 3"),
        ({}, np.r_[np.tile(X, (5, 1)), [[0, np.nan]]], "NaN in row 6000"),
        ({}, X * 1e200, "rescale"),
        ({}, X * 1e-200, "rescale"),
    ],
)
def test_bad_input_is_named_and_the_model_stays(settings, rows, words):
    model = ISODATA().fit(X).set_params(**settings)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=words):
        model.fit(rows)
    assert pickle.dumps(model) == before
