BIN := .venv/bin
PIP := $(BIN)/python -m pip
TORCH := $(shell grep '^torch==' constraints.txt)

# The first of these that is 3.11 to 3.14 makes the environment. Newer ones have not been tested.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))

.PHONY: demo test lint wheel lowest bench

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

## All tests, with the lowest version of each dependency that pyproject.toml allows. It downgrades .venv.
lowest: .venv/.test
	sed -n 's/^ *"\([a-z0-9-]*\)>=\([0-9.]*\),<.*/\1==\2/p' pyproject.toml >.venv/lowest.txt
	$(PIP) install --constraint .venv/lowest.txt --editable '.[train,local,ja,dev]'
	@rm .venv/.test
	$(BIN)/pytest $(ARGS)

## Time each feature beside its baseline, and write docs/benchmarks.md. DATA is the evaluation data's folder.
bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed --data "$(DATA)" $(ARGS)

$(BIN)/python:
	@for python in $(PYTHON); do \
	  if $$python -c '$(SUPPORTED)' 2>/dev/null; then exec $$python -m venv .venv; fi; \
	done; \
	echo "Serendex needs Python 3.11 to 3.14; install one, or name it: make PYTHON=/path/to/python3.13" >&2; exit 1

# On Linux, torch's default build brings gigabytes of CUDA libraries. With no GPU, its CPU build goes in first:
# from pip's own sources if they have it, or else through uv, which knows where PyTorch publishes it.
.venv/.torch: constraints.txt | $(BIN)/python
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	  $(PIP) install --no-deps '$(TORCH)+cpu' 2>/dev/null \
	  || { $(PIP) install uv && $(BIN)/uv pip install --python $(BIN)/python --no-deps --torch-backend cpu '$(TORCH)'; } \
	  || echo "The CPU build of torch is out of reach, so its default build is installed." >&2; \
	fi
	@touch $@

.venv/.demo: EXTRAS := train,local
.venv/.test: EXTRAS := train,local,ja,dev
.venv/.bench: EXTRAS := train,local,ja,dev,bench
.venv/.demo .venv/.test .venv/.bench: pyproject.toml .venv/.torch
	$(PIP) install --constraint constraints.txt --editable '.[$(EXTRAS)]'
	@touch $@
