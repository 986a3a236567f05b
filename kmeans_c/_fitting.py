"""One call of the core's fit."""

from typing import NamedTuple

import numpy as np

from ._core import bindings
from ._data import Array, Data, explain
from ._parameters import Settings
from ._reports import Reporter


class Fitted(NamedTuple):
    centres: Array
    labels: Array
    inertia: float  # the core's figure: see `Data.inertia`
    steps: int
    converged: bool
    used: int  # clusters that have a row


def run_fit(data: Data, k: int, settings: Settings, reporter: Reporter | None = None) -> Fitted:
    rows, columns = data.matrix.shape
    centres, labels = np.empty((k, columns), data.width), np.empty(rows, np.int32)
    try:
        outcome = bindings.fit(data, settings, centres, labels, reporter)
    except bindings.BadValues as error:
        raise explain(error, data, settings.start, "init") from None
    return Fitted(centres, data.settled(labels), *outcome)
