"""GPS receivers: one that speaks NMEA, and a u-blox that starts as it leaves the factory and obeys UBX-CFG."""

import struct
from functools import reduce
from itertools import accumulate
from math import atan2, degrees, hypot, isfinite, sqrt
from operator import xor

from midge.signals import GPS, GpsFix, Readings
from midge_host.simulator.models.serial import SerialModel, Wire

_IDLE_PERIOD_US = 1_000_000
_KNOTS = 3600 / 1852  # in a m/s
_KEYS = {
    0x40520001: "baudrate",
    0x10740001: "ubx",
    0x10740002: "nmea",
    0x30210001: "period_ms",
    0x30210002: "cycles",
    0x20110021: "dynamics",
    0x20910007: "pvt",
    0x10310025: "glonass",
    0x1031000D: "b1i",
    0x1031000F: "b1c",
}
_LADEN_PERIOD_US = 300_000  # the least between an M10's fixes, with more signals than it can follow at 5 Hz


def sentence(body: str) -> bytes:
    return f"${body}*{reduce(xor, body.encode(), 0):02X}\r\n".encode()


def ubx_frame(message_class: int, identity: int, payload: bytes) -> bytes:
    body = bytes([message_class, identity]) + len(payload).to_bytes(2, "little") + payload
    return b"\xb5\x62" + body + bytes([sum(body) % 256, sum(accumulate(body)) % 256])


def nmea_epoch(fix: GpsFix | None, time_us: int) -> bytes:
    minutes, centiseconds = divmod(time_us // 10_000, 6000)
    time = f"{minutes // 60 % 24:02}{minutes % 60:02}{centiseconds / 100:05.2f}"
    if fix is None:
        return sentence(f"GNRMC,{time},V,,,,,,,010126,,,N") + sentence(f"GNGGA,{time},,,,,0,00,99.99,,,,,,")
    place = f"{_angle(fix.latitude, 2, 'NS')},{_angle(fix.longitude, 3, 'EW')}"
    speed, course = hypot(fix.velocity.x, fix.velocity.y), degrees(atan2(fix.velocity.x, fix.velocity.y)) % 360
    motion = f"{speed * _KNOTS:.3f},{course:.2f}" if isfinite(speed) else ","
    error = f"{fix.accuracy / sqrt(2):.2f}" if isfinite(fix.accuracy) else ""
    return (
        sentence(f"GNRMC,{time},A,{place},{motion},010126,,,A")
        + sentence(f"GNGGA,{time},{place},1,12,0.80,{fix.altitude:.2f},M,47.0,M,,")
        + sentence(f"GNGST,{time},10,,,,{error},{error},")
    )


def nav_pvt(fix: GpsFix | None, time_us: int, size: int = 92) -> bytes:
    payload = bytearray(size)
    struct.pack_into("<I", payload, 0, time_us // 1000 % 604_800_000)
    if fix is not None:
        payload[20:24] = 3, 1, 0, 12  # a 3D fix, within its masks, from 12 satellites
        altitude, accuracy, velocity = _thousandths(fix.altitude), _thousandths(fix.accuracy), fix.velocity
        struct.pack_into("<iiiiII", payload, 24, fix.longitude, fix.latitude, altitude, altitude, accuracy, accuracy)
        struct.pack_into("<iii", payload, 48, *map(_thousandths, (velocity.y, velocity.x, -velocity.z)))
    return ubx_frame(0x01, 0x07, bytes(payload))


def _thousandths(number: float) -> int:
    return round(min(max(1000 * number, -2e9), 2e9)) if isfinite(number) else 0


def _angle(angle: int, digits: int, hemispheres: str) -> str:
    whole, rest = divmod(abs(angle), 10**7)
    return f"{whole:0{digits}}{rest * 60 / 1e7:09.6f},{hemispheres[angle < 0]}"


class _Receiver(SerialModel):
    """Sends each fix that it is fed. While it is fed none, it says once a second that it has none."""

    def __init__(self, baudrate: int) -> None:
        self.wire = Wire(baudrate, _IDLE_PERIOD_US, lambda time_us: self._encode(None, time_us))

    def feed(self, readings: Readings, time_us: int) -> None:
        if readings.fresh & GPS:
            self.wire.send_now(
                self._encode(readings.gps if isfinite(readings.gps.altitude) else None, time_us), time_us
            )

    def _encode(self, fix: GpsFix | None, time_us: int) -> bytes:
        return nmea_epoch(fix, time_us)


class NmeaModel(_Receiver):
    def __init__(self, baudrate: int = 115_200) -> None:
        super().__init__(baudrate)


class UbxModel(_Receiver):
    """Generations up to 8 know only the old messages, and 10 only keys. A 6 has no NAV-PVT.

    A 10 drops fixes while it follows BeiDou's B1I or GLONASS. `signals` says which it has keys for, and which are on.
    """

    def __init__(self, generation: int = 10, baudrate: int = 115_200, signals: dict[str, int] | None = None) -> None:
        super().__init__(baudrate)
        self.generation = generation
        self.settings = {"ubx": 1, "nmea": 1, "pvt": 0, "period_ms": 1000, "cycles": 1, "dynamics": 0}
        self.signals = signals or ({"glonass": 0, "b1i": 1, "b1c": 0} if generation >= 10 else {"glonass": 1, "b1i": 1})
        self._heard = b""
        self._answers = b""
        self._ready_us = 0  # for the next fix

    def feed(self, readings: Readings, time_us: int) -> None:
        if readings.fresh & GPS and time_us >= self._ready_us:
            is_laden = self.generation >= 10 and (self.signals["b1i"] or self.signals.get("glonass"))
            self._ready_us = time_us + (_LADEN_PERIOD_US if is_laden else 0)
            super().feed(readings, time_us)

    def receive(self, data: bytes) -> None:
        self._heard += data
        while (start := self._heard.find(b"\xb5\x62\x06")) >= 0 and len(self._heard) >= start + 8:
            end = start + 8 + int.from_bytes(self._heard[start + 4 : start + 6], "little")
            if end > len(self._heard):
                return
            frame, self._heard = self._heard[start:end], self._heard[end:]
            if frame == ubx_frame(0x06, frame[3], frame[6:-2]):
                self._obey(frame[3], frame[6:-2])

    def take(self, time_us: int) -> bytes:
        self.wire.run_until(time_us)
        self.wire.send(self._answers, time_us)
        self._answers = b""
        return super().take(time_us)

    def _obey(self, identity: int, payload: bytes) -> None:
        changes = self._by_keys(payload) if identity == 0x8A else self._by_message(identity, payload)
        self._answers += ubx_frame(0x05, changes is not None, bytes([0x06, identity]))
        for name, value in (changes or {}).items():
            (self.signals if name in self.signals else self.settings)[name] = value
        self.wire.baudrate = self.settings.pop("baudrate", self.baudrate)

    def _by_keys(self, payload: bytes) -> dict[str, int] | None:
        if self.generation < 9 or payload[:2] != b"\x00\x01":
            return None
        changes, rest = {}, payload[4:]
        while rest:
            key = int.from_bytes(rest[:4], "little")
            if _KEYS.get(key) not in (*self.settings, *self.signals, "baudrate"):
                return None
            end = 4 + {1: 1, 2: 1, 3: 2, 4: 4}[key >> 28]
            changes[_KEYS[key]], rest = int.from_bytes(rest[4:end], "little"), rest[end:]
        return changes

    def _by_message(self, identity: int, payload: bytes) -> dict[str, int] | None:
        match identity if self.generation < 10 else None, len(payload):
            case 0x00, 20 if payload[0] == 1 and payload[4] & 0xC0 == 0xC0 and payload[5] == 0x08:  # UART1, 8N1
                return {
                    "baudrate": int.from_bytes(payload[8:12], "little"),
                    "ubx": payload[14] & 1,
                    "nmea": payload[14] & 2,
                }
            case 0x01, 3 if payload[:2] == b"\x01\x07" and self.generation >= 7:
                return {"pvt": payload[2]}
            case 0x08, 6:
                return dict(zip(("period_ms", "cycles"), struct.unpack_from("<HH", payload), strict=True))
            case 0x24, 36:
                return {"dynamics": payload[2]} if payload[0] & 1 else {}
        return None

    def _encode(self, fix: GpsFix | None, time_us: int) -> bytes:
        binary = nav_pvt(fix, time_us, 84 if self.generation == 7 else 92)
        text = nmea_epoch(fix, time_us) if self.settings["nmea"] else b""
        return text + (binary if self.settings["ubx"] and self.settings["pvt"] else b"")
