"""Which fields tick code may read without a check."""

import pytest

from compiled import open_runtime, write
from midge.subset import floats
from midge_tools.compiler.fields import always_set
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Sources


@pytest.mark.parametrize(
    ("call", "helper", "expected"),
    [
        ("self.reset(0)", "self.b = x", "abc"),
        ("self.reset(self.a)", "self.b = x", "abc"),
        ("self.reset(self)", "self.b = 0", "a"),
        ("self.reset(0)", "self.b = x; print(self); self.d = 0", "ab"),
        ("self.reset(0)", "self.b = x; self.reset(x)", "ab"),
        ("self.reset(0)", "return; self.b = x", "a"),
        ("0 and self.reset(0)", "self.b = x", "a"),
    ],
)
def test_a_constructors_own_helper_counts_until_the_object_may_be_seen(tmp_path, call, helper, expected):
    source = f"class A:\n def __init__(self):\n  self.a = 0\n  {call}\n  self.c = 0\n def reset(self, x):\n  {helper}\n"
    (cls,) = Names(Sources([write(tmp_path, a=source)])).definitions()
    assert always_set(cls) == set(expected)


@pytest.mark.parametrize("target", ["cpython", "native"])
def test_setattr_stores_each_number_under_its_name_in_a_constant_tuple(tmp_path, target):
    source = """
        from midge.subset import Floats, tick

        NAMES = ("gain", "damping", "limit")

        class Gains:
            def __init__(self):
                self.gain = self.damping = self.limit = 0.0

            @tick
            def configure(self, values: Floats) -> None:
                for i, name in enumerate(NAMES):
                    setattr(self, name, values[i])
    """
    with open_runtime(target, write(tmp_path, gains=source)) as runtime:
        gains = runtime.module("gains").Gains()
        runtime.call(gains.configure, floats([1.0, 2.0, 3.0]))
    assert (gains.gain, gains.damping, gains.limit) == (1.0, 2.0, 3.0)


def test_a_subclass_may_keep_an_object_of_its_base_and_call_the_same_method_on_it(tmp_path):
    source = """
        from midge.subset import tick

        class Gain:
            def apply(self, x):
                return 2 * x

        class Offset(Gain):
            def __init__(self):
                self.inner = Gain()

            @tick
            def apply(self, x: int) -> int:
                return self.inner.apply(x) + 1
    """
    with open_runtime("native", write(tmp_path, wrapping=source)) as runtime:
        assert runtime.call(runtime.module("wrapping").Offset().apply, 3) == 7


def test_a_field_takes_its_type_from_the_vector_that_is_subtracted_from_an_unannotated_parameter(tmp_path):
    source = """
        from midge.numerics.spatial import Vector3
        from midge.subset import tick

        class Orbit:
            def enter(self, position):  # nothing in this file calls it
                self.centre = position - Vector3(1.0, 0.0, 0.0)

            @tick
            def east(self) -> float:
                return self.centre.x
    """
    with open_runtime("native", write(tmp_path, orbiting=source)) as runtime:
        module = runtime.module("orbiting")
        orbit = module.Orbit()
        orbit.enter(module.Vector3(3.0, 0.0, 0.0))
        assert runtime.call(orbit.east) == 2.0
