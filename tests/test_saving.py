import json
import os
import pickle
import stat
import zipfile
from contextlib import suppress
from functools import reduce
from io import BytesIO
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, bits, blobs
from scipy import sparse

from kmeans_c import ISODATA, BisectingKMeans, KMeans, MiniBatchKMeans, NotFittedError, load

SAVED = Path(__file__).with_name("saved")
X = blobs(400, 3, 4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my model"


def reloaded(model, path):
    model.save(path)
    assert os.listdir(path.parent) == [path.name]
    return load(path)


def rewrite(path, header=(), **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays["header"] = np.frombuffer(json.dumps(json.loads(arrays["header"].tobytes()) | dict(header)).encode(), "u1")
    with path.open("wb") as file:
        np.savez(file, **{name: value for name, value in (arrays | changes).items() if value is not None})


@pytest.mark.parametrize(
    "model",
    [
        KMeans(4, random_state=np.int64(3), refine=None, tol=np.float32(0.5), precompute_distances=False, n_jobs=-1),
        KMeans(4, init=X[:4].tolist(), metric="cosine"),
        MiniBatchKMeans(4, batch_size=50, max_no_improvement=None, max_iter=2, random_state=2**64 - 1),
        BisectingKMeans(5, bisecting_strategy="largest_cluster"),
        BisectingKMeans(1),
        ISODATA(2, min_size=9, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_model_comes_back_whole(model, dtype, path):
    copy = reloaded(model.fit(X.astype(dtype)), path)
    assert type(copy) is type(model)
    assert vars(copy).keys() >= {name for name, value in vars(model).items() if value is not None}
    np.testing.assert_equal(copy.get_params(), model.get_params())
    assert bits(copy) == bits(model)
    assert_array_equal(copy.predict(-X), model.predict(-X))


@pytest.mark.parametrize(
    "source", [np.random.RandomState, np.random.default_rng, lambda seed: np.random.Generator(np.random.Philox(seed))]
)
def test_a_random_generator_goes_on_where_it_was(source, path):
    model = KMeans(9, random_state=source(0), refine=None).fit(X)
    copy = reloaded(model, path)
    assert bits(copy.fit(X)) == bits(model.fit(X))


def test_a_callable_init_is_stored_as_the_centres(path):
    model = KMeans(4, init=lambda X, k, random_state: X[:k], n_init=3).fit(X)
    assert_array_equal(reloaded(model, path).fit(X).init, model.cluster_centers_)
    assert reloaded(BisectingKMeans(3, init=model.init).fit(X), path).fit(X).init == "random"


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, BisectingKMeans])
def test_edited_centres_are_saved_as_they_are(kind, path):
    for model in kind(4).fit(X), kind():
        model.cluster_centers_ = X[:3]
        assert reloaded(model, path).predict(X[:3]).tolist() == [0, 1, 2]


def test_column_names_stay_text(path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, columns=["größe\0", "007", '"}\n'])
    for model in KMeans(2).fit(frame), KMeans.from_centers(frame[:2]):
        assert reloaded(model, path).feature_names_in_.tolist() == list(frame)
        assert_array_equal(load(path).predict(frame), model.predict(frame))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("fitted", [False, True])
def test_a_stream_goes_on_as_if_it_had_never_been_saved(storage, fitted, path):
    rows = blobs(9000, 2, 6, dtype=np.float32 if fitted else np.float64)
    chunks = np.split(rows[np.argsort(rows[:, 0])], [1, 3, *range(500, 9000, 500)])
    model, copy = (MiniBatchKMeans(6, random_state=0) for _ in range(2))
    if fitted:
        model.fit(rows + 9), copy.fit(rows + 9)
    for chunk in chunks:
        model.partial_fit(storage(chunk))
        copy = reloaded(copy.partial_fit(storage(chunk)), path)
    assert bits(copy) == bits(model)
    assert copy.n_steps_ == model.n_steps_


def test_the_files_of_format_1_still_open():
    plain, streamed, bisected = (load(SAVED / f"format1-{name}.npz") for name in ("kmeans", "minibatch", "bisecting"))
    assert (plain.metric, plain.feature_names_in_.tolist(), plain.inertia_) == ("cosine", ["x", "y"], 0)
    assert sorted(plain.cluster_centers_.tolist()) == [[0, 1], [1, 0]]
    assert_allclose(np.sort(streamed.partial_fit([[3.0], [13]]).cluster_centers_[:, 0]), [5 / 3, 35 / 3])
    assert streamed.n_steps_ == 3
    assert bisected.cluster_centers_[bisected.predict([[2], [9], [26], [99]]), 0].tolist() == [0.5, 10.5, 10.5, 50.5]
    found = load(SAVED / "format1-isodata.npz")
    assert (found.n_clusters_, found.min_distance_, sorted(found.cluster_centers_[:, 0])) == (3, 3, [0.5, 10.5, 50.5])


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    model = KMeans(2).fit(X)
    model.save(path)
    path.chmod(0o600)
    earlier = path.read_bytes()

    def fail(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*my model"):
        patch.setattr(os, "fsync", fail)
        KMeans(3).fit(X).save(path)
    with pytest.raises(ValueError, match="cannot be saved"):
        KMeans(3).fit(X).set_params(n_jobs=object()).save(path)
    with pytest.raises(ValueError, match="is a folder"):
        model.save(path.parent)
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], earlier)
    assert len(reloaded(KMeans(3).fit(X), path).cluster_centers_) == 3
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_model_that_waits_for_rows_is_saved_so(path):
    with pytest.raises(NotFittedError, match="It has 2 rows"):
        reloaded(MiniBatchKMeans(3).partial_fit(X[:2]), path).predict(X)


def test_foreign_and_newer_files_are_named(path):
    for write in np.save, np.savez, lambda file, _: file.write(b"1,2\n"), lambda *_: None:
        with path.open("wb") as file:
            write(file, X)
        with pytest.raises(ValueError, match="my model' is not a kmeans-c model"):
            load(path)
    KMeans(2).fit(X).save(path)
    rewrite(path, kmeans_c_format_version=2, header={"estimator": "Future"})
    with pytest.raises(ValueError, match="format version 2, from a newer kmeans-c"):
        load(path)
    with pytest.raises(FileNotFoundError):
        load(path / ".." / "absent" if os.name == "nt" else path.with_name("absent"))


def test_a_cut_or_altered_file_is_refused_or_unharmed(path):
    model = BisectingKMeans(3, random_state=0).fit(X[:9])
    model.save(path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match=r"is damaged|is not a kmeans-c model"):
            load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert bits(load(path)) == bits(model)
        except ValueError as error:
            assert "my model" in str(error)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        (KMeans, {"cluster_centers_": None}),
        (KMeans, {"cluster_centers_": np.zeros((3, 4))}),
        (KMeans, {"cluster_centers_": np.array([[print] * 3] * 3)}),
        (KMeans, {"header": {"estimator": "Path"}}),
        (KMeans, {"header": {"feature_names": ["a"]}}),
        (BisectingKMeans, {"tree_children": np.array([1, -1, 0, -2])}),
        (BisectingKMeans, {"tree_children": np.array([-3, -1, 1, -2])}),
        (BisectingKMeans, {"tree_children": np.array([1, -1, -2, -9])}),
        (BisectingKMeans, {"tree_children": None}),
        (MiniBatchKMeans, {"stream_weights": np.ones((3, 2))}),
        (MiniBatchKMeans, {"summary_indices": np.full(1200, 77)}),
    ],
)
def test_parts_that_do_not_fit_are_refused(kind, changes, path):
    model = kind(3)
    getattr(model, "partial_fit", model.fit)(sparse.csr_array(X)).save(path)
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="is damaged"):
        load(path)


@pytest.mark.parametrize("name", ["labels_", "cluster_centers_", "header", "kmeans_c_format_version", "extra"])
@pytest.mark.parametrize(("kind", "shape"), [("<i4", (10**15,)), ("<f8", (10**5, 10**4)), ("<U0", (10**10,))])
def test_an_array_that_claims_to_be_enormous_is_refused(name, kind, shape, path):
    KMeans(2).fit(X).save(path)
    with np.load(path) as archive:
        others = {key: array for key, array in archive.items() if key != name}
    with path.open("wb") as file:
        np.savez(file, **others)
    claim = BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": kind, "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(f"{name}.npy", claim.getvalue())
    with pytest.raises(ValueError, match=f"is damaged.*{name}.npy does not fit"):
        load(path)


def test_a_small_file_that_unpacks_to_a_large_one_is_refused(path):
    KMeans(2).fit(X).save(path)
    rewrite(path, labels_=None)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive, archive.open("labels_.npy", "w") as member:
        np.save(member, np.zeros(10**6, np.int32))
    with pytest.raises(ValueError, match="larger than the file"):
        load(path)


def leaves_of(tree, place=()):
    if not isinstance(tree, dict | list):
        return [place]
    keys = tree if isinstance(tree, dict) else range(len(tree))
    return [place, *(leaf for key in keys for leaf in leaves_of(tree[key], (*place, key)))]


def alterations(arrays):
    """Each array and each entry of the header in turn, changed in ways that no checksum shows."""
    for name, array in arrays.items():
        for values in 0, -1, 2**31 - 1, np.nan:
            yield {name: np.full(array.shape, values, array.dtype if values == 0 else None)}
        yield from (
            {name: part} for part in (array[None], array.ravel()[:0], array.ravel()[1:], array.T, np.flip(array))
        )
    text = arrays["header"].tobytes()
    for *way, last in leaves_of(json.loads(text))[1:]:
        for value in None, -1, 10**30, "x":
            header = json.loads(text)
            reduce(getitem, way, header)[last] = value
            yield {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


@pytest.mark.parametrize("kind", [KMeans, BisectingKMeans, ISODATA, MiniBatchKMeans])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_altered_model_is_refused_or_safe_to_use(kind, path):
    model, rows = kind(3, random_state=0), sparse.csr_array(X[:60].astype(np.float32))
    getattr(model, "partial_fit", model.fit)(rows).save(path)
    with np.load(path) as archive:
        arrays, refusals = dict(archive), 0
    for change in alterations(arrays):
        with path.open("wb") as file:
            np.savez(file, **arrays | change)
        try:
            model = load(path)
        except ValueError as error:
            assert "my model" in str(error)
            refusals += 1
            continue
        with suppress(ValueError):  # such as for centres of NaN, or a bad setting
            assert set(model.predict(rows)) <= set(range(len(model.cluster_centers_)))
            assert kind is not MiniBatchKMeans or np.isfinite(model.partial_fit(rows).cluster_centers_).all()
    assert refusals > 40


@pytest.mark.parametrize("dtype", ["f2", "f4", "g"])
def test_a_streams_weights_may_be_of_any_float_type(dtype, path):
    MiniBatchKMeans(3, random_state=0).partial_fit(X).save(path)
    expected = load(path).partial_fit(np.tile(X, (12, 1)))._stream.summary.merged().weights
    rewrite(path, summary_weights=np.ones(len(X), dtype))
    assert_array_equal(load(path).partial_fit(np.tile(X, (12, 1)))._stream.summary.merged().weights, expected)


@pytest.mark.parametrize("kind", [KMeans, BisectingKMeans, MiniBatchKMeans])
def test_any_pickle_restores_a_model_even_from_unaligned_buffers(kind):
    model, rows, buffers = kind(3, random_state=0), X.astype(np.float32), []
    stream = pickle.dumps(getattr(model, "partial_fit", model.fit)(rows), 5, buffer_callback=buffers.append)
    shifted = pickle.loads(stream, buffers=[memoryview(b"." + bytes(buffer))[1:] for buffer in buffers])
    assert not shifted.cluster_centers_.flags.aligned
    for copy in shifted, pickle.loads(pickle.dumps(model, 0)):
        assert_array_equal(copy.predict(rows), model.labels_)
        if kind is MiniBatchKMeans:
            assert bits(copy.partial_fit(rows)) == bits(pickle.loads(pickle.dumps(model)).partial_fit(rows))
