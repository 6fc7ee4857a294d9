"""Works the vehicle's own drivers, at the REPL. Each call prints JSON, and leaves the motors stopped."""

import json

from micropython import heap_lock, heap_unlock
from utime import sleep_ms, ticks_diff, ticks_ms

from midge.signals import FLOW, MAGNETOMETER, Readings
from midge.subset import floats

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

vehicle: "Any" = __import__("midge_vehicle")
board: "Any" = __import__("midge_board")
parts: "dict[str, Any]" = {}
readings = Readings()
i2c: "Any" = None
parameters: "Any" = None


def answer(data: object) -> None:
    print("\x1e" + json.dumps(data))  # marked, since a user's driver may print too


def declared() -> None:
    print("\x1e" + board.DECLARED)


def describe() -> None:
    sensors = [part for part in board.PARTS if part.role not in ("motors", "link")]
    axes = {part.role: part.settings["axes"] for part in sensors if "axes" in part.settings}
    answer([[part.role for part in sensors], axes, board.ROTORS, board.MOTORS])


def fit(role: str) -> None:
    """Answers what is wrong, or nothing."""
    global i2c
    try:
        i2c = i2c or vehicle.i2c_bus()
        parts[role] = parts.get(role) or getattr(vehicle, role)(i2c)
        answer("")
    except OSError as error:
        answer(str(error))
    except Exception as error:
        answer(f"its driver raised {type(error).__name__}: {error}")


def poll() -> None:
    """Slow parts count their polls. An IMU alone is read at 1 kHz, so that a mean of its readings misses none."""
    sleep_ms(1 if list(parts) == ["imu"] else 3)
    for role, part in parts.items():
        try:
            if role in board.OWN:
                poll_as_in_flight(part)
            else:
                part.poll(readings)
        except OSError as error:
            raise OSError(f"the {role} stopped answering ({error})") from None
        except MemoryError:
            raise OSError(f"the {role}'s driver allocates in poll, which it cannot in flight; mark it @tick") from None


def poll_as_in_flight(part: "Any") -> None:
    heap_lock()
    try:
        part.poll(readings)
    finally:
        heap_unlock()


def record(rows: int) -> None:
    """A row for each 40 ms: the flags that were fresh, the IMU's means, and the last compass and flow readings."""
    for _ in range(8):  # what waited in a UART is old
        poll()
    for _ in range(rows):
        start, sums, count, readings.fresh = ticks_ms(), [0.0] * 6, 0, 0
        while ticks_diff(ticks_ms(), start) < 40:
            poll()
            rate, force, count = readings.gyroscope, readings.accelerometer, count + 1
            for i, number in enumerate((rate.x, rate.y, rate.z, force.x, force.y, force.z)):
                sums[i] += number
        field, flow, fresh = readings.magnetometer, readings.flow, readings.fresh
        row: list[Any] = [fresh] + [total / count for total in sums]
        row += [field.x, field.y, field.z] if fresh & MAGNETOMETER else [None] * 3
        answer(row + ([flow.forward, flow.left] if fresh & FLOW else [None] * 2))


def latest() -> None:
    names = "barometer", "front", "left", "right", "sonar", "down", "up", "battery"
    found = {name: getattr(readings, name) for name in names}
    found["gps"] = readings.gps.accuracy
    answer(dict(found, flow=readings.flow.range, receiver=list(readings.channels)))


def drive(stages: "list[tuple[list[float], int]]") -> None:
    """Each stage has every motor's share of its range of pulses, and its length in ms."""
    outputs = vehicle.motors()
    try:
        for shares, length in stages:
            pulses = floats([low + share * (high - low) for share, (low, high) in zip(shares, board.RANGES)])
            start = ticks_ms()
            while ticks_diff(ticks_ms(), start) < length:
                outputs.write(pulses)
                sleep_ms(2)
    finally:
        outputs.stop()


def read_parameters() -> None:
    global parameters
    parameters = parameters or __import__("midge_vehicle_parameters").make()
    parameters.load()
    answer(parameters.problem)
    name = bytearray(16)
    for index in range(parameters.count):
        parameters.put_name(index, name, 0)
        answer([bytes(name).rstrip(b"\0").decode(), parameters.values[index], parameters.defaults[index]])


def write_parameters(values: "dict[str, float | str]") -> None:
    """All or none. Answers why not."""
    try:
        for name in values:
            parameters[name] = values[name]
    except (KeyError, ValueError) as error:
        answer(error.args[0])
        return
    parameters.save()
    answer("")
