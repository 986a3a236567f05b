"""Chooses the table of vector tiles, once, at import."""
import os


def supported_levels() -> list[str]:
    """The levels that this CPU can run, slowest first."""
    levels = []
    while supported_tiles(len(levels)) != NULL:
        levels.append(supported_tiles(len(levels)).name.decode())
    return levels


level = os.environ.get("KMEANS_C_SIMD") or supported_levels().pop()
if level not in supported_levels():
    raise ImportError(
        f"KMEANS_C_SIMD is {level!r}, which this CPU cannot run. "
        f"Unset it, or choose from {supported_levels()}."
    )
tiles = supported_tiles(supported_levels().index(level))
