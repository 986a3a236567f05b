from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Listener: TypeAlias = Callable[[str, int, float, float], None]
# max_iter, tol, refine, algorithm, copy_bytes, table_bytes, threads, on_event
FitOptions: TypeAlias = tuple[int, float, str | None, str, float, float, int, Listener | None]

version: str
simd_level: str

class BadValues(ValueError): ...
class Underflow(BadValues): ...

def allowed_threads() -> int: ...
def openmp_runtime() -> str: ...
def supported_levels() -> list[str]: ...
def inspect_sparse(offsets: Array, indices: Array, columns: int) -> str: ...
def fit(
    X: Any,
    weights: Array | None,
    start: str | Array,
    centres: Array,
    labels: Array,
    runs: int,
    seed: int,
    *options: *FitOptions,
) -> tuple[float, int, bool, int]: ...
def seed(
    X: Any, weights: Array | None, chosen: Array, trials: int, seed: int, copy_bytes: float, threads: int
) -> None: ...
def assign(
    X: Any, weights: Array | None, centres: Array, labels: Array, squares: Array | None, measured: bool, threads: int
) -> float: ...
def transform(X: Any, centres: Array, distances: Array, threads: int) -> None: ...
