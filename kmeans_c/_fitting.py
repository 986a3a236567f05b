"""The core's fit, and its search for the nearest centres, with their errors explained."""

from typing import NamedTuple

import numpy as np

from ._core import bindings
from ._data import Array, Data
from ._faults import explain
from ._forms import in_native_order
from ._parameters import Settings
from ._reports import Reporter
from ._tree import Tree


class Fitted(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    steps: int
    converged: bool
    used: int  # clusters that have a row


def run_fit(data: Data, k: int, settings: Settings, reporter: Reporter | None = None) -> Fitted:
    rows, columns = data.matrix.shape
    centres, labels = np.empty((k, columns), data.width), np.empty(rows, np.int32)
    try:
        squares, steps, converged, used = bindings.fit(data, settings, centres, labels, reporter)
    except bindings.BadValues as error:
        raise explain(error, data, settings.start, "init") from None
    return Fitted(centres, data.settled(labels), data.inertia(squares), steps, converged, used)


def run_assign(
    data: Data, centres: Array, squares: Array | None, measured: bool, threads: int, tree: Tree | None = None
) -> tuple[Array, float]:
    """The labels and, if `measured`, the inertia."""
    labels = np.empty(data.matrix.shape[0], np.int32)
    try:
        inertia = bindings.assign(data, in_native_order(centres), tree, labels, squares, measured, threads)
    except bindings.BadValues as error:
        raise explain(error, data, centres, "cluster_centers_") from None
    return data.settled(labels), data.inertia(inertia)
