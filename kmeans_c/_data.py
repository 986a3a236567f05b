"""Checked rows, as the core reads them: a C-ordered array, or CSR without duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]
type Table = Any  # an array, nested lists, a data frame or a SciPy sparse matrix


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
        return self.scaled_weights() if self.weights is None else self.weights * self.unit

    def scaled_weights(self) -> Array:
        return np.ones(self.matrix.shape[0]) if self.weights is None else self.weights

    def take(self, indices: Array) -> Data:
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
