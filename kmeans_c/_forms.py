"""Data as users hold it, turned into what the core reads."""

import datetime
import mmap
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from ._core import bindings
from ._data import Array, Data, Table
from ._faults import MISSING, locate

CACHED_ROWS = 4096  # so many stay in the cache while their columns are filled


def is_lazy(values: Any) -> bool:
    return hasattr(values, "__dask_graph__") and values.__dask_graph__() is not None


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def refuse_lazy(values: Any, name: str) -> None:
    if is_lazy(values):
        raise TypeError(
            f"{name} is a Dask collection, which this call would have to load whole. Only KMeans.fit, and a model's "
            f"predict, transform and score, work on a Dask array X. If {name} fits in memory, pass {name}.compute()."
        )


def from_objects(values: Array, name: str, columns: Sequence[Any] | None) -> Array:
    """Converts a table of Python objects. NumPy alone would parse text, and drop imaginary parts."""
    suspects = {
        "text": (str, bytes),
        "a date or time": (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64),
    }
    for kind in set(map(type, values.flat)):
        found = next((what for what, kinds in suspects.items() if issubclass(kind, kinds)), None)
        missing = kind.__name__ in ("NAType", "MaskedConstant")
        if issubclass(kind, complex | np.complexfloating):
            raise ValueError(f"Complex data not supported: {name} must be real.")
        if found or missing:
            index = next(index for index, value in np.ndenumerate(values) if type(value) is kind)
            if missing:
                raise ValueError(f"{name} has a missing value (NaN){locate(index, columns)}. {MISSING}")
            raise ValueError(
                f"{name} has {found}{locate(index, columns)}: {values[index]!r}. Convert it to numbers, or drop it."
            )
    try:
        return values.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} has a value too large for float64. Rescale it.") from error
    except (TypeError, ValueError) as error:
        index = next((index for index, value in np.ndenumerate(values) if not isinstance(value, Number | None)), ())
        raise TypeError(f"{name} has something that is not a number{locate(index, columns)}: {error}") from error


def to_numbers(values: Any, name: str, columns: Sequence[Any] | None = None) -> Array:
    """An array of real numbers, of a type that the core can read."""
    refuse_lazy(values, name)
    if isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values)):
        values = np.ma.array(values)
    if np.ma.is_masked(values):
        index = np.argwhere(values.mask)[0].tolist()
        raise ValueError(f"{name} has a masked value{locate(index, columns)}. {MISSING}")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a table: its rows differ in length.") from error
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if kind in "mM":
        where = "" if columns is None else f" in column {columns[0]!r}"
        raise ValueError(f"{name} has a date or time{where}. Convert it to numbers, or drop it.")
    if kind == "V":
        raise ValueError(f"{name} is a structured array. Use numpy.lib.recfunctions.structured_to_unstructured.")
    if kind not in "biuf":
        return from_objects(np.asarray(values, dtype=object), name, columns)
    if array.itemsize > 8:
        with np.errstate(over="ignore"):
            return array.astype(np.float64)
    return array


def in_native_order(array: Array, threads: int = 1) -> Array:
    """As the core reads arrays. Even one of ours needs this once it has been unpickled, as it may be unaligned."""
    readable = array.flags.aligned and array.dtype.isnative
    if readable and array.flags.c_contiguous:
        return array
    if not readable or array.ndim != 2:
        return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    bindings.copy_rows(array, rows := np.empty(array.shape, array.dtype), threads)
    return rows


def from_frame(frame: Any, columns: Sequence[Any], dtypes: Iterable[Any]) -> Array:
    if len(set(dtypes)) <= 1 and (array := np.asarray(frame)).dtype.kind in "biuf":
        return to_numbers(array, "X")
    # Column by column, or a library would turn dates into numbers and numbers into objects.
    series = (column for _, column in frame.items()) if hasattr(frame, "items") else frame
    parts = [to_numbers(np.asarray(part)[:, None], "X", [label]) for part, label in zip(series, columns, strict=True)]
    if not parts:
        return np.empty(frame.shape)
    table = np.empty(frame.shape, np.result_type(*{part.dtype for part in parts}))
    for first in range(0, len(table), CACHED_ROWS):
        rows = slice(first, first + CACHED_ROWS)
        np.concatenate([part[rows] for part in parts], axis=1, out=table[rows])
    return table


def compressed_arrays(matrix: Any, threads: int) -> tuple[Array, Array, bool]:
    """The checked offsets and indices of CSR or CSC, and whether they are free of duplicates."""
    runs, length = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    offsets, indices = matrix.indptr, matrix.indices
    if not offsets.dtype == indices.dtype == np.int32:
        offsets, indices = offsets.astype(np.int64, copy=False), indices.astype(np.int64, copy=False)
    offsets, indices = in_native_order(offsets), in_native_order(indices)
    shaped = offsets.shape == (runs + 1,) and indices.ndim == matrix.data.ndim == 1
    order = bindings.inspect_sparse(offsets, indices[: len(matrix.data)], length, threads) if shaped else "corrupt"
    if order == "corrupt":
        raise ValueError(f"X is a damaged sparse matrix: its indices or offsets are out of range for {matrix.shape}.")
    return offsets, indices, order == "readable"


def from_sparse(matrix: Any, threads: int) -> Any:
    # SciPy's conversions trust the indices, so they are checked first.
    if matrix.format == "csc":
        compressed_arrays(matrix, threads)
    elif matrix.format == "bsr":
        matrix.copy().check_format(full_check=True)
    elif matrix.format == "coo":
        matrix = sparse.coo_array((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
    matrix = matrix.tocsr()
    offsets, indices, distinct = compressed_arrays(matrix, threads)
    values = in_native_order(to_numbers(matrix.data, "X"))
    if distinct and values is matrix.data and offsets is matrix.indptr and indices is matrix.indices:
        return matrix
    matrix = sparse.csr_array((values, indices, offsets), shape=matrix.shape, copy=True)
    matrix.sum_duplicates()
    return matrix


def check_shape(shape: tuple[int, ...], most_columns: int) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array of shape {shape}. Reshape your data to rows by columns: "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if 0 in shape:
        lacking = "sample(s)" if shape[0] == 0 else "feature(s)"
        raise ValueError(f"X has 0 {lacking} (shape={shape}) while a minimum of 1 is required.")
    if shape[1] > most_columns:
        raise ValueError(f"X has {shape[1]:,} columns; the limit is {most_columns:,}.")


def check_data(X: Table, threads: int = 1) -> Data:
    columns = None
    if type(X) is not np.ndarray:
        if hasattr(type(X), "to_scipy_sparse"):  # the sparse package's arrays
            X = X.to_scipy_sparse()
        if sparse.issparse(X):
            check_shape(X.shape, bindings.MOST_SPARSE_COLUMNS)
            return Data(from_sparse(X, threads))
        refuse_lazy(X, "X")
        if hasattr(X, "columns") and (dtypes := getattr(X, "dtypes", None)) is not None:
            columns = list(X.columns)
            X = from_frame(X, columns, dtypes)
    if isinstance(X, np.ndarray) and X.ndim == 2:
        check_shape(X.shape, bindings.MOST_DENSE_COLUMNS)  # before any conversion
    array = to_numbers(X, "X")
    check_shape(array.shape, bindings.MOST_DENSE_COLUMNS)
    return Data(in_native_order(array, threads), columns)
