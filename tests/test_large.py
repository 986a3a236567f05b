"""Files that are mapped into memory, and indices past 32 bits."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracle import bits, blobs

from kmeans_c import KMeans, MiniBatchKMeans
from kmeans_c._forms import is_mapped


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
def test_a_read_only_file_gives_the_bits_of_the_fit_in_memory(kind, dtype, tmp_path):
    X = (blobs(20_000, 12, 6) * 9 + 99).astype(dtype)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    model = kind(6, random_state=0).fit(mapped)
    assert bits(model) == bits(kind(6, random_state=0).fit(X))
    assert_array_equal(model.predict(mapped), model.labels_)


@pytest.mark.parametrize("settings", [{}, {"metric": "cosine", "tol": 1e-6}, {"reassignment_ratio": 0.9}])
@pytest.mark.parametrize("weights", [None, np.arange(40_000) % 3])
def test_batches_that_are_read_ahead_are_the_same_batches(settings, weights, tmp_path, monkeypatch):
    X = blobs(40_000, 9, 6, dtype=np.float32)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert [is_mapped(rows) for rows in (np.asarray(mapped[5:]), X, np.array(mapped))] == [True, False, False]
    monkeypatch.setattr("kmeans_c._minibatch.DEFAULT_CAP", 20_000)  # room for three batches
    found, expected = (
        MiniBatchKMeans(9, batch_size=100, random_state=0, **settings).fit(rows, sample_weight=weights)
        for rows in (mapped, X)
    )
    assert found.n_steps_ > 6
    assert bits(found) == bits(expected)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own interfaces")
def test_a_file_of_over_2_to_the_31_values_needs_no_copy(run_python):
    # The file is nearly all holes. The limit is on private memory, and is less than the file's size.
    script = """
        import resource
        import numpy as np
        from kmeans_c import KMeans, MiniBatchKMeans
        shape = 2**19 + 3, 2**12
        file = np.memmap("rows", np.uint8, "w+", shape=shape)
        file[-2:, -1] = 100, 104
        del file
        X = np.memmap("rows", np.uint8, "r", shape=shape)
        private = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (private + 2**29, -1))
        weights = np.arange(len(X)) >= len(X) - 3
        for model in KMeans(2, init=X[[0, -1]], tol=0, n_jobs=2), MiniBatchKMeans(2, n_jobs=2):
            model.fit(X, sample_weight=weights)
            apart = np.flatnonzero(model.labels_ != model.labels_[0])
            print(apart - len(X), 100 <= model.cluster_centers_.max() <= 104)
    """
    assert run_python(script).splitlines() == ["[-2 -1] True"] * 2
