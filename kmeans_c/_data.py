"""Data as users hold it, turned into what the core reads: a C-ordered array or CSR without duplicates."""

import datetime
import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._core import bindings

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = Any  # an array, nested lists, a data frame or a SciPy sparse matrix

MISSING = "Drop or impute missing values first."


@dataclass(slots=True)
class Data:
    """Checked rows. Whether their values are finite is left to the core, which reads them anyway."""

    matrix: Any
    columns: Sequence[Any] | None = None  # a frame's labels
    weights: Array | None = None  # float64, or None for all ones
    unit: float = 1.0  # of the weights
    cosine: bool = False
    blank: Array | None = None  # for the cosine: whether each row is all zeros, if any is. Their weights are now 0,
    blank_weight: float = 0.0  # and were this in all.

    @property
    def width(self) -> type[np.floating[Any]]:
        """The float type of a model fitted on these rows."""
        dtype = self.matrix.dtype
        return np.float32 if dtype.itemsize <= 2 or dtype == np.float32 else np.float64

    @property
    def names(self) -> Array | None:
        if self.columns is None or not all(isinstance(label, str) for label in self.columns):
            return None
        return np.array(self.columns, dtype=object)

    def counted_rows(self) -> int:
        return int(self.matrix.shape[0] if self.weights is None else np.count_nonzero(self.weights))

    def true_weights(self) -> Array:
        return self.scaled_weights() * self.unit

    def scaled_weights(self) -> Array:
        return np.ones(self.matrix.shape[0]) if self.weights is None else self.weights

    def take(self, indices: Array) -> "Data":
        """A copy of some rows, with their weights."""
        weights, blank = (None if part is None else part[indices] for part in (self.weights, self.blank))
        return Data(self.matrix[indices], self.columns, weights, self.unit, self.cosine, blank)

    def inertia(self, squares: float) -> float:
        """From the core's weighted sum of squared distances, which for unit rows are twice one minus the cosine."""
        return (squares / 2 + self.blank_weight if self.cosine else squares) * self.unit

    def settled(self, labels: Array) -> Array:
        """Gives label 0 to rows of zeros, whose cosines all tie."""
        if self.blank is not None:
            labels[self.blank] = 0
        return labels

    def rows(self, indices: Array) -> Array:
        chosen = self.matrix[indices].astype(self.width, copy=False)
        return np.asarray(chosen.toarray() if sparse.issparse(chosen) else chosen)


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


def locate(index: Sequence[int], columns: Sequence[Any] | None = None) -> str:
    if len(index) != 2:
        return f" in row {index[0]}" if len(index) else ""
    return f" in row {index[0]}, column {int(index[1]) if columns is None else columns[index[1]]!r}"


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
        raise ValueError(f"{name} has a masked value{locate(np.argwhere(values.mask)[0], columns)}. {MISSING}")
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


def in_native_order(array: Array) -> Array:
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def from_frame(frame: Any, columns: Sequence[Any]) -> Array:
    if len(set(frame.dtypes)) <= 1 and (array := np.asarray(frame)).dtype.kind in "biuf":
        return to_numbers(array, "X")
    # Column by column, or a library would turn dates into numbers and numbers into objects.
    series = (column for _, column in frame.items()) if hasattr(frame, "items") else frame
    parts = [to_numbers(np.asarray(part)[:, None], "X", [label]) for part, label in zip(series, columns, strict=True)]
    if not parts:
        return np.empty(frame.shape)
    table = np.empty(frame.shape, np.result_type(*{part.dtype for part in parts}))
    return np.concatenate(parts, axis=1, out=table)


def compressed_arrays(matrix: Any) -> tuple[Array, Array, bool]:
    """The checked offsets and indices of CSR or CSC, and whether they are free of duplicates."""
    runs, length = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    offsets, indices = matrix.indptr, matrix.indices
    if not offsets.dtype == indices.dtype == np.int32:
        offsets, indices = offsets.astype(np.int64, copy=False), indices.astype(np.int64, copy=False)
    offsets, indices = in_native_order(offsets), in_native_order(indices)
    shaped = offsets.shape == (runs + 1,) and indices.ndim == matrix.data.ndim == 1
    order = bindings.inspect_sparse(offsets, indices[: len(matrix.data)], length) if shaped else "corrupt"
    if order == "corrupt":
        raise ValueError(f"X is a damaged sparse matrix: its indices or offsets are out of range for {matrix.shape}.")
    return offsets, indices, order == "readable"


def from_sparse(matrix: Any) -> Any:
    # SciPy's conversions trust the indices, so they are checked first.
    if matrix.format == "csc":
        compressed_arrays(matrix)
    elif matrix.format == "bsr":
        matrix.copy().check_format(full_check=True)
    elif matrix.format == "coo":
        matrix = sparse.coo_array((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
    matrix = matrix.tocsr()
    offsets, indices, distinct = compressed_arrays(matrix)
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


def check_data(X: Table) -> Data:
    columns = None
    if type(X) is not np.ndarray:
        if hasattr(type(X), "to_scipy_sparse"):  # the sparse package's arrays
            X = X.to_scipy_sparse()
        if sparse.issparse(X):
            check_shape(X.shape, bindings.MOST_SPARSE_COLUMNS)
            return Data(from_sparse(X))
        refuse_lazy(X, "X")
        if hasattr(X, "columns") and hasattr(X, "dtypes"):
            columns = list(X.columns)
            X = from_frame(X, columns)
    array = to_numbers(X, "X")
    check_shape(array.shape, bindings.MOST_DENSE_COLUMNS)
    return Data(in_native_order(array), columns)


def check_finite(matrix: Any, name: str, columns: Sequence[Any] | None = None) -> None:
    """Names the first value that is NaN or infinite, if there is one."""
    is_sparse = sparse.issparse(matrix)
    values = matrix.data[: matrix.nnz] if is_sparse else matrix.reshape(-1)
    chunk = 1 << 20
    for start in range(0, len(values), chunk):
        finite = np.isfinite(values[start : start + chunk])
        if finite.all():
            continue
        at = start + int(finite.argmin())
        index: Any = np.unravel_index(at, matrix.shape) if not is_sparse else None
        if is_sparse:
            index = (np.searchsorted(matrix.indptr, at, side="right") - 1, matrix.indices[at])
        if np.isnan(values[at]):
            raise ValueError(f"{name} has NaN{locate(index, columns)}. {MISSING}") from None
        raise ValueError(
            f"{name} has infinity, or a value too large for {values.dtype}{locate(index, columns)}. Drop or replace it."
        ) from None


def explain(error: bindings.BadValues, data: Data, centres: Array | str | None = None, name: str = "") -> ValueError:
    """The cause of the core's complaint about the values of the rows or the centres."""
    if isinstance(error, bindings.Underflow):
        return ValueError("The rows of X differ by so little that squared distances underflow. Please rescale X.")
    check_finite(data.matrix, "X", data.columns)
    if isinstance(centres, np.ndarray):
        check_finite(centres.reshape(-1, centres.shape[-1]), name)
    culprit = f"X or {name}" if isinstance(centres, np.ndarray) else "X"
    return ValueError(f"{culprit} has values so large that squared distances overflow. Please rescale the data.")


def check_weights(sample_weight: Any, count: int, may_be_void: bool = False) -> tuple[Array | None, float]:
    """Float64 weights, and the unit in which they are given."""
    if sample_weight is None:
        return None, 1.0
    weights = to_numbers(sample_weight, "sample_weight").astype(np.float64, copy=False)
    weights = np.full(count, weights) if weights.ndim == 0 else in_native_order(weights)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(count,)}: give one weight for each row.")
    found = bindings.weigh(weights)
    if not found["finite"]:
        check_finite(weights, "sample_weight")
    if (least := found["least"]) < 0:
        raise ValueError(f"Negative values in data passed to sample_weight: {least} in row {weights.argmin()}.")
    if found["most"] == 0 and not may_be_void:
        raise ValueError("Every weight in sample_weight is zero. At least one row must count.")
    if found["usable"]:
        return weights, 1.0
    settled = np.empty(count)
    bindings.settle_weights(weights, found, settled)
    return settled, found["unit"]
