"""Subclasses give CPython's results once compiled, and those that the build never saw work or raise."""

from math import exp
from pathlib import Path

import pytest

from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.subset import floats

FAMILIES = Path(__file__).parents[1] / "programs" / "families.py"


@pytest.fixture(scope="module", params=["cpython", *TARGETS])
def runtime(request):
    with open_runtime(request.param, FAMILIES) as runtime:
        yield runtime


@pytest.fixture
def families(runtime):
    return runtime.module("families")


def test_an_inherited_tick_uses_each_subclasss_methods_properties_and_constants(runtime, families):
    shapes = [families.Shape(), families.Square(3.0), families.Frame(3.0, 1.0)]
    assert [runtime.call(shape.measure, 0.5) for shape in shapes] == [(0.5, 0, 0), (9.5, 4, 8), (16.5, 8, 8)]
    assert [shape.calls for shape in shapes] == [1, 1, 1]


def test_a_field_that_names_a_base_holds_any_subclass(runtime, families):
    drawing = families.Drawing(families.Frame(2.0, 1.0), families.Shape(), families.Square(5.0))
    assert runtime.call(drawing.total) == (2 * 3 + 25 + 3, 2, 1.0)


def test_inputs_and_outputs_lead_through_a_subclass(runtime, families):
    frame = families.Frame(3.0, 1.0)
    found = runtime.run(frame.measure, 0.0, inputs={"self.hole": [1.0, 2.0]}, outputs=["return", "self.calls"])
    assert found["return"][:, 0].tolist() == [16.0, 14.0]
    assert found["self.calls"].tolist() == [1, 2]


def test_an_abstract_class_raises_as_in_python_and_its_subclass_runs(runtime, families):
    assert [runtime.call(families.Wheel().read, way) for way in range(3)] == [42, 4, 8]
    assert runtime.call(families.read_raw, families.Wheel()) == 22
    for way, error in enumerate([NotImplementedError, TypeError, AttributeError]):
        with pytest.raises(error):
            runtime.call(families.Encoder().read, way)
    with pytest.raises(ValueError, match="there is no way"):
        runtime.call(families.Wheel().read, -1)


def test_a_protocol_may_be_a_base(runtime, families):
    assert runtime.call(families.read_twice, families.Three()) == 6.0


def test_a_class_of_the_library_may_be_a_base(runtime, families):
    lag = families.Hasty()
    assert runtime.call(lag.step, floats([1.0]))
    assert lag.values[0] == pytest.approx(2 * (1 - exp(-0.2)))


def test_a_subclass_from_outside_the_program_runs_its_bases_ticks(runtime, families):
    class Tile(families.Square):
        def describe(self):
            return f"measured {self.calls} times"

    tile = Tile(2.0)
    assert runtime.call(tile.measure, 0.0) == (4.0, 4, 8)
    assert tile.describe() == "measured 1 times"


@pytest.mark.parametrize("name", ["area", "corners", "SIDES", "scale"])
def test_a_subclass_from_outside_the_program_cannot_override_what_is_compiled_in(name):
    with open_runtime("native", FAMILIES) as runtime:
        tile = type("Tile", (runtime.module("families").Square,), {name: 1})(2.0)
        with pytest.raises(TypeError, match=f"Tile overrides '{name}'"):
            runtime.call(tile.measure, 0.0)


@needs_unix_port
def test_a_build_takes_subclasses_at_the_repl(tmp_path):
    script = """
        from families import *
        from midge.subset import floats

        class Mixin:
            def describe(self):
                return self.calls

        class Tile(Mixin, Frame):
            def shifted(self, extra):
                return super().measure(extra + 1.0)

        tile = Tile(2.0, 1.0)
        print(tile.shifted(0.0), tile.describe(), Drawing(tile).chosen is tile, Labelled(2.0, "a").describe(0.0))
        lag = Hasty()
        print(lag.step(floats([1.0])), round(lag.values[0], 3))
        for name in "area", "corners", "SIDES", "scale":
            try:
                type("Wrong", (Square,), {name: 1})(2.0)
            except TypeError as error:
                print(str(error).split(",")[0])
        try:
            Labelled.area = None
        except AttributeError:
            print("closed")
    """
    assert micropython(build_for_unix(FAMILIES, tmp_path), script).splitlines() == [
        "(7.0, 8, 8) 1 True ('a', (4.0, 4, 8))",
        f"True {2 * (1 - exp(-0.2)):.3f}",
        *(f"Wrong overrides '{name}'" for name in ("area", "corners", "SIDES", "scale")),
        "closed",
    ]


@needs_unix_port
def test_a_subclass_of_a_built_in_class_may_have_ticks(tmp_path):
    source = """
        import framebuf
        from midge.subset import tick

        class Screen(framebuf.FrameBuffer):
            WIDTH = 8
            buffer: bytearray

            def __init__(self):
                self.buffer = bytearray(self.WIDTH)
                super().__init__(self.buffer, self.WIDTH, 8, framebuf.MONO_VLSB)

            @tick
            def flip(self) -> None:
                for i in range(self.WIDTH):
                    self.buffer[i] ^= 0xFF
    """
    script = "import screen; s = screen.Screen(); s.pixel(1, 0, 1); s.flip(); print(s.pixel(0, 0), s.pixel(1, 0))"
    assert micropython(build_for_unix(write(tmp_path, screen=source), tmp_path / "out"), script) == "1 0\n"
