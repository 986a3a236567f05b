"""What the choice of metric, and the rows' weights, add to checked data."""

from typing import Any

import numpy as np

from ._core import bindings
from ._data import Array, Data
from ._faults import check_finite
from ._forms import in_native_order
from ._parameters import check_choice
from ._weights import check_weights

# Wider than float32's rounding, so that a fitted centre is read exactly as it is.
UNIT_SLACK = 1e-6
NO_DIRECTION = 'Every row of X that counts is all zeros, and metric="cosine" needs rows with a direction.'


def prepare(data: Data, sample_weight: Any, metric: Any, threads: int, *, void: str = "") -> Data:
    """Completes `data` for the core. Some row must count, unless `void` excuses "blank" rows, or "any"."""
    rows = data.matrix.shape[0]
    data.weights, data.unit = check_weights(sample_weight, rows, void == "any")
    data.cosine = check_choice("metric", metric, ("euclidean", "cosine")) == "cosine"
    if not data.cosine:
        return data
    blank = np.empty(rows, bool)
    if bindings.mark_zero_rows(data.matrix, blank, threads):
        # A row with no direction must not steer a fit. Its cosine to every centre counts as 0.
        weights = data.scaled_weights()
        data.blank, data.blank_weight, data.weights = blank, float(weights[blank].sum()), np.where(blank, 0.0, weights)
        if not void and not data.weights.any():
            raise ValueError(NO_DIRECTION)
    return data


def unit_centres(centres: Array, name: str) -> Array:
    """The centres at unit length; the same array, if they already are."""
    centres = in_native_order(centres)
    if bindings.all_unit(centres, UNIT_SLACK):
        return centres
    squares = np.empty(len(centres))
    bindings.square_rows(centres, squares, 1)
    off = ~(abs(squares - 1) <= UNIT_SLACK)
    check_finite(centres, name)
    scaled = centres.astype(np.float64)
    peaks = abs(scaled).max(axis=1, keepdims=True)
    if not peaks.all():
        raise ValueError(f'Row {peaks.argmin()} of {name} is all zeros, and metric="cosine" needs a direction.')
    scaled[off] /= peaks[off]
    scaled[off] /= np.linalg.norm(scaled[off], axis=1, keepdims=True)
    return scaled.astype(np.float32 if centres.dtype == np.float32 else np.float64, copy=False)
