"""Weights as users hold them, checked and brought into range."""

from typing import Any

import numpy as np

from ._core import bindings
from ._data import Array
from ._faults import check_finite
from ._forms import in_native_order, to_numbers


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
