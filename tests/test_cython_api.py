"""The Cython API, from modules that are compiled against the installed package."""

import importlib.util
import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, WIDTHS, bits, blobs, close_positions, epoch_seconds, same_partition, squared_distances
from scipy import sparse

from kmeans_c import KMeans, kmeans_plusplus

pytestmark = pytest.mark.compiler

TESTS = Path(__file__).parent
X = blobs(3000, 11, 7) * (np.random.default_rng(0).random((3000, 11)) < 0.6)
WEIGHTS = np.arange(3000) % 5 / 3


def wide_csr(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


each_form = pytest.mark.parametrize(("storage", "width"), [(s, w) for s in [*STORAGES, wide_csr] for w in WIDTHS])


def run(*command, cwd):
    done = subprocess.run([sys.executable, "-m", *command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def imported(name, folder):
    (path,) = [path for path in folder.glob(f"{name}.*") if path.suffix in (".so", ".pyd")]
    spec = importlib.util.spec_from_file_location(name, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture(scope="module", autouse=True)
def tools_of_this_python():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    run("mesonbuild.mesonmain", "setup", "--vsenv", folder, TESTS / "cython", cwd=folder)
    run("mesonbuild.mesonmain", "compile", cwd=folder)
    return imported("driver", folder)


def fit(api, rows, k, weights=None, start=None, **settings):
    centres, labels = np.empty((k, rows.shape[1]), rows.dtype), np.empty(rows.shape[0], np.int32)
    status, outcome = api.Call(rows, weights, **settings).fit(k, start, centres, labels)
    assert (status, outcome["used"]) == (0, k)
    return centres.tobytes(), labels.tobytes(), outcome["inertia"], outcome["n_iter"], outcome["converged"]


def test_the_example_package_installs_and_runs(tmp_path):
    source = TESTS.parent / "examples" / "consumer"
    run("pip", "install", "--no-build-isolation", "--no-deps", "--target", tmp_path, source, cwd=tmp_path)
    quantiser, vectors = imported("quantiser", tmp_path), np.float32(X[:, :10])
    codebooks = quantiser.train(vectors, parts=2, k=16, seed=3)
    model = KMeans(16, random_state=3).fit(vectors[:, 5:])
    assert_array_equal(codebooks[1], model.cluster_centers_)
    assert_array_equal(quantiser.encode(vectors, codebooks)[:, 1], model.labels_)
    with pytest.raises(ValueError, match="at most the number of rows"):
        quantiser.train(vectors[:3], parts=2, k=16)


def test_the_snippet_in_the_docs_needs_only_cythonize(tmp_path):
    page = (TESTS.parent / "docs" / "cython.md").read_text("utf-8")
    (tmp_path / "snippet.pyx").write_text(page.split("```cython\n")[1].split("```")[0])
    run("Cython.Build.Cythonize", "-3", "--inplace", "snippet.pyx", cwd=tmp_path)
    centres, inertia = imported("snippet", tmp_path).cluster(X, 5)
    assert (centres.tobytes(), inertia) == bits(KMeans(5, random_state=42).fit(X))[:3:2]


@each_form
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"seed": 5, "init": 1, "max_iter": 4, "algorithm": 1}, {"random_state": 5, "init": "random", "max_iter": 4}),
        ({"n_init": 3, "refine": 1, "tol": 0.1, "algorithm": 2, "cap": 0}, {"n_init": 3, "refine": None, "tol": 0.1}),
        ({"refine": 2, "threads": 3}, {"refine": "thorough"}),
    ],
)
def test_a_fit_has_the_estimators_bits(api, storage, width, ours, theirs):
    rows = storage(X.astype(width))
    assert fit(api, rows, 9, **ours) == bits(KMeans(9, **{"random_state": 0} | theirs).fit(rows))


@each_form
@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS * 1e-250, np.where(WEIGHTS, WEIGHTS * 1e200, 1e-200)])
def test_each_call_agrees_with_the_estimator(api, storage, width, weights):
    rows, start = storage(X.astype(width)), X[:6].astype(width)
    model = KMeans(6, init=start, max_iter=1).fit(rows, sample_weight=weights)
    assert fit(api, rows, 6, weights, start, max_iter=1) == bits(model)

    call, chosen = api.Call(rows, weights, seed=2, n_local_trials=4), np.empty(6, np.int64)
    assert call.seed(6, chosen) == 0
    assert_array_equal(chosen, kmeans_plusplus(rows, 6, sample_weight=weights, random_state=2, n_local_trials=4)[1])

    labels, squares = np.empty(3000, np.int32), np.empty(3000)
    assert call.nearest(6, model.cluster_centers_, labels, squares) == 0
    assert_array_equal(labels, model.labels_)
    assert_allclose(squares, squared_distances(X.astype(width), model.cluster_centers_).min(axis=1), rtol=1e-12)

    sums, totals, inertia = np.full((6, 11), np.nan), np.empty(6), np.empty(1)
    assert call.step(6, start, sums, totals, None, None) == 0
    assert_array_equal((sums / totals[:, None]).astype(width), model.cluster_centers_)
    assert call.step(6, model.cluster_centers_, sums, totals, labels, inertia) == 0
    assert inertia == model.inertia_
    assert_allclose(totals, np.bincount(model.labels_, weights), rtol=1e-12)


def test_a_start_may_be_overwritten_by_its_fit(api):
    centres = X[:4].copy()
    assert api.Call(X).fit(4, centres, centres, None)[0] == 0
    assert_array_equal(centres, KMeans(4, init=X[:4]).fit(X).cluster_centers_)


def test_a_step_takes_a_part_with_few_rows_or_no_weight(api):
    sums, totals = np.full((5, 11), np.nan), np.full(5, np.nan)
    assert api.Call(X[:2], np.zeros(2)).step(5, X[:5], sums, totals, None, None) == 0
    assert not sums.any()
    assert not totals.any()


@pytest.mark.parametrize("threads", [0, 2])
def test_calls_from_a_parallel_loop_and_from_python_threads(api, threads):
    tables, centres = np.stack([blobs(9000, 9, 5, seed) for seed in range(7)]), np.empty((7, 8, 9))
    expected = [bits(KMeans(8, random_state=0).fit(table)) for table in tables]
    assert api.fit_each(tables, centres, threads) == 0
    assert [part.tobytes() for part in centres] == [found[0] for found in expected]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda table: fit(api, table, 8, threads=threads), tables)) == expected


def test_the_interrupt_function_ends_a_call_that_would_take_hours(api):
    same = np.ones((1_000_000, 8), np.float32)
    status = api.Call(same, polls=2).nearest(len(same), same, np.empty(len(same), np.int32), None)
    assert "interrupt" in api.text(status)


def damaged(**parts):
    matrix = sparse.csr_array(np.ones((2, 2)))
    vars(matrix).update({name: np.array(values, np.int32) for name, values in parts.items()})
    return matrix


SMALL = X[:2, :2].copy()


@pytest.mark.parametrize(
    ("arguments", "k", "words"),
    [
        ({"X": None, "shape": (2, 2)}, 1, "NULL"),
        ({"X": np.zeros(33, np.uint8)[1:].view(np.float64).reshape(2, 2)}, 1, "not aligned"),
        ({"shape": (0, 2)}, 1, "at least one row"),
        ({"shape": (2, -1)}, 1, "columns"),
        ({"shape": (2, 2**26 + 1)}, 1, "columns"),
        ({"shape": (2**62, 4)}, 1, "columns"),
        ({}, 0, "k must be"),
        ({}, 2**31, "k must be"),
        ({"X": np.array([[0, 1], [2, np.nan]])}, 1, "NaN"),
        ({"X": np.array([[0, 1], [2, 1e200]])}, 1, "overflow"),
        ({"X": np.array([[0, 1e-200], [2e-200, 0]])}, 1, "underflow"),
        ({"X": damaged(indices=[0, 1, 0, 2])}, 1, "out of range"),
        ({"X": damaged(indptr=[0, 2, 5])}, 1, "out of range"),
        *(({"X": damaged(), "stored": stored}, 1, "out of range") for stored in (3, -1, -(2**31))),
        ({"X": damaged(indices=[0, 1, 0, 2]), "stored": 2**63 - 1}, 1, "out of range"),
        ({"X": damaged(), "index_size": 2}, 1, "index_size"),
        ({"X": damaged(indices=[0, 1, 1, 1])}, 1, "twice"),
        *(({name: -1}, 1, "option") for name in ("n_init", "max_iter", "tol", "threads", "n_local_trials", "cap")),
        *(({name: 3}, 1, "option") for name in ("init", "refine", "algorithm", "size")),
        ({"size": 4096}, 1, "newer"),
    ],
)
def test_every_call_names_a_bad_argument(api, arguments, k, words):
    call, centres, labels = api.Call(**{"X": SMALL} | arguments), np.zeros((1, 2)), np.empty(2, np.int32)
    statuses = {
        call.nearest(k, centres, labels, None),
        call.step(k, centres, np.empty((1, 2)), np.empty(1), None, None),
        call.seed(k, np.empty(1, np.int64)),
        call.fit(k, None, centres, labels)[0],
    }
    assert len(statuses) == 1
    assert words in api.text(*statuses)


def test_other_bad_arguments(api):
    centres, call = np.zeros((3, 2)), api.Call(SMALL)
    for weights in [1, -1], [1, np.nan], [np.inf, 1], [0, 0]:
        assert "Weights" in api.text(api.Call(SMALL, np.array(weights, float)).fit(1, None, centres, None)[0])
    assert "at most the number of rows" in api.text(call.fit(3, None, centres, None)[0])
    lacking = [call.fit(1, None, None, None)[0], call.seed(1, None), call.nearest(1, centres, None, None)]
    assert all("NULL" in api.text(status) for status in [*lacking, call.step(1, centres, None, None, None, None)])
    assert api.facts() == (1, 5, 11)
    assert "not a status" in api.text(-1)


def fit_arrays(api, rows, k, weights=None, start=None, **settings):
    centres, labels = np.empty((k, rows.shape[1]), rows.dtype), np.empty(rows.shape[0], np.int32)
    return *api.Call(rows, weights, **settings).fit(k, start, centres, labels), centres, labels


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("make", [close_positions, epoch_seconds])
def test_small_gaps_at_large_offsets_give_exact_labels(api, storage, make):
    rows, groups = make()
    status, _, centres, labels = fit_arrays(api, storage(rows), len(set(groups)))
    assert status == 0
    assert same_partition(labels, groups)
    squares = np.empty(len(rows))
    assert api.Call(storage(rows)).nearest(len(centres), centres, labels, squares) == 0
    assert_array_equal(labels, squared_distances(rows, centres).argmin(axis=1))
    assert_allclose(squares, squared_distances(rows, centres).min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("storage", STORAGES)
def test_millions_of_float32_rows_match_a_wide_sum(api, storage):
    rows = np.random.default_rng(0).normal(1000, 1, (2_000_000, 1)).astype(np.float32)
    _, outcome, centres, _ = fit_arrays(api, storage(rows), 1)
    assert centres[0, 0] == np.float32(rows.mean(dtype=np.longdouble))
    assert outcome["inertia"] == pytest.approx(squared_distances(rows, centres).sum(), rel=1e-13)


@pytest.mark.parametrize("storage", STORAGES)
def test_idle_starts_repeated_rows_and_whole_weights(api, storage):
    rows, counts = np.r_[X[:300], np.full((1, 11), 900)], np.arange(301) % 3 + 1
    _, outcome, centres, labels = fit_arrays(api, storage(rows), 4, start=np.r_[rows[:1], -1e4 - np.eye(3, 11)], tol=0)
    assert outcome["used"] == 4
    assert_allclose(centres, [rows[labels == j].mean(axis=0) for j in range(4)], rtol=1e-12)

    status, outcome, *_ = fit_arrays(api, storage(np.repeat(np.eye(4), 70, axis=0)), 7, tol=0)
    assert (status, outcome["used"], outcome["inertia"], outcome["n_iter"] <= 10) == (0, 4, 0, True)

    counts[-1] = 0
    weighted = fit_arrays(api, storage(rows), 3, counts.astype(float), rows[:3])[2]
    assert_allclose(weighted, fit_arrays(api, storage(rows.repeat(counts, axis=0)), 3, start=rows[:3])[2], rtol=1e-12)
