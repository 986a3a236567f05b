"""Times every public call on random inputs of each size and form, beside scikit-learn's where it has the call."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from functools import lru_cache, partial
from importlib import import_module
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import pandas as pd
from harness import duration, fair_environment
from libraries import SEEDERS
from measure import SCORES, best_time, timed
from scipy import sparse
from sweep import log_uniform, sparse_rows

Calls = dict[str, Callable[[], Any]]
Times = dict[str, dict[str, float]]  # by call, then by input

# The ranges of the rows, the columns and k.
SIZES = {
    "tiny": [(100, 500), (2, 12), (2, 8)],
    "small": [(1_000, 5_000), (10, 60), (5, 30)],
    "tall": [(100_000, 300_000), (2, 24), (3, 16)],
    "wide": [(5_000, 15_000), (100, 600), (10, 100)],
    "middle": [(6_000, 50_000), (2, 60), (4, 60)],
}
FORMS = ["float64", "float32", "Fortran", "frame", "uint8", "CSR", "weighted"]
SCORED_ROWS = 3000
CHUNK_ROWS = 1024
SEEDS = 3
TURNS = 2


def make_input(seed: int, size: str, form: str) -> tuple[Any, int, Any]:
    """The rows, k and the weights."""
    rng = np.random.default_rng([seed, list(SIZES).index(size), FORMS.index(form)])
    rows, columns, k = (log_uniform(rng, *span) for span in SIZES[size])
    groups = log_uniform(rng, max(2, k / 2), 2 * k)
    if form == "CSR":
        length = max(3, columns // 3)
        return sparse_rows(rng, rows, length * log_uniform(rng, 20, 200), length, groups), k, None
    X = rng.uniform(-10, 10, (groups, columns))[rng.integers(groups, size=rows)]
    X += rng.normal(0, rng.choice([2, 8]), X.shape)
    if form == "uint8":
        X = (128 + 4 * X).clip(0, 255)
    X = X.astype(form if form in ("float32", "uint8") else float, order="F" if form == "Fortran" else "C")
    X = pd.DataFrame(X).add_prefix("x") if form == "frame" else X
    return X, k, rng.random(rows) + 0.1 if form == "weighted" else None


def take(X: Any, rows: slice) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def shared_calls(library: str, X: Any, k: int, weights: Any, *, whole: bool = False) -> Calls:
    """Those that both libraries have. Fits take the same few seeds.

    With `whole`, a stream has all the rows and a silhouette a tenth of them; otherwise both are cut short.
    """
    module = import_module(SEEDERS[library])
    metrics = import_module(SEEDERS[library].split(".")[0] + ".metrics")
    parts = [slice(first, first + CHUNK_ROWS) for first in range(0, X.shape[0], CHUNK_ROWS)][: None if whole else 50]
    chunks = [(take(X, part), None, None if weights is None else weights[part]) for part in parts]
    scored = slice(X.shape[0] // 10 if whole else SCORED_ROWS)

    def fit(estimator: Any, **settings: Any) -> list[Any]:
        return [estimator(k, random_state=seed, **settings).fit(X, sample_weight=weights) for seed in range(SEEDS)]

    def stream() -> None:
        model = module.MiniBatchKMeans(k, random_state=0)
        for chunk in chunks:
            model.partial_fit(*chunk)

    # scikit-learn's kmeans_plusplus takes no frame, and no uint8.
    array = X if sparse.issparse(X) else np.asarray(X, np.result_type(np.asarray(X), "f4"))
    model = module.KMeans(k, init=array[:k].toarray() if sparse.issparse(X) else array[:k], max_iter=2).fit(X)
    tree, labels, row = module.BisectingKMeans(k, random_state=0).fit(X), model.labels_, take(X, slice(1))
    calls: Calls = {
        "fit": partial(fit, module.KMeans),
        "fit, unrefined": partial(fit, module.KMeans, **({"refine": None} if library == "kmeans-c" else {})),
        "mini-batch fit": partial(fit, module.MiniBatchKMeans),
        "bisecting fit": partial(fit, module.BisectingKMeans),
        "partial_fit": stream,
        "kmeans_plusplus": partial(module.kmeans_plusplus, array, k, sample_weight=weights, random_state=0),
        "predict": partial(model.predict, X),
        "predict one row": partial(model.predict, row),
        "bisecting predict": partial(tree.predict, X),
        "transform": partial(model.transform, X),
        "score": partial(model.score, X, sample_weight=weights),
        "silhouette": partial(metrics.silhouette_score, take(X, scored), labels[scored]),
    }
    if library == "kmeans-c" or not sparse.issparse(X):
        calls |= {name: partial(getattr(metrics, f"{name}_score"), X, labels) for name in SCORES[1:]}
    return calls


def own_calls(X: Any, k: int, weights: Any, folder: Path) -> Calls:
    from matplotlib.figure import Figure

    import kmeans_c
    from kmeans_c import plot

    def draw(picture: Callable[..., Any], *arguments: Any, panels: int = 1) -> None:
        figure = Figure()
        picture(*arguments, **{"ax" if panels == 1 else "axes": figure.subplots(1, panels)})
        figure.savefig(folder / "picture.png")

    model, path = kmeans_c.KMeans(k, random_state=0).fit(X), folder / "model.npz"
    search = partial(kmeans_c.select_k, X, range(2, 7), sample_weight=weights, random_state=0)
    calls: Calls = {
        "ISODATA fit": partial(kmeans_c.ISODATA(k, random_state=0).fit, X, sample_weight=weights),
        "select_k, 2 to 6": search,
        "describe": partial(kmeans_c.describe, model, X, sample_weight=weights),
        "save": partial(model.save, path),
        "load": partial(kmeans_c.load, path),
        "plot.steps": partial(draw, plot.steps, model, X, panels=6),
        "plot.selection": partial(draw, plot.selection, search(), panels=4),
    }
    return calls | {
        f"plot.{f.__name__}": partial(draw, f, model, X) for f in (plot.clusters, plot.regions, plot.silhouette)
    }


@lru_cache(1)
def open_calls(library: str, seed: int, size: str, form: str, folder: Path | None) -> Calls:
    X, k, weights = make_input(seed, size, form)
    own = own_calls(X, k, weights, folder) if folder and library == "kmeans-c" else {}
    return shared_calls(library, X, k, weights) | own


def list_calls(*case: Any) -> list[str]:
    return list(open_calls(*case))


def time_call(name: str, seconds: float, *case: Any) -> float:
    call = open_calls(*case)[name]
    return timed(call)[0] if name.startswith("plot") else best_time(call, seconds)[0]


def time_input(workers: dict[str, Executor], case: tuple[Any, ...], options: argparse.Namespace) -> Times:
    """By library, then by call. The two take turns, as the machine's speed drifts within seconds."""
    names = {library: worker.submit(list_calls, library, *case).result() for library, worker in workers.items()}
    times: Times = {library: {} for library in workers}
    for name in options.calls or names["kmeans-c"]:
        libraries = [library for library in workers if name in names[library]]
        for library in libraries * (TURNS if len(libraries) > 1 else 1):
            time.sleep(0.1)  # NumPy's threads spin for a while after they work
            seconds = workers[library].submit(time_call, name, options.seconds, library, *case).result()
            times[library][name] = min(seconds, times[library].get(name, seconds))
    return times


def time_all(options: argparse.Namespace) -> dict[str, Times]:
    """Each library has a process of its own."""
    times: dict[str, Times] = {library: defaultdict(dict) for library in SEEDERS}
    with ExitStack() as stack:
        folder = None if options.shared else Path(stack.enter_context(tempfile.TemporaryDirectory()))
        workers = {library: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for library in SEEDERS}
        for size, form in product(options.sizes, options.forms):
            X, k, _ = make_input(options.seed, size, form)
            for library, calls in time_input(workers, (options.seed, size, form, folder), options).items():
                for name, seconds in calls.items():
                    times[library][name][f"{size}: {X.shape[0]:,} x {X.shape[1]:,} {form}, k={k}"] = seconds
    for library, module in SEEDERS.items():
        importing = partial(subprocess.run, [sys.executable, "-P", "-c", f"import {module}"], check=True)
        times[library]["import"]["a new Python"] = best_time(importing, 0)[0]
    return times


def print_tables(ours: Times, theirs: Times, sizes: list[str]) -> None:
    print("| Call | Geometric mean | Least | On | Under 2x |\n|---|---|---|---|---|")
    for name, times in theirs.items():
        ratios = {title: seconds / ours[name][title] for title, seconds in times.items()}
        worst, slow = min(ratios, key=ratios.__getitem__), sum(ratio < 2 for ratio in ratios.values())
        cells = f"**{geometric_mean(ratios.values()):.1f}x** | {ratios[worst]:.1f}x | {worst.split(': ')[-1]}"
        print(f"| {name} | {cells} | {slow} of {len(ratios)} |")
        for title in sorted(ratios, key=ratios.__getitem__):
            print(f"{name}; {title}; {duration(ours[name][title])}; {ratios[title]:.1f}x", file=sys.stderr)
    print(f"\n| Call: median (longest) | {' | '.join(sizes)} |\n{'|---' * (len(sizes) + 1)}|")
    for name in [name for name in ours if name not in theirs]:
        groups = [[seconds for title, seconds in ours[name].items() if title.startswith(size)] for size in sizes]
        print(f"| {name} | {' | '.join(f'{duration(median(group))} ({duration(max(group))})' for group in groups)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="which inputs to draw")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--calls", nargs="+", help="default: all")
    parser.add_argument("--shared", action="store_true", help="only the calls that scikit-learn has too")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.05, help="how long to repeat each timing, past the least")
    options = parser.parse_args()
    environment = fair_environment(options.threads)
    os.environ.clear()
    os.environ.update(environment)
    times = time_all(options)
    print_tables(times["kmeans-c"], times["scikit-learn"], options.sizes)


if __name__ == "__main__":
    main()
