"""A SITL bench: a board file's vehicle, with its real program on a virtual chip, flying in the simulator.

The simulator feeds the parts' models, and the motors' pins drive the simulator. Nothing else passes between them.
"""

import contextlib
import os
import select
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from midge.mounts import Mount, Mounts
from midge_host.runtimes.stand_ins.wiring import Gpio, Wiring
from midge_host.simulator.clock import ticks_in_step
from midge_host.simulator.models.esc import Esc
from midge_host.simulator.models.fitting import fit_parts, sensor_flags
from midge_host.simulator.setup import make_world
from midge_host.simulator.world import World
from midge_host.sitl.craft import Craft
from midge_host.sitl.storage import unpack_files
from midge_host.vehicle.program import build_vehicle, check_vehicle
from midge_host.vehicle.source import AUTOSTART, load_vehicle, vehicle_files
from midge_host.vehicle.stack import stack_from_board
from midge_tools.compiler.sources import Sources
from midge_tools.emulator.pseudo_terminal import open_pseudo_terminal
from midge_tools.packaging.fit import check_fit
from midge_tools.targets.boards import Board
from midge_tools.targets.chips import CHIPS

_WATCH_NS = 10_000_000  # between two tests of a condition
_PORT_NS = 2_000_000  # between two looks at the serial port

_built: dict[tuple[object, ...], dict[str, bytes]] = {}


def flashed_files(
    board: Board, chip: str, parameters: Mapping[str, float] | None = None, own: Sequence[Path] = ()
) -> dict[str, bytes]:
    """What `midge flash OWN... --autostart` would install, built for `chip`, and any `parameters` as stored."""
    has_registers = chip == board.chip.name
    sources = Sources([*own, *vehicle_files(board, has_registers)])
    key = *(module.text for module in sources.modules.values() if not module.is_firmware), chip, str(board.limits)
    if key not in _built:
        program = check_vehicle(board, own, has_registers)
        build = build_vehicle(program, CHIPS[chip])
        if has_registers:
            check_fit(program, build, board)
        _built[key] = build.files
    files = _built[key] | {"main.py": AUTOSTART.encode()}
    return files if parameters is None else files | parameter_files(board, parameters)


def parameter_files(board: Board, values: Mapping[str, float]) -> dict[str, bytes]:
    parameters = stack_from_board(board).parameters
    for name, value in values.items():
        parameters[name] = value
    with tempfile.TemporaryDirectory() as folder:
        parameters.save(str(Path(folder, "parameters.midge")))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


class SitlBench(ABC):
    """Use it in `with`. The board is switched on at time 0, and time passes only in `run` and `plugged_in`.

    world: by default, the board's vehicle standing outdoors, with the board's sensors.
    """

    def __init__(self, board: Board, world: World | None, start_ticks_us: int) -> None:
        vehicle = load_vehicle(board)
        self.board = board
        self.wiring = Wiring(start_ticks_us, ticks_in_step(board.rate))
        self.parts = fit_parts(board, self.wiring)
        self.motor_pins: list[Gpio] = [self.wiring.pins[pin] for pin in board.pins["motors"]]
        world = world or make_world(vehicle, seed=0, fitted=sensor_flags(board))
        world.sensors.place(_mounts_behind_models(board))
        self.craft = Craft(vehicle, world, ticks_in_step(board.rate))
        self.console = bytearray()  # all that the board has printed
        self.watchdog_resets: list[float] = []  # their times, in s
        self.lock = threading.RLock()  # hold it to look at the bench, or change it, while it is plugged in
        protocol = str(board.parts["motors"].descriptor.model)
        self.escs = [Esc(pin, protocol, pulses) for pin, pulses in zip(self.motor_pins, self.craft.ranges, strict=True)]
        self._closing = contextlib.ExitStack()
        self._closing.callback(self.craft.close)
        self.wiring.on_step = self._step

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.close()

    @property
    def time(self) -> float:
        """s."""
        return self.wiring.time_ns / 1e9

    @property
    def channels(self) -> list[int]:
        """µs, as the transmitter sends them. Change them in place."""
        channels: list[int] = self.parts["receiver"].channels
        return channels

    @property
    def files(self) -> dict[str, bytes]:
        return unpack_files(self.storage)

    @property
    @abstractmethod
    def storage(self) -> bytes:
        """The part of the flash that holds the files."""

    @abstractmethod
    def type(self, data: bytes) -> None:
        """Send bytes to the console. Ctrl-C is b"\\x03"."""

    def run(self, seconds: float, until: Callable[[Self], object] | None = None) -> bool:
        """Let that long pass, or stop when the condition holds, which is tested at 100 Hz. Returns whether it did."""
        end = self.wiring.time_ns + round(seconds * 1e9)
        while self.wiring.time_ns < end:
            with self.lock, self.craft.stepping():
                self._run_to(min(end, self.wiring.time_ns + _WATCH_NS) if until else end)
            if until and until(self):
                return True
        return False

    def unplug(self, role: str) -> None:
        self.wiring.unplugged.append(self.parts[role])

    def jam_i2c(self, clocks_to_free: int | None = None) -> None:
        """A part holds SDA low, for good or until it has had that many pulses on SCL."""
        bus = self.wiring.i2c(self.board.pins["i2c_sda"][0])
        bus.stuck, bus.clocks_to_free = True, clocks_to_free

    @contextlib.contextmanager
    def plugged_in(self, speed: float = 1.0) -> Iterator[str]:
        """Gives the path of a serial port to the console, and runs the bench meanwhile in a thread.

        speed: the most seconds that pass in a real one while a program runs. At the REPL it is 1.
        """
        master, slave = open_pseudo_terminal()  # the slave is held open, or the master would fail between clients
        os.set_blocking(master, False)
        is_unplugged = threading.Event()
        try:
            with ThreadPoolExecutor(1) as pool:
                carrying = pool.submit(self._carry, master, is_unplugged, speed)
                try:
                    yield os.ttyname(slave)
                finally:
                    is_unplugged.set()
                    carrying.result()
        finally:
            os.close(master)
            os.close(slave)

    @abstractmethod
    def _run_to(self, time_ns: int) -> None: ...

    @abstractmethod
    def _look_at_motor_pins(self) -> None:
        """Bring `motor_pins` up to date."""

    @property
    @abstractmethod
    def _is_idle(self) -> bool:
        """Whether the chip waits for its console, so that time should pass no faster than it really does."""

    def _carry(self, port: int, is_unplugged: threading.Event, speed: float) -> None:
        shown, due = len(self.console), time.monotonic()
        while not is_unplugged.is_set():
            with self.lock:
                before = self.time
                self.run(_PORT_NS / 1e9)
                passed, now = (self.time - before) / (1.0 if self._is_idle else speed), time.monotonic()
                with contextlib.suppress(BlockingIOError):
                    shown += os.write(port, self.console[shown:])
            due = max(due + passed, now)
            if select.select([port], [], [], due - now)[0]:
                due = now
                with self.lock:
                    self.type(os.read(port, 1024))

    def _step(self) -> None:
        self._look_at_motor_pins()
        pulses = [esc.pulse(self.wiring.time_ns) for esc in self.escs]
        readings = self.craft.step(pulses, [esc.is_armed for esc in self.escs])
        self.wiring.feed(readings, self.craft.is_midway)


def _mounts_behind_models(board: Board) -> Mounts:
    """The world's sensors are late only by what the parts' models and their drivers do not add."""
    mounts = dict(board.mounts)
    for role, mount in board.mounts.items():
        if (kind := board.parts[role].descriptor).is_delay_modelled:
            mounts[role] = Mount(mount.position, max(mount.delay - kind.delay, 0.0))
    return Mounts(**mounts)
