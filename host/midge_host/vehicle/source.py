"""Writes the two modules that make a vehicle's drivers and its flight stack, from its board and vehicle files.

Only numbers and names of midge's own go into the source, never the user's text.
"""

from functools import partial
from pathlib import Path
from textwrap import indent

from midge.control.airframe import Airframe
from midge_host.simulator.vehicle import Vehicle
from midge_tools.cache import cached_file
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import Board
from midge_tools.targets.boards.explorer import EXPLORING_PARTS
from midge_tools.targets.boards.parts import Part

MODULE = "midge_vehicle"
CORE_MODULE = "midge_vehicle_core"
AUTOSTART = f"""# Written by `midge flash --autostart`. Ctrl-C stops the motors and gives the REPL.
import {MODULE}

{MODULE}.run()
"""

FLAGS = {
    "receiver": "CHANNELS", "gps": "GPS", "flow": "FLOW", "barometer": "BAROMETER", "compass": "MAGNETOMETER",
    "front": "FRONT", "left": "LEFT", "right": "RIGHT", "sonar": "SONAR", "down": "DOWN", "up": "UP",
    "battery": "BATTERY",
}  # fmt: skip
_TURNED = ("imu", "compass", "flow")
_CELLS = 128  # along a side of the map
_PARSERS = {"crsf": "crsf.Crsf", "sbus": "sbus.Sbus", "ubx": "gps.Ubx", "nmea": "gps.Nmea", "mtf01": "mtf01.Mtf01"}
_OUTPUTS = {"dshot300": "dshot.Dshot300", "servo": "pwm.ServoPwm", "brushed": "pwm.BrushedPwm"}
_LINK_BAUDRATE = 57_600


def vehicle_files(board: Board) -> list[Path]:
    """The modules' sources, in the cache."""
    airframe = load_vehicle(board).airframe()
    sources = {MODULE: _Writer(board).source(airframe), CORE_MODULE: _Writer(board).core_source(airframe)}
    return [
        cached_file(f"{name}.py", [source], partial(_write, source), keeps_name=True)
        for name, source in sources.items()
    ]


def load_vehicle(board: Board) -> Vehicle:
    vehicle, pins = Vehicle.load(board.vehicle), len(board.pins["motors"])
    if pins != len(vehicle.rotors):
        raise MidgeError(
            f"{board.name}: pins.motors lists {pins}, but {board.vehicle} has {len(vehicle.rotors)} rotors"
        )
    if set(board.parts) >= EXPLORING_PARTS:
        vehicle.require_explorable()
    return vehicle


def loop_rate(board: Board) -> int:
    """Hz."""
    return 1000 if board.parts["imu"].bus == "spi" else 500


def _write(source: str, path: Path) -> None:
    path.write_text(source, encoding="utf-8")


class _Writer:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._imports: set[str] = set()
        self._sensors = [role for role in board.parts if role not in ("motors", "link")]

    def source(self, airframe: Airframe) -> str:
        board, sensors = self._board, self._sensors
        self._name("machine.Pin")
        rotors = [(float(one.position.x), float(one.position.y), int(one.spin)) for one in airframe.motors]
        return self._module(
            "`run()` flies; `make()` gives the loop without running it.",
            f"SENSORS = {tuple(sensors)!r}  # each has a function below\n"
            f"AXES = { {role: board.parts[role].axes for role in _TURNED if role in sensors} }\n"
            f"MOTORS = {board.parts['motors'].kind!r}\n"
            f"ROTORS = {rotors!r}  # m forward and left, and the spin\n"
            f"PULSES = {[tuple(map(float, one.pulses)) for one in airframe.motors]!r}  # µs",
            _function("_bus()", *self._i2c()),
            _function("i2c_bus()", "bus = _bus()", "return bus and bus.i2c"),
            *(_function(f"{role}(i2c)", f"return {self._sensor(role, board.parts[role])}") for role in sensors),
            _function("motors()", f"return {self._outputs()}"),
            _function("make_core()", f"from {CORE_MODULE} import make", "return make()"),
            _function("make()", *self._loop(sensors)),
            _function("run()", "make().run()"),
        )

    def core_source(self, airframe: Airframe) -> str:
        board, name = self._board, self._name
        fitted = " | ".join(self._flag(role) for role in self._sensors if role != "imu")
        autopilot = f"{name('midge.autopilot.autopilot.Autopilot')}(frame, explorer={self._explorer()}, rate=rate)"
        link = f"{name('midge.link.mavlink.Link')}(supervisor)" if "link" in board.parts else None
        return self._module(
            "`make()` gives the flight stack, with the default parameters.",
            _function(
                "make()",
                f"frame, rate = {self._airframe(airframe)}, {loop_rate(board)}",
                f"autopilot, parameters = {autopilot}, {name('midge.parameters.parameters.Parameters')}(frame)",
                f"events, fitted = {name('midge.recording.events.Events')}(), {fitted or 0}",
                f"supervisor = {name('midge.safety.supervisor.Supervisor')}(autopilot, parameters, events, fitted)",
                f"return {name('midge._loop.core.Core')}(supervisor, rate, {link})",
            ),
        )

    def _module(self, purpose: str, *pieces: str) -> str:
        imports = "\n".join(sorted(self._imports))
        head = f'"""Made by midge from a board file. {purpose}"""\n\n{imports}'
        return "\n\n\n".join([head, *pieces]) + "\n"

    def _explorer(self) -> str:
        if not set(self._board.parts) >= EXPLORING_PARTS:
            return "None"
        chosen = self._board.explorer
        side, strategy = _CELLS * chosen.cell_size, self._name(f"midge.navigation.explorer.{chosen.strategy.upper()}")
        grid = f"{self._name('midge.navigation.grid.Grid')}({side}, {side}, {chosen.cell_size})"
        explorer = self._name("midge.navigation.explorer.Explorer")
        return f"{explorer}(strategy={strategy}, speed={chosen.speed}, grid={grid})"

    def _loop(self, sensors: list[str]) -> list[str]:
        board = self._board
        others = [role for role in sensors if role != "imu"]
        groups = {
            key: ", ".join(f"({self._flag(role)}, {role}(i2c))" for role in others if board.parts[role].bus == bus)
            for key, bus in (("on_i2c", "i2c"), ("on_uarts", "uart"), ("on_pins", None))
        }
        led = f"Pin({board.pins['led'][0]}, Pin.OUT)" if "led" in board.pins else None
        return [
            f"for number in {board.pins['motors']!r}:",
            "    Pin(number, Pin.OUT, value=0)",
            "core = make_core()",
            "bus = _bus()",
            "i2c = bus and bus.i2c",
            "sensor = imu(i2c)",
            *(f"{key} = [{members}]" for key, members in groups.items()),
            *(["bus.hurry()"] if "i2c" in board.buses else []),
            f"link = {self._link()}",
            f"return {self._name('midge.loop.FlightLoop')}(",
            "    core, motors(), sensor, on_i2c=on_i2c, on_uarts=on_uarts, on_pins=on_pins,",
            f"    bus=bus, is_imu_on_i2c={board.parts['imu'].bus == 'i2c'},",
            f"    link=link, led={led}, watchdog_control={board.chip.watchdog_control:#x},",
            ")",
        ]

    def _airframe(self, airframe: Airframe) -> str:
        vector, motor = self._name("midge.numerics.spatial.Vector3"), self._name("midge.control.airframe.Motor")
        motors = "".join(
            f"    {motor}({vector}{_numbers(*one.position.components())}, {int(one.spin)}, {_numbers(*one.pulses)}, "
            f"{float(one.lag)!r}, {_numbers(*one.thrust)}, {_numbers(*one.torque)}),\n"
            for one in airframe.motors
        )
        cell = airframe.battery
        battery = cell and self._name("midge.control.airframe.Battery") + _numbers(
            cell.full, cell.empty, cell.endurance
        )
        made, inertia = self._name("midge.control.airframe.Airframe"), _numbers(*airframe.inertia.components())
        return (
            f"{made}({float(airframe.mass)!r}, {vector}{inertia}, [\n{motors}], {battery}, {float(airframe.radius)!r})"
        )

    def _i2c(self) -> list[str]:
        board = self._board
        if "i2c" not in board.buses:
            return ["return None"]
        silenced = [part.pins["shutdown"] for part in board.parts.values() if "shutdown" in part.pins]
        controller = None if board.chip.name.startswith("esp32") else board.buses["i2c"]
        return [
            *(f"Pin({number}, Pin.OUT, value=0)" for number in silenced),
            f"return {self._driver('_i2c.Bus')}({controller}, {board.pins['i2c_sda'][0]}, {board.pins['i2c_scl'][0]})",
        ]

    def _sensor(self, role: str, part: Part) -> str:
        pins, offset, driver = part.pins, part.numbers.get("offset", 0.0), self._driver
        if role == "imu":
            bus = f"i2c, {part.address:#x}"
            if part.bus == "spi":
                bus = f"{self._spi()}, Pin({pins['select']}, Pin.OUT, value=1)"
            return f"{driver('icm42688.Icm42688' if part.kind == 'icm42688' else 'mpu6500.Mpu')}({bus}, {part.axes})"
        if part.bus == "uart":
            return self._serial(role, part)
        if role == "barometer":
            return f"{driver('bmp280.Bmp280')}(i2c, {part.address:#x})"
        if role == "compass":
            return f"{driver('qmc5883.Qmc5883')}(i2c, {part.axes})"
        if role == "sonar":
            echo = f"Pin({pins['echo']}, Pin.IN)"
            return f"{driver('hcsr04.Hcsr04')}(Pin({pins['trigger']}, Pin.OUT, value=0), {echo}, {offset})"
        if part.kind == "vl53l1x":
            shutdown = f"Pin({pins['shutdown']}, Pin.OUT, value=0)" if pins else None
            return f"{driver('vl53l1x.Vl53l1x')}(i2c, {shutdown}, {part.address:#x}, {self._flag(role)}, {offset})"
        converter = f"{self._name('machine.ADC')}(Pin({pins['pin']}))"
        if role == "battery":
            return f"{driver('analogue.BatteryVoltage')}({converter}, {part.numbers['ratio']})"
        return f"{driver('analogue.InfraredRanger')}({converter}, {self._flag(role)}, {offset})"

    def _spi(self) -> str:
        pins = ", ".join(f"{signal}={self._pin('spi_' + signal)}" for signal in ("sck", "mosi", "miso"))
        return f"{self._name('machine.SPI')}({self._board.buses['spi']}, 1_000_000, polarity=1, phase=1, {pins})"

    def _serial(self, role: str, part: Part) -> str:
        parser = self._driver(_PARSERS[part.kind])
        arguments = f"{part.axes}, {part.numbers.get('offset', 0.0)}" if role == "flow" else ""
        settings = f"parity={parser}.PARITY, stop={parser}.STOP, invert=UART.INV_RX * {parser}.INVERTED"
        uart = self._uart(role, part, part.numbers.get("baudrate", f"{parser}.BAUDRATE"), settings)
        return f"{self._driver('serial.SerialPart')}({uart}, {parser}({arguments}))"

    def _uart(self, role: str, part: Part, baudrate: object, settings: str) -> str:
        pins = f"rx=Pin({part.pins['rx']}), tx=Pin({part.pins['tx']})"
        return f"{self._name('machine.UART')}({self._board.buses[role]}, {baudrate}, {pins}, {settings})"

    def _link(self) -> str:
        part = self._board.parts.get("link")
        if part is None:
            return "None"
        if part.kind == "usb":
            return f"{self._driver('link_port.UsbLink')}(core.link, {self._board.chip.usb_interrupt})"
        uart = self._uart("link", part, part.numbers.get("baudrate", _LINK_BAUDRATE), "timeout=0")
        return f"{self._driver('link_port.UartLink')}({uart}, core.link)"

    def _outputs(self) -> str:
        part = self._board.parts["motors"]
        frequency = f", {part.numbers['frequency']}" if part.numbers else ""
        return f"{self._driver(_OUTPUTS[part.kind])}({self._board.pins['motors']!r}, PULSES{frequency})"

    def _flag(self, role: str) -> str:
        return self._name(f"midge.signals.{FLAGS[role]}")

    def _pin(self, use: str) -> str:
        return f"Pin({self._board.pins[use][0]})"

    def _driver(self, path: str) -> str:
        return self._name(f"midge.drivers.{path}")

    def _name(self, path: str) -> str:
        """Import it."""
        module, _, name = path.rpartition(".")
        self._imports.add(f"from {module} import {name}")
        return name


def _function(signature: str, *lines: str) -> str:
    return f"def {signature}:\n" + indent("\n".join(lines), "    ")


def _numbers(*numbers: float) -> str:
    return repr(tuple(map(float, numbers)))
