"""Enumerations, flags and generated constructors mean the same on CPython, on MicroPython, and built."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import midge
from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.subset import value
from midge_host.runtimes import backends
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.build import bytecode_only
from midge_tools.packaging.program import check

MODES = Path(__file__).parents[1] / "programs" / "modes.py"
LIBRARY = Path(midge.__file__).parent


@pytest.fixture(scope="module", params=["cpython", *TARGETS])
def runtime(request):
    with open_runtime(request.param, MODES) as runtime:
        yield runtime


def test_members_are_ints_in_fields_arguments_and_indices(runtime):
    modes = runtime.module("modes")
    pilot, known = modes.Pilot(), modes.Known
    assert runtime.call(pilot.step, 2, known.BOTH | known.PLACE, known.SPEED) == 0.25
    assert (pilot.mode, pilot.known, runtime.call(pilot.toggle, known.BOTH)) == (2, 2**31 + 1, 2**31 + 2)
    assert vars(pilot.goal) == {"height": 5.0, "mode": 1, "limits": (0.0, 8.0)}


@pytest.mark.parametrize(("arguments", "name"), [((3, 0, 0), "Mode"), ((0, 4, 0), "Known")])
def test_a_number_that_is_no_member_raises(runtime, arguments, name):
    with pytest.raises(ValueError, match=f"not a member of {name}"):
        runtime.call(runtime.module("modes").Pilot().step, *arguments)


SCRIPT = """
from modes import *
print(Mode.name_of(2), Mode(1), sorted(Mode.members()), Known.name_of(3), Known.name_of(0), Known(2))
goal = Goal(limits=(1.0, 2.0), height=1.5)
print(goal.raised(1.0).height, goal.mode, Goal(1.0, 2).mode, GROUND.limits)
for wrong in "Goal()", "Goal(1.0, other=1)", "Goal(1.0, 1, (0.0, 1.0), 3)", "Mode(7)", "Known.name_of(4)":
    try:
        eval(wrong)
    except (TypeError, ValueError) as error:
        print(type(error).__name__[0], end="")
pilot = Pilot()
pilot.trim = 0.125
print("", pilot.step(1, 1, 0), pilot.trim, Pilot.trim, Pilot().trim, pilot.goal.height)
"""
PRINTED = """\
LAND 1 ['HOLD', 'IDLE', 'LAND'] HEIGHT|SPEED NOTHING 2
2.0 1 2 (0.0, 8.0)
TTTVV 0.625 0.125 0 0 5.0
"""


def unbuilt(folder):
    shutil.copy(MODES, folder)
    (folder / "midge").mkdir()
    for name in "__init__.py", "subset.py", "_values.py":
        shutil.copy(LIBRARY / name, folder / "midge")
    return folder


def as_bytecode(folder):
    (folder / "midge").mkdir()
    for name, content in bytecode_only(check(Sources([MODES])), backends.UNIX).items():
        (folder / name).write_bytes(content)
    return folder


@needs_unix_port
@pytest.mark.parametrize("install", [unbuilt, as_bytecode, lambda folder: build_for_unix(MODES, folder)])
def test_set_up_code_on_micropython(tmp_path, install):
    assert micropython(install(tmp_path), SCRIPT) == PRINTED


def test_set_up_code_on_cpython(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=unbuilt(tmp_path), text=True) == PRINTED


@needs_unix_port
def test_micropython_says_when_it_has_no_source_to_read_the_fields_from(tmp_path):
    script = "from midge.subset import value\ntry:\n @value\n class P:\n  x: int\nexcept TypeError as e:\n print(e)"
    assert "cannot see the fields of P; build its module" in micropython(unbuilt(tmp_path), script)


def test_a_field_with_no_default_cannot_follow_one_with():
    with pytest.raises(TypeError, match=r"P\.y has no default"):
        value(type("P", (), {"__annotations__": {"x": int, "y": int}, "x": 1}))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@value\nclass P:\n x: int = 1\n y: int\n@tick\ndef f(p: P):\n pass", "P.y has no default"),
        ("class M(Enum):\n A = 'a'", "M.A must be an int"),
        ("class M(Enum):\n A = 1\n def next(self):\n  pass", "make this a @staticmethod"),
    ],
)
def test_check_refuses(tmp_path, source, message):
    with pytest.raises(SubsetError, match=message):
        check(Sources([write(tmp_path, main="from midge.subset import Enum, tick, value\n" + source)]))


def test_mypy_knows_members_and_constructors(tmp_path):
    wrong = "from modes import Goal, Pilot\nGoal('high')\nGoal(1.0, mode=1)\nPilot().toggle(1)\n"
    command = [sys.executable, "-m", "mypy", "--strict", "--ignore-missing-imports", "modes.py", "wrong.py"]
    write(unbuilt(tmp_path), wrong=wrong)
    run = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": ""}, capture_output=True, text=True)
    places = [line.split(": ")[0] for line in run.stdout.splitlines()[:-1]]
    assert places == ["wrong.py:2", "wrong.py:3", "wrong.py:4"], run.stdout
