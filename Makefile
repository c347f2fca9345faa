PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# A folder of shaders for the build benchmark; by default, copies of the samples.
SHADERS ?=

.PHONY: demo test test-oldest test-windows lint bench fuzz

demo: $(VENV)/base
	$(BIN)/python -m codegen samples/shaders -o samples/generated
	$(BIN)/python samples/demo.py

test: $(VENV)/dev
	$(BIN)/python .ci/ensure_adapter.py
	$(BIN)/python -m pytest -n auto

# The GPU tests again, with the oldest wgpu-py that is supported ahead on the path. pygfx needs a newer one.
test-oldest: $(VENV)/dev
	$(BIN)/pip install --quiet --upgrade --no-deps --target $(VENV)/oldest wgpu==0.29.0
	$(BIN)/python .ci/ensure_adapter.py
	PYTHONPATH="$(abspath $(VENV)/oldest)" $(BIN)/python -m pytest -n auto -m gpu \
		--ignore tests/runtime/gpu/test_pygfx.py -k "not pygfx"

# Under Wine, `-n auto` finds only one core.
test-windows:
	.ci/windows -m pytest -n "$$(nproc)"

lint: $(VENV)/dev
	$(BIN)/black --check --quiet .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Whole-process times need a real install: an editable one slows every start.
bench:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet ".[gpu,wesl]"
	.venv-bench/bin/python .ci/ensure_adapter.py
	-.venv-bench/bin/pip install --quiet slangpy
	-cd benchmarks && npm install --no-package-lock --silent
	.venv-bench/bin/python -m benchmarks $(if $(SHADERS),--shaders "$(SHADERS)")

fuzz: $(VENV)/dev
	$(BIN)/python tests/fuzz.py 20

$(VENV)/base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/dev: $(VENV)/base
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
