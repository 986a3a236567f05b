"""The docstrings' examples and the docs' snippets run, and the docs' links lead somewhere."""

import doctest
import inspect
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import kmeans_c
from kmeans_c import metrics

MODULES = [kmeans_c, metrics, *([import_module("kmeans_c.plot")] if find_spec("matplotlib") else [])]
ROOT = Path(__file__).parent.parent
PAGES = {str(path.relative_to(ROOT)): path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
SNIPPETS = {
    f"{name} {index}": snippet
    for name, path in PAGES.items()
    for index, snippet in enumerate(re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL))
}


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


def is_ours(thing):
    return (inspect.isroutine(thing) or inspect.isclass(thing)) and str(getattr(thing, "__module__", "")).startswith(
        "kmeans_c"
    )


def public_things():
    things = [getattr(module, name) for module in MODULES for name in module.__all__]
    things += [
        inspect.unwrap(getattr(kind, name))
        for kind in filter(inspect.isclass, things)
        for name in dir(kind)
        if not name.startswith("_") and hasattr(kind, name)
    ]
    return {thing.__qualname__: thing for thing in things if is_ours(thing)}


@pytest.mark.parametrize("name", public_things())
def test_each_public_name_has_an_example_that_runs(name):
    text = inspect.getdoc(public_things()[name])
    assert "\nExamples\n--------\n" in text
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0))
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", SNIPPETS)
def test_a_snippet_runs_by_itself(name, tmp_path, monkeypatch):
    for module in re.findall(r"^(?:from|import) (sklearn|dask)", SNIPPETS[name], re.MULTILINE):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    exec(SNIPPETS[name], names := {})
    assert len(names["model"].predict(names["X"][:3])) == 3


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
