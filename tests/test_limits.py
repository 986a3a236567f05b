"""Under a cap on memory: what is past a limit is refused, what cannot fit says so, and the rest stays in bounds."""

import platform
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own interfaces")

PRELUDE = """
    import ctypes, resource
    import numpy as np
    from doors import DOORS, FITS
    from pathlib import Path
    from scipy import sparse
    from kmeans_c import KMeans, kmeans_plusplus

    def status(name):
        return 1024 * int(Path("/proc/self/status").read_text().split(name + ":")[1].split()[0])

    def allow(size):
        resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + size, -1))

    def outcome(call, *arguments, **settings):
        try:
            call(*arguments, **settings)
        except (MemoryError, ValueError) as error:
            return "no memory" if isinstance(error, MemoryError) else str(error)
"""


@pytest.fixture
def run(run_python):
    environment = {"PYTHONPATH": str(Path(__file__).parent), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return lambda script: run_python(textwrap.dedent(PRELUDE) + textwrap.dedent(script), **environment).splitlines()


def test_what_is_past_a_limit_is_refused_before_it_is_copied(run):
    script = """
        allow(200 << 20)
        wide, kinds = 2**26 + 1, ["f8", ">f4", "g", "O"]
        for X in [*(np.broadcast_to(np.ones(1, kind), (9, wide)) for kind in kinds), sparse.coo_array((9, 2**31))]:
            print(*{outcome(door, X) for door in DOORS.values()})
        print(*{outcome(fit, np.eye(9), k=2**30 + 1) for name, fit in FITS.items() if name != "select_k"})
        print(outcome(kmeans_plusplus, np.eye(9), 2**30 + 1))
        model = KMeans.from_centers([[0.0]])
        model.cluster_centers_ = np.broadcast_to(0.0, (2**30 + 1, 1))
        print(outcome(model.predict, [[0.0]]))
    """
    assert run(script) == [
        *["X has 67,108,865 columns; the limit is 67,108,864."] * 4,
        "X has 2,147,483,648 columns; the limit is 2,147,483,647.",
        *["The 'n_clusters' parameter must be an integer from 1 to 1073741824, not 1073741825."] * 2,
        "cluster_centers_ has 1,073,741,825 rows; the limit is 1,073,741,824.",
    ]


def test_a_request_that_cannot_fit_raises_memory_error_and_leaks_nothing(run):
    script = """
        X = np.random.default_rng(0).random((1_000_000, 4))
        wide = sparse.csr_array((np.arange(9.0), np.arange(9), np.arange(10)), shape=(9, 2**25))
        names = [*FITS, "kmeans_plusplus", "calinski_harabasz_score", "davies_bouldin_score", "silhouette_score"]
        calls = [lambda name=name: DOORS[name](wide) for name in names]
        calls += [lambda: DOORS["predict"](np.broadcast_to(X[0], (2**40, 4)))]
        calls += [lambda: KMeans.from_centers(X[:999]).transform(X)]
        calls += [lambda: KMeans(50_000, init=X[:50_000], algorithm="elkan", precompute_distances=True).fit(X)]
        allow(400 << 20)
        sizes, outcomes = [], set()
        for attempt in range(8):
            outcomes |= {outcome(call) for call in calls}
            sizes.append(status("VmSize"))
        print(*outcomes, sizes[-1] - sizes[3] < 2**20)
    """
    assert run(script) == ["no memory True"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs malloc_trim")
def test_extra_memory_keeps_the_promise(run):
    script = """
        rng = np.random.default_rng(0)
        X = rng.random((200_000, 64), np.float32) + rng.integers(8, size=(200_000, 1)).astype(np.float32)
        calls = {name: lambda X, fit=fit: fit(X, k=8) for name, fit in FITS.items()}
        calls |= {name: door for name, door in DOORS.items() if not name.startswith(("silhouette", "plot", *FITS))}
        for name, call in calls.items():
            call(X[:999])
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            before = status("VmHWM")
            call(X)
            print(name, (status("VmHWM") - before) / (X.nbytes / 2 + 64 * len(X)), sep=",")
    """
    shares = {name: float(share) for name, share in (line.split(",") for line in run(script))}
    assert shares["KMeans"] > 0.5
    assert max(shares.values()) <= 1, shares
