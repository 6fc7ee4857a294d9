"""The source files of a vehicle's program. Only one is generated, and it holds only data: the board file's."""

import json
from pathlib import Path

from midge.control.airframe import Airframe
from midge.declare import declared_in
from midge.drivers import serial
from midge.drivers.rp2 import chips
from midge_host.simulator.vehicle import Vehicle
from midge_host.vehicle.polling import polling_schedule
from midge_host.vehicle.stack import stack_files, stack_from_board
from midge_tools.cache import cached_source
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import Board
from midge_tools.targets.boards.explorer import EXPLORING_PARTS
from midge_tools.targets.boards.kinds import ROLES
from midge_tools.targets.boards.parts import Part

MODULE = "midge_vehicle"
BOARD_MODULE = "midge_board"
AUTOSTART = f"""# Written by `midge flash --autostart`. Ctrl-C stops the motors and gives the REPL.
import {MODULE}

{MODULE}.run()
"""

_VEHICLE = Path(__file__).parent / "on_board" / f"{MODULE}.py"
_LEFT_OUT: dict[str, object] = {"offset": 0.0, "shutdown": None, "address": None}  # unless the driver has a default
_ADAPTERS = {"motors": "InterpretedOutputs", "link": "InterpretedPort"}
_STARTS = {"select": "high", "shutdown": "low", "trigger": "low"}  # of the pins that a driver is given as outputs


def vehicle_files(board: Board, has_registers: bool = True) -> list[Path]:
    """has_registers: False for a program that is to run on stand-ins for `machine`, and not on the board's chip."""
    stack = stack_files(board, load_vehicle(board).airframe())
    return [_VEHICLE, board_file(board, has_registers), *board.driver_files, *stack]


def board_file(board: Board, has_registers: bool) -> Path:
    """A module whose `WIRING` makes the drivers and the loop."""
    return cached_source(BOARD_MODULE, _board_source(board, load_vehicle(board).airframe(), has_registers))


def driver_sources(board: Board) -> list[Path]:
    """The user's drivers, and the tick that calls those that only parse."""
    has_parser = any(part.descriptor.file and part.descriptor.is_parser for part in board.parts.values())
    return [*board.driver_files, *[Path(serial.__file__)] * has_parser]


def load_vehicle(board: Board) -> Vehicle:
    vehicle, pins = Vehicle.load(board.vehicle), len(board.pins["motors"])
    if pins != len(vehicle.rotors):
        raise MidgeError(
            f"{board.name}: pins.motors lists {pins}, but {board.vehicle} has {len(vehicle.rotors)} rotors"
        )
    if set(board.parts) >= EXPLORING_PARTS:
        vehicle.require_explorable()
    return vehicle


def _arguments(board: Board, role: str, has_registers: bool) -> tuple[dict[str, tuple[str, int]], dict[str, object]]:
    """The hardware and the settings that the part's driver is made with, as `midge.loop.wiring.Part` takes them."""
    part = board.parts[role]
    wires = {key: (_STARTS.get(key, "input"), pin) for key, pin in part.pins.items()}
    wires |= {name: (name, 0) for name in ("bus", part.bus)} if part.bus else {}
    wires |= {"adc": ("adc", part.pins["pin"])} if "pin" in part.pins else {}
    values = {name: one for name, one in _LEFT_OUT.items() if name not in part.descriptor.optional}
    values |= {"axes": part.axes, "flag": ROLES[role], "loop_rate": board.rate}
    values |= {"address": part.address, "select": part.address} if part.address else {}
    if role == "motors":
        values |= {"pins": board.pins["motors"], "ranges": _ranges(board)}
    elif role == "link":
        wires["link"], values["usb_interrupt"] = ("link", 0), board.chip.usb_interrupt if has_registers else None
    values |= part.settings
    takes = part.descriptor.takes
    return (
        {name: wires[name] for name in takes if name in wires},
        {name: values[name] for name in takes if name in values and name not in wires},
    )


def _ranges(board: Board) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(map(float, rotor.pulses)) for rotor in Vehicle.load(board.vehicle).rotors)


def _board_source(board: Board, airframe: Airframe, has_registers: bool) -> str:
    """Every value goes in by `ascii`, so the user's text stays text."""
    imports = ["from midge.loop.wiring import Part, Wiring"]
    for role, part in board.parts.items():
        module, _, name = part.descriptor.driver.rpartition(".")
        imports.append(f"from {module} import {name} as {role}")
    if any(part.descriptor.is_parser for part in board.parts.values()):
        imports.append("from midge.drivers.serial import SerialPart")
    imports += (f"from midge.loop.interpreted import {one}" for role in board.parts if (one := _adapter(board, role)))
    buses = _buses(board, has_registers)
    imports += ("from midge.drivers.{} import {}".format(*cls.rsplit(".", 1)) for cls, _ in buses.values())
    made = (f"{name!a}: ({cls.rpartition('.')[2]}, {arguments})" for name, (cls, arguments) in buses.items())
    sensors = [(part.bus, part.descriptor.rate) for role, part in board.parts.items() if ROLES[role]]
    rotors = tuple((float(one.position.x), float(one.position.y), int(one.spin)) for one in airframe.motors)
    lines = [
        '"""Made by midge from a board file."""',
        *dict.fromkeys(imports),
        f"ROTORS = {rotors}  # m forward and left, and the spin",
        f"RANGES = {_ranges(board)}  # µs",
        f"MOTORS = {board.parts['motors'].descriptor.model or board.parts['motors'].kind!a}",
        f"OWN = {[role for role, part in board.parts.items() if part.descriptor.file]}  # the user's own drivers",
        f"DECLARED = {_declared(board, airframe)!a}  # for `midge param`",
        "PARTS = (",
        *(f"    {_part_source(board, role, part, has_registers)}," for role, part in board.parts.items()),
        ")",
        f"POLLS = {polling_schedule(board.rate, sensors)}",
        f"BUSES = {{{', '.join(made)}}}",
        f"WIRING = Wiring({board.chip.name!a}, {board.clock}, PARTS, POLLS, BUSES, {board.pins['motors']}, "
        f"{board.led!a}, {board.chip.watchdog_control:#x})",
    ]
    return "\n".join(lines) + "\n"


def _buses(board: Board, has_registers: bool) -> dict[str, tuple[str, tuple[int | None, ...]]]:
    """The class and the arguments of "i2c", "spi" and "usb", and of the stream of each role that DMA serves."""
    pins = {use: numbers[0] for use, numbers in board.pins.items() if numbers}
    places = getattr(chips, board.chip.name.upper()) if has_registers and board.chip.is_rp2 else None
    found: dict[str, tuple[str, tuple[int | None, ...]]] = {"usb": ("usb_watch.UsbWatch", ())} if places else {}
    for name, number in board.buses.items():
        if name == "i2c":
            wires = number if board.chip.is_rp2 else None, pins["i2c_sda"], pins["i2c_scl"]
            found[name] = ("rp2.i2c.FifoI2c", (*wires, places[name][number][0])) if places else ("i2c.I2cBus", wires)
        elif name == "spi":
            lines = number, pins["spi_sck"], pins["spi_mosi"], pins["spi_miso"]
            found[name] = ("rp2.spi.DmaSpi", (*lines, *places[name][number])) if places else ("spi.SpiBus", lines)
        elif places and board.parts[name].descriptor.is_parser:
            found[name] = "rp2.uart.DmaStream", places["uart"][number]
    return found


def _declared(board: Board, airframe: Airframe) -> str:
    """The user's own parameters, as JSON."""
    declared = declared_in(stack_from_board(board, airframe))[0] if board.code.classes else ()
    return json.dumps([{key: getattr(one, key) for key in ("name", "unit", "high", "meaning")} for one in declared])


def _part_source(board: Board, role: str, part: Part, has_registers: bool) -> str:
    data: list[object] = [ROLES[role], part.bus, *_arguments(board, role, has_registers)]
    if part.bus == "uart":
        data.append((board.buses[role], part.pins["rx"], part.pins["tx"], part.settings.get("baudrate", 0)))
    classes = ", reader=SerialPart" * part.descriptor.is_parser
    classes += f", adapter={adapter}" if (adapter := _adapter(board, role)) else ""
    return f"Part({role!a}, {role}, {', '.join(map(ascii, data))}{classes})"


def _adapter(board: Board, role: str) -> str | None:
    return _ADAPTERS.get(role, "InterpretedSensor") if board.parts[role].descriptor.is_interpreted else None
