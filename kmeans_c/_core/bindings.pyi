from typing import Any

from .._data import Array, Data
from .._parameters import Batching, Settings
from .._reports import Reporter
from .._splitting import Node
from .._tree import Tree

version: str
simd_level: str
MOST_DENSE_COLUMNS: int
MOST_SPARSE_COLUMNS: int
MOST_CLUSTERS: int
MOST_TRIALS: int
MOST_THREADS: int
DEFAULT_CAP: int
DEFAULT_MAX_ITER: int
DEFAULT_TOL: float
RANDOM_RUNS: int
LARGEST_NORM: float

class BadValues(ValueError): ...
class Underflow(BadValues): ...

class Stepper:
    def __init__(
        self, data: Data, k: int, algorithm: str, copy_bytes: float, table_bytes: float, threads: int
    ) -> None: ...
    def step(self, centres: Array, sums: Array, weights: Array, measured: bool) -> float: ...

def allowed_threads() -> int: ...
def openmp_runtime() -> str: ...
def supported_levels() -> list[str]: ...
def inspect_sparse(offsets: Array, indices: Array, columns: int, threads: int) -> str: ...
def copy_rows(table: Array, out: Array, threads: int) -> None: ...
def weigh(weights: Array) -> dict[str, float]: ...
def settle_weights(weights: Array, weighing: dict[str, float], out: Array) -> None: ...
def mark_zero_rows(X: Any, marks: Array, threads: int) -> bool: ...
def square_rows(X: Any, squares: Array, threads: int) -> None: ...
def all_unit(X: Any, slack: float) -> bool: ...
def fit(
    data: Data, settings: Settings, centres: Array, labels: Array, reporter: Reporter | None
) -> tuple[float, int, bool, int]: ...
def bisect(
    data: Data,
    norms: Array | None,
    nodes: list[Node],
    settings: Settings,
    pairs: Array,
    columns: Array,
    reporter: Reporter | None,
) -> list[tuple[int, list[dict[str, Any]]]]: ...
def fit_batches(
    data: Data, settings: Settings, batching: Batching, centres: Array, masses: Array, reporter: Reporter | None
) -> tuple[float, int, bool]: ...
def learn_chunk(
    data: Data,
    centres: Array,
    masses: Array,
    labels: Array,
    squares: Array,
    ratio: float,
    seed: int,
    threads: int,
    reporter: Reporter | None,
) -> None: ...
def draw_priorities(
    weights: Array,
    labels: Array,
    squares: Array,
    earlier_masses: Array,
    earlier_error: float,
    seed: int,
    masses: Array,
    importances: Array,
    priorities: Array,
) -> float: ...
def seed(data: Data, chosen: Array, trials: int, seed: int, cap: float, threads: int) -> None: ...
def assign(
    data: Data, centres: Array, tree: Tree | None, labels: Array, squares: Array | None, measured: bool, threads: int
) -> float: ...
def transform(data: Data, centres: Array, distances: Array, threads: int) -> None: ...
def take_moments(
    data: Data, labels: Array, weights: Array, means: Array, squares: Array, column_squares: Array | None, threads: int
) -> None: ...
def sum_distances(
    data: Data, picks: Array, labels: Array, weights: Array, own: Array, other: Array, totals: Array, threads: int
) -> None: ...
