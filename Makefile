# Each target builds a wheel if need be, and installs it into .venv along with the extra that it needs.
PYTHON ?= python3
# The latest for which three of the benchmarks' peers all have wheels.
PEERS_PYTHON ?= python3.13
BIN := .venv/bin
BARE := .venv/bare/bin
SCRIPT ?= run
SOURCES := pyproject.toml meson.build meson.options $(shell find src kmeans_c -type f -not -name '*.pyc')
SANITIZED := b_sanitize=address,undefined b_lundef=false bounds_checks=true optimization=1
WHEEL = $$(echo .venv/wheel/*.whl)

.PHONY: demo test test-bare test-sanitized lint bench clean

demo: .venv/demo.installed
	$(BIN)/python examples/demo.py

test: .venv/test.installed
	$(BIN)/pytest -q $(ARGS)

# The estimators again, where scikit-learn is not installed.
test-bare: .venv/bare/installed
	$(BARE)/pytest -q $(addprefix tests/test_,family.py minibatch.py bisecting.py cosine.py saving.py errors.py \
		metrics.py selection.py isodata.py describe.py hard_inputs.py docs.py)

# The tests again, on each vector level, under AddressSanitizer and UndefinedBehaviorSanitizer. For GCC on Linux.
test-sanitized: .venv/test.installed .venv/sanitized/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/test-sanitized .venv/sanitized $(ARGS)

lint: .venv/lint.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/lint

bench: .venv/bench.installed $(if $(filter run quality,$(SCRIPT)),.venv/peers/installed)
	$(BIN)/python benchmarks/$(SCRIPT).py $(ARGS)

clean:
	rm -rf .venv build demo.png

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BARE)/python: | $(BIN)/python
	$(PYTHON) -m venv .venv/bare

.venv/built: $(SOURCES) | $(BIN)/python
	rm -rf .venv/wheel
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir .venv/wheel $(PIP_ARGS) .
	touch $@

.venv/%.installed: .venv/built
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps $(WHEEL)
	$(BIN)/python -m pip install --quiet "$(WHEEL)[$*]"
	touch $@

.venv/bare/installed: .venv/built | $(BARE)/python
	$(BARE)/python -m pip install --quiet --force-reinstall --no-deps $(WHEEL)
	$(BARE)/python -m pip install --quiet $(WHEEL) hypothesis pandas polars pytest threadpoolctl
	touch $@

.venv/peers/installed: | $(BIN)/python
	$(PEERS_PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet sparsekmeans superkmeans \
		"scikit-learn-intelex; platform_machine == 'x86_64'"
	touch $@

.venv/sanitized/installed: $(SOURCES) | $(BIN)/python
	rm -rf .venv/sanitized
	$(BIN)/python -m pip install --quiet --no-deps --target .venv/sanitized \
		$(addprefix --config-settings=setup-args=-D,$(SANITIZED)) .
	touch $@
