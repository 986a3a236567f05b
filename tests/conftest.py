import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "agg"
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=5000)
settings.register_profile("short", settings.get_profile("seeded"), max_examples=40)
settings.load_profile("seeded")

if not find_spec("sklearn"):
    collect_ignore = [f"test_{name}.py" for name in ("dask", "examples", "interface", "plot", "sklearn")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "run_python" in item.fixturenames:
            item.add_marker("subprocess")


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a fresh interpreter, and returns what it printed."""

    def run(script, **environment):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(
            command, env=os.environ | environment, cwd=tmp_path, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
