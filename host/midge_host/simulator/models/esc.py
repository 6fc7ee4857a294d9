"""An ESC: turns what a motor's pin shows into the pulse, in µs, that the simulator's motor takes."""

from collections.abc import Iterable, Sequence

from midge_host.runtimes.stand_ins.wiring import Gpio

_BIT_NS = 1e9 / 300_000
_TOLERANCE = 0.1  # of a bit
_LEAST_THROTTLE, _MOST_THROTTLE = 48, 2047
_TIMEOUT_NS = 250_000_000  # without a signal, after which it stops and restarts. Real ones wait 0.2 to 0.5 s
_ARMING_NS = 5_000_000_000  # of zero throttle. AM32 plays a tune and then wants 1 s; Betaflight allows any ESC 5
_DEAD_BAND = 5.0  # µs above the shortest pulse


class Esc:
    """It starts disarmed, and again whenever its signal stops. A brushed motor's transistor needs no arming."""

    def __init__(self, pin: Gpio, protocol: str, pulses: Sequence[float]) -> None:
        self.is_armed = protocol == "brushed"
        self._pin, self._protocol, self._pulses = pin, protocol, pulses
        self._heard_ns = 0  # when it last had a signal
        self._zero_since_ns: int | None = None

    def pulse(self, time_ns: int) -> float:
        """What it is told, which it obeys only while `is_armed`. Call it every millisecond."""
        pin = self._pin
        pulse = pulse_on(pin, self._protocol, self._pulses, time_ns)
        if self._protocol == "brushed":
            return pulse
        if self._protocol == "dshot":
            self._heard_ns = pin.word_time_ns
        elif pin.function == "pwm" and 0 < pin.high_ns < pin.period_ns:
            self._heard_ns = time_ns
        if not self._heard_ns or time_ns - self._heard_ns > _TIMEOUT_NS:
            self.is_armed, self._zero_since_ns = False, None
        elif pulse > self._pulses[0] + _DEAD_BAND:
            self._zero_since_ns = None
        elif self._zero_since_ns is None:
            self._zero_since_ns = time_ns
        elif self._heard_ns - self._zero_since_ns >= _ARMING_NS:
            self.is_armed = True
        return pulse


def servo_pulse(high_ns: float, pulses: Sequence[float]) -> float:
    """`pulses` is the ESC's shortest and longest. With no signal it stops."""
    return min(max(high_ns / 1000, pulses[0]), pulses[1])


def brushed_pulse(duty: float, pulses: Sequence[float]) -> float:
    return pulses[0] + duty * (pulses[1] - pulses[0])


def dshot_throttle(word: int) -> int | None:
    """The frame's 11 bits, or None if its checksum is wrong."""
    a, b, c, checksum = (int(digit, 16) for digit in f"{word:04x}")
    return word >> 5 if a ^ b ^ c == checksum else None


def dshot_pulse(word: int, pulses: Sequence[float]) -> float:
    """A command or a damaged frame stops the motor."""
    steps = max((dshot_throttle(word) or 0) - _LEAST_THROTTLE, 0)
    return brushed_pulse(steps / (_MOST_THROTTLE - _LEAST_THROTTLE), pulses)


def dshot_words(edges: Iterable[tuple[float, bool]]) -> list[int]:
    """The frames in a pin's edges, each a time in ns and the level after it. One that is mistimed is dropped."""
    frames: list[list[str]] = []
    rise = -float("inf")
    for time_ns, level in edges:
        share = (time_ns - rise) / _BIT_NS
        if level:
            rise = time_ns
            if abs(share - 1) > _TOLERANCE:
                frames.append([])
        elif frames:
            frames[-1].append(
                "1" if abs(share - 0.75) < _TOLERANCE else "0" if abs(share - 0.375) < _TOLERANCE else "?"
            )
    return [int("".join(bits), 2) for bits in frames if len(bits) == 16 and "?" not in bits]


def pulse_on(pin: Gpio, protocol: str, pulses: Sequence[float], time_ns: int) -> float:
    """`protocol` is "servo", "brushed" or "dshot". A brushed motor runs at full power on a pin that is left high."""
    if protocol == "dshot":
        if pin.function != "pio" or pin.word is None or time_ns - pin.word_time_ns > _TIMEOUT_NS:
            return pulses[0]
        return dshot_pulse(pin.word, pulses)
    is_pulsing = pin.function == "pwm" and pin.period_ns > 0
    if protocol == "brushed":
        return brushed_pulse(pin.high_ns / pin.period_ns if is_pulsing else float(pin.level), pulses)
    if protocol != "servo":
        raise ValueError(f"unknown motor protocol {protocol!r}")
    return servo_pulse(pin.high_ns if is_pulsing else 0.0, pulses)
