"""The lessons in examples/ run, and print the published figures."""

import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
LESSONS = {
    "calinski_harabasz": ["k=2: 3116.1706763", "k=3: 2931.6250302", "k=4: 5924.0506135", r"BatchKMeans, k=4: 592\d\n"],
    "silhouette": ["k=2: silhouette 0.7050", "k=3: silhouette 0.5882", "k=4: silhouette 0.6505", "best k is 4"],
    "iteration": [r"Two moons: adjusted Rand index 0\.2"],
    "iris": ["k=3, inertia 78.851441", "k=2, inertia 152.347952", "commonest species is virginica"],
    "million": ["inertia 50.0 a row", "1,000,000 rows the same label"],
}


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    pyplot.close("all")
    printed = capsys.readouterr().out
    assert [pattern for pattern in LESSONS[name] if not re.search(pattern, printed)] == [], printed
    pictures, page = [path.name for path in tmp_path.glob("*.png")], (ROOT / "docs" / "examples.md").read_text("utf-8")
    assert pictures
    assert all(f"(pictures/{picture})" in page for picture in pictures)
