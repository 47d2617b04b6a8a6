PYTHON ?= python3
BIN := .venv/bin
# Compiling all of torch takes minutes, so bytecode is left to be cached as it is used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test

demo: .venv/base-installed
	$(BIN)/newsvane demo --out out/demo

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile
	.ci/check-install

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile -e ".[dev]"
	touch $@ .venv/base-installed
