"""The self-test that ends a flash passes a true image, fails a false one, and runs none of the user's Python."""

import re
import struct
from contextlib import closing
from pathlib import Path

import pytest

from compiled import needs_firmware, needs_unix_port, write
from midge_host import MidgeError
from midge_host.runtimes import backends
from midge_host.runtimes.consoles import UnixConsole
from midge_host.runtimes.ports import EMULATOR, PortConsole
from midge_host.vehicle.self_test import self_test
from midge_tools.compiler.flight_stack import flight_stack_files
from midge_tools.compiler.sources import FIRMWARE, Sources
from midge_tools.packaging.build import build
from midge_tools.packaging.program import check

TOUR = Path(__file__).parents[2] / "tools" / "programs" / "tour.py"
IMAGE = "_midge_image.mpy"
LAMP = """
    import machine
    from midge.subset import Floats, Shorts, floats, tick, value

    machine.Pin(25, machine.Pin.OUT).on()
    HISTORY = floats(8)

    @value
    class Colour:
        red: float
        green: float

        def __init__(self, red: float, green: float) -> None:
            self.red = red
            self.green = green

    class Lamp:
        colour: Colour
        mode: int
        next: "Lamp | None"

        @tick
        def step(self, level: float, *, counts: Shorts) -> None:
            if self.mode == 4711 and self.next is not None:  # blind guessing would never come this way
                self.next.colour = Colour(level, level * 0.8125)
            counts[40] = 77

    @tick
    def remember(level: float) -> bool:
        HISTORY[2] = level + 0.4375
        return level > 0.0

    @tick
    def total(values: Floats) -> float:
        return sum(values) * 1.6875

    @tick
    def refuse() -> None:
        raise ValueError("never")
"""


def installed(program, image=None):
    """A board that has the image, and nothing else that it could import."""
    return closing(UnixConsole({IMAGE: image or build(program, backends.UNIX).files[IMAGE]}))


def with_constant_changed(image, constant):
    """The float's last bit is flipped."""
    bits = struct.pack("<f", constant)
    assert image.count(bits) == 1
    return image.replace(bits, bytes([bits[0] ^ 1]) + bits[1:])


@pytest.fixture(scope="module")
def lamp(tmp_path_factory):
    return check(Sources([write(tmp_path_factory.mktemp("user"), lamp=LAMP)]))


@needs_unix_port
def test_a_program_that_drives_hardware_is_tested_without_being_imported(lamp):
    with installed(lamp) as console:
        result = self_test(console, lamp, backends.UNIX)
        assert console.execute("import os\nprint(os.listdir())") == f"{[IMAGE]}\n"
    assert (result.tested, result.reached) == (["Lamp.step", "remember", "total", "refuse"], 1.0)
    assert re.fullmatch(r"Self-test passed: \d+ calls of 4 ticks gave the same bits .*", result.summary())


@needs_unix_port
@pytest.mark.parametrize(
    ("constant", "words"),
    [
        (0.8125, r"lamp\.Lamp\.step: self\.next\.colour\.green is \S+ on the board, but \S+ on this computer"),
        (0.4375, r"lamp\.remember: lamp\.HISTORY\[2\] is"),
        (1.6875, r"lamp\.total: its result is"),
    ],
)
def test_one_wrong_bit_in_a_constant_is_traced_to_its_tick_and_field(lamp, constant, words):
    image = with_constant_changed(build(lamp, backends.UNIX).files[IMAGE], constant)
    with installed(lamp, image) as console, pytest.raises(MidgeError, match=words):
        self_test(console, lamp, backends.UNIX)


@needs_unix_port
@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("level > 0.0", "level <= 0.0", "remember: its result is (True|False) on the board"),
        (
            "ValueError",
            "KeyError",
            "refuse: it raised KeyError: never .lamp.py, line .* on the board, but raised ValueError: never",
        ),
    ],
)
def test_an_image_with_another_instruction_fails(lamp, tmp_path, right, wrong, words):
    other = check(Sources([write(tmp_path, lamp=LAMP.replace(right, wrong))]))
    with installed(other) as console, pytest.raises(MidgeError, match=words):
        self_test(console, lamp, backends.UNIX)


@needs_unix_port
def test_other_output_is_passed_over_and_a_garbled_answer_is_reported(lamp):
    with installed(lamp) as console:
        execute = console.execute
        console.execute = lambda code: "[INFO] armed\n[1, 2]\n..." + execute(code)
        assert len(self_test(console, lamp, backends.UNIX).tested) == 4
        console.execute = lambda code: execute(code).replace("]\n", "\n", 1)
        with pytest.raises(MidgeError, match="answers were garbled"):
            self_test(console, lamp, backends.UNIX)


@needs_unix_port
def test_an_image_that_finds_no_memory_gets_a_remedy(lamp):
    with (
        closing(UnixConsole({"_midge_image.py": b"bytearray(1 << 40)"})) as console,
        pytest.raises(MidgeError, match=r"(?s)MemoryError.*executable RAM.*smaller"),
    ):
        self_test(console, lamp, backends.UNIX)


@needs_unix_port
def test_a_board_without_the_image_fails(lamp):
    with closing(UnixConsole({})) as console, pytest.raises(MidgeError, match=r"could not finish: .*ImportError"):
        self_test(console, lamp, backends.UNIX)


@needs_unix_port
def test_the_board_is_given_only_calls_that_end_and_that_every_chip_agrees_on(tmp_path):
    source = """
        from midge.subset import tick

        class Ring:
            after: "Ring"

            def __init__(self, after: "Ring") -> None:
                self.after = after

        @tick
        def wind_down(x: float, step: float) -> float:
            while x > 0.0:  # for ever, unless the step is positive
                x -= step
            return x

        @tick
        def spin() -> None:
            while True:
                pass

        @tick
        def vanish(x: float) -> bool:
            return 1e-20 / (abs(x) + 1.0) * 1e-20 > 0.0  # false on an RP2040

        @tick
        def circle(ring: Ring) -> bool:
            return ring.after is ring
    """
    program = check(Sources([write(tmp_path, awkward=source)]))
    with installed(program) as console:
        result = self_test(console, program, backends.UNIX)
    assert result.tested == ["wind_down"]
    assert result.summary().endswith("spin, vanish, circle.")


def test_a_program_without_ticks_needs_no_board(tmp_path):
    program = check(Sources([write(tmp_path, plain="x = 1")]))
    assert "nothing is marked @tick" in self_test(None, program, backends.PICO).summary()


@needs_unix_port
@pytest.mark.parametrize(
    ("files", "least"),
    [
        pytest.param([TOUR], 0.9, id="tour"),
        pytest.param([FIRMWARE / "estimation/attitude.py", FIRMWARE / "control/mixer.py"], 0.7, id="kernels"),
    ],
)
@pytest.mark.long
def test_every_tick_of_a_large_program_is_tested(files, least):
    program = check(Sources(files))
    with installed(program) as console:
        result = self_test(console, program, backends.UNIX)
    assert (len(result.tested), result.untested) == (len(program.code.entries), [])
    assert result.reached > least


@needs_firmware
def test_on_the_pico_a_true_image_passes_and_a_false_one_fails(lamp):
    image = build(lamp, backends.PICO).files[IMAGE]
    with closing(PortConsole(EMULATOR)) as pico:
        pico.install("true", {IMAGE: image})
        pico.install("false", {IMAGE: with_constant_changed(image, 0.8125)})
        pico.restart("true")
        assert self_test(pico, lamp, pico.chip).untested == []
        pico.restart("false")
        with pytest.raises(MidgeError, match=r"self\.next\.colour\.green"):
            self_test(pico, lamp, pico.chip)


@needs_unix_port
@pytest.mark.long
def test_a_tick_whose_state_is_too_large_for_a_board_is_named_and_the_rest_are_tested():
    program = check(Sources(flight_stack_files()))
    with installed(program) as console:
        result = self_test(console, program, backends.UNIX)
    assert "Autopilot.step" in result.untested
    assert {"Mixer.allocate", "AttitudeEstimator.update", "Estimator.advance"} <= set(result.tested)
