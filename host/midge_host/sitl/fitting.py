"""Makes the model of each part that a board file names, and wires it as the file says."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from midge import signals
from midge_host.runtimes.stand_ins.wiring import Wiring
from midge_host.sitl.parts import analogue, bmp280, crsf, gps, hcsr04, icm42688, mpu6500, mtf01, qmc5883, sbus
from midge_host.sitl.parts.serial import SerialModel, Wire
from midge_host.sitl.parts.vl53l1x import Vl53l1xModel
from midge_tools.targets.boards import Board
from midge_tools.targets.boards.parts import Part, _axes

_MPU_IDENTITIES = {"mpu6050": 0x68, "mpu6500": 0x70, "mpu9250": 0x71}
_LINK_BAUDRATE = 57_600
_FLAGS = {"compass": signals.MAGNETOMETER, "receiver": 0, "link": 0, "imu": 0, "motors": 0}  # others go by their name


class TelemetryRadio(SerialModel):
    """The ground's end of a link on a UART."""

    def __init__(self, baudrate: int, wiring: Wiring) -> None:
        self.wire = Wire(baudrate, 1_000_000, lambda _: b"")
        self.heard = bytearray()
        self._wiring = wiring

    def send(self, data: bytes) -> None:
        self.wire.send(data, self._wiring.time_us)

    def receive(self, data: bytes) -> None:
        self.heard += data


def sensor_flags(board: Board) -> int:
    """What the simulator must measure, as flags of `Readings.fresh`."""
    return sum(map(_flag, board.parts))


def with_part_turned(board: Board, role: str, forward: str, up: str) -> Board:
    """The board as it was really put together. A stand takes this, and the files that were built for `board`."""
    return replace(board, parts=board.parts | {role: replace(board.parts[role], axes=_axes(role, forward, up))})


def with_motors_swapped(board: Board, one: int, other: int) -> Board:
    """The same, for two rotors that have each other's pin."""
    pins = list(board.pins["motors"])
    pins[one], pins[other] = pins[other], pins[one]
    return replace(board, pins=board.pins | {"motors": tuple(pins)})


def fit_parts(board: Board, wiring: Wiring) -> dict[str, Any]:
    """The models, by their role."""
    models = {}
    for role, part in board.parts.items():
        if role != "motors" and part.kind != "usb":
            models[role] = _model(role, part, wiring)
            _attach(models[role], part, board, wiring)
    return models


def _flag(role: str) -> int:
    return _FLAGS[role] if role in _FLAGS else int(getattr(signals, role.upper()))


def _model(role: str, part: Part, wiring: Wiring) -> Any:
    offset, speed = part.numbers.get("offset", 0.0), int(part.numbers.get("baudrate", 0))
    makers: dict[str, Any] = {
        "icm42688": lambda: icm42688.Icm42688Model(part.axes),
        **dict.fromkeys(_MPU_IDENTITIES, lambda: mpu6500.Mpu6500Model(part.axes, _MPU_IDENTITIES[part.kind])),
        "crsf": crsf.CrsfModel,
        "sbus": sbus.SbusModel,
        "ubx": gps.UbxModel,
        "nmea": lambda: gps.NmeaModel(speed) if speed else gps.NmeaModel(),
        "mtf01": lambda: mtf01.Mtf01Model(part.axes, offset),
        "uart": lambda: TelemetryRadio(speed or _LINK_BAUDRATE, wiring),
        "bmp280": lambda: bmp280.Bmp280Model(part.address),
        "qmc5883": lambda: qmc5883.Qmc5883LModel(part.axes),
        "vl53l1x": lambda: Vl53l1xModel(_flag(role), offset),
        "hcsr04": lambda: hcsr04.Hcsr04Model(offset),
        "sharp": lambda: analogue.InfraredModel(_flag(role), offset),
        "divider": lambda: analogue.BatteryModel(part.numbers["ratio"]),
    }
    model = makers[part.kind]()
    if role == "imu" and part.bus == "i2c":
        model.address = part.address
    return model


def _attach(model: Any, part: Part, board: Board, wiring: Wiring) -> None:
    if part.bus == "i2c":
        wiring.attach_i2c(model, board.pins["i2c_sda"][0], board.pins["i2c_scl"][0])
    attachers: dict[str, Callable[[Any, int], None]] = {
        "select": wiring.attach_spi,
        "rx": wiring.attach_uart,
        "pin": wiring.attach_analogue,
        "shutdown": wiring.attach_listener,
        "trigger": wiring.attach_listener,
        "echo": wiring.attach_driver,
    }
    for use, pin in part.pins.items():
        if use != "tx":
            attachers[use](model, pin)
