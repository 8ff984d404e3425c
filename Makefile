PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet
# One more than the cores, since many tests wait on the processes that they start. 0 runs them in pytest's own process.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(os.cpu_count() + 1, 8))')
# Copies of the benchmark's data beside the checkout are used in place of a download.
DATA_FROM := $(if $(wildcard ../shared/benchmark),--from ../shared/benchmark)

.PHONY: setup run test test-installs lint bench

setup: .venv/installed
	@$(BIN)/python -m compileall -q tauboard leaderboard harness domains
	@$(BIN)/python manage.py fetch_data $(DATA_FROM)

run: setup
	@exec $(BIN)/python manage.py serve --port $(PORT)

test: .venv/installed-dev setup
	$(BIN)/python -m pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder $(PYTEST_ARGS)

test-installs: .venv/installed-dev setup
	$(BIN)/python -m pytest tests/installed/test_installed.py $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev setup
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tauboard needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
