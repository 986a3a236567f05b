"""Fits memory-mapped files and CSR of over 2**31 values, and reports the time and the private memory. Linux only."""

import argparse
import ctypes
import mmap
import os
import resource
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness import duration, print_table
from measure import timed
from scipy import sparse

from kmeans_c import KMeans, MiniBatchKMeans

COLUMNS, K, PIECE = 128, 32, 1 << 17
MAP_FIXED = 0x10


def private_memory() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])


def watched(call: Callable[[], Any]) -> tuple[dict[str, str], Any]:
    """The whole process's private memory is sampled every 2 ms."""
    peak, done, blocks = private_memory(), threading.Event(), resource.getrusage(resource.RUSAGE_SELF).ru_inblock

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.002):
            peak = max(peak, private_memory())

    threading.Thread(target=watch, daemon=True).start()
    seconds, result = timed(call)
    done.set()
    read = (resource.getrusage(resource.RUSAGE_SELF).ru_inblock - blocks) * 512
    return {"Time": duration(seconds), "Private": f"{peak / 1e6:.0f} MB", "From disk": f"{read / 1e9:.1f} GB"}, result


def write_file(path: Path, rows: int, dtype: str) -> Any:
    """K groups that overlap a little."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(108, 148, (K, COLUMNS)).astype(np.float32)
    with path.open("wb") as file:
        for first in range(0, rows, PIECE):
            noise = rng.standard_normal((min(PIECE, rows - first), COLUMNS), np.float32)
            (centres[rng.integers(K, size=len(noise))] + 20 * noise).clip(0, 255).astype(dtype).tofile(file)
        os.fsync(file.fileno())
    return np.memmap(path, dtype, "r", shape=(rows, COLUMNS))


def measure_file(X: Any, compare: bool) -> dict[str, dict[str, str]]:
    rows = {}
    for kind in KMeans, MiniBatchKMeans:
        figures, model = watched(lambda kind=kind: kind(K, random_state=0).fit(X))
        if compare:
            loaded = kind(K, random_state=0).fit(np.array(X))
            same = [
                np.array_equal(getattr(model, name), getattr(loaded, name)) for name in vars(model) if name[-1] == "_"
            ]
            figures["Bits of the fit in memory"] = "yes" if all(same) else "NO"
            del loaded
        rows[f"{X.nbytes / 1e9:.1f} GB of {X.dtype}, {kind.__name__}"] = figures
    return rows


@contextmanager
def filled_memory(spare: float) -> Iterator[None]:
    """Another process holds all but `spare` GB, so that the system cannot keep the file. Use it without swap."""
    available = 1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
    script = f"held = b'x' * {available - int(spare * 1e9)}; print(flush=True); __import__('sys').stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield


def repeated(pattern: Any, times: int) -> Any:
    """An array that maps one small file over and over, and so takes no memory."""
    room, file = mmap.mmap(-1, pattern.nbytes * times, mmap.MAP_PRIVATE, mmap.PROT_READ), os.memfd_create("pattern")
    os.write(file, pattern.tobytes())
    array, place = np.frombuffer(room, pattern.dtype), ctypes.CDLL(None).mmap
    place.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    for i in range(times):
        place(
            array.ctypes.data + i * pattern.nbytes, pattern.nbytes, mmap.PROT_READ, mmap.MAP_SHARED | MAP_FIXED, file, 0
        )
    return array


def check_long_csr() -> None:
    """Three kinds of row take turns, so an index that wrapped at a power of two would land on the wrong kind."""
    length, copies = 1024, 700
    kinds = np.arange(3 * 1024) % 3
    values = repeated(np.repeat(kinds + 1, length).astype(np.uint8), copies)
    indices = repeated((kinds[:, None] * length + np.arange(length)).ravel(), copies)
    X = sparse.csr_array((values, indices, np.arange(0, len(values) + 1, length)), (len(kinds) * copies, 3 * length))
    for kind in KMeans, MiniBatchKMeans:
        figures, model = watched(lambda kind=kind: kind(3, random_state=0).fit(X))
        right = len(set(model.labels_)) == 3 and (model.labels_.reshape(-1, 3) == model.labels_[:3]).all()
        print(f"{kind.__name__}, {X.nnz:,} non-zeros: {figures}, inertia {model.inertia_:.3g}, labels right: {right}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[800_000, 8_000_000])
    parser.add_argument("--types", nargs="+", default=["float32", "float16", "uint8"])
    parser.add_argument("--folder", type=Path, help="where to write the files")
    parser.add_argument("--spare", type=float, help="fill the memory until only so many GB are left")
    parser.add_argument("--csr", action="store_true", help="check CSR of over 2**31 non-zeros too")
    options, table = parser.parse_args(), {}
    with TemporaryDirectory(dir=options.folder) as folder:
        for dtype, rows in ((dtype, rows) for dtype in options.types for rows in options.rows):
            X = write_file(Path(folder, f"{dtype}-{rows}"), rows, dtype)
            with filled_memory(options.spare) if options.spare else nullcontext():
                table |= measure_file(X, compare=not options.spare)
    print_table("Memory-mapped files", table, dict)
    if options.csr:
        check_long_csr()


if __name__ == "__main__":
    main()
