"""Everyday Python gives CPython's results once compiled, and its set-up code still works once built."""

import subprocess
import sys
from pathlib import Path

import pytest

from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.subset import floats


@pytest.fixture(scope="module", params=["cpython", *TARGETS])
def runtime(request):
    with open_runtime(request.param, Path(__file__).parents[1] / "programs" / "idioms.py") as runtime:
        yield runtime


@pytest.fixture
def idioms(runtime):
    return runtime.module("idioms")


def test_constants_may_read_containers_that_nothing_changes_first(runtime, idioms):
    assert runtime.call(idioms.settings, 1.5) == (3.0, 3, 4 + 36 + 1, True, False)


def test_an_operator_that_returns_not_implemented_gives_way(runtime, idioms):
    assert runtime.call(idioms.declined, 2.0, None) == (2.0, False, True, True)
    assert runtime.call(idioms.declined, idioms.Mirror(5.0), idioms.Length(3.0, 4.0)) == (3.0, True, False, False)


def test_a_helper_loops_over_any_of_the_sequences_that_it_takes(runtime, idioms):
    assert runtime.call(idioms.means, floats([1.0, 4.0])) == (2.5, 1.5, 0.5)


def test_a_chain_of_filters_is_itself_a_filter(runtime, idioms):
    assert runtime.call(idioms.filtered, idioms.Chain(idioms.Gain(2.0), idioms.Gain(3.0)), 0.5) == 3.0


def test_a_state_machine_may_be_a_table_of_methods(runtime, idioms):
    door = idioms.Door()
    assert [runtime.call(door.step, push) for push in (False, True, False, True, False)] == [0, 1, 2, 2, 0]


def test_a_test_may_name_what_it_computes(runtime, idioms):
    assert runtime.call(idioms.named, bytearray([3, 0, 9, 20, 7, 255, 4])) == (39, 5, 255)
    assert runtime.call(idioms.named, bytearray([0, 12])) == (12, 2, 12)


# Each has the module `main`, then any others.
SET_UP = {
    "a field's default is read through its class": {
        "main": """
            import other
            from midge.subset import tick

            class A(object):
                gain: float = 2.0
                twice: float = 2 * gain
                def __init__(self, start=gain):
                    self.gain = start + type(self).twice
                def reset(self):
                    self.gain = A.gain
                @tick
                def f(self) -> float:
                    return self.gain + self.twice + A.gain
            a = A()
            print(a.f(), a.reset(), a.f(), f"{A.gain} {A.gain}", other.B.count, other.count(other.B()))
        """,
        "other": """
            from midge.subset import tick

            class B:
                count: int = 3

            @tick
            def count(b: B) -> int:
                return b.count
        """,
    },
    "a shared buffer is made among other statements": {
        "main": """
            from midge.subset import ints, tick

            @tick
            def f() -> int:
                return A[0] + B[0]

            A = ints([1]); pair = (1,
                2)
            B = ints([2]); print(f(), pair)
        """
    },
    "a private method is found by a computed name": {
        "main": """
            from midge.subset import tick

            class A:
                def _on_idle(self) -> int:
                    return 7
                @tick
                def f(self) -> int:
                    return self._on_idle()
                def force(self, state):
                    return getattr(self, "_on_" + state)()
            print(A().f(), A().force("idle"))
        """
    },
    "a shared instance needs the board to be made": {
        "main": """
            import sys
            from midge.subset import tick

            class Port:
                number: int
                def __init__(self, name):
                    self.number = min(len(name), 1)
            PORT = Port(sys.platform)

            @tick
            def f() -> int:
                return PORT.number
            print(f())
        """
    },
    "a local has the name of a module": {
        "main": """
            import gains
            from midge.subset import tick

            def tune(gains):
                gains.K = 1

            @tick
            def f() -> int:
                return gains.K
            print(f())
        """,
        "gains": "K = 6",
    },
}


@needs_unix_port
@pytest.mark.parametrize("modules", SET_UP.values(), ids=SET_UP)
def test_set_up_code_prints_the_same_once_built(tmp_path, modules):
    main = write(tmp_path, **modules)
    expected = subprocess.run([sys.executable, main], capture_output=True, text=True, check=True).stdout
    assert expected
    assert micropython(build_for_unix(main, tmp_path / "out"), "import main") == expected


@needs_unix_port
def test_a_class_that_a_package_exports_keeps_its_public_methods(tmp_path):
    entry = write(
        tmp_path,
        craft____init__="from ._inner import A",
        craft___inner="""
            from midge.subset import tick

            class A:
                def seven(self) -> int:
                    return 7
                @tick
                def f(self) -> int:
                    return self.seven()
        """,
    )
    assert micropython(build_for_unix(entry, tmp_path / "out"), "from craft import A; print(A().seven())") == "7\n"
