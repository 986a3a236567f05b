"""What holds for every estimator and metric."""

import pickle
import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, assert_nearest, bits, blobs, hard_rows, quietly, some_weights, squared_distances

from kmeans_c import BisectingKMeans, KMeans, MiniBatchKMeans, NotFittedError

MAKERS = {
    "cosine": partial(KMeans, metric="cosine"),
    "mini-batch": partial(MiniBatchKMeans, batch_size=256),
    "mini-batch cosine": partial(MiniBatchKMeans, batch_size=256, metric="cosine", n_init=2, tol=1e-9),
    "bisecting": BisectingKMeans,
    "bisecting by size": partial(BisectingKMeans, bisecting_strategy="largest_cluster", init="k-means++", n_init=2),
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
each_storage = pytest.mark.parametrize("storage", STORAGES)


@each_maker
@settings(max_examples=60)
@given(hard_rows(), st.sampled_from(STORAGES), st.integers(1, 20), st.integers(0, 2**32 - 1))
def test_labels_and_inertia_are_those_of_the_final_centres(make, X, storage, k, seed):
    X[0, 0], weights = X[0, 0] or 1, some_weights(seed, len(X))
    if weights is not None:
        weights[0] = 1
    model = quietly(make(min(k, len(X)), random_state=seed).fit, storage(X), sample_weight=weights)
    labels, distances = model.predict(storage(X), return_distance=True)
    assert_array_equal(model.labels_, labels)
    assert model.cluster_centers_.dtype == X.dtype
    assert model.score(storage(X), sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-12, abs=0)
    if getattr(model, "metric", None) == "cosine":
        return
    squares = squared_distances(X, model.cluster_centers_)[np.arange(len(X)), labels]
    assert abs(model.inertia_ - (squares * (1 if weights is None else weights)).sum()) <= 1e-12 * model.inertia_
    assert_allclose(distances, np.sqrt(squares), rtol=1e-6, atol=1e-45)
    if not isinstance(model, BisectingKMeans):
        assert_nearest(X, model.cluster_centers_, labels)


@each_maker
@pytest.mark.parametrize(("rows", "columns"), [(9000, 3), (2500, 40), (900, 600)])
def test_threads_storage_and_rows_of_no_weight_change_nothing(make, rows, columns):
    rng = np.random.default_rng(0)
    X, weights = blobs(rows, columns, 9) * (rng.random((rows, columns)) < 0.8), rng.uniform(0.5, 2, rows)

    def fit(X, weights, n_jobs=2):
        return make(7, random_state=1, n_jobs=n_jobs).fit(X, sample_weight=weights)

    dense = fit(X, weights)
    for storage in STORAGES:
        model = fit(storage(X), weights, 1)
        assert bits(model) == bits(fit(storage(X), weights, 4))
        assert_array_equal(model.labels_, dense.labels_)
    at = rng.integers(rows, size=rows)
    padded = fit(np.insert(X, at, 1e7, axis=0), np.insert(weights, at, 0))
    assert_allclose(padded.cluster_centers_, dense.cluster_centers_, atol=1e-11)


@each_maker
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int64])
def test_any_number_type_gives_the_fit_of_floats(make, dtype):
    X = (blobs(5000, 9, 5) * 10 + 100).astype(dtype)
    model = make(5, random_state=0).fit(X)
    assert bits(model) == bits(make(5, random_state=0).fit(X.astype(model.cluster_centers_.dtype)))


@each_maker
@pytest.mark.parametrize("k", [1, 3])
def test_the_inertia_follows_the_weights_scale(make, k):
    plain, heavy = (make(k, random_state=0).fit(blobs(200, 3, 3), sample_weight=weight) for weight in (1, 2.0**300))
    assert heavy.inertia_ == pytest.approx(2.0**300 * plain.inertia_)


@each_maker
@each_storage
@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN in row 4321, column 1"), (np.inf, "infinity.* row 4321")])
def test_a_bad_value_is_named_and_the_model_stays(make, storage, value, words):
    X = blobs(6000, 3, 3)
    model = make(3, random_state=0).fit(X)
    before = pickle.dumps(model)
    X[4321, 1] = value
    for call in "fit", "predict", "transform", "score", "partial_fit":
        if hasattr(model, call):
            with pytest.raises(ValueError, match=words):
                getattr(model, call)(storage(X))
    assert pickle.dumps(model) == before


@each_maker
def test_an_unfitted_model_says_so(make, tmp_path):
    for call in make().predict, make().transform, make().score:
        with pytest.raises(NotFittedError, match="Call fit first"):
            call([[1.0]])
    with pytest.raises(NotFittedError, match="nothing to save"):
        make().save(tmp_path / "model.npz")


@pytest.mark.parametrize("make", [KMeans, *MAKERS.values()], ids=["plain", *MAKERS])
@pytest.mark.parametrize("verbose", [0, 1])
def test_a_bar_ends_on_the_inertia_and_changes_nothing(make, verbose, capsys):
    X = blobs(3000, 4, 9)
    plain = make(6, random_state=0).fit(X)
    assert capsys.readouterr() == ("", "")
    assert bits(make(6, random_state=0, progress=True, verbose=verbose).fit(X)) == bits(plain)
    printed, bar = capsys.readouterr()
    steps = 5 if isinstance(plain, BisectingKMeans) else getattr(plain, "n_steps_", plain.n_iter_)
    assert re.search(rf"{type(plain).__name__}: 100%.* {steps}/{steps} ", bar.split("\r")[-1])
    assert float(re.findall(r"inertia=([^]]+)]", bar)[-1]) == pytest.approx(plain.inertia_)
    assert ("Converged" in printed) == bool(verbose)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (KMeans, "metric", "manhattan"),
        (KMeans, "progress", "yes"),
        (MiniBatchKMeans, "batch_size", 0),
        (MiniBatchKMeans, "init_size", 2.5),
        (MiniBatchKMeans, "max_no_improvement", -1),
        (MiniBatchKMeans, "reassignment_ratio", -0.1),
        (MiniBatchKMeans, "compute_labels", None),
        (BisectingKMeans, "bisecting_strategy", "smallest"),
        (BisectingKMeans, "init", [[0, 0], [1, 1]]),
        (BisectingKMeans, "n_init", "auto"),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(ValueError, match=f"The '{name}' parameter must be"):
        kind(2, **{name: value}).fit(blobs(30, 2, 2))


@each_storage
def test_a_model_from_centres_predicts_and_owns_them(storage):
    X, centres = blobs(200, 5, 3), blobs(4, 5, 3, seed=1)
    model = KMeans.from_centers(storage(centres), n_jobs=1)
    expected = squared_distances(X, centres)
    assert bits(KMeans(**model.get_params()).fit(X)) == bits(KMeans(4, init=centres).fit(X))
    centres[:] = 0
    assert_array_equal(model.predict(X), expected.argmin(axis=1))
    assert_allclose(model.transform(X), np.sqrt(expected))
    with pytest.raises(ValueError, match="X has 4 features"):
        model.predict(X[:, :4])
    with pytest.raises(ValueError, match="centers has NaN in row 1"):
        KMeans.from_centers([[0.0], [np.nan]])
