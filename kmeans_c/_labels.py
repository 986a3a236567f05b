"""Labels as users hold them, turned into cluster numbers."""

from typing import Any

import numpy as np

from ._data import Array, Data
from ._faults import MISSING
from ._forms import refuse_lazy


def is_missing(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def check_present(labels: Any, array: Array) -> None:
    missing = np.ma.getmaskarray(labels).ravel() if np.ma.isMaskedArray(labels) else np.zeros(1, bool)
    if not missing.any() and array.dtype.kind in "fcmMO":
        missing = np.array([is_missing(label) for label in array]) if array.dtype == object else array != array
    if missing.any():
        raise ValueError(f"labels has a missing value (NaN) in row {missing.argmax()}. {MISSING}")


def number_labels(labels: Any, rows: int) -> tuple[Array, int]:
    """Each row's cluster, from 0 up, and the number of clusters."""
    refuse_lazy(labels, "labels")
    array = np.asarray(labels)
    if array.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        array = np.asarray(labels, object)  # NumPy would turn 1 and NaN into text too
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows} rows, and labels has the shape "
            f"{array.shape}. Give one label for each row."
        )
    array = array.ravel()
    check_present(labels, array)
    if array.dtype.kind in "iu" and array.min() >= 0 and array.max() < rows:
        numbers = np.cumsum(np.bincount(array.astype(np.intp, copy=False)) > 0, dtype=np.int32) - 1
        k = int(numbers[-1]) + 1
        return np.require(array, np.int32, ["C", "A"]) if k == len(numbers) else numbers[array], k
    if array.dtype == object:
        seen: dict[Any, int] = {}
        return np.array([seen.setdefault(label, len(seen)) for label in array], np.int32), len(seen)
    distinct, places = np.unique(array, return_inverse=True)
    return places.astype(np.int32), len(distinct)


def check_labels(labels: Any, data: Data) -> tuple[Array, int]:
    """As `number_labels`, for a score: two clusters must have weight, and one of them more than a single row."""
    numbers, k = number_labels(labels, data.matrix.shape[0])
    used = k if data.weights is None else np.count_nonzero(np.bincount(numbers, data.weights))
    repeated = data.weights is not None and data.weights.max() * data.unit > 1
    if used < 2 or (used == data.counted_rows() and not repeated):
        raise ValueError(f"Number of labels is {used}. Valid values are 2 to n_samples - 1 (inclusive).")
    return numbers, k
