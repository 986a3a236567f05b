"""The library as a guest in someone else's process."""

import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from doors import DOORS
from numpy.testing import assert_equal
from oracle import STORAGES, blobs
from threadpoolctl import threadpool_info, threadpool_limits

from kmeans_c import KMeans
from kmeans_c._threads import cgroup_cores, count_threads

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own interfaces")
TESTS = str(Path(__file__).parent)
# Matplotlib is not safe on threads, and SciPy's metrics use none of ours.
COMPILED = [name for name in DOORS if not name.startswith("plot") and not name.endswith(("manhattan", "sqeuclidean"))]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_a_threaded_fit_can_fit(run_python):
    script = f"""
        import os, pickle, signal
        import numpy as np
        from threadpoolctl import threadpool_limits
        from doors import DOORS
        from kmeans_c._threads import count_threads
        X = np.random.default_rng(0).random((4000, 10))
        def fit():
            return pickle.dumps([DOORS[name](X, n_jobs=2) for name in {COMPILED}])
        before = fit()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(fit() != before)
        print(os.wait()[1], fit() == before)
        with threadpool_limits(1):
            if os.fork() == 0:
                os._exit(count_threads(None))
            print(os.waitstatus_to_exitcode(os.wait()[1]), count_threads(None))
    """
    assert run_python(script, PYTHONPATH=TESTS).splitlines() == ["0 True", "1 1"]


@linux_only
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_calls_that_would_take_hours(run_python, n_jobs):
    # Rows and centres that all tie leave the screen nothing to rule out. benchmarks/interrupt.py times it.
    script = f"""
        import os, signal, threading
        import numpy as np
        from kmeans_c import ISODATA, KMeans, MiniBatchKMeans, describe, kmeans_plusplus, metrics, select_k
        signal.signal(signal.SIGINT, signal.default_int_handler)
        same, varied = np.ones((2_000_000, 8), np.uint8), np.random.default_rng(0).random((2_000_000, 2))
        model = KMeans(len(same), init=same, n_jobs={n_jobs})
        model.cluster_centers_ = same
        calls = [
            model.fit,
            model.predict,
            model.score,
            lambda X: describe(model, X),
            MiniBatchKMeans(len(same), init=same, batch_size=len(same), n_jobs={n_jobs}).fit,
            MiniBatchKMeans(len(same), init=same, n_jobs={n_jobs}).partial_fit,
            ISODATA(len(same), init=same, max_std=1, min_size=1, n_jobs={n_jobs}).fit,
            lambda _: KMeans(30, n_init=10**9, n_jobs={n_jobs}).fit(varied[:2000]),  # beside its twin
            lambda _: kmeans_plusplus(varied, len(varied), n_jobs={n_jobs}),
            lambda _: select_k(varied, [len(varied)], n_jobs={n_jobs}),
            lambda _: metrics.silhouette_score(varied, varied[:, 0] > 0.5, n_jobs={n_jobs}),
            lambda _: metrics.davies_bouldin_score(varied, np.arange(len(varied)) // 2, n_jobs={n_jobs}),
        ]
        for call in calls:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                call(same)
            except KeyboardInterrupt:
                print("stopped", hasattr(model, "labels_"))
    """
    assert run_python(script).splitlines() == ["stopped False"] * 12


@pytest.mark.parametrize("name", COMPILED)
@pytest.mark.parametrize("storage", STORAGES)
def test_any_threads_of_ours_or_pythons_give_the_same_bits_and_change_no_setting(name, storage):
    X, before = storage(blobs(3000, 12, 5)), threadpool_info()
    alone = DOORS[name](X, n_jobs=1)
    with ThreadPoolExecutor(3) as pool:
        assert_equal(list(pool.map(lambda n_jobs: DOORS[name](X, n_jobs=n_jobs), [4, 4, 2])), [alone] * 3)
    assert threadpool_info() == before


def test_a_runtime_that_grants_one_thread_still_runs_both_fits_of_a_small_table(run_python):
    script = """
        import numpy as np
        from kmeans_c import KMeans
        X = np.random.default_rng(0).random((1500, 2))
        print([KMeans(36, random_state=seed, n_jobs=2).fit(X).inertia_ for seed in range(8)])
    """
    assert run_python(script, OMP_THREAD_LIMIT="1") == run_python(script)


def test_threadpoolctl_limits_the_default_but_not_an_explicit_count():
    with threadpool_limits(1):
        assert [count_threads(n_jobs) for n_jobs in (None, -1, -2, 3)] == [1, 1, 1, 3]


@linux_only
@pytest.mark.parametrize(
    ("limit", "environment"),
    [("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", {}), ("", {"OMP_NUM_THREADS": "1"})],
)
def test_affinity_and_omp_num_threads_limit_the_default(run_python, limit, environment):
    script = f"""
        import os
        import numpy as np
        from doors import DOORS
        {limit}
        X, counts = np.random.default_rng(0).random((10, 4000)).T, [len(os.listdir("/proc/self/task"))]
        for n_jobs, names in (None, {COMPILED}), (3, ["silhouette_score"]):
            for name in names:
                DOORS[name](X.copy() if n_jobs else X, n_jobs=n_jobs)
            counts.append(len(os.listdir("/proc/self/task")))
        print(np.diff(counts).tolist())
    """
    assert run_python(script, PYTHONPATH=TESTS, **environment) == "[0, 2]"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 1024),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        ("2:cpu,cpuacct:/box", {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 1),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 1024),
    ],
)
def test_cgroup_quotas_are_read(tmp_path, membership, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": membership}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroup_cores(tmp_path) == cores


@pytest.mark.parametrize("modules", ["sklearn.cluster, kmeans_c", "kmeans_c, sklearn.cluster"])
def test_another_openmp_runtime_may_be_loaded_before_or_after(run_python, modules):
    pytest.importorskip("sklearn")
    script = f"""
        import numpy as np, {modules}
        X = np.random.default_rng(0).random((20_000, 5))
        fits = [module.KMeans(9, init=X[:9], max_iter=5).fit(X) for module in ({modules}, {modules})]
        print(all(np.array_equal(fit.labels_, fits[0].labels_) for fit in fits))
    """
    assert run_python(script) == "True"


@pytest.mark.skipif((platform.libc_ver()[0], platform.machine()) != ("glibc", "x86_64"), reason="edits glibc's fenv_t")
def test_labels_are_right_where_another_library_has_turned_subnormals_off(run_python):
    script = """
        import ctypes
        import numpy as np
        from kmeans_c import KMeans
        X = ((np.random.default_rng(0).random((5000, 3)) + 1) * 1e-37).astype(np.float32)
        model, libm, state = KMeans.from_centers(X[:20], n_jobs=1), ctypes.CDLL("libm.so.6"), (ctypes.c_uint * 8)()
        before = model.predict(X)
        libm.fegetenv(state)
        state[7] |= 0x8040
        libm.fesetenv(state)
        print(float(X[1, 0] * np.float32(0.01)), np.array_equal(model.predict(X), before))
    """
    assert run_python(script) == "0.0 True"


def test_an_error_while_printing_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(sys, "stdout", np.empty(0))
    with pytest.raises(AttributeError, match="write"):
        KMeans(2, verbose=1).fit(blobs(50, 2, 2))
