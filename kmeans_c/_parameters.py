"""Checks of the settings that users pass, and their translation for the core."""

import math
import sys
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._core import bindings
from ._data import Array, Data

type RandomSource = int | np.random.RandomState | np.random.Generator | None
type Init = str | ArrayLike | Callable[..., ArrayLike]
type Refine = Literal["auto", "thorough"] | None
type Metric = Literal["euclidean", "cosine"]

ALGORITHMS = ("auto", "lloyd", "elkan", "full")
DEFAULT_CAP = float(bindings.DEFAULT_CAP)


class Settings(NamedTuple):
    """A fit, as the core takes it."""

    start: str | Array  # the name of a seeding, or each run's centres
    runs: int
    seed: int
    max_iter: int
    tol: float
    refine: str | None  # or "glance": a few swaps, from any start
    algorithm: str
    caps: tuple[float, float]
    threads: int


class Batching(NamedTuple):
    """The struct of that name in minibatch.pxd."""

    batch_size: int
    init_size: int
    most_steps: int
    patience: int
    reassignment_ratio: float
    pool_bytes: float = 0


def refuse(name: str, value: object, wanted: str) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}, not {value!r}.")


def is_integer(value: object) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def check_count(name: str, value: Any, most: int = sys.maxsize, least: int = 1) -> int:
    if not is_integer(value) or not least <= value <= most:
        span = f"of at least {least}" if most == sys.maxsize else f"from {least} to {most}"
        raise refuse(name, value, f"an integer {span}")
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise refuse(name, value, f"one of {choices}")
    return str(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value < 0:
        raise refuse(name, value, "a bool or an integer of at least 0")
    return bool(value)


def check_amount(name: str, value: Any) -> float:
    if not isinstance(value, float | Real) or not 0 <= float(value) < math.inf:
        raise refuse(name, value, "a finite number of at least 0")
    return float(value)


def check_refine(value: Any) -> str | None:
    if value is None or (isinstance(value, str) and value in ("auto", "thorough")):
        return value
    raise refuse("refine", value, '"auto", "thorough" or None')


def check_clusters(n_clusters: Any, data: Data) -> int:
    k, rows = check_count("n_clusters", n_clusters, bindings.MOST_CLUSTERS), data.matrix.shape[0]
    if rows < k:
        raise ValueError(f"There are too few rows: n_samples={rows} should be >= n_clusters={k}.")
    return k


def memory_caps(precompute_distances: Any) -> tuple[float, float]:
    """The most bytes for the narrow copy of dense rows, and for the table of bounds."""
    if isinstance(precompute_distances, bool | np.bool_):
        return (math.inf, math.inf) if precompute_distances else (DEFAULT_CAP, 0.0)
    if isinstance(precompute_distances, str) and precompute_distances == "auto":
        return DEFAULT_CAP, DEFAULT_CAP
    raise refuse("precompute_distances", precompute_distances, '"auto", True or False')


def check_random_state(random_state: Any) -> RandomSource:
    if is_integer(random_state) and 0 <= random_state < 2**64:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator):
        return random_state
    raise refuse("random_state", random_state, "None, an integer from 0 to 2**64 - 1, a RandomState or a Generator")


def draw_seed(source: RandomSource) -> int:
    """The core's 64-bit seed. None draws from NumPy's global state, as in scikit-learn."""
    if isinstance(source, int):
        return source
    uniform = np.random.random() if source is None else source.random()
    return int(uniform * 2**53)
