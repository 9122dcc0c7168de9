PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Python compiles the few modules that get imported, which is quicker than pip compiling them all.
INSTALL := $(BIN)/pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt

# The tests start hundreds of processes, which would each compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs

demo: .venv/installed
	$(BIN)/stereorig demo

test: .venv/installed
	$(MAKE) --jobs 2 lint .venv/torch
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/torch
	$(BIN)/python -m docs.reference

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -e ".[dev]"
	touch $@

# Several gigabytes, which only training needs.
.venv/torch: .venv/installed
	$(INSTALL) torch
	touch $@
