"""The library's set-up code stays in flash until it is called, and a build behaves as if it did not."""

import importlib
import shutil

import pytest

from compiled import build_for_unix, micropython, needs_unix_port, write
from midge_tools.compiler.sources import FIRMWARE

pytestmark = needs_unix_port

PUMP = '''
    """A public module."""

    from midge._gear import SPOKES, TABLE, Gear, ratio
    from midge.valve import Valve
    from midge.subset import const, tick

    _LIMIT = const(7)
    _GAIN = 0.5
    _UNSEEN = 3.0
    STOPPED = const(0)


    class Pump:
        # The other fields need no annotation, since __init__ shows their types.
        _rate: float

        def __init__(self, rate: float, *, level: float = _GAIN) -> None:
            if not 0.0 < rate < _LIMIT:
                raise ValueError(f"bad rate; {_LIMIT} is the limit, not {rate}")
            self.level, self.gear = level, Gear(SPOKES)
            self._rate = rate * ratio(2)
            self._strokes = STOPPED
            self.valve = Valve()
            self.label = f"{self._rate}"

        @tick
        def step(self) -> int:
            self.level += self.flow * _UNSEEN
            self._strokes += self.gear.turn() + TABLE[0]
            self.leak()
            return self._strokes

        def leak(self) -> int:
            return self.valve.open(by=2 * self.is_open)

        @property
        def flow(self) -> float:
            return self._rate * _GAIN

        @property
        def is_open(self) -> bool:
            return self._strokes >= 0

        @staticmethod
        def sizes(count: int = 2) -> "list[int]":
            return [size * _LIMIT for size in range(count)]

        def reset(self) -> bool:
            self._strokes = self._start()
            return self.gear.is_new()

        def _start(self) -> int:
            return _LIMIT
'''
GEAR = '''
    """A private one."""

    from midge.subset import ints

    SPOKES = 5
    TABLE = ints([100])


    def ratio(x: int) -> float:
        return 1 / x


    class Gear:
        _spokes: int

        def __init__(self, spokes: int) -> None:
            self._spokes = spokes

        def turn(self) -> int:
            return self._spokes

        def is_new(self) -> bool:
            return self._spokes == SPOKES
'''
VALVE = """
    # Its package does not export it, so nothing of this need stay in RAM but its class. It needs no docstring.


    class Valve:
        _turns: int

        def __init__(self) -> None:
            self._turns = 0

        def open(self, by: int) -> int:
            self._turns += by
            return self._turns
"""
# Each would go wrong if its functions were moved with a copy of the module's names.
AWKWARD = {
    "counted": "made = 0\ndef make() -> list:\n    global made\n    made += 1\n    return [made]\nmake()",
    "early": "def _first() -> list:\n    return [1]\n_START = _first()\nLATE = [1]\n"
    "def make() -> list:\n    return [_START[0] + LATE[0]]",
    "remembered": "def make(seen: list = []) -> list:\n    seen.append(1)\n    return [len(seen) + 1]",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "midge").mkdir()
    for name in ("subset.py", "_parts.py", "_repr.py"):
        shutil.copy(FIRMWARE / name, folder / "midge")
    (folder / "midge" / "__init__.py").write_text(f"__all__ = {['pump', 'stack', 'subset', *AWKWARD]}")
    awkward = {f"midge__{name}": f'"""Awkward."""\n{text}\n' for name, text in AWKWARD.items()}
    stack = "".join(f"import midge.{name}\n" for name in ["pump", *AWKWARD])
    root = build_for_unix(
        write(folder, midge__stack=stack, midge__pump=PUMP, midge___gear=GEAR, midge__valve=VALVE, **awkward),
        folder / "out",
    )
    return lambda script: micropython(
        root, f"import gc, micropython, sys\nfrom midge.pump import Pump\n{script}"
    ).split()


def test_moved_functions_keep_their_kinds_defaults_and_constants(run):
    script = "p = Pump(4.0)\nprint(p.level, p.flow, p.label, p.step(), p.level, Pump(1.0, level=2.0).level, *p.sizes())"
    assert run(script) == ["0.5", "1.0", "2.0", "105", "3.5", "2.0", "0", "7"]


def test_a_constructors_code_is_freed_even_when_it_raises(run):
    script = """
Pump.sizes()
from midge._parts import _loaded
print(len(_loaded))
Pump(1.0)
print(len(_loaded))
try:
    Pump(9.0)
except ValueError as error:
    print(len(_loaded), "_midge._part" in sys.modules or "_part" in sys.modules["_midge"].__dict__)
    sys.print_exception(error, sys.stdout)
"""
    printed = " ".join(run(script))
    assert printed.startswith("1 0 0 False")
    assert 'File "_midge.pump", line 19, in __init__ ValueError: bad rate; 7 is the limit, not 9.0' in printed


def test_a_command_runs_with_the_heap_locked_the_first_time(run):
    script = """
p, is_new = Pump(1.0), None
micropython.heap_lock()
is_new = p.reset() and p.is_open
micropython.heap_unlock()"""
    assert run(f"{script}\nprint(is_new, p.step())") == ["True", "112"]


def test_private_fields_answer_to_their_own_names_and_compiled_methods_stay_sealed(run):
    script = """
p = Pump(4.0)
p.gear._spokes = 1
print(p._rate, p.step(), hasattr(p, "_other"), hasattr(p.gear, "turn"), hasattr(sys.modules["_midge.pump"], "_UNSEEN"))
try:
    p.gear.turn = None
except AttributeError as error:
    print(error)
"""
    assert " ".join(run(script)) == "2.0 101 False False False Gear.turn is compiled in"


def test_a_freed_module_keeps_its_classes_and_their_methods(run):
    script = """
import os
first = Pump(1.0)
os.chdir("/")
print("_midge.valve" in sys.modules, first.step(), first.leak(), first.valve.open(10), hasattr(first.valve, "close"))
os.chdir(here)
second = Pump(1.0)
from midge.valve import Valve
second.valve = first.valve
print(type(first.valve) is Valve, second.step(), second.leak())
"""
    assert run("import os\nhere = os.getcwd()" + script) == ["False", "105", "4", "14", "False", "True", "105", "18"]


def test_a_module_whose_names_change_is_kept_whole(run):
    script = "from midge import counted, early, remembered\nfor _ in 0, 1:\n Pump(1.0)\n print(*counted.make(), "
    assert run(script + "*early.make(), *remembered.make())") == ["2", "2", "2", "3", "2", "3"]


def test_a_class_of_the_library_has_a_repr_and_guards_its_fields(run):
    script = """
p = Pump(4.0)
print(repr(p.valve), repr(p).count("level=0.5"))
for wrong in "del p.level", "p.level = None", "p._midge_record = None", "type('Child', (Pump,), {'level': 0})(1.0)":
    try:
        exec(wrong)
    except Exception as error:
        print(type(error).__name__)
"""
    assert run(script) == ["Valve()", "1", "AttributeError", "TypeError", "AttributeError", "TypeError"]


@pytest.mark.parametrize("package", sorted(path.parent.name for path in FIRMWARE.glob("*/__init__.py")))
def test_a_package_exports_only_what_it_has(package):
    module = importlib.import_module(f"midge.{package}")
    missing = [name for name in getattr(module, "__all__", []) if not (FIRMWARE / package / f"{name}.py").exists()]
    assert [name for name in missing if not hasattr(module, name)] == []
