"""What an installed wheel must hold."""

import platform
import re
from importlib.resources import files
from pathlib import Path

from threadpoolctl import threadpool_info

from kmeans_c import cython_api
from kmeans_c._core import bindings

PINNED = Path(__file__).with_name("cython")


def declarations(text):
    """Each name of an enum, each struct's fields in order, and each function, without comments."""
    text = re.sub(r"#.*", "", text)
    blocks = [" ".join(block.split()) for block in re.split(r"^cdef ", text, flags=re.MULTILINE)[1:]]
    return [*re.findall(r"\w+ = \d+", blocks[0]), *blocks[1:]]


def test_the_cython_api_has_only_grown():
    now = declarations((files("kmeans_c") / "cython_api.pxd").read_text("utf-8"))
    for pinned in (PINNED / "declarations-1.txt").read_text().splitlines():
        assert pinned in now or (pinned.startswith("struct Options") and any(line.startswith(pinned) for line in now))


def test_the_signatures_that_compiled_modules_check_are_unchanged():
    now = {f"{name}: {str(capsule).split(chr(34))[1]}" for name, capsule in cython_api.__pyx_capi__.items()}
    assert now >= set((PINNED / "signatures-1.txt").read_text().splitlines())


def test_it_has_threads_tiles_and_types():
    assert "openmp" in [pool["user_api"] for pool in threadpool_info()]
    assert bindings.supported_levels()[0] == ("neon" if platform.machine() in ("aarch64", "arm64") else "baseline")
    assert all((files("kmeans_c") / name).is_file() for name in ("py.typed", "cython_api.pyi", "_core/bindings.pyi"))
