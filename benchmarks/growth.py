"""How each call's time and extra memory grow with ten times the rows, the columns or the clusters. Linux only."""

import ctypes
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from calls import own_calls, shared_calls
from harness import duration
from measure import peak_memory, timed
from sweep import sparse_rows

USUAL = {"rows": 20_000, "columns": 20, "k": 10}
LEFT_OUT = ("fit, unrefined", "predict one row", "plot.steps", "plot.selection", "plot.regions", "plot.silhouette")


def make_rows(is_sparse: bool, rows: int, columns: int, k: int) -> Any:
    """As many groups as clusters. A sparse row stores a value for each column of a dense one, among 250 times more."""
    rng = np.random.default_rng(0)
    if is_sparse:
        return sparse_rows(rng, rows, 250 * columns, columns, k)
    return rng.normal(rng.uniform(-10, 10, (k, columns))[rng.integers(k, size=rows)], 3)


def measure(is_sparse: bool, shape: dict[str, int]) -> dict[str, tuple[float, float]]:
    X, figures = make_rows(is_sparse, **shape), {}
    with tempfile.TemporaryDirectory() as folder:
        calls = shared_calls("kmeans-c", X, shape["k"], None, whole=True) | own_calls(X, shape["k"], None, Path(folder))
        for name in [name for name in calls if name not in LEFT_OUT]:
            ctypes.CDLL(None).malloc_trim(0)
            seconds, memory = timed(lambda name=name: peak_memory(calls[name]))
            figures[name] = seconds if seconds > 0.5 else timed(calls[name])[0], memory
    return figures


def main() -> None:
    for is_sparse in False, True:
        usual = measure(is_sparse, USUAL)
        grown = [measure(is_sparse, USUAL | {axis: 10 * size}) for axis, size in USUAL.items()]
        print(f"\n| {'CSR' if is_sparse else 'Dense'} | Usual | {' | '.join(f'10x {axis}' for axis in USUAL)} |")
        print("|---" * 5 + "|")
        for name, (seconds, memory) in usual.items():
            cells = (f"{other[name][0] / seconds:.1f}x, {other[name][1] / 2**20:.0f} MiB" for other in grown)
            print(f"| {name} | {duration(seconds)}, {memory / 2**20:.1f} MiB | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
