"""Sets KMeans beside dask-ml's on a cluster of two local workers, and measures its growth with the rows."""

import threading
import time
from functools import partial
from statistics import mean, median
from typing import Any

import dask.array as da
import distributed
from dask_ml.cluster import KMeans as TheirKMeans
from harness import duration, make_parser, print_table
from mapped import private_memory
from measure import inertia, timed
from workloads import load, starting_rows

from kmeans_c import KMeans

BLOCKS = 8


def spread(client: distributed.Client, X: Any) -> Any:
    """In the workers' memory before any timing starts."""
    parts = client.scatter([X[len(X) * i // BLOCKS : len(X) * (i + 1) // BLOCKS] for i in range(BLOCKS)])
    lengths = [len(X) * (i + 1) // BLOCKS - len(X) * i // BLOCKS for i in range(BLOCKS)]
    blocks = [da.from_delayed(part, (n, X.shape[1]), X.dtype) for part, n in zip(parts, lengths, strict=True)]
    distributed.wait(rows := da.concatenate(blocks).persist())
    return rows


def compare(X: Any, rows: Any, k: int, seeds: int, **settings: Any) -> dict[str, str]:
    """The median time and the mean inertia."""
    figures = []
    for kind in KMeans, TheirKMeans:
        runs = [timed(partial(kind(k, random_state=seed, **settings).fit, rows)) for seed in range(seeds)]
        errors = [inertia(X, model.cluster_centers_) for _, model in runs]
        figures.append((median(run[0] for run in runs), mean(errors), mean(model.n_iter_ for _, model in runs)))
        time.sleep(0.5)  # NumPy's threads spin for a while after they work
    ours, theirs = figures
    return {
        "kmeans-c": duration(ours[0]),
        "dask-ml": duration(theirs[0]),
        "Ratio": f"**{theirs[0] / ours[0]:.1f}x**",
        "Inertia, to dask-ml's": f"{ours[1] / theirs[1] - 1:+.3%}",
        "Steps": f"{ours[2]:.0f} and {theirs[2]:.0f}",
    }


def watch_worker(dask_worker: Any) -> None:
    def watch() -> None:
        while dask_worker.watching:
            dask_worker.peak = max(dask_worker.peak, private_memory())
            time.sleep(0.005)

    dask_worker.watching, dask_worker.peak = True, 0
    threading.Thread(target=watch, daemon=True).start()


def worker_peak(dask_worker: Any) -> int:
    dask_worker.watching = False
    return dask_worker.peak


def measure_growth(client: distributed.Client, blocks: int) -> dict[str, str]:
    """A fit of uniform noise with 25 steps, from the default start, in blocks like those of uniform50."""
    rows = da.random.default_rng(0).random((blocks * 125_000, 50), chunks=(125_000, 50)).persist()
    distributed.wait(rows)
    held = sum(client.run(private_memory).values())
    client.run(watch_worker)
    seconds, _ = timed(partial(KMeans(8, max_iter=25, tol=0, random_state=0).fit, rows))
    extra = sum(client.run(worker_peak).values()) - held
    sizes = {"Data": rows.nbytes, "Workers, beyond what they held": extra, "Client": private_memory()}
    return {"Time": duration(seconds)} | {name: f"{size / 1e6:,.0f} MB" for name, size in sizes.items()}


def main() -> None:
    parts = ["growth", "steps", "default"]
    parser = make_parser(__doc__)
    parser.add_argument("workloads", nargs="*", default=["uniform50", "fashion-256"])
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=1)
    options, table = parser.parse_args(), {}
    local = {"dashboard_address": "127.0.0.1:0"}  # or the scheduler would serve HTTP on every interface
    with distributed.Client(n_workers=2, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=local) as client:
        for kind in KMeans, TheirKMeans:  # pays for the workers' imports, and for compiling
            for dtype in "f4", "f8":
                kind(2, max_iter=2).fit(da.random.random((800, 2), chunks=(100, 2)).astype(dtype))
        if "growth" in options.only:
            print_table("Growth", {f"{n} blocks": measure_growth(client, n) for n in (BLOCKS, 10 * BLOCKS)}, dict)
        for workload in options.workloads:
            X, k = load(workload, options.data)
            rows = spread(client, X)
            if "steps" in options.only:
                settings = {"init": starting_rows(X, k), "max_iter": 25, "tol": 0}
                table[f"{workload}, 25 steps"] = compare(X, rows, k, options.seeds, **settings)
            if "default" in options.only:
                table[f"{workload}, default fit"] = compare(X, rows, k, options.seeds)
    print_table("Dask", table, dict)


if __name__ == "__main__":
    main()
