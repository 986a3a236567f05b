"""Dask arrays, against the fit of the same rows in memory."""

import os
import pickle
import signal

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, WIDTHS, assert_nearest, blobs, grid_of_groups, hard_rows, quiet_fit, some_weights
from scipy import sparse
from sklearn.base import clone

import kmeans_c
from kmeans_c import ISODATA, BisectingKMeans, ConvergenceWarning, KMeans, MiniBatchKMeans, NotFittedError, metrics
from kmeans_c._dask.blocks import Place
from kmeans_c._dask.steps import Memory, step_block
from kmeans_c._data import Data

X = blobs(3000, 6, 5, spread=2) * (np.random.default_rng(0).random((3000, 6)) < 0.7)
UNEVEN = (0, 1, 700, 0, 40, 40, 40, 40, 40, 40, 40, 2019)
each_storage = pytest.mark.parametrize("storage", STORAGES)


def lazy(rows, lengths=UNEVEN, storage=np.asarray, columns=-1):
    return da.from_array(rows, (lengths, columns)).map_blocks(storage, meta=storage(rows[:0, :0]))


def with_unknown_lengths(array):
    chunks = ((np.nan,) * array.numblocks[0], *array.chunks[1:])
    return da.Array(array.dask, array.name, chunks, meta=array._meta)


def assert_same_fit(found, expected):
    assert_array_equal(found.labels_.compute(), expected.labels_, strict=True)
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype
    slack = 20 * np.finfo(found.cluster_centers_.dtype).eps
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=slack, atol=slack)
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-6)
    assert (found.n_iter_, found.converged_) == (expected.n_iter_, expected.converged_)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def cluster():
    # Even with no dashboard, the scheduler would serve HTTP on port 8787 of every interface.
    options = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.Client(n_workers=2, host="127.0.0.1", dashboard_address=None, **options) as client:
        yield client


@pytest.fixture
def client(cluster, in_this_thread):
    with dask.config.set(scheduler="distributed"):
        yield cluster


@each_storage
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, None),
        ({"tol": 0}, np.arange(3000) % 4),
        ({"max_iter": 3}, np.where(np.arange(3000) < 701, 1e-220, 1e-200)),
        ({"metric": "cosine", "tol": 0.01}, np.arange(3000) % 4 * 1e200),
    ],
)
def test_a_given_start_gives_the_fit_in_memory(storage, width, options, weights):
    rows, start = X.astype(width) * (np.arange(3000) != 99)[:, None], X[:7] + 0.1
    expected = KMeans(7, init=start, **options).fit(rows, sample_weight=weights)
    lazy_weights = None if weights is None else da.from_array(weights, 777)
    found = KMeans(7, init=start, **options).fit(lazy(rows, storage=storage), sample_weight=lazy_weights)
    assert_same_fit(found, expected)
    assert found.score(lazy(rows), sample_weight=weights) == pytest.approx(-found.inertia_, rel=1e-12)


@each_storage
@pytest.mark.parametrize("seed", range(4))
def test_empty_clusters_are_refilled_as_in_memory(storage, seed):
    rows, start = np.r_[X[:-2], [[1e15] * 6, [-99] * 6]], np.r_[X[:2], [[-90] * 6], np.full((4, 6), -1e3)]
    weights = some_weights(seed, 3000)
    expected, found = (
        KMeans(7, init=start, tol=0, max_iter=4).fit(form, sample_weight=weights)
        for form in (rows, lazy(rows, storage=storage))
    )
    assert_same_fit(found, expected)


@settings(max_examples=40)
@given(hard_rows(), st.sampled_from(STORAGES), st.integers(1, 9), st.integers(0, 2**32 - 1))
def test_labels_and_inertia_are_those_of_the_final_centres(rows, storage, k, seed):
    weights = some_weights(seed, len(rows))
    model = quiet_fit(lazy(rows, 1 + len(rows) // 3, storage), min(k, len(rows)), weights, random_state=seed)
    assert_nearest(rows, model.cluster_centers_, model.labels_.compute())
    assert model.score(storage(rows), sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-12, abs=0)
    assert model.converged_


@each_storage
def test_blocks_of_unknown_length_or_split_by_columns(storage):
    weights = np.arange(3000) % 3
    expected = KMeans(5, init=X[:5]).fit(X, sample_weight=weights)
    rows = with_unknown_lengths(lazy(X, storage=storage, columns=4))
    found = KMeans(5, init=X[:5]).fit(rows, sample_weight=with_unknown_lengths(da.from_array(weights, 1000)))
    assert_same_fit(found, expected)
    assert_allclose(found.transform(rows).compute(), expected.transform(X))
    assert np.isnan(rows.shape[0])


@pytest.mark.parametrize("init", ["k-means++", lambda rows, k, random_state: kmeans_c.kmeans_plusplus(rows, k)[0]])
@each_storage
def test_the_sample_finds_every_group_and_a_tiny_far_one(init, storage):
    rows = np.r_[grid_of_groups(9, 9000), [[9000, 0]] * 3]
    model = KMeans(10, init=init, random_state=0).fit(lazy(rows[np.argsort(rows[:, 0])], 9999, storage))
    assert sorted(np.bincount(model.labels_.compute())) == [3] + [9000] * 9


def test_few_distinct_rows_or_few_that_count():
    rows = np.repeat(np.eye(4) / 10, 70, axis=0)
    for weights in None, np.arange(280) % 70 == 0:
        with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(4\)"):
            model = KMeans(7, tol=0).fit(lazy(rows, 33), sample_weight=weights)
        assert (model.inertia_, model.n_iter_) == (0, 1)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, BisectingKMeans, ISODATA])
def test_results_are_lazy_and_keep_the_centres_of_their_call(kind):
    model, reads = kind(4).fit(X), []
    rows = lazy(X.astype(np.float32)).map_blocks(lambda block: reads.append(1) or block, meta=np.float32([[]]))
    results = [model.predict(rows), *model.predict(rows, return_distance=True), model.transform(rows)]
    plain = X.astype(np.float32)
    expected = [model.predict(plain), *model.predict(plain, return_distance=True), model.transform(plain)]
    model.cluster_centers_[:] = 0
    assert not reads
    for result, wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        assert_array_equal(result.compute(), wanted, strict=True)


def test_save_and_pickle_leave_the_lazy_labels_out(tmp_path):
    model = KMeans(4).fit(lazy(X))
    model.save(tmp_path / "model")
    for loaded in kmeans_c.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (hasattr(loaded, "labels_"), loaded.inertia_) == (False, model.inertia_)
        assert_array_equal(loaded.predict(X), model.labels_.compute())


def test_a_callable_start_and_another_byte_order_give_the_fit_in_memory():
    model = KMeans(4, init=lambda rows, k, random_state: rows[:k], n_init=1, max_iter=2)
    rows = X.astype(">f4")
    assert_same_fit(clone(model).fit(lazy(rows)), model.fit(rows))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda block: np.tile(block, 9), r"shape \(3000, 54\), but the array says \(3000, 6\)"),
        (lambda block: block[1:], r"shape \(2999, 6\)"),
        (np.float32, "holds float32, but the array has another dtype"),
    ],
)
def test_a_block_that_is_not_as_declared_is_named(change, words):
    rows, model = lazy(X, 3000).map_blocks(change, meta=X[:0]), KMeans.from_centers(X[:3])
    for call in KMeans(3).fit, model.fit, model.score, lambda rows: model.transform(rows).compute():
        with pytest.raises(ValueError, match=f"Block 0 of X .*{words}"):
            call(rows)


def test_verbose_prints_the_lines_of_a_fit_in_memory(capsys):
    lines = []
    for rows in X, lazy(X):
        KMeans(3, init=X[:3], verbose=1, progress=True).fit(rows)
        lines.append([line[:30] for line in capsys.readouterr().out.splitlines()])
    assert lines[0] == lines[1]


@each_storage
def test_bad_input_is_named_and_the_model_stays(storage):
    model, bad = KMeans(3, init=X[:3]).fit(X), X.copy()
    bad[2500, 4], before = np.nan, model.labels_
    rows, ones = lazy(bad, storage=storage), np.ones(3000)
    for call in KMeans(3).fit, model.fit, model.score, lambda rows: model.predict(rows).compute():
        with pytest.raises(ValueError, match="X has NaN in row 2500, column 4"):
            call(rows)
    with pytest.raises(ValueError, match="NaN in row 1519 of block 11, column 4"):
        model.transform(with_unknown_lengths(rows)).compute()
    for rows, weights, words in [
        (lazy(X), np.where(np.arange(3000) == 2000, -1, ones), "Negative.* row 2000"),
        (lazy(X), da.from_array(abs(bad[:, 4])), "sample_weight has NaN in row 2500"),
        (lazy(X), ones * 0, "Every weight"),
        (lazy(X), ones[1:], "one weight for each row"),
        (lazy(X * 1e200), None, "rescale"),
        (lazy(X)[:2], None, "too few rows"),
        (lazy(X)[:0], None, "0 sample"),
        (lazy(X)[:, 0], None, "Expected 2D"),
        (lazy(X)[:, :2], None, "shape of the initial centers"),
        (lazy(X * 1j), None, "Complex"),
        (da.ma.masked_invalid(lazy(bad, columns=3)), None, "masked value in row 2500, column 4"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.fit(rows, sample_weight=weights)
    assert model.labels_ is before
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict(lazy(X)[:, :2])
    with pytest.raises(NotFittedError):
        KMeans().predict(lazy(X))


def test_calls_with_no_dask_path_say_so_and_load_nothing():
    rows = lazy(X).map_blocks(lambda block: 1 / 0, meta=X[:0])
    model, labels = KMeans(3).fit(X), np.arange(3000) % 3
    for call in [
        *(kind().fit for kind in (MiniBatchKMeans, BisectingKMeans, ISODATA)),
        MiniBatchKMeans().partial_fit,
        kmeans_c.select_k,
        lambda rows: kmeans_c.kmeans_plusplus(rows, 3),
        lambda rows: kmeans_c.describe(model, rows),
        lambda rows: metrics.silhouette_score(rows, labels),
        lambda rows: metrics.davies_bouldin_score(X, rows[:, 0]),
        lambda rows: KMeans().fit(X, sample_weight=rows[:, 0]),
    ]:
        with pytest.raises(TypeError, match="is a Dask collection, which this call would have to load whole"):
            call(rows)
    with pytest.raises(TypeError, match="Output as a frame"):
        model.set_output(transform="pandas").transform(rows)
    with pytest.raises(TypeError, match="is lazy, but is not an array"):
        model.fit(rows, sample_weight=dask.delayed(labels))


def test_every_scheduler_gives_the_same_bits_and_a_cluster_keeps_the_rows(client, tmp_path):
    def read(block):
        with (tmp_path / "readers").open("a") as file:
            file.write(f"{os.getpid()}\n")
        return sparse.csr_array(block)

    rows = da.random.default_rng(0).normal(size=(30_000, 4), chunks=(2500, 4))
    rows = rows.map_blocks(read, meta=sparse.csr_array((0, 0)))
    model = KMeans(6, random_state=0, tol=0.01).fit(rows)
    readers = (tmp_path / "readers").read_text().split()
    assert len(readers) == 12
    assert str(os.getpid()) not in readers
    with dask.config.set(scheduler="threads"):
        local = KMeans(6, random_state=0, tol=0.01).fit(rows)
    assert (local.cluster_centers_.tobytes(), local.inertia_) == (model.cluster_centers_.tobytes(), model.inertia_)


@settings(max_examples=100)
@given(hard_rows(), st.sampled_from(STORAGES), st.sampled_from(["auto", "elkan"]), st.integers(0, 2**32 - 1))
def test_a_blocks_memory_changes_no_step(rows, storage, algorithm, seed):
    rng, memory, nothing = np.random.default_rng(seed), Memory(2**30, algorithm, (2**30, 2**30)), np.empty(0, int)
    data = Data(storage(rows), weights=some_weights(seed, len(rows)))
    centres = rows[rng.integers(len(rows), size=9)]
    for _ in range(6):
        quick, plain = (
            step_block(data, Place(0, 0, len(rows)), 1, centres, True, nothing, held) for held in (memory, None)
        )
        assert quick.squares == plain.squares
        assert_allclose(quick.weights, plain.weights, rtol=1e-15)
        assert (abs(quick.sums - plain.sums).sum(axis=1) <= 1e-15 * abs(plain.sums).sum(axis=1)).all()
        shares = rng.choice([0, 1e-3, 1], (9, 1))
        centres = (centres * (1 - shares) + rows[rng.integers(len(rows), size=9)] * shares).astype(rows.dtype)
    assert (len(memory.steppers), pickle.loads(pickle.dumps(memory)).steppers) == (1, [])


def test_a_worker_that_dies_costs_only_time(client, monkeypatch):
    victim, lines = min(client.run(os.getpid).values()), []

    def kill_at_the_third_line(line):
        lines.append(line)
        if len(lines) == 3:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

    monkeypatch.setattr("kmeans_c._reports.print", kill_at_the_third_line, raising=False)
    found = KMeans(5, init=X[:5], verbose=1, max_iter=6).fit(lazy(X, 300))
    assert_same_fit(found, KMeans(5, init=X[:5], max_iter=6).fit(X))
    assert victim not in client.run(os.getpid).values()
    with pytest.raises(ValueError, match=r"infinity.* in row 2999"):
        KMeans(5).fit(lazy(np.r_[X[1:], [[np.inf] * 6]], 300))
