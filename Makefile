# Each target builds the package into .venv first, along with the extra that it needs.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml meson.build $(shell find src kmeans_c -type f -not -name '*.pyc')

.PHONY: demo test lint bench clean

demo: .venv/demo.installed
	$(BIN)/python examples/demo.py

test: .venv/test.installed
	$(BIN)/pytest -q $(ARGS)

lint: .venv/lint.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint src/*.pyx src/*.pxd
	$(BIN)/mypy

SCRIPT ?= run
bench: .venv/bench.installed
	$(BIN)/python benchmarks/$(SCRIPT).py $(ARGS)

clean:
	rm -rf .venv build demo.png

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_ARGS) '.[$*]'
	touch $@
