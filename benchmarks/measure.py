"""Times one library on one workload, and prints the figures as JSON. run.py starts it, once for each pair."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from libraries import ESTIMATORS, FITTERS, SEEDERS
from scipy import sparse
from workloads import load, starting_rows

CHUNK = 4096
MANY_VALUES = 400_000
STARTS = 5
SCORED_ROWS = 15_000
SCORES = ["silhouette", "calinski_harabasz", "davies_bouldin"]


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    begun = time.perf_counter()
    result = call()
    return time.perf_counter() - begun, result


def best_time(call: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """The best of as many runs as fit in `seconds`: at least three, or two if they take ten times that."""
    first, result = timed(call)  # this one pays for imports, so it does not count against the time
    times: list[float] = []
    while sum(times) < seconds or (len(times) < 2 and first < 10 * seconds):
        times.append(timed(call)[0])
    return min([first, *times]), result


def peak_memory(call: Callable[[], Any]) -> float:
    """The most resident memory that a call adds, in bytes. Linux only."""
    if sys.platform != "linux":
        return float("nan")

    def high_water() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = high_water()
    call()
    return high_water() - before


def inertia(X: Any, centres: Any, labels: Any = None) -> float:
    """In float64, by no library under test. With no labels, each row takes its nearest centre."""
    centres = np.asarray(centres.to_dense(fill_value=0) if hasattr(centres, "to_dense") else centres, np.float64)
    norms, transposed, total = (centres**2).sum(axis=1), np.ascontiguousarray(centres.T), 0.0
    for first in range(0, X.shape[0], CHUNK):
        rows = X[first : first + CHUNK].astype(np.float64)
        scores = norms - 2 * (rows @ transposed)
        chosen = scores.argmin(axis=1) if labels is None else labels[first : first + CHUNK]
        total += ((rows.data if sparse.issparse(rows) else rows) ** 2).sum() + scores[
            np.arange(len(chosen)), chosen
        ].sum()
    return total


def measure_steps(library: str, X: Any, k: int, threads: int, seconds: float) -> dict[str, float]:
    start, figures = starting_rows(X, k), {}

    def fit() -> Any:
        return FITTERS[library](X, start, threads)

    if library == "kmeans-c":
        import_module("kmeans_c")
        figures["memory"] = peak_memory(fit)
    figures["steps"], model = best_time(fit, seconds)
    if " " not in library:
        row = X[:1]
        figures["predict"], _ = best_time(lambda: model.predict(X), seconds / 2)
        figures["row"], _ = best_time(lambda: model.predict(row), seconds / 10)
    return figures | {"inertia": inertia(X, model.centres, model.labels)}


def measure_metrics(X: Any, k: int, threads: int, seconds: float) -> dict[str, float]:
    """The two take turns, as the machine's speed drifts by more than they differ.

    Each time is the mean over several starts, as from any one, either metric may settle sooner and so do less.
    """
    # On unit rows, both solve nearly the same problem. Sparse inputs have unit rows already.
    X = X if sparse.issparse(X) else X / np.linalg.norm(X, axis=1, keepdims=True).clip(1e-30)
    means = {"euclidean": 0.0, "cosine": 0.0}
    for seed in range(1, 1 + STARTS):
        start, times = starting_rows(X, k, seed), {metric: list[float]() for metric in means}
        while len(times["cosine"]) < 3 or sum(times["euclidean"]) < seconds / STARTS:
            for metric, runs in times.items():
                runs.append(timed(partial(FITTERS["kmeans-c"], X, start, threads, metric=metric))[0])
        means = {metric: means[metric] + min(runs) / STARTS for metric, runs in times.items()}
    return means


def measure_seeding(library: str, X: Any, k: int, seconds: float) -> dict[str, float]:
    """The median time and mean inertia, over as many seeds as fit in the time: from 3 to 1,000."""
    seed = import_module(SEEDERS[library]).kmeans_plusplus
    runs: list[tuple[float, Any]] = []
    while len(runs) < 3 or (len(runs) < 1000 and sum(elapsed for elapsed, _ in runs) < seconds):
        runs.append(timed(lambda: seed(X, k, random_state=len(runs))[1]))
    # The inertia waits until the timing is over, as NumPy's threads spin for a while after they work.
    inertias = [inertia(X, X[rows].toarray() if sparse.issparse(X) else X[rows]) for _, rows in runs]
    return {
        "seeding": statistics.median(elapsed for elapsed, _ in runs),
        "inertia": statistics.mean(inertias),
        "error": statistics.stdev(inertias) / len(inertias) ** 0.5,
    }


def measure_fits(library: str, X: Any, k: int, seconds: float) -> dict[str, Any]:
    """The median time and each inertia of whole fits.

    Large inputs get 3 seeds, and up to 20 while they fit in `seconds`. Iris with 3 clusters gets 100, and others 20.
    """
    module, name, settings = ESTIMATORS[library]
    estimator = getattr(import_module(module), name)
    fewest = 3 if X.size > MANY_VALUES else 100 if X.shape[0] <= 150 and k == 3 else 20
    estimator(n_clusters=2).fit(X[:100])  # pays for late imports
    runs: list[tuple[float, Any, Any]] = []
    while len(runs) < fewest or (len(runs) < 20 and sum(run[0] for run in runs) < seconds):
        elapsed, model = timed(partial(estimator(n_clusters=k, random_state=len(runs), **settings).fit, X))
        # Copies, so that the next fit can reuse this one's memory: a virtual machine is slow to supply new pages.
        runs.append((elapsed, model.cluster_centers_.copy(), model.labels_ if name == "BisectingKMeans" else None))
        del model
    inertias = [inertia(X, centres, labels) for _, centres, labels in runs]
    return {
        "fit": statistics.median(run[0] for run in runs),
        "inertia": statistics.mean(inertias),
        "inertias": inertias,
    }


def measure_stream(library: str, X: Any, k: int) -> dict[str, float]:
    """One pass of partial_fit over the rows shuffled, and one over them sorted by the nearest of 10 of them."""
    estimator = import_module(SEEDERS[library]).MiniBatchKMeans
    size, figures = max(min(1024, X.shape[0] // 10), k), {}
    shuffled = np.random.default_rng(0).permutation(X.shape[0])
    poles = starting_rows(X, 10).astype(np.float64)
    groups = ((poles**2).sum(axis=1) - 2 * (X @ poles.T)).argmin(axis=1)
    estimator(2).partial_fit(X[:100])  # pays for late imports
    for name, order in ("shuffled", shuffled), ("sorted", shuffled[np.argsort(groups[shuffled], kind="stable")]):
        chunks = [X[order[first : first + size]] for first in range(0, len(order), size)]
        model = estimator(k, random_state=0)
        time.sleep(0.3)  # NumPy's threads spin for a while after they work
        figures[name] = sum(timed(partial(model.partial_fit, chunk))[0] for chunk in chunks)
        figures[f"{name} inertia"] = inertia(X, model.cluster_centers_)
    return figures


def measure_scores(library: str, X: Any, k: int, seconds: float) -> dict[str, float]:
    """The silhouette of a sample, and the other scores of all the rows, labelled by the nearest of k random rows."""
    metrics = import_module("kmeans_c.metrics" if library == "kmeans-c" else "sklearn.metrics")
    labels = import_module("kmeans_c").KMeans.from_centers(starting_rows(X, k)).predict(X)
    sample, figures = np.random.default_rng(0).permutation(len(labels))[:SCORED_ROWS], {}
    for name in SCORES if library == "kmeans-c" or not sparse.issparse(X) else SCORES[:1]:
        arguments = (X[sample], labels[sample]) if name == "silhouette" else (X, labels)
        score = partial(getattr(metrics, f"{name}_score"), *arguments)
        figures[name], figures[f"{name} value"] = best_time(score, seconds)
    return figures


def measure_selection(library: str, X: Any, k: int, seconds: float) -> dict[str, float]:
    """A search up to twice the true k: by select_k, or by the usual loop of default fits and silhouettes."""
    ks, clustering = range(2, 2 * k + 1), import_module(SEEDERS[library])

    def search() -> int:
        if library == "kmeans-c":
            return clustering.select_k(X, ks, random_state=0).best_k
        score = import_module("sklearn.metrics").silhouette_score
        return max(ks, key=lambda k: score(X, clustering.KMeans(k, random_state=0).fit_predict(X)))

    return dict(zip(("selection", "k"), best_time(search, seconds), strict=True))


def main(task: str, library: str, workload: str, threads: str, seconds: str) -> None:
    X, k = load(workload)
    if task == "seeding":
        figures = measure_seeding(library, X, k, 4 * float(seconds))
    elif task == "fits":
        figures = measure_fits(library, X, k, float(seconds))
    elif task == "metrics":
        figures = measure_metrics(X, k, int(threads), float(seconds))
    elif task == "scores":
        figures = measure_scores(library, X, k, float(seconds))
    elif task == "selection":
        figures = measure_selection(library, X, k, float(seconds))
    elif task == "stream":
        figures = measure_stream(library, X, k)
    else:
        figures = measure_steps(library, X, k, int(threads), float(seconds))
    print("\n" + json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
