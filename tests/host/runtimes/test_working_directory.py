"""A program's files stay the same files when a script changes its working directory."""

import subprocess
import sys
from pathlib import Path

import pytest

from compiled import needs_unix_port, write
from midge_host import MidgeError, Runtime

CHECKOUT = Path(__file__).parents[3]
NAMES = ["cpython", "native", pytest.param("micropython", marks=needs_unix_port)]
MODULES = {
    "gauge": """
        from gauge_scale import LAWS, scaled
        from midge.subset import tick

        @tick
        def read(x: int) -> int:
            return LAWS[0](scaled(x))
    """,
    "gauge_scale": """
        def scaled(x: int) -> int:
            return 3 * x

        def biased(x: int) -> int:
            return x + 1

        LAWS = (biased,)
    """,
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("is_imported_first", [False, True])
def test_a_runtime_keeps_its_files(name, is_imported_first, tmp_path, monkeypatch):
    write(tmp_path / "project", **MODULES)
    write(tmp_path / "elsewhere", gauge="read = None", gauge_scale="")
    monkeypatch.chdir(tmp_path / "project")
    with Runtime(name, "gauge.py") as runtime:
        if is_imported_first:
            runtime.module("gauge")
        monkeypatch.chdir(tmp_path / "elsewhere")
        assert runtime.call(runtime.module("gauge").read, 2) == 7


@pytest.mark.parametrize("name", NAMES)
def test_two_copies_of_a_project_are_told_apart(name, tmp_path, monkeypatch):
    for copy in ("first", "second"):
        monkeypatch.chdir(write(tmp_path / copy, **MODULES).parent)
        with Runtime(name, "gauge.py") as runtime:
            assert Path(runtime.module("gauge").__file__).parent.name == copy
            assert runtime.call(runtime.module("gauge").read, 2) == 7


def test_a_message_names_the_file_and_line_as_the_user_named_it(tmp_path, monkeypatch):
    write(tmp_path / "project", broken_gauge="import broken_scale", broken_scale="\n\nGAIN = 1\nprint(1 / 0)")
    monkeypatch.chdir(tmp_path)
    with Runtime("cpython", "project/broken_gauge.py") as runtime:
        monkeypatch.chdir(tmp_path / "project")
        with pytest.raises(MidgeError, match=r"^project.broken_scale\.py:2: importing it raised ZeroDivisionError"):
            runtime.module("broken_gauge")


def test_a_script_flies_in_the_checkout_and_then_in_another_folder(tmp_path):
    """In a process of its own, since the simulator's program is read once."""
    script = f"""
import os
from midge.autopilot.autopilot import Autopilot
from midge_host import Flight, Vehicle, make_world

for folder in {str(CHECKOUT)!r}, {str(tmp_path)!r}:
    os.chdir(folder)
    vehicle = Vehicle.load("default")
    with Flight(make_world(vehicle, seed=1), Autopilot(vehicle.airframe()), on="native") as flight:
        flight.advance(0.5)
        print(round(flight.time, 3))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["0.5", "0.5"], done.stderr
