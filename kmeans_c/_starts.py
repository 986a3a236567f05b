"""The `init` and `n_init` settings, as the core takes them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from . import _parameters as parameters
from ._data import Array, Data
from ._faults import check_finite
from ._forms import to_numbers
from ._metric import unit_centres
from ._parameters import RandomSource
from ._sklearn import warn

SEEDINGS = ("k-means++", "random")


def is_given(init: Any) -> bool:
    return not isinstance(init, str) and not callable(init)


def check_centres(start: Any, k: int, data: Data) -> Array:
    centres = to_numbers(start.toarray() if sparse.issparse(start) else start, "init")
    columns = data.matrix.shape[1]
    if centres.shape != (k, columns):
        wrong_count = centres.ndim != 2 or len(centres) != k
        wanted = f"clusters {k}" if wrong_count else f"features of the data {columns}"
        raise ValueError(
            f"The shape of the initial centers {centres.shape} does not match the number of {wanted}: "
            f"init must have the shape {(k, columns)}."
        )
    with np.errstate(over="ignore"):
        return np.require(unit_centres(centres, "init") if data.cosine else centres, data.width, ["C", "A"])


def as_stream(source: RandomSource) -> np.random.RandomState | np.random.Generator:
    """What a user's function can draw from."""
    if source is None or isinstance(source, int):
        return np.random.RandomState(parameters.draw_seed(source) % 2**32)
    return source


def call_init(init: Callable[..., ArrayLike], rows: Any, k: int, data: Data, stream: RandomSource) -> Array:
    """A start from a user's function, which sees some of the data's rows, as floats."""
    rows = rows.astype(data.width, copy=False)
    if not sparse.issparse(rows):
        rows = rows.view()
        rows.flags.writeable = False
    return check_centres(init(rows, k, random_state=stream), k, data)


def sample_rows(data: Data, count: int, stream: np.random.RandomState | np.random.Generator) -> Any:
    if count == data.matrix.shape[0]:
        return data.matrix
    odds = None if data.weights is None else data.weights / data.weights.sum()
    return data.matrix[np.sort(stream.choice(data.matrix.shape[0], count, replace=False, p=odds))]


def check_start(
    init: Any, n_init: Any, k: int, data: Data, source: RandomSource, usual_runs: int, sample_size: int
) -> tuple[str | Array, int]:
    """The name of a seeding or each run's centres, and the number of runs. A function sees `sample_size` rows."""
    automatic = isinstance(n_init, str) and n_init == "auto"
    runs = usual_runs if automatic else parameters.check_count("n_init", n_init)
    if isinstance(init, str):
        name = parameters.check_choice("init", init, SEEDINGS)
        return name, 1 if automatic and name == "k-means++" else runs
    if callable(init):
        check_finite(data.matrix, "X", data.columns)
        stream = as_stream(source)
        starts = [call_init(init, sample_rows(data, sample_size, stream), k, data, stream) for _ in range(runs)]
        return np.stack(starts), runs
    if not automatic and runs > 1:
        message = f"Explicit initial center position passed: performing only one init, not n_init={runs}."
        warn(message, RuntimeWarning)
    return check_centres(init, k, data), 1
