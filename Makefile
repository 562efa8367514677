PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
QUICK := journey or not (slow or browser or processes)
# pytest would rewrite the asserts of every test file again on each run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow install lint test-all bench drill messages pins

run: install  ## Serve the app with sample data
	@exec $(BIN)/gpu-planner serve --demo $(ARGS)

test: install  ## Run the quick tests on the embedded default
	$(PYTEST) -m "$(QUICK)" --no-migrations $(ARGS)

test-slow: install  ## Run the others on the embedded default
	$(PYTEST) -m "not ($(QUICK)) and not real_cluster" $(ARGS)

test-all: install  ## Run every test on throw-away PostgreSQL and Redis
	$(BIN)/python -m benchmarks.postgres $(PYTEST) --skip-nothing $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet tests/test_layers.py

bench: install  ## Measure the targets of docs/performance.md
	$(BIN)/python -m benchmarks.speed $(ARGS)

drill: install  ## Run the fault drill of docs/reliability.md
	$(BIN)/python -m benchmarks.drill $(ARGS)

messages: install  ## Update and compile the catalogues, and list what is not translated
	$(BIN)/python -m config.catalogue $(ARGS)

pins: install  ## Pin the versions again after a change to pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "GPU Planner needs Python 3.11 or later.")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q benchmarks bookings config inventory notifications planner
	@touch $@
