"""One moment of an indoor flight, as the room view's panel and beams show it."""

import math

import numpy as np

from midge.estimation import health as flags
from midge.estimation.health import RECENT
from midge.mounts import Mounts
from midge.numerics.spatial import Quaternion, Vector3
from midge_host.flight.records import Record
from midge_host.report.aids import AIDS, Aid
from midge_host.simulator.clock import RATE
from midge_host.simulator.sensor_setup import RANGERS, reading_age
from midge_host.simulator.sensors.cone import HALF_ANGLE
from midge_host.simulator.vehicle import Vehicle
from midge_host.viewer.view import Answer

_AIDS = ("flow", "range", "barometer")  # those of an indoor craft


def beams(now: Record, mounts: Mounts) -> dict[str, Answer]:
    """Where each ends, from the craft and seen from above: at its reading, or with no echo at its reach.

    The craft spins, so a beam is aimed as it was when it read.
    """
    truth, found = now.truth, {}
    attitude, rates = Quaternion(*truth.attitude.tolist()), Vector3(*truth.angular_velocity.tolist())
    for name in ("front", "left", "right", "sonar"):
        (_, direction, reach), reading = RANGERS[name], float(getattr(now.readings, name))
        if (age := reading_age(name, round(now.t * RATE))) >= 0.0 and not math.isnan(reading):
            age += getattr(mounts, name).delay
            aim = (attitude * Quaternion.from_rotation_vector(rates * -age)).rotate(direction)
            end = aim * (reading if reading < math.inf else reach) - Vector3(*truth.velocity.tolist()) * age
            spread = HALF_ANGLE if name == "sonar" else 0.0
            found[name] = {"end": (end.x, end.y), "echo": reading < math.inf, "spread": spread}
    return found


def readings(now: Record) -> dict[str, float | str]:
    """In m, and the battery's in V."""
    values = {name: float(getattr(now.readings, name)) for name in ("front", "left", "right", "sonar", "down", "up")}
    ranges = {name: "no echo" if value == math.inf and now.t else value for name, value in values.items()}
    return {**ranges, "battery": float(now.readings.battery)}


def motors(now: Record, vehicle: Vehicle) -> list[Answer]:
    limits = (rotor.pulses for rotor in vehicle.rotors)
    return [
        {"pulse": pulse, "share": (pulse - shortest) / (longest - shortest)}
        for pulse, (shortest, longest) in zip(now.pulses.tolist(), limits, strict=True)
    ]


class FilterHealth:
    """A sound sensor is in use while its innovations change, and otherwise on standby."""

    def __init__(self) -> None:
        self._innovations = np.zeros(flags.MEASUREMENTS)
        self._weighed_at = np.full(flags.MEASUREMENTS, -math.inf)  # s

    def follow(self, now: Record) -> None:
        self._weighed_at[now.innovations != self._innovations] = now.t
        self._innovations = now.innovations

    def describe(self, now: Record) -> dict[str, str]:
        is_unaided = now.health & flags.UNAIDED
        return {
            "IMU": "fault" if now.health & flags.IMU_FAULT else "in use" if now.t else "idle",
            **{name.capitalize(): self._use_of(AIDS[name], now) for name in _AIDS},
            "Position": "starting" if not now.known else "unaided" if is_unaided else "aided",
        }

    def _use_of(self, aid: Aid, now: Record) -> str:
        if now.health & aid.has_fault:
            return "fault"
        if not now.health & aid.is_sound:
            return "idle"
        return "in use" if now.t - self._weighed_at[aid.measurements].max() < RECENT else "standby"
