# Each target sets up all that it needs: the virtual environment, the C compiler and MicroPython.
# docs/how-to/set-up-a-computer.md gives the same steps without make. On Windows, only lint and clean need a POSIX shell.

VENV := .venv
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := $(VENV)/Scripts
else
PYTHON ?= python3
BIN := $(VENV)/bin
endif
RUN := "$(BIN)/python"
READY := $(VENV)/ready
STUBS := $(VENV)/stubs
PYTEST := $(RUN) -m pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-all trials lint setup clean

demo: setup
	$(RUN) -m midge_host demo

# About a minute once builds are cached: a sample of each package's tests, less those on slow emulated firmware.
test: export MIDGE_PICO_FIRMWARE :=
test: export MIDGE_PICO_W_FIRMWARE :=
test: export MIDGE_PICO2_FIRMWARE :=
test: export MIDGE_PICO2_W_FIRMWARE :=
test: export MIDGE_ESP32_FIRMWARE :=
test: export MIDGE_ESP32S3_FIRMWARE :=
test: export MIDGE_ESP32C3_FIRMWARE :=
test: setup
	$(PYTEST) -m "not long" @tests/quick.txt

test-all: setup
	$(PYTEST)

# The campaigns behind docs/reference/figures.md. They need the data sets, and take about two hours.
trials: export PYTHONPATH := tests
trials: setup
	$(RUN) -m trials.kernel_speed
	$(RUN) -m trials.flight_scores
	$(RUN) -m trials.flight_trials 50
	$(RUN) -m trials.position_trials consistency 50
	$(RUN) -m trials.exploring_trials
	$(RUN) -m trials.exploring_trials --strategy wall
	$(RUN) -m trials.exploring_trials --generated 200
	$(RUN) -m trials.rough_trials 1000
	$(RUN) -m trials.rough_trials 100 --craft whoop racer heavy
	$(RUN) -m trials.exploring_trials --generated 200 --conditions rough
	$(RUN) -m trials.limit_trials 10
	$(RUN) -m trials.viewer_speed
	$(RUN) -m trials.generated_trials 100000

lint: $(READY) $(STUBS)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy --platform linux
	"$(BIN)/lint-imports" --no-cache

# MicroPython is kept in midge's cache folder, and linked here so that it is on the environment's path.
# Where it cannot be had, this says why and goes on: the demo falls back, and the tests that need it are skipped.
setup: $(READY)
ifneq ($(OS),Windows_NT)
	@if program="$$($(RUN) -m midge_tools.targets.unix_port)"; then \
		[ "$$program" -ef $(BIN)/micropython ] || ln -sf "$$program" $(BIN)/micropython; fi
endif

# The newest cryptography and MuJoCo have no wheels for Intel Macs.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet --prefer-binary --editable ".[dev]"
	$(RUN) -m compileall -q firmware tools host
	echo ready > "$@"

# Types for MicroPython's own modules. The rest of the package would hide CPython's from mypy.
$(STUBS): | $(READY)
	$(RUN) -m pip install --quiet --upgrade --target $@.all "micropython-rp2-stubs==1.29.*"
	mkdir $@
	cd $@.all && mv time.pyi utime.pyi && mv machine.pyi micropython.pyi utime.pyi vfs.pyi rp2 _mpy_shed ../stubs
	rm -r $@.all

clean:
	rm -rf $(VENV) build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
