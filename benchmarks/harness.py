"""Runs each library in a process of its own, and lays out the figures as Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import sweep
from libraries import PEERS, accepts
from scipy import sparse
from workloads import Unavailable, load

Figures = dict[str, dict[str, Any]]  # by library, then by name
# The Makefile installs these in an older Python.
PYTHONS = dict.fromkeys(["Intel", "SuperKMeans", "sparsekmeans"], Path(__file__).parents[1] / ".venv/peers/bin/python")


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder with the published inputs that no package holds")
    parser.add_argument("--sweep", type=int, nargs=2, metavar=("FIRST", "END"), help="a range of random shapes")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each timing, past the least")
    parser.add_argument("--timeout", type=float, help="seconds after which to leave a library out of a workload")
    return parser


def fair_environment(threads: int) -> dict[str, str]:
    # These two would hold the peers' BLAS to an older kernel.
    unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    return environment | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))


def measure(task: str, library: str, workload: str, options: argparse.Namespace) -> dict[str, float] | None:
    environment = fair_environment(options.threads)
    if library == "kmeans-c avx2":
        environment["KMEANS_C_SIMD"] = "avx2"
    python, script = PYTHONS.get(library.split()[0], sys.executable), Path(__file__).with_name("measure.py")
    command = [python, script, task, library, workload, str(options.threads), str(options.seconds)]
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=options.timeout)
    except subprocess.TimeoutExpired:
        print(f"{library} ran out of time on {workload}.", file=sys.stderr)
        return None
    if done.returncode:
        print(f"{library} failed on {workload}: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def size_in_bytes(X: Any) -> int:
    return sum(part.nbytes for part in (X.data, X.indices, X.indptr)) if sparse.issparse(X) else X.nbytes


def measure_all(
    task: str, libraries: Iterable[str], workloads: Iterable[str], options: argparse.Namespace
) -> dict[str, Figures]:
    results: dict[str, Figures] = {}
    for workload in workloads:
        try:
            X, _ = load(workload, options.data)
        except Unavailable as reason:
            print(f"Skipped {workload}: {reason}.", file=sys.stderr)
            continue
        runs = {library: measure(task, library, workload, options) for library in libraries if accepts(library, X)}
        if not all(run for name, run in runs.items() if name.startswith(("kmeans-c", "scikit-learn"))):
            print(f"Skipped {workload}: there is nothing to compare.", file=sys.stderr)
            continue
        title = f"{workload}: {sweep.shape(int(workload))[2]}" if workload.isdigit() else workload
        results[title] = {name: run for name, run in runs.items() if run} | {"data": {"bytes": size_in_bytes(X)}}
        print(title, json.dumps(results[title]), file=sys.stderr, flush=True)
    return results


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


def print_table(
    title: str, results: dict[str, Figures], row: Callable[[Figures], dict[str, str]], name: str = ""
) -> None:
    if not results:
        return
    rows = [{"Workload": workload} | row(figures) for workload, figures in results.items()]
    print(f"\n## {title}\n\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for cells in rows:
        print(f"| {' | '.join(cells.values())} |")
    if name:
        ratios = [ratio(figures, name) for figures in results.values()]
        print(f"\nGeometric mean {geometric_mean(ratios):.1f}x; least {min(ratios):.1f}x.")
