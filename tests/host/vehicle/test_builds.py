"""A vehicle's build, whose flight stack is made on the host."""

from contextlib import closing
from dataclasses import replace

import pytest

from command_line import midge
from compiled import micropython, needs_chip_tools, needs_unix_port, write
from host.vehicle.piloting import board_named
from midge_host.runtimes.consoles import UnixConsole
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.modules import HostModules
from midge_host.vehicle.prebuilt import restoring_source
from midge_host.vehicle.program import build_vehicle, check_vehicle
from midge_host.vehicle.self_test.vehicle import fly_core
from midge_host.vehicle.stack import built_stack
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.mpy_cross import compile_bytecode
from midge_tools.errors import MidgeError
from midge_tools.packaging.tree import write_tree
from midge_tools.targets.chips import CHIPS

MINE = """
    from midge.control.mixer import Mixer
    from midge.control.rotors import quad_x
    from midge.numerics.spatial import Vector3
    from midge.subset import tick

    @tick
    def lift(mixer: Mixer) -> int:
        return mixer.allocate(8.0, Vector3(0.0, 0.0, 0.0))

    mixer = Mixer(quad_x(arm=0.15, torque_per_thrust=0.016, min_thrust=0.0, max_thrust=5.0))
"""
COUNTING = """
    import sys

    from midge.subset import ints, tick

    assert sys.implementation.name == "micropython"  # as if it drove a pin
    COUNTS = ints([4])

    class Core:
        step: int = 3

    @tick
    def count(core: Core) -> None:
        COUNTS[0] += core.step
"""


@pytest.fixture(scope="module")
def minimal():
    program = check_vehicle(board_named("pico-minimal"))
    return program, build_vehicle(program, CHIPS["x64"])


@needs_unix_port
def test_restored_objects_survive_collections_and_load_none_of_the_autopilots_modules(minimal, tmp_path):
    write_tree(minimal[1].files, tmp_path)
    script = """
        import gc, sys
        from midge_vehicle_core import make
        core = make()
        core.start()
        for _ in range(200):
            gc.collect()
            litter = [bytearray(b"\\xff" * size) for size in range(16, 400, 16)]
            core.step(2000, 0)
        print(core.events.time, list(core.pulses), core.parameters["MAX_SPEED"], core.events is core.events)
        print([name for name in sys.modules if name.startswith(("_midge.autopilot.", "_midge.estimation"))])
        try:
            core.arming
        except AttributeError as error:
            print(error)
    """
    assert micropython(tmp_path, script).splitlines() == [
        "400 [1000.0, 1000.0, 1000.0, 1000.0] 4.0 True",
        "[]",
        "this part of a prebuilt object is only for tick code",
    ]


@needs_unix_port
def test_the_self_tests_take_off_passes_and_tells_another_flight_stack(minimal):
    program, built = minimal
    with closing(UnixConsole(built.files)) as console:
        assert fly_core(console, program, CHIPS["x64"]).endswith("made-up take-off.")
    linkage = Linkage(program, HostModules(program.sources), Layout(8))
    other = built_stack(linkage.modules)
    other.parameters["RATE_GAIN"] *= 1.001
    altered = {"midge_vehicle_core.mpy": compile_bytecode(restoring_source(linkage, other), "core")}
    with closing(UnixConsole(built.files | altered)) as console, pytest.raises(MidgeError, match="not be trusted"):
        fly_core(console, program, CHIPS["x64"])


@pytest.mark.long
def test_a_vehicle_carries_only_the_code_of_what_it_has(minimal):
    def compiled(program):
        return {function.source.module.name for function in program.code.functions}

    indoor = board_named("pico-indoor")
    exploring = compiled(check_vehicle(indoor))
    following = compiled(check_vehicle(replace(indoor, explorer=replace(indoor.explorer, strategy="wall"))))
    assert "midge.navigation.wall_follower" in following - exploring
    assert {"midge.navigation.planner", "midge.drivers.vl53l1x", "midge.link.commands"} <= (
        exploring - compiled(minimal[0])
    )


@needs_unix_port
@pytest.mark.long
def test_the_users_own_file_keeps_the_library_that_it_imports(tmp_path):
    program = check_vehicle(board_named("pico-minimal"), [write(tmp_path, mine=MINE)])
    write_tree(build_vehicle(program, CHIPS["x64"]).files, tmp_path / "out")
    script = """
        import mine, midge_vehicle_core
        mine.lift(mine.mixer)
        print(round(mine.mixer.thrusts[0], 3), midge_vehicle_core.make().step(2000, 0))
    """
    assert micropython(tmp_path / "out", script) == "2.0 0\n"


@needs_unix_port
def test_the_users_own_file_may_hold_buffers_and_names_that_the_library_uses(tmp_path):
    program = check_vehicle(board_named("pico-minimal"), [write(tmp_path, counting=COUNTING)])
    with closing(UnixConsole(build_vehicle(program, CHIPS["x64"]).files)) as console:
        assert fly_core(console, program, CHIPS["x64"]).endswith("made-up take-off.")
        script = "import counting\ncounting.count(counting.Core())\nprint(counting.COUNTS[0], core.step(2000, 0) >= 0)"
        assert console.execute(script).split() == ["7", "True"]


def test_the_users_protocol_takes_in_none_of_the_vehicles_classes(tmp_path):
    mine = """
        from midge.subset import Protocol, tick

        class Part(Protocol):
            def reset(self) -> None: ...

        class Counter:
            count: int

            def __init__(self) -> None:
                self.count = 1

            def reset(self) -> None:
                self.count = 0

        @tick
        def clear(part: Part) -> None:
            part.reset()
    """
    program = check_vehicle(board_named("pico-minimal"), [write(tmp_path, mine=mine)])
    (entry,) = (one for one in program.code.entries if one.function.source.module.name == "mine")
    assert str(entry.function.parameters[0].type) == "Counter"


@needs_unix_port
@pytest.mark.long
def test_a_vehicle_builds_though_the_users_file_imports_the_whole_flight_stack(tmp_path):
    program = check_vehicle(board_named("pico-minimal"), [write(tmp_path, mine="import midge.stack")])
    with closing(UnixConsole(build_vehicle(program, CHIPS["x64"]).files)) as console:
        assert fly_core(console, program, CHIPS["x64"]).endswith("made-up take-off.")


@needs_unix_port
def test_the_classes_and_modules_of_a_prebuilt_flight_stack_refuse_assignments(minimal, tmp_path):
    write_tree(minimal[1].files, tmp_path)
    script = """
        from midge.control import controller
        for owner, name in ((controller.Controller, "track_rates"), (controller, "Controller")):
            try:
                setattr(owner, name, print)
            except AttributeError:
                print("refused")
    """
    assert micropython(tmp_path, script).split() == ["refused"] * 2


@needs_chip_tools
@pytest.mark.long
def test_the_esp32_vehicle_fits_its_chip(tmp_path):
    result = midge("build", "--board", "esp32-outdoor", "--out", tmp_path)
    assert result.exit_code == 0, result.output
