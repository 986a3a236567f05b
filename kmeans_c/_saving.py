"""Models as .npz files, with no pickle. docs/saving.md describes the format."""

import json
import math
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ._bisecting import BisectingKMeans
from ._data import Array
from ._forms import check_data, is_lazy
from ._isodata import ISODATA
from ._kmeans import KMeans
from ._minibatch import MiniBatchKMeans
from ._model import CentreModel, FilePath
from ._sklearn import apply_sklearn_settings, sklearn_settings
from ._stream import Stream, Tally
from ._summary import Summary
from ._tree import Tree

type Arrays = dict[str, Array]

FORMAT_VERSION, VERSION_KEY = 1, "kmeans_c_format_version"
ESTIMATORS = {kind.__name__: kind for kind in (KMeans, MiniBatchKMeans, BisectingKMeans, ISODATA)}
SCALARS = {"inertia_": float, "n_iter_": int, "n_steps_": int, "converged_": bool, "n_features_in_": int}
SCALARS |= {"n_clusters_": int, "max_std_": float, "min_distance_": float, "min_size_": float}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def plain(value: Any) -> Any:
    """What JSON cannot write by itself."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, np.random.RandomState):
        return {"kind": "RandomState", "state": value.get_state(legacy=False)}
    if isinstance(value, np.random.Generator):
        return {"kind": "Generator", "state": value.bit_generator.state}
    raise ValueError(f"The model has a parameter that cannot be saved: {value!r}.")


def revive_random_state(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    require(saved["state"]["bit_generator"] in BIT_GENERATORS, "random_state")
    bits = getattr(np.random, saved["state"]["bit_generator"])(0)
    if saved["kind"] == "Generator":
        bits.state = saved["state"]
        return np.random.Generator(bits)
    source = np.random.RandomState(bits)
    source.set_state(saved["state"])
    return source


def pack_stream(stream: Stream, arrays: Arrays) -> dict[str, Any]:
    summary = stream.summary.merged()
    arrays["stream_weights"] = np.array([stream.masses, stream.past.weights, stream.recent.weights])
    if stream.means is not None:
        arrays["stream_means"] = stream.means
    for rows, weights in zip(summary.blocks, summary.weights, strict=True):
        arrays["summary_weights"] = weights
        if sparse.issparse(rows):
            arrays |= {"summary_data": rows.data, "summary_indices": rows.indices, "summary_indptr": rows.indptr}
        else:
            arrays["summary_rows"] = rows
    tallies = {"past": [stream.past.error, stream.past.rows], "recent": [stream.recent.error, stream.recent.rows]}
    scalars = {"seed": stream.seed, "unchecked": stream.unchecked, "drifted": stream.drifted}
    return tallies | scalars | {"threshold": summary.threshold}


def pack(model: CentreModel) -> Arrays:
    name = next(name for name, kind in ESTIMATORS.items() if isinstance(model, kind))
    defaults = ESTIMATORS[name]().get_params()
    params = {key: getattr(model, key, default) for key, default in defaults.items()}
    held = {key: getattr(model, key) for key in ("cluster_centers_", "labels_") if hasattr(model, key)}
    arrays = {key: np.asarray(value) for key, value in held.items() if not is_lazy(value)}
    init = params["init"]
    if callable(init):
        init = defaults["init"] if isinstance(model, BisectingKMeans) else arrays.get("cluster_centers_", "k-means++")
    if callable(params["init"]) and not isinstance(init, str):
        params |= {"n_clusters": len(init)} if isinstance(model, ISODATA) else {"n_init": 1}
    if isinstance(init, str):
        params["init"] = init
    else:
        arrays["init"], params["init"] = check_data(init.toarray() if sparse.issparse(init) else init).matrix, None
    header: dict[str, Any] = {"estimator": name, "params": params}
    header["fitted"] = {key: value for key, value in vars(model).items() if key in SCALARS}
    if "cluster_centers_" in arrays:
        header["fitted"]["n_features_in_"] = arrays["cluster_centers_"].shape[-1]
    header["feature_names"] = getattr(model, "feature_names_in_", None)
    header["sklearn"] = sklearn_settings(model)
    if model._tree is not None:
        arrays |= {"tree_pairs": model._tree.pairs, "tree_children": model._tree.children}
    # A stream is of no use once centres have been added or dropped.
    if hasattr(model, "_stream") and len(model._stream.masses) == len(arrays.get("cluster_centers_", ())):
        header["stream"] = pack_stream(model._stream, arrays)
    header["arrays"] = sorted(arrays)
    text = json.dumps(header, default=plain).encode()
    return {VERSION_KEY: np.array(FORMAT_VERSION), "header": np.frombuffer(text, np.uint8)} | arrays


def save(model: CentreModel, path: FilePath) -> None:
    arrays = pack(model)
    unpack(arrays)  # a file that would not load must not replace one that does
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{os.fspath(path)!r} is a folder or a device. Give the name of a file.")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, partial)
            np.savez(file, **arrays)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"the model's {part} does not fit the rest")


def take(arrays: Arrays, name: str, kinds: str, *shape: int | None) -> Array:
    """An array of one of these kinds of number, whose lengths are those given or, for None, any."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits and array.dtype.kind in kinds, name)
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def unpack_tree(arrays: Arrays) -> Tree:
    children = take(arrays, "tree_children", "i", None)
    pairs, k = take(arrays, "tree_pairs", "f", len(children), None), len(children) // 2 + 1
    # Each leaf and each fork but the root is a child once, and a fork comes after its parent.
    is_tree = np.array_equal(np.sort(children), np.r_[-k:0, 1 : k - 1])
    require(is_tree and ((children < 0) | (children > np.arange(len(children)) // 2)).all(), "tree")
    return Tree(check_data(pairs).matrix, children.astype(np.int32))


def unpack_stream(saved: dict[str, Any], arrays: Arrays, k: int, columns: int) -> Stream:
    masses, past, recent = weights = take(arrays, "stream_weights", "f", 3, k).astype(np.float64)
    require(np.isfinite(weights).all() and (weights >= 0).all(), "stream_weights")
    summary = Summary()
    if "summary_weights" in arrays:
        shares = take(arrays, "summary_weights", "f", None).astype(np.float64)
        require(np.isfinite(shares).all() and (shares > 0).all(), "summary_weights")
        if "summary_rows" in arrays:
            rows = take(arrays, "summary_rows", "biuf", len(shares), columns)
        else:
            parts = tuple(arrays[f"summary_{part}"] for part in ("data", "indices", "indptr"))
            rows = sparse.csr_array(parts, shape=(len(shares), columns))
        summary = Summary((check_data(rows).matrix,), (shares,), float(saved["threshold"]))
    tallies = (Tally(w, float(saved[key][0]), int(saved[key][1])) for w, key in [(past, "past"), (recent, "recent")])
    means = take(arrays, "stream_means", "f", k, columns).astype(np.float64) if "stream_means" in arrays else None
    counters = int(saved["unchecked"]), bool(saved["drifted"])
    return Stream(int(saved["seed"]), masses, next(tallies), next(tallies), summary, *counters, means)


def unpack(arrays: Arrays) -> CentreModel:
    header = json.loads(take(arrays, "header", "u", None).tobytes())
    require(arrays.keys() >= set(header["arrays"]), "list of arrays")
    params = header["params"] | {"random_state": revive_random_state(header["params"]["random_state"])}
    if params["init"] is None:
        params["init"] = take(arrays, "init", "biuf", None, None)
    model = ESTIMATORS[header["estimator"]](**params)
    vars(model).update({name: SCALARS[name](value) for name, value in header["fitted"].items()})
    k, columns = 0, model.n_features_in_
    if "stream" not in header or arrays["stream_weights"].size:
        model.cluster_centers_ = take(arrays, "cluster_centers_", "biuf", None, columns)
        k = len(model.cluster_centers_)
        require(model.cluster_centers_.size, "cluster_centers_")
    if "labels_" in arrays:
        model.labels_ = take(arrays, "labels_", "iu", None)
    if header["feature_names"] is not None:
        model.feature_names_in_ = np.array([str(name) for name in header["feature_names"]], dtype=object)
        require(len(model.feature_names_in_) == columns, "list of names")
    apply_sklearn_settings(model, header["sklearn"])
    if isinstance(model, BisectingKMeans) and "tree_children" in arrays:
        model._tree = unpack_tree(arrays)
    if isinstance(model, MiniBatchKMeans) and "stream" in header:
        model._stream = unpack_stream(header["stream"], arrays, k, columns)
    return model


def read_arrays(archive: Any, names: list[str], file_size: int) -> Arrays:
    """They may not claim more memory than the file has bytes, as `save` never compresses."""
    members = [archive.zip.getinfo(f"{name}.npy") for name in names]
    if sum(member.file_size for member in members) > file_size:
        raise ValueError("its arrays are larger than the file")
    for member in members:
        with archive.zip.open(member) as stream:
            require(np.lib.format.read_magic(stream) == (1, 0), member.filename)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            require(math.prod(shape) * max(dtype.itemsize, 1) <= member.file_size, member.filename)
    return {name: archive[f"{name}.npy"] for name in names}


def load(path: FilePath) -> Any:
    """Read a model that its `save` method wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    KMeans, MiniBatchKMeans, BisectingKMeans or ISODATA

    Raises
    ------
    ValueError
        If the file is damaged, is not a kmeans-c model, or comes from a newer release.

    Examples
    --------
    >>> import tempfile
    >>> from kmeans_c import KMeans, load
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     KMeans.from_centers([[0], [9]]).save(f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").predict([[8]])
    array([1], dtype=int32)
    """
    version = 0
    with open(path, "rb") as file:
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{os.fspath(path)!r} is not a kmeans-c model: it is not an .npz file.")
        file.seek(0)
        # The zip, NumPy and JSON readers each have several errors of their own for a damaged file.
        try:
            with np.load(file, allow_pickle=False) as archive:
                size = os.fstat(file.fileno()).st_size
                if VERSION_KEY in archive:
                    version = int(read_arrays(archive, [VERSION_KEY], size)[VERSION_KEY])
                if version == FORMAT_VERSION:
                    return unpack(read_arrays(archive, archive.files, size))
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(f"{os.fspath(path)!r} is damaged ({type(error).__name__}: {error}).") from error
    if version < 1:
        raise ValueError(f"{os.fspath(path)!r} is not a kmeans-c model: it has no kmeans-c format version.")
    raise ValueError(
        f"{os.fspath(path)!r} has format version {version}, from a newer kmeans-c. This one reads up to version "
        f"{FORMAT_VERSION}: please upgrade."
    )
