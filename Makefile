# Each target sets up all that it needs: the virtual environment, the C compiler and MicroPython.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/ready

.PHONY: demo test lint setup clean

demo: setup
	$(BIN)/python -m midge_host._demo

test: setup
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# MicroPython is kept in midge's cache folder, and linked here so that it is on the environment's path.
setup: $(READY)
	@program="$$($(BIN)/python -m midge_tools._unix_port)" && \
		{ [ "$$program" -ef $(BIN)/micropython ] || ln -sf "$$program" $(BIN)/micropython; }

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

clean:
	rm -rf $(VENV) build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
