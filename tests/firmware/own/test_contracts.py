"""A class that breaks its contract is refused before anything is compiled, by the member's name."""

from textwrap import dedent

import pytest

from firmware.own.own_flights import board_with
from midge.declare import Logged, LoggedVector, Parameter, declared_in
from midge_host.vehicle.source import vehicle_files
from midge_host.vehicle.stack import stack_from_board
from midge_tools.errors import MidgeError

IMPORTS = """
from midge.control.controller import Controller
from midge.declare import Logged, Parameter
from midge.estimation.estimator import Estimator
"""
ENTERS = "needs = 0\n def enter(self, state, setpoint): pass"
UPDATES = "def update(self, state, sticks, setpoint, dt): return True"
MODE = f"{ENTERS}\n {UPDATES}"


def board_of(folder, role, base, body):
    (folder / "mine.py").write_text(f"{IMPORTS}\nclass Mine({base}):\n {dedent(body)}\n")
    return board_with(folder, **{role: ["mine.py:Mine"] if role == "modes" else "mine.py:Mine"})


@pytest.mark.parametrize(
    ("role", "base", "body", "message"),
    [
        ("controller", "", "pass", r"cannot be called as Mine\(airframe, tuning, period\)"),
        ("controller", "", "def __init__(self, a, b, c): pass", "no method `track_position"),
        ("controller", "Controller", "def __init__(self, a, b, c): pass", "no `attitude`; call `super"),
        ("controller", "Controller", "def track_rates(self, state): pass", r"`track_rates\(setpoint, state\)`"),
        ("controller", "Controller", "def track_rate(self, a, b): pass", "`track_rate` would never be called"),
        ("controller", "Controller", "def __init__(self, a, b, c): 1 / 0", r"mine.py:7: .* ZeroDivisionError"),
        (
            "controller",
            "Controller",
            "def __init__(self, a, b, c):\n  super().__init__(a, b, c)\n  self.torque = [0, 0, 0]",
            "`torque` is of type list, not Vector3",
        ),
        ("estimator", "Estimator", "def update(self, readings): pass", "never calls its `update`"),
        ("estimator", "Estimator", "def advance(self, dt): pass", r"`advance\(\)`"),
        (
            "estimator",
            "Estimator",
            "def __init__(self):\n  super().__init__()\n  self.filter = [0.0]",
            "`filter` replaces a field of Estimator's",
        ),
        ("estimator", "", "def sense(self, readings): pass", "no method `advance"),
        ("estimator", "", "attitude = (1.0, 0.0, 0.0, 0.0)", r"no method `update\(sample\)`"),
        ("estimator", "", "attitude = (0.0, 0.0, 0.0)\n def update(self, sample): pass", "`attitude` has 3 numbers"),
        ("modes", "", MODE.replace("needs", "need"), "no `needs`"),
        ("modes", "", MODE.replace("= 0", "= 'POSITION'"), "`needs` is of type str"),
        ("modes", "", MODE.replace("= 0", "= 4096"), "`needs` is 4096"),
        ("modes", "", f"needs = 0\n {UPDATES}", "no method `enter"),
        ("modes", "", MODE.replace("sticks, ", ""), r"`update\(state, sticks, setpoint, dt\)`"),
        ("modes", "", MODE.replace("return True", "\n  if dt > 1: return False"), "`update` can end without a result"),
        ("modes", "", f"gain = Parameter('GAIN', 1)\n {MODE}", "`gain` is declared in Mine itself"),
        ("modes", "", f"def __init__(self): self.a = Parameter('A', 1).value\n {MODE}", "is only the default"),
        ("modes", "", f"def __init__(self): self.a = Parameter('gain', 1)\n {MODE}", "mine.py:7: .* capitals"),
        ("modes", "", f"def __init__(self): self.a = Parameter('A', 3, 0, 2)\n {MODE}", "low <= default <= high"),
        ("modes", "", f"def __init__(self): self.a = Parameter('MAX_SPEED', 1)\n {MODE}", "one of midge's"),
        ("modes", "", f"def __init__(self): self.a = Logged('x'), Logged('x')\n {MODE}", "x is declared twice"),
        ("modes", "", f"def __init__(self): self.a = Logged('a b')\n {MODE}", "letters, digits and _"),
    ],
)
@pytest.mark.parametrize("make", [stack_from_board, vehicle_files])
def test_the_refusal_names_the_member(tmp_path, make, role, base, body, message):
    with pytest.raises(MidgeError, match=message):
        make(board_of(tmp_path, role, base, body))


def test_an_edited_file_or_its_namesake_in_another_folder_is_not_mistaken_for_the_last(tmp_path):
    for folder, default in (("one", 1), ("two", 2), ("two", 3), ("one", 1)):
        (tmp_path / folder).mkdir(exist_ok=True)
        body = f"def __init__(self): self.gain = Parameter('GAIN', {default})\n {MODE}"
        assert stack_from_board(board_of(tmp_path / folder, "modes", "", body)).parameters["GAIN"] == default


def test_a_helper_may_be_named_almost_as_a_loop_is(tmp_path):
    body = "def track_altitude(self): pass\n def track_position(self, a, b, c): self.track_altitude()"
    stack = stack_from_board(board_of(tmp_path, "controller", "Controller", body))
    assert type(stack.controller.own).__name__ == "Mine"


def test_modes_share_the_declarations_that_they_inherit(tmp_path):
    body = f"def __init__(self): self.size, self.phase = Parameter('SIZE', 2), Logged('phase')\n {MODE}\n"
    other = "class Other(Mine):\n def __init__(self): self.size = Parameter('SIZE', 3)"
    board_of(tmp_path, "modes", "", f"{body}class Child(Mine): pass\n{other}")
    stack = stack_from_board(board_with(tmp_path, modes=["mine.py:Mine", "mine.py:Child"]))
    stack.parameters["SIZE"] = 5
    stack.start()
    assert [mode.own.size.value for mode in stack.autopilot.modes[-2:]] == [5, 5]
    assert [one.name for one in declared_in(stack)[1]] == ["phase"]
    with pytest.raises(MidgeError, match="SIZE is declared twice"):
        stack_from_board(board_with(tmp_path, modes=["mine.py:Mine", "mine.py:Other"]))


def test_modes_share_those_in_lists_and_tuples_too(tmp_path):
    body = f"def __init__(self): self.gains, self.pair = [Parameter('A', 1)], (2, (Parameter('B', 1),))\n {MODE}\n"
    board_of(tmp_path, "modes", "", f"{body}class Child(Mine): pass")
    stack = stack_from_board(board_with(tmp_path, modes=["mine.py:Mine", "mine.py:Child"]))
    stack.parameters["A"], stack.parameters["B"] = 5, 6
    stack.start()
    owns = [mode.own for mode in stack.autopilot.modes[-2:]]
    assert [(own.gains[0].value, own.pair[1][0].value) for own in owns] == [(5, 6), (5, 6)]


def test_a_number_that_would_replace_a_logged_field_is_refused(tmp_path):
    body = f"def __init__(self): self.time = Logged('time')\n {MODE.replace('pass', 'self.time = 0.0')}"
    with pytest.raises(MidgeError, match=r"`enter` replaces the Logged in `self.time`; assign `self.time.value`"):
        stack_from_board(board_of(tmp_path, "modes", "", body))


def test_declarations_are_found_in_parts_and_lists_once_each():
    class Slotted:
        __slots__ = ("gains",)

    class Part(Slotted):
        def __init__(self):
            self.gains = [Parameter("B", 1.0), Parameter("A", 2.0)]
            self.again, self.logged = self.gains[0], (LoggedVector("v"), Logged("s"))

    parameters, logged = declared_in([Part()])
    assert [one.name for one in (*parameters, *logged)] == ["A", "B", "s", "v"]
    with pytest.raises(ValueError, match="16 logged numbers"):
        declared_in([LoggedVector(f"v{i}") for i in range(6)])
