"""Times kmeans-c beside its peers, each in a process of its own, and prints Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import sweep
from libraries import FITTERS, PEERS, SEEDERS, accepts
from scipy import sparse
from workloads import WORKLOADS, Unavailable, load

Figures = dict[str, dict[str, float]]  # by library, then by name


def measure(task: str, library: str, workload: str, options: argparse.Namespace) -> dict[str, float] | None:
    # These two would hold the peers' BLAS to an older kernel.
    unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(options.threads))
    if library == "kmeans-c avx2":
        environment["KMEANS_C_SIMD"] = "avx2"
    script = Path(__file__).with_name("measure.py")
    command = [sys.executable, script, task, library, workload, str(options.threads), str(options.seconds)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        print(f"{library} failed on {workload}: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 0.9995 else ("ms", 1e-3) if seconds >= 0.9995e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def fastest_peer(figures: Figures, name: str) -> str:
    return min((peer for peer in PEERS if name in figures.get(peer, {})), key=lambda peer: figures[peer][name])


def ratio(figures: Figures, name: str, theirs: str | None = None, ours: str = "kmeans-c") -> float:
    return figures[theirs or fastest_peer(figures, name)][name] / figures[ours][name]


def against_fastest(figures: Figures, name: str) -> dict[str, str]:
    peer = fastest_peer(figures, name)
    return {
        "kmeans-c": duration(figures["kmeans-c"][name]),
        "Fastest peer": f"{duration(figures[peer][name])}, {peer}",
        "Ratio": f"**{ratio(figures, name):.1f}x**",
    }


def steps_row(figures: Figures) -> dict[str, str]:
    return against_fastest(figures, "steps") | {
        "Held to AVX2": f"{ratio(figures, 'steps', ours='kmeans-c avx2'):.1f}x" if "kmeans-c avx2" in figures else "",
        "Inertia": f"{figures['kmeans-c']['inertia']:.7g}",
        "scikit-learn's": f"{figures['scikit-learn']['inertia']:.7g}",
    }


def settings_row(figures: Figures) -> dict[str, str]:
    memory, size = figures["kmeans-c"]["memory"], figures["data"]["bytes"]
    forced = min(figures[f"kmeans-c {algorithm}"]["steps"] for algorithm in ("lloyd", "elkan"))
    return {
        '"auto" to scikit-learn': f"{ratio(figures, 'steps', 'scikit-learn'):.1f}x",
        '"lloyd" to its "lloyd"': f"{ratio(figures, 'steps', 'scikit-learn', 'kmeans-c lloyd'):.1f}x",
        '"elkan" to its "elkan"': f"{ratio(figures, 'steps', 'scikit-learn elkan', 'kmeans-c elkan'):.1f}x",
        '"auto" to our best forced': f"{forced / figures['kmeans-c']['steps']:.2f}x",
        "Threads to one": f"{ratio(figures, 'steps', 'kmeans-c 1 thread'):.2f}x",
        "Extra peak / data, MiB": f"{memory / 2**20:.0f} / {size / 2**20:.0f}",
    }


def predict_row(figures: Figures) -> dict[str, str]:
    return against_fastest(figures, "predict") | {
        "One row": duration(figures["kmeans-c"]["row"]),
        "To scikit-learn": f"{ratio(figures, 'row', 'scikit-learn'):.1f}x",
    }


def seeding_row(figures: Figures) -> dict[str, str]:
    ours, theirs = figures["kmeans-c"], figures["scikit-learn"]
    error = (ours["error"] ** 2 + theirs["error"] ** 2) ** 0.5 / theirs["inertia"]
    change = f"{ours['inertia'] / theirs['inertia'] - 1:+.2%} ± {error:.2%}"
    return against_fastest(figures, "seeding") | {"Mean inertia, to the peer's": change}


def print_table(title: str, results: dict[str, Figures], row: Callable[[Figures], dict[str, str]], name: str) -> None:
    rows = [{"Workload": workload} | row(figures) for workload, figures in results.items()]
    print(f"\n## {title}\n\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for cells in rows:
        print(f"| {' | '.join(cells.values())} |")
    if name:
        ratios = [ratio(figures, name) for figures in results.values()]
        print(f"\nGeometric mean {geometric_mean(ratios):.1f}x; least {min(ratios):.1f}x.")


def size_in_bytes(X: Any) -> int:
    return sum(part.nbytes for part in (X.data, X.indices, X.indptr)) if sparse.issparse(X) else X.nbytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}, or shape numbers; default: all ten"
    )
    parser.add_argument("--data", type=Path, help="a folder with newsgroups_counts.npz")
    parser.add_argument("--sweep", type=int, nargs=2, metavar=("FIRST", "END"), help="a range of random shapes")
    parser.add_argument("--seeding", action="store_true", help="time kmeans_plusplus, not Lloyd steps and predict")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each fit")
    options = parser.parse_args()
    task, libraries = ("seeding", SEEDERS) if options.seeding else ("steps", FITTERS)

    results: dict[str, Figures] = {}
    for workload in map(str, range(*options.sweep)) if options.sweep else options.workloads or WORKLOADS:
        try:
            X, _ = load(workload, options.data)
        except Unavailable as reason:
            print(f"Skipped {workload}: {reason}.", file=sys.stderr)
            continue
        runs = {library: measure(task, library, workload, options) for library in libraries if accepts(library, X)}
        title = f"{workload}: {sweep.shape(int(workload))[2]}" if workload.isdigit() else workload
        results[title] = {name: run for name, run in runs.items() if run} | {"data": {"bytes": size_in_bytes(X)}}
        print(title, json.dumps(results[title]), file=sys.stderr, flush=True)

    if results and options.seeding:
        print_table("kmeans_plusplus", results, seeding_row, "seeding")
    elif results:
        print_table("25 Lloyd steps", results, steps_row, "steps")
        print_table("Settings", results, settings_row, "")
        print_table("predict", results, predict_row, "predict")


if __name__ == "__main__":
    main()
