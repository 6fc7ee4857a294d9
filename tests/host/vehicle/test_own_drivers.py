"""The user's own drivers fly in the flashed program, with the heap locked."""

import runpy
from contextlib import closing, contextmanager
from pathlib import Path

from compiled import needs_firmware, needs_unix_port
from host.vehicle.faults import TRIGGER
from host.vehicle.piloting import (
    MADE_UP,
    MIDDLE,
    THROTTLE,
    arm,
    board_named,
    height,
    pins_are_low,
    texts,
    tilt,
    unix_bench,
)
from midge.autopilot import modes
from midge_host.runtimes.consoles import UnixConsole
from midge_host.vehicle.program import build_vehicle, check_vehicle
from midge_host.vehicle.self_test import self_test
from midge_host.vehicle.self_test.vehicle import fly_core
from midge_tools.targets.chips import CHIPS

EXAMPLE = Path(__file__).parents[3] / "examples" / "own_driver"


@contextmanager
def hovering():
    with unix_bench(MADE_UP, RC_MODE_MIDDLE=modes.ALTITUDE_HOLD) as bench:
        arm(bench, MIDDLE)
        bench.channels[THROTTLE] = 1750
        assert bench.run(5.0, lambda _: height(bench) > 1.5)
        bench.channels[THROTTLE] = MIDDLE
        yield bench


@needs_unix_port
def test_made_up_parts_hold_a_height_and_one_that_allocates_is_disabled():
    with hovering() as bench:
        assert 'altimeter it\'s "µ"\n\\ {0}'.encode() in bench.console
        bench.run(1.5)
        held = height(bench)
        bench.channels[TRIGGER] = 1800
        assert not bench.run(2.0, lambda _: tilt(bench) > 5.0 or abs(height(bench) - held) > 0.4)
        assert [text for text in texts(bench.console) if "failed" in text] == ["A part failed: no battery voltage"]


@needs_unix_port
def test_an_imus_driver_that_raises_lands_the_craft_and_the_pins_go_low_though_stop_fails():
    with hovering() as bench:
        bench.channels[TRIGGER] = 1400
        assert bench.run(15.0, lambda _: not bench.craft.turning)
        assert bench.craft.truth.on_ground and not bench.craft.truth.crashed
        assert sum(text.startswith("A part failed: ") and "IMU" in text for text in texts(bench.console)) == 1
        assert bench.run(3.0, lambda _: not bench.is_running)  # on the ground, it ends the loop
        assert pins_are_low(bench)
        assert "flight-0001.midge" in bench.files


@needs_unix_port
def test_the_self_test_compares_their_ticks_that_touch_no_hardware_and_then_the_stack():
    program, chip = check_vehicle(board_named(MADE_UP)), CHIPS["x64"]
    files = build_vehicle(program, chip).files
    with closing(UnixConsole(files)) as console:
        passed = self_test(console, program, chip)
    assert {"GreedyBattery.convert", "Servos.convert"} <= set(passed.tested)
    assert "Altimeter.poll" in passed.outward
    with closing(UnixConsole(files)) as console:
        assert fly_core(console, program, chip).endswith("made-up take-off.")


@needs_firmware
def test_the_example_flies_on_the_pico_within_its_period_and_allocates_nothing(capsys):
    runpy.run_path(str(EXAMPLE / "fly_on_bench.py"))
    height, longest, allocated, _ = (line.split(": ")[1].split()[0] for line in capsys.readouterr().out.splitlines())
    assert float(height) > 0.7 and float(longest) < 1000.0 and allocated == "nothing"
