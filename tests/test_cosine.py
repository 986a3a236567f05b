import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, WIDTHS, assert_nearest, bits, blobs, hard_rows, quiet_fit

from kmeans_c import KMeans, MiniBatchKMeans

each_kind = pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
each_storage = pytest.mark.parametrize("storage", STORAGES)


def unit(X):
    X = np.asarray(X, np.longdouble)
    return X / np.sqrt((X**2).sum(axis=1, keepdims=True))


@each_storage
@pytest.mark.parametrize("columns", [2, 7, 8, 13, 600])
def test_a_given_start_runs_spherical_k_means(storage, columns):
    rng = np.random.default_rng(0)
    X, weights = blobs(700, columns, 5, spread=4) * rng.lognormal(0, 3, (700, 1)), rng.uniform(0.1, 3, 700)
    centres = unit(X[:6])
    for _ in range(4):
        labels = (unit(X) @ centres.T).argmax(axis=1)
        centres = unit([weights[labels == j] @ unit(X[labels == j]) for j in range(6)])
    model = KMeans(6, init=X[:6], max_iter=4, tol=0, metric="cosine").fit(storage(X), sample_weight=weights)
    distances = 1 - unit(X) @ centres.T
    assert_allclose(model.cluster_centers_, centres, atol=1e-14)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert model.inertia_ == pytest.approx(float(weights @ distances.min(axis=1)), rel=1e-12)
    assert_allclose(model.transform(storage(X)), distances, atol=1e-14)
    assert_allclose(model.predict(storage(X), return_distance=True)[1], distances.min(axis=1), atol=1e-14)


@settings(max_examples=100)
@given(hard_rows(), st.sampled_from(STORAGES), st.integers(2, 20), st.integers(0, 2**32 - 1))
def test_any_rows_get_the_nearest_unit_centre_with_every_algorithm(X, storage, k, seed):
    X[~X.any(axis=1), 0] = 1
    fits = [
        quiet_fit(storage(X), min(k, len(X)), metric="cosine", random_state=seed, algorithm=algorithm)
        for algorithm in ("lloyd", "elkan")
    ]
    assert bits(fits[0]) == bits(fits[1])
    centres = fits[0].cluster_centers_.astype(np.float64)
    assert_allclose(np.linalg.norm(centres, axis=1), 1, rtol=4 * np.finfo(X.dtype).eps + 1e-14)
    distances = np.sqrt(((unit(X)[:, None] - centres) ** 2).sum(axis=2))
    assert (distances[np.arange(len(X)), fits[0].labels_] <= distances.min(axis=1) * (1 + 1e-12) + 1e-15).all()


@each_kind
@each_storage
@pytest.mark.parametrize("dtype", WIDTHS)
def test_the_length_of_a_row_is_of_no_account(kind, storage, dtype):
    X = blobs(2000, 11, 6, dtype=dtype)
    most = 100 if dtype == np.float32 else 1000
    scaled = np.ldexp(X, np.random.default_rng(0).integers(-most, most, (2000, 1), np.int32))
    plain, other = (kind(6, metric="cosine", random_state=0).fit(storage(rows)) for rows in (X, scaled))
    assert bits(plain) == bits(other)
    assert not plain.transform(storage(plain.cluster_centers_)).diagonal().any()
    assert_nearest(unit(X), plain.cluster_centers_, plain.labels_)
    assert_allclose(np.linalg.norm(plain.cluster_centers_, axis=1), 1, rtol=1e-6)


@each_kind
@each_storage
def test_a_row_of_zeros_is_at_distance_1_has_label_0_and_moves_nothing(kind, storage):
    X = blobs(500, 70, 4)
    X[:, :-1] *= np.arange(500)[:, None] % 2  # only the last value shows that these rows are not all zeros
    padded, zeros = np.vstack([np.zeros((3, 70)), X]), slice(3)
    plain = kind(4, metric="cosine", random_state=0).fit(storage(X))
    model = kind(4, metric="cosine", random_state=0).fit(storage(padded), sample_weight=[2, 3, 4] + [1] * 500)
    assert_allclose(model.cluster_centers_, plain.cluster_centers_, atol=1e-13)
    assert model.inertia_ == pytest.approx(plain.inertia_ + 9)
    assert model.labels_.tolist() == [0, 0, 0, *plain.labels_]
    labels, distances = model.predict(storage(padded[zeros]), return_distance=True)
    assert (labels.tolist(), distances.tolist()) == ([0] * 3, [1] * 3)
    assert (model.transform(storage(padded))[zeros] == 1).all()
    assert model.score(storage(padded[zeros])) == -3
    with pytest.raises(ValueError, match="needs rows with a direction"):
        kind(2, metric="cosine").fit(storage(padded[zeros]))


@each_kind
def test_rows_that_cancel_out_leave_a_unit_centre(kind):
    model = kind(1, metric="cosine", random_state=0).fit([[2.0, 0], [-5, 0]])
    assert abs(model.cluster_centers_).tolist() == [[1, 0]]
    assert model.inertia_ == 2


@pytest.mark.parametrize("rows", [600, 20_000])
def test_refinement_finds_every_direction(rows):
    rng = np.random.default_rng(0)
    angles = 2 * np.pi * (np.arange(rows) % 40 + rng.normal(0, 0.13, rows)) / 40
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(1, 9, (rows, 1))
    planted = rows - sum(np.linalg.norm(unit(X[j::40]).sum(axis=0)) for j in range(40))
    plain, refined = (
        max(KMeans(40, metric="cosine", random_state=seed, refine=refine).fit(X).inertia_ for seed in range(6))
        for refine in (None, "auto")
    )
    assert refined < 1.001 * planted < plain / 1.1


def test_given_and_edited_centres_count_by_direction_alone():
    model = KMeans.from_centers([[10.0, 0], [0, 0.1]], metric="cosine")
    assert model.cluster_centers_.tolist() == [[1, 0], [0, 1]]
    model.cluster_centers_[0] *= 1e200
    assert model.predict([[1, 0.9], [0.9, 1]]).tolist() == [0, 1]
    model.cluster_centers_[1] = 0
    with pytest.raises(ValueError, match="Row 1 of cluster_centers_ is all zeros"):
        model.predict([[1, 1]])
    with pytest.raises(ValueError, match="Row 0 of init is all zeros"):
        KMeans(2, init=[[0, 0], [1, 1]], metric="cosine").fit(blobs(9, 2, 2))
