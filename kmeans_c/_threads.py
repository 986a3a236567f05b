"""How many threads a call may use."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from ._core import bindings
from ._parameters import is_integer


@cache
def cgroup_cores(root: Path = Path("/")) -> int:
    """The cores that Linux's CPU quotas allow, of which OpenMP runtimes know nothing."""
    cores = bindings.MOST_THREADS
    memberships = []
    with suppress(OSError):
        memberships = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    for _, controllers, path in memberships:
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 names no controller, and keeps quota and period in one file.
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        group = PurePosixPath(path.lstrip("/"))
        for ancestor in [group, *group.parents]:
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            with suppress(OSError, ValueError):  # no such group in view, or a quota of "max"
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores


def count_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        n_jobs = -1
    elif not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or None or -1 for every core, not {n_jobs!r}.")
    if n_jobs > 0:
        return min(int(n_jobs), bindings.MOST_THREADS)
    return max(1, min(bindings.allowed_threads(), cgroup_cores()) + 1 + int(n_jobs))
