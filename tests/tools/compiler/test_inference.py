"""Fields with no annotations behave as they do on CPython, and take the types that one would have written."""

import textwrap
from array import array
from pathlib import Path

import pytest

from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

UNANNOTATED = Path(__file__).parents[1] / "programs" / "unannotated.py"


@pytest.fixture(scope="module", params=["cpython", *TARGETS])
def runtime(request):
    with open_runtime(request.param, UNANNOTATED) as runtime:
        yield runtime


@pytest.fixture
def plain(runtime):
    return runtime.module("unannotated")


def test_a_filter_and_its_subclass_need_no_annotations(runtime, plain):
    block = array("H", [60000, 50000, 40000])
    assert [runtime.call(kind(2).push, block) for kind in (plain.Filter, plain.Mean)] == [90000, 45000]


@pytest.mark.parametrize("settings", [(), (2.5, (None, 4)), (3, (-0.5, 0.25), True)])
def test_a_constructors_numbers_may_be_ints_floats_or_none(runtime, plain, settings):
    compiled, interpreted = plain.Regulator(*settings), plain.Regulator(*settings)
    compiled.bias = interpreted.bias = 0.5
    errors = [1.0, 0.5, -4.0, 8.0]
    assert [runtime.call(compiled.step, error) for error in errors] == list(map(interpreted.step, errors))
    assert vars(compiled) == vars(interpreted)


def test_a_number_of_unknown_kind_stays_what_it_was_given(runtime, plain):
    results = [runtime.call(plain.Regulator(gain).scaled, count) for gain, count in [(3, 2**24 + 1), (0.5, 3)]]
    assert repr(results) == repr([3 * (2**24 + 1), 1.5])


def test_a_field_that_holds_an_int_or_a_float_is_an_input_and_an_output(runtime, plain):
    found = runtime.run(plain.Regulator().scaled, 3, inputs={"self.gain": [2**24 + 1, 0.5]}, outputs=["return"])
    assert found["return"].tolist() == [3 * (2**24 + 1), 1.5]


def test_a_field_that_is_still_none_raises_where_it_is_used(runtime, plain):
    with pytest.raises(TypeError):
        runtime.call(plain.Regulator().too_soon)


def test_a_masked_value_has_32_bits(runtime, plain):
    compiled, interpreted = plain.Noise(0xF0000001, 8), plain.Noise(0xF0000001, 8)
    assert [runtime.call(compiled.next) for _ in range(4)] == [interpreted.next() for _ in range(4)]
    assert compiled.checksum == interpreted.checksum


def test_a_count_that_may_become_a_float_is_exact_until_it_does(runtime, plain):
    counter = plain.Counter()
    assert [runtime.call(counter.advance, halve) for halve in (False, True)] == [2**24 + 1, 2**22 + 0.5]


def test_fields_hold_objects_buffers_lists_and_values(runtime, plain):
    chain = plain.Chain(plain.Gain(2), 4)
    chain.offsets = (0, 0.25)
    assert runtime.call(chain.run, 3.0) == (3.0, 1.5)
    assert (chain.recent, chain.peak) == ([0.25, 3.25, 6.25, 3.25], 12.5)


def test_a_field_holds_one_of_the_programs_functions_or_none(runtime, plain):
    shaper = plain.Shaper()
    assert [runtime.call(shaper.shape, 3.0, True) for _ in range(2)] == [9.0, 1.5]
    assert runtime.call(plain.Shaper(None).shape, 3.0, False) == 3.0


@needs_unix_port
def test_the_programs_function_in_a_field_is_compiled_and_any_other_is_called(tmp_path):
    script = """
        import gc
        from unannotated import Shaper, square

        def allocated(shaper):
            before = gc.mem_alloc()
            result = shaper.shape(3.0, False)
            return result, gc.mem_alloc() - before

        (_, plain), (own, compiled), (other, called) = (allocated(Shaper(f)) for f in (None, square, lambda x: x * x))
        print(own, other, compiled == plain, called > plain)
    """
    assert micropython(build_for_unix(UNANNOTATED, tmp_path), script) == "9.0 9.0 True True\n"


def test_a_field_holds_a_string_to_compare_with_constants(runtime, plain):
    dials = [plain.Dial(ends) for ends in ("wrap", "clamp", "wrapped", "w", None)]
    assert [runtime.call(dial.turn, 9) for dial in dials] == [(1, True), (7, True), (9, True), (9, True), (9, True)]
    assert (runtime.call(dials[0].turn, 2), dials[0].state) == ((2, False), "used")


HEADING = "from array import array\nfrom math import sqrt\nfrom midge.subset import floats, tick\n"


RETRIED = """for _ in range(3):
                    if self: break
                else:
                    raise OSError
                {}"""


def one_field(folder, parameters, set_up, use):
    source = f"""
        class A:
            def __init__(self{parameters and ", " + parameters}):
                {set_up}
            @tick
            def f(self, n: int, r: float, data: bytearray):
                {use}
    """
    return check(Sources([write(folder, main=HEADING + textwrap.dedent(source))]))


@pytest.mark.parametrize(
    ("parameters", "set_up", "use", "expected"),
    [
        ("", "self.x = 0", "self.x += n", "int"),
        ("", "self.x = 0", "self.x += r", "float"),
        ("", "self.x = 0", "self.x = r if n else n", "int | float"),
        ("", "self.x = 0", "self.x = n & 0xFFFFFFFF", "U32"),
        ("", "self.x = 0", "return self.x + n", "int"),
        ("", "self.x = 0", "return self.x + r", "int | float"),
        ("", "self.x = None", "self.x = r", "float | None"),
        ("", "self.x = sqrt(2) < 2", "return self.x", "bool"),
        ("", "self.y = 2; self.x = (self.y / 3, len(b'ab'))", "return self.x", "tuple[float, int]"),
        ("", "self.x = floats(3)", "return self.x[0]", "Floats"),
        ("", "self.x = memoryview(array('h', [1]))", "return self.x[0]", "memoryview of Shorts"),
        ("", "self.x = [0] * 4", "self.x[n] = r", "list[float]"),
        ("", "self.x = [[0] * 2 for _ in range(2)]", "self.x[n][0] = n", "list[list[int]]"),
        ("code='I'", "self.x = array(code, [1])", "return self.x[0]", "UInts"),
        ("x: float", "self.x = 2 * x", "return self.x", "float"),
        ("x=0.5", "self.x = x", "return self.x", "float"),
        ("x=1", "self.x = x", "return self.x * r", "int | float"),
        ("x=None", "self.x = x", "return r if self.x is None else min(r, self.x)", "int | float | None"),
        ("x", "self.x = x", "return r if self.x else -r", "bool"),
        ("x", "self.x = x - 1", "return data[n % self.x]", "int"),
        ("x", "self.x = x; self.y = bytearray(x)", "return self.x", "int"),
        ("x", "self.x = x", "data[0] = self.x", "int"),
        ("x", "self.x = x", "a, b = self.x; return a << b", "tuple[int, int]"),
        ("", RETRIED.format("self.x = 0.5"), "return self.x", "float"),
        ("x", "self.x = x", RETRIED.format("return self.x * r"), "int | float"),
    ],
)
def test_a_field_takes_its_type(tmp_path, parameters, set_up, use, expected):
    records = one_field(tmp_path, parameters, set_up, use).code.records
    assert [str(slot.type) for slots in records.values() for slot in slots if slot.name == "x"] == [expected]


def test_a_number_that_is_sent_to_a_given_bus_is_an_int_even_beside_another_fault(tmp_path):
    with pytest.raises(SubsetError) as caught:
        one_field(tmp_path, "bus, x=60", "self.bus = bus; self.x = x", "self.bus.writeto(self.x, data); print(n)")
    assert "print() allocates" in str(caught.value) and "float" not in str(caught.value)


@pytest.mark.parametrize(
    ("parameters", "set_up", "use", "message"),
    [
        ("x", "self.x = x", "return self.x[n] * r", "annotate it in the class body, as `x: Floats`"),
        ("x", "self.x = x", "self.x[n] |= 1", "as `x: bytearray`"),
        ("", "self.x = {}", "return self.x[n]", "A.x is a dict"),
        ("", "self.x = array('d', [1])", "return self.x[n]", "no array of typecode 'd'"),
        ("", "self.x: bytearray = array('H', [1])", "return self.x[n]", "must be bytearray, not UShorts"),
        ("", "self.f(1, 1.0, array('h', [1]))", "pass", "'data' of A.f must be bytearray, not Shorts"),
    ],
)
def test_check_says_what_to_write(tmp_path, parameters, set_up, use, message):
    with pytest.raises(SubsetError) as caught:
        one_field(tmp_path, parameters, set_up, use)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("body", "annotation"),
    [("return x << 1", "int"), ("return x * 0.5", "float"), ("return x[0]\nf(array('H'))", "UShorts")],
)
def test_a_ticks_parameter_is_given_its_likely_annotation(tmp_path, body, annotation):
    source = f"from array import array\nfrom midge.subset import tick\n@tick\ndef f(x):\n    {body}\n"
    with pytest.raises(SubsetError, match=f"`x: {annotation}`"):
        check(Sources([write(tmp_path, main=source)]))
