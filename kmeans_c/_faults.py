"""Values that the core cannot use: what is wrong with them, and where they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ._core import bindings
from ._data import Array, Data

MISSING = "Drop or impute missing values first."


def locate(index: Sequence[int], columns: Sequence[Any] | None = None) -> str:
    if len(index) != 2:
        return f" in row {index[0]}" if len(index) else ""
    return f" in row {index[0]}, column {int(index[1]) if columns is None else columns[index[1]]!r}"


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
