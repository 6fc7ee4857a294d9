"""What a build's folder holds, and how it lives beside other builds, unbuilt files and MicroPython's own emitters."""

import json
import math
import shutil
import subprocess
from subprocess import PIPE, STDOUT

import pytest
from littlefs import LittleFS

from command_line import midge
from compiled import micropython, needs_unix_port, write
from host.vehicle.piloting import board_named
from midge_host.sitl.bench import flashed_files
from midge_tools.compiler.sources import FIRMWARE
from midge_tools.packaging.tree import write_tree
from midge_tools.targets.unix_port import find_micropython

BLOCK = 4096
PICO_W_BLOCKS = 212  # 848 kB
CRC = """
    from midge.subset import tick


    @tick
    def crc8(data: bytes) -> int:
        crc = 0
        for b in data:
            crc ^= b
            for _ in range(8):
                crc = ((crc << 1) ^ 0x07 if crc & 0x80 else crc << 1) & 0xFF
        return crc
"""
CRC_CHECK = "244"  # of b"123456789", from the catalogue of CRCs: CRC-8/SMBUS
VECTORS = """
    from midge.control.rotor_lag import RotorLag
    from midge.numerics.spatial import Vector3
    from midge.subset import floats, tick

    class Scaler:
        last: Vector3
        lag: RotorLag

        def __init__(self) -> None:
            self.last = Vector3(0.0, 0.0, 0.0)
            self.lag = RotorLag(1, 0.02, 0.001)

        @tick
        def keep(self, v: Vector3) -> None:
            self.last = v * {factor}

    def settles():
        return Scaler().lag.step(floats([1.0]))
"""


def built(folder, *options, board="unix", **modules):
    out = folder / f"built-{next(iter(modules))}"
    result = midge("build", write(folder / "source", **modules), "--board", board, "--out", out, *options)
    assert result.exit_code == 0, result.output
    return out


def install_as_mip_does(build, folder):
    for target, source in json.loads((build / "package.json").read_text())["urls"]:
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(build / source, folder / target)
    return folder


def run(script, *path, cwd="/"):
    """All that it prints, errors too."""
    environment = {"MICROPYPATH": ":".join(map(str, path))}
    command = [find_micropython(), "-c", script]
    return subprocess.run(command, env=environment, cwd=cwd, stdout=PIPE, stderr=STDOUT, text=True).stdout


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def blocks_used(folder):
    """On a Pico W's littlefs, with its two blocks for the top folder."""
    system = LittleFS(block_size=BLOCK, block_count=PICO_W_BLOCKS, prog_size=256, read_size=32, cache_size=1024)
    for path in files_in(folder):
        system.makedirs(f"/{path.parent.relative_to(folder).as_posix()}", exist_ok=True)
        with system.open(path.relative_to(folder).as_posix(), "wb") as file:
            file.write(path.read_bytes())
    return system.used_block_count


def test_ten_lines_make_at_most_8_files_and_40_kb_of_flash(tmp_path):
    out = built(tmp_path, board="pico", crc=CRC)
    assert len(files_in(out)) <= 8
    assert blocks_used(out) * BLOCK <= 40_000


@pytest.mark.long
@pytest.mark.parametrize("board", ["pico-w", "pico-minimal", "pico-outdoor"])
def test_the_whole_library_leaves_a_pico_w_room_for_logs(tmp_path, board):
    assert midge("build", "--board", board, "--library", "--out", tmp_path).exit_code == 0
    assert (PICO_W_BLOCKS - blocks_used(tmp_path)) * BLOCK > 200_000


@needs_unix_port
@pytest.mark.parametrize("options", [[], ["--bytecode"]])
def test_the_rest_of_the_library_comes_only_when_asked_for(tmp_path, options):
    script = "from midge.numerics.linalg import det\nprint(det([[1.0, 2.0], [3.0, 4.0]]))"
    assert "or add --library" in run(script, built(tmp_path, *options, crc=CRC))
    assert float(run(script, built(tmp_path, *options, "--library", crc=CRC))) == pytest.approx(-2.0)


@needs_unix_port
def test_what_is_imported_late_or_in_any_form_is_there(tmp_path):
    source = """
        import midge.numerics.spatial
        import midge.subset as marks, math
        from midge import signals
        from midge.numerics import spatial

        class Gauge:
            level: float = 0.5

            @marks.tick
            def read(self) -> float:
                return self.level

        def late():
            from midge.numerics.autodiff import Jet
            return [one.__name__ for one in (Jet, midge.numerics.spatial.SE3, spatial.Twist, signals.Readings)]
    """
    script = "import forms, sys\nprint(forms.Gauge(), *forms.late(), 'midge' in sys.modules)"
    assert micropython(built(tmp_path, forms=source), script) == "Gauge(level=0.5) Jet SE3 Twist Readings False\n"


@needs_unix_port
def test_a_build_that_needs_no_package_of_the_library_leaves_nothing_mounted(tmp_path):
    script = "import os\nbefore = os.mount()\nimport crc\nprint(os.mount() == before)"
    assert micropython(built(tmp_path, crc=CRC), script) == "True\n"


@pytest.fixture(scope="module")
def three_builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    sources = {"crc": CRC, "double": VECTORS.format(factor=2.0), "triple": VECTORS.format(factor=3.0)}
    return [built(folder, **{name: source}) for name, source in sources.items()]


@needs_unix_port
@pytest.mark.parametrize("imports", ["crc, double, triple", "triple, double, crc", "midge.subset, triple, crc, double"])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("is_one_folder", [False, True])
def test_builds_work_side_by_side_and_take_each_others_values(three_builds, tmp_path, imports, step, is_one_folder):
    path = [install_as_mip_does(one, tmp_path) if is_one_folder else one for one in three_builds[::step]]
    script = f"""
import micropython, {imports}
from midge.numerics.spatial import Vector3
first, second, one = double.Scaler(), triple.Scaler(), Vector3(1.0, 0.0, 0.0)
micropython.heap_lock()  # so that bytecode would fail at its first float
first.keep(one)
second.keep(one)
micropython.heap_unlock()
second.keep(first.last)
first.keep(second.last)
print(crc.crc8(b"123456789"), first.last.x, double.settles(), triple.settles())
"""
    assert run(script, *path) == f"{CRC_CHECK} 12.0 True True\n"


@needs_unix_port
@pytest.mark.long
@pytest.mark.parametrize("board", ["unix", "vehicle"])
def test_a_library_works_beside_the_flight_stack_or_a_vehicle(three_builds, tmp_path, board):
    script = """
import double
from midge.numerics.spatial import Vector3
scaler = double.Scaler()
scaler.keep(Vector3(4.0, 0.0, 0.0))
"""
    if board == "vehicle":
        files = flashed_files(board_named("pico-minimal"), "x64")
        write_tree({name: content for name, content in files.items() if name != "main.py"}, tmp_path / "out")
        script += "import midge_vehicle_core\nprint(scaler.last.x / len(midge_vehicle_core.make().pulses))"
    else:
        assert midge("build", "--board", board, "--out", tmp_path / "out").exit_code == 0
        script += """
from midge.control.mixer import Mixer
from midge.control.rotors import quad_x
mixer = Mixer(quad_x(arm=0.15, torque_per_thrust=0.016, min_thrust=0.0, max_thrust=5.0))
mixer.allocate(scaler.last.x, Vector3(0.0, 0.0, 0.0))
print(mixer.thrusts[0])
"""
    assert float(run(script, three_builds[1], tmp_path / "out")) == pytest.approx(2.0)
    for build in (tmp_path / "out", three_builds[1]):
        install_as_mip_does(build, tmp_path / "lib")
    assert float(run(script, tmp_path / "lib")) == pytest.approx(2.0)


@needs_unix_port
def test_a_class_of_the_users_does_not_pass_for_the_librarys_by_its_name(three_builds):
    script = "import double\nclass Vector3:\n x = y = z = 1.0\ndouble.Scaler().keep(Vector3())"
    assert "TypeError: v: expected Vector3" in run(script, *three_builds)


@needs_unix_port
def test_an_assignment_to_the_library_from_unbuilt_code_is_not_lost_silently(three_builds):
    assert "AttributeError" in run("import midge.control.rotor_lag as m\nm.RotorLag = None", *three_builds)


@needs_unix_port
def test_source_that_hides_its_build_is_refused_and_other_unbuilt_ticks_get_a_warning(tmp_path):
    out = built(tmp_path, crc=CRC)
    write(tmp_path / "source", other=CRC)
    script = "import {0}\nprint({0}.crc8(b'123456789'))"
    hidden, other = (run(script.format(name), "", out, cwd=tmp_path / "source") for name in ("crc", "other"))
    assert CRC_CHECK not in hidden
    assert "ImportError: crc.py hides the built crc" in hidden
    assert other == f"midge: other.py is not built, so its ticks run as slow bytecode\n{CRC_CHECK}\n"

    shutil.copy(tmp_path / "source" / "crc.py", out)
    assert "hides the built crc" in run("import crc", out)


EMITTERS = """
    import micropython
    from midge.subset import tick

    _SHIFT = const(2)
    _MASK = 0xFF
    EXTRA = micropython.const(3)

    @micropython.native
    def _more(x: int) -> int:
        return x + EXTRA

    class Box:
        SIZE = 4
        TWICE = SIZE * 2
        count: int

        def __init__(self) -> None:
            self.count = 0

        @micropython.viper
        def fill(self, data: ptr8, number: uint) -> int:
            for i in range(int(self.count)):
                data[i] = (number << _SHIFT) & uint(_MASK)
            return int(self._one())

        @micropython.native
        def _one(self) -> int:
            return 1

        @tick
        @micropython.native
        def step(self) -> int:
            ONCE = const(1)
            self.count += self._one() * ONCE
            return (_more(self.count) << _SHIFT & _MASK) + self.TWICE + LAST

    LAST = Box.SIZE - 1
"""


@needs_unix_port
@pytest.mark.parametrize("options", [[], ["--bytecode"]])
def test_viper_and_native_functions_do_what_they_do_unbuilt(tmp_path, options):
    script = "from mixed import Box\nb, data = Box(), bytearray(3)\nprint(b.step(), b.step(), b.fill(data, 65), data)"
    out = built(tmp_path, *options, mixed=EMITTERS)
    write(tmp_path / "source", midge____init__="", midge__subset="tick = lambda function: function")
    unbuilt = write(tmp_path / "source", mixed=EMITTERS.replace("micropython.const", "const")).parent
    assert micropython(out, script) == micropython(unbuilt, script) == "27 31 1 bytearray(b'\\x04\\x04\\x00')\n"


def test_assembler_passes_the_check_and_builds_only_for_its_own_chip(tmp_path):
    source = "@micropython.asm_thumb\ndef add(r0, r1):\n    add(r0, r0, r1)\n"
    assert (built(tmp_path, board="pico", adder=source) / "adder.mpy").read_bytes()[2] >> 2 == 4  # armv6m
    file = tmp_path / "source" / "adder.py"
    assert midge("check", file).exit_code == 0
    refused = midge("build", file, "--board", "esp32c3", "--out", tmp_path / "out")
    assert refused.exit_code == 1
    assert refused.stderr.startswith("adder.py:2: ") and "assembling for rv32imc" in refused.stderr


def test_a_tick_cannot_call_viper_whose_ints_wrap(tmp_path):
    source = (
        CRC + "\n    @micropython.viper\n    def one() -> int: return 1\n    @tick\n    def f() -> int: return one()"
    )
    assert "cannot use a @micropython.viper function" in midge("check", write(tmp_path, caller=source)).stderr


@needs_unix_port
def test_set_up_code_imports_modules_that_only_the_board_has(tmp_path):
    source = CRC + "\n    import secrets\n    def show():\n        from screens.oled import WIDTH\n        return WIDTH"
    board = write(tmp_path / "board", secrets="KEY = 5", screens__oled="WIDTH = 128").parent
    done = run("import display\nprint(display.secrets.KEY, display.show())", built(tmp_path, display=source), board)
    assert done == "5 128\n"


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("import ssd1306", 0, "user.py:1:1: warning: ssd1306 is neither in stock MicroPython nor in this program"),
        ("from mahcine import Pin", 0, "did you mean machine?"),
        ("import helpers", 0, "did you mean helper?"),
        ("import statistics", 1, "MicroPython has no module statistics"),
        ("import midge.numeric", 1, "no module midge.numeric"),
        ("from .nothing import x", 1, "no module nothing"),
    ],
)
def test_a_module_that_is_nowhere_is_named(tmp_path, line, status, words):
    result = midge("check", write(tmp_path, user=line, helper=""))
    assert (result.exit_code, words in result.stderr) == (status, True), result.stderr


@needs_unix_port
def test_a_build_of_one_library_module_takes_views_and_subclasses_and_has_all_of_the_subset(tmp_path):
    result = midge("build", FIRMWARE / "control/rotor_lag.py", "--board", "unix", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    script = """
from midge.control.rotor_lag import RotorLag
from midge.subset import Enum, UShorts, floats, view
class Mine(RotorLag):
    pass
whole, sliced = RotorLag(1, 0.02, 0.001), Mine(1, 0.02, 0.001)
whole.step(floats([2.0]))
sliced.step(memoryview(floats([9.0, 2.0]))[1:])
print(whole.values[0], sliced.values[0])
"""
    expected = 2 * (1 - math.exp(-0.001 / 0.02))
    assert [float(word) for word in run(script, tmp_path).split()] == pytest.approx([expected] * 2, rel=1e-5)
