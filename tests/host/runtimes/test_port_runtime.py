"""A serial port as a runtime. Most of these boards are the Unix port on a pseudo-terminal, which needs no firmware."""

import json
import math
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mpremote.transport_serial import SerialTransport

from command_line import midge
from compiled import needs_firmware, needs_unix_port, write
from midge.subset import floats
from midge_host import MidgeError, Runtime
from midge_host.bench import measure as _bench
from midge_host.runtimes import backends, ports
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_tools.compiler.sources import Sources
from midge_tools.emulator.board import EmulatedPico
from midge_tools.packaging.program import check
from midge_tools.targets.chips import CHIPS
from tools.device.unix_board import UnixBoard

EXAMPLES = Path(__file__).parents[3] / "examples"
SMOOTHER = EXAMPLES / "smoother.py"
SMALL_FILTER = ["--estimator", f"{EXAMPLES}/complementary.py:Complementary"]
ROOM = 2048  # kB of files
HOG = "import gc, sys; gc.collect(); sys.modules['hog'] = bytearray(gc.mem_free() - 50_000)"


@pytest.fixture
def as_chip(monkeypatch):
    """No real board has this processor, so it would be refused."""
    monkeypatch.setattr(ports, "require_match", lambda identity, chip: backends.UNIX)


@pytest.fixture
def board(tmp_path, as_chip):
    with UnixBoard(tmp_path, kilobytes=ROOM).powered() as board:
        yield board


@pytest.fixture
def log(tmp_path):
    """A level turn at 0.5 rad/s."""
    rows = ["t,gx,gy,gz,ax,ay,az", *(f"{i / 100},0,0,0.5,0,0,9.81" for i in range(301))]
    (tmp_path / "turn.csv").write_text("\n".join(rows) + "\n")
    return tmp_path / "turn.csv"


def assert_one_message(result, words, out):
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert words in result.stderr
    assert not list(out.parent.glob(f"*{out.stem}*"))


def assert_freshly_reset(port):
    with closing(SerialTransport(port)) as transport:
        transport.enter_raw_repl(soft_reset=False)
        assert transport.eval("__import__('sys').path") == ["", "/lib"]


def smooth_once(port):
    with Runtime(port, SMOOTHER) as runtime:
        smoother = runtime.module("smoother").Smoother(1, time_constant=0.1, period=0.01)
        runtime.call(smoother.step, floats([1.0]))
    assert smoother.output[0] == pytest.approx(1 - math.exp(-0.1), rel=1e-6)


@needs_unix_port
def test_a_replay_on_a_port_writes_what_native_does_or_nothing_if_the_board_is_unplugged(board, log):
    native, ported, cut = (log.with_name(f"{name}.csv") for name in ("native", "ported", "cut"))
    assert midge("replay", log, "--out", native).exit_code == 0
    assert midge("replay", log, "--out", ported, "--on", board.port).exit_code == 0
    assert ported.read_text() == native.read_text()
    last = np.loadtxt(ported, delimiter=",", skiprows=1)[-1]
    assert last[:5] == pytest.approx([3.0, math.cos(0.75), 0.0, 0.0, math.sin(0.75)], abs=1e-4)

    board.cut_after = len(board.sent) + 301 * 40  # the rows alone take more than this
    assert_one_message(midge("replay", log, "--out", cut, "--on", board.port), f"{board.port}: lost the board", cut)


@needs_unix_port
def test_a_board_that_is_unplugged_among_the_rows_is_reported(board):
    with Runtime(board.port, SMOOTHER) as runtime:
        smoother = runtime.module("smoother").Smoother(1, time_constant=0.1, period=0.01)
        board.cut_after = len(board.sent) + 3000
        with pytest.raises(MidgeError, match="lost the board"):
            runtime.run(smoother.step, floats(1), inputs={"sample": [1.0] * 1000})
    assert smoother.output[0] == 0.0


@needs_unix_port
def test_the_flashed_program_is_neither_used_nor_touched(tmp_path, as_chip):
    own = {"smoother.py": b"Smoother = None", "midge/__init__.py": b"", "_midge_image.py": b"", "main.py": b"fly()"}
    disk = UnixBoard(tmp_path, kilobytes=ROOM)
    disk.write(own)
    with disk.powered(script="import midge, smoother, _midge_image") as board:  # as a boot.py may
        smooth_once(board.port)
    assert {name: text for name, text in disk.contents().items() if not name.startswith(".midge-run/")} == own


@needs_unix_port
def test_a_second_run_copies_nothing_and_leaves_the_board_freshly_reset(board):
    smooth_once(board.port)
    first = len(board.sent)
    smooth_once(board.port)
    assert len(board.sent) - first < first / 4
    assert_freshly_reset(board.port)


@needs_unix_port
def test_the_board_is_reset_after_ctrl_c_in_the_middle_of_a_request(board, monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Runtime(board.port, SMOOTHER) as runtime:
        monkeypatch.setattr(SerialTransport, "exec_raw_no_follow", interrupted)
        runtime.call(runtime.module("smoother").Smoother(1, 0.1, 0.01).step, floats(1))
    assert_freshly_reset(board.port)


@needs_unix_port
def test_two_ports_are_cross_checked(board, tmp_path_factory, log):
    with UnixBoard(tmp_path_factory.mktemp("other"), kilobytes=ROOM).powered() as other:
        result = midge("crosscheck", log, "--on", "native", "--on", board.port, "--on", other.port, *SMALL_FILTER)
    assert result.stdout == f"attitude: over 301 ticks native and {board.port} and {other.port} agree bit for bit\n"


@needs_unix_port
@pytest.mark.parametrize(
    ("kilobytes", "boot", "words"),
    [(32, "", "file system is too full"), (ROOM, HOG, "do not fit in the board's free memory")],
    ids=["files", "heap"],
)
def test_a_board_that_is_too_small_gives_one_message_and_no_output(tmp_path, as_chip, log, kilobytes, boot, words):
    out = log.with_name("out.csv")
    with UnixBoard(tmp_path, kilobytes=kilobytes).powered(script=boot) as board:
        result = midge("replay", log, "--out", out, "--on", board.port)
    assert_one_message(result, words, out)
    assert "flash again" not in result.stderr


def test_a_board_that_midge_does_not_build_for_is_refused_and_released(tmp_path):
    with UnixBoard(tmp_path).powered() as board:
        for _ in range(2):
            with pytest.raises(MidgeError, match="midge does not build for this board"):
                Runtime(board.port, SMOOTHER)


@pytest.mark.parametrize(
    ("on", "words"),
    [
        ("natve", "unknown runtime 'natve'; choose cpython, native"),
        ("ttyACM0", "or a serial port such as /dev/ttyACM0"),
        ("./absent", "./absent: no such port"),
        ("COM3", "COM3: no such port"),
    ],
)
def test_a_wrong_name_gives_one_message(log, monkeypatch, on, words):
    monkeypatch.chdir(log.parent)
    out = log.with_name("out.csv")
    assert_one_message(midge("replay", log, "--out", out, "--on", on), words, out)


@needs_unix_port
@pytest.mark.long
def test_bench_says_on_which_port_it_measured(board, monkeypatch):
    monkeypatch.setattr("midge_host.cli.bench.other_workloads", list)
    result = midge("bench", "--board", "unix", "--port", board.port)
    rows = [line.split() for line in result.stdout.splitlines()[1:-2]]
    names = ["attitude", "autopilot", "mixer", "navigator", "rotor_lag", "cholesky_solve_6x6", "se3_exp_compose_log"]
    names += ["free_flyer_filter", "pose_hold", "pose_hold_target", "companion"]
    assert {row[0]: row[-3] for row in rows} == dict.fromkeys(names, "0")
    assert f"Measured on {board.port}" in result.stdout
    assert "mulated" not in result.stdout


@needs_firmware
def test_the_emulators_port_gives_natives_bits_and_the_cores_times(pico_firmware, tmp_path, monkeypatch):
    monkeypatch.setattr(_bench._Runner, "heap_in_use", lambda *_: None)  # which makes the flight stack's objects
    source = """
        from math import sin
        from midge.numerics.spatial import Vector3
        from midge.subset import tick

        class Wave:
            height: float

            def __init__(self) -> None:
                self.height = 0.0

            @tick
            def step(self, at: Vector3) -> None:
                self.height = 0.9 * self.height + sin(at.norm())
    """
    file = write(tmp_path, wave_height=source)
    modules = HostModules(Sources([file]))
    program, module = check(modules.sources), modules.get("wave_height")
    inputs = {"at": np.random.default_rng(0).normal(size=(40, 3))}
    workload = Workload(
        "wave", lambda: Subject(module.Wave().step, (module.Vector3(0, 0, 0),)), inputs, ["self.height"]
    )
    expected = backends.native(program, modules).run(workload.job(workload.make())).outputs["self.height"]
    cycles = backends.emulated_core(program, modules).run(workload.job(workload.make())).measures["microseconds"]

    with EmulatedPico(pico_firmware) as pico:
        with Runtime(pico.port, file) as runtime:
            wave = runtime.module("wave_height").Wave()
            found = runtime.run(wave.step, module.Vector3(0, 0, 0), inputs=inputs, outputs=["self.height"])
        with pytest.raises(MidgeError, match=r"is an rp2040 .* not an esp32; use --board pico"):
            ports.PortConsole(pico.port, CHIPS["esp32"])
        with closing(ports.PortConsole(pico.port)) as console:
            (kernel,) = _bench.bench_on_port(program, modules, [workload], console).kernels
    assert found["self.height"].tolist() == expected[:, 0].tolist()
    assert kernel.mean_us == pytest.approx(cycles.mean(), abs=1.0)
    assert kernel.call_us > kernel.mean_us + 10


@needs_unix_port
def test_bench_times_your_ticks_on_a_port_but_none_that_would_get_made_up_hardware(board, tmp_path):
    source = """
        from midge.subset import tick

        @tick
        def total(data: bytes) -> int:
            return sum(data)

        @tick
        def send(port: object, data: bytes) -> None:
            port.write(data)
    """
    result = midge("bench", write(tmp_path, sender=source), "--board", "unix", "--on", board.port, "--json")
    total, send = json.loads(result.stdout)["kernels"]
    assert total["bytecode_us"] is not None and total["allocated_bytes"] == 0
    assert send["mean_us"] is None and "made-up values must not reach hardware" in result.stderr
