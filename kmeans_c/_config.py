"""What this build runs on."""

from ._core import bindings
from ._threads import count_threads


def show_config() -> None:
    """Print the version, the vector level in use, the default number of threads and the OpenMP runtime.

    Set the environment variable ``KMEANS_C_SIMD`` before the import to force one of the supported levels.

    Examples
    --------
    >>> from kmeans_c import show_config
    >>> show_config()  # doctest: +ELLIPSIS
    kmeans-c ...
    """
    print(f"kmeans-c {bindings.version}")
    print(f"SIMD level: {bindings.simd_level} (supported: {', '.join(bindings.supported_levels())})")
    print(f"Threads: {count_threads(None)}")
    print(f"OpenMP runtime: {bindings.openmp_runtime()}")
