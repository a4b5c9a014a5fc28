PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: demo test lint wheel bench

## Surprise-boosted search and suggestions on a local engine. Options go in ARGS, as in ARGS=--no-serve.
demo: .venv/.demo
	$(BIN)/serendex demo $(ARGS)

## All tests, on an engine that they start, or against SERENDEX_URL.
test: .venv/.test
	$(BIN)/pytest $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Build the wheel, install it in a fresh environment and run the main job from there.
wheel: .venv/.test
	$(BIN)/python -m build --wheel
	$(BIN)/pytest tests/wheel/plain_install.py

## Time each feature beside its rival, and write docs/benchmarks.md. DATA is the evaluation data's folder.
bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed --data "$(DATA)" $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Serendex needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.demo: EXTRAS := train,local
.venv/.test: EXTRAS := train,local,ja,dev
.venv/.bench: EXTRAS := train,local,ja,dev,bench
.venv/.demo .venv/.test .venv/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$(EXTRAS)]'
	@touch $@
