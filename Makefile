PYTHON ?= python$(shell cat .python-version)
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
	$(BIN)/mypy --num-workers 2
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile
	.ci/check-install

# uv unpacks torch's gigabytes several times as fast as pip.
$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/base-installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv -e .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv -e ".[dev]"
	touch $@ .venv/base-installed
