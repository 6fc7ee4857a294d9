"""Reads the file that a board's recorder saves. All that it knows of the layout comes from the file itself."""

import re
import zlib
from dataclasses import astuple, dataclass, field

import numpy as np

from midge import events, storage
from midge.recording.flight_files import KIND, VERSION
from midge_host.formats.ulog.flight_log import COUNTERS, OWN, SALVAGED, FlightLog, Message, Numbers, Series, Times
from midge_tools.errors import MidgeError

_SAMPLES = b"\nsamples\n"
_SEAL = re.compile(rb"crc32 [0-9a-f]{8}\n")
_MOST_TURNS, _MOST_FIELDS, _MOST_NUMBERS = 100_000, 200, 64
_LONGEST_TEXT = 200  # characters
_FLOATS = -1  # the steps of a field of 32-bit floats
_CLOCK_WRAP = 1 << 30  # ms, at which the events' time starts again


@dataclass(frozen=True)
class _Field:
    """As `recorder._fields` describes them."""

    numbers: int
    every: int
    first: int
    width: int
    knee: int
    steps: int

    def decode(self, data: bytes) -> Numbers:
        if self.steps == _FLOATS:
            with np.errstate(invalid="ignore"):
                return np.frombuffer(data, "<f4").astype(float).reshape(-1, self.numbers)
        codes = np.frombuffer(data, f"<{'i' if self.steps else 'u'}{self.width}").astype(float)
        if self.steps:
            half = self.knee // 2
            scales = 2.0 ** np.clip(np.abs(codes) // half - 1, 0, 64)
            counts = (np.abs(codes) - np.log2(scales) * half) * scales + (scales - 1) / 2  # the middle of its step
            codes = np.where(codes < -self._greatest, np.nan, np.sign(codes) * counts / self.steps)
        return codes.reshape(-1, self.numbers)

    @property
    def limit(self) -> float:
        return float(self.decode(self._greatest.to_bytes(self.width, "little") * self.numbers)[0, 0])

    @property
    def _greatest(self) -> int:
        return (1 << 8 * self.width - 1) - 1


@dataclass
class _Header:
    turns: int = 0  # in a round
    period: int = 0  # ms
    first_turn: int = 0
    count: int = 0
    end: int = 0  # ms, of the last turn
    dropped: int = 0
    fields: dict[str, _Field] = field(default_factory=dict)
    finals: dict[str, int] = field(default_factory=dict)
    parameters: dict[str, float] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    modes: dict[int, str] = field(default_factory=dict)
    events: list[tuple[int, int, str]] = field(default_factory=list)

    def take(self, line: str) -> None:
        """A line of an unknown kind is a later release's addition, and is passed over."""
        match line.split(" ", 3) if line.startswith("event ") else line.split():
            case ["turns", *words]:
                self.turns, self.period, self.first_turn, self.count, self.end = map(_whole, words)
                _require(self.first_turn < self.turns and 0 < self.count <= _MOST_TURNS and 0 < self.period <= 1000)
            case ["field", name, *words]:
                found = self.fields[name] = _Field(*(_FLOATS if word == "-1" else _whole(word) for word in words))
                numbers, every, first, width, knee, steps = astuple(found)
                _require(0 < numbers <= _MOST_NUMBERS and 0 <= first < every and width in (1, 2, 4))
                _require(width == 4 if steps == _FLOATS else knee >= 2 or not steps)
                _require(len(self.fields) <= _MOST_FIELDS)
                _require(not name.startswith(OWN) or bool(re.fullmatch(r"own\.\w{1,64}", name, re.ASCII)))
            case ["unit", name, *words]:
                self.units[name] = " ".join(words)[:_LONGEST_TEXT]
            case ["mode", number, name]:
                self.modes[_whole(number)] = name[:_LONGEST_TEXT]
            case ["final", name, number]:
                self.finals[name] = _whole(number)
            case ["parameter", name, number]:
                self.parameters[name] = float(number)
                _require(bool(re.fullmatch(r"\w{1,16}", name, re.ASCII)) and not abs(float(number)) > 3.4e38)
            case ["dropped", number]:
                self.dropped = _whole(number)
            case ["event", time, level, text]:
                self.events.append((_whole(time), min(_whole(level), events.DEBUG), text[:_LONGEST_TEXT]))


def read_flight(data: bytes, name: str) -> tuple[FlightLog, str]:
    """The flight, and what is wrong with the file, if anything. One that cannot be salvaged is refused."""
    try:
        storage.check_title(data[:100].partition(b"\n")[0], KIND, VERSION, name)
    except storage.StoredFileError as error:
        raise MidgeError(str(error)) from None
    if data.partition(b"\n")[0].endswith(b"\r"):
        raise MidgeError(f"{name}: it was copied as text, which changed its bytes; fetch it again with `midge logs`")
    text, found, body = data.partition(_SAMPLES)
    if not found:
        raise MidgeError(f"{name}: the file is cut short or damaged before its first sample")
    header = _read_header(text, name)
    sizes = _sizes(header)
    damage = _damage(data, body, int(sizes.sum()), name)
    is_there = np.cumsum(sizes.sum(axis=1)) <= len(body)
    if not is_there.any():
        raise MidgeError(f"{name}: the file is cut short before its first sample")
    return _flight(header, sizes[is_there], body, damage), damage


def _read_header(text: bytes, name: str) -> _Header:
    header = _Header()
    for number, line in enumerate(text.decode(errors="replace").split("\n"), 1):
        try:
            header.take(line)
        except (ValueError, TypeError):
            raise MidgeError(f"{name}:{number}: this line is damaged, so the samples cannot be read") from None
    if not (header.turns and header.fields):
        raise MidgeError(f"{name}: the lines that describe the samples are damaged or missing")
    return header


def _sizes(header: _Header) -> Times:
    """The bytes of each field in each turn."""
    turns = (header.first_turn + np.arange(header.count)) % header.turns
    return np.column_stack(
        [(turns % one.every == one.first) * one.numbers * one.width for one in header.fields.values()]
    )


def _damage(data: bytes, body: bytes, size: int, name: str) -> str:
    end = -storage.SEAL_SIZE
    if len(body) < size + storage.SEAL_SIZE and not _SEAL.fullmatch(body[end:]):
        return "the file is cut short, so the flight's end may be missing"
    if len(body) != size + storage.SEAL_SIZE:
        raise MidgeError(f"{name}: the file is damaged: bytes were added or lost, so the samples cannot be told apart")
    return "" if data[end:] == storage.seal(zlib.crc32(data[:end])) else "the checksum is wrong, so some values are too"


def _flight(header: _Header, sizes: Times, body: bytes, damage: str) -> FlightLog:
    starts = (np.cumsum(sizes) - sizes.ravel()).reshape(sizes.shape)
    turns, values = {}, {}
    for column, (name, one) in enumerate(header.fields.items()):
        if len(kept := np.flatnonzero(sizes[:, column])):
            size = one.numbers * one.width
            turns[name] = kept
            values[name] = one.decode(b"".join(body[at : at + size] for at in starts[kept, column]))
    if "ranges" in values:
        values["ranges"][values["ranges"] >= header.fields["ranges"].limit] = np.inf
    for name in values.keys() & COUNTERS:  # only their low bytes are recorded
        rises = np.diff(values[name], axis=0, prepend=0.0) % 256 ** header.fields[name].width
        values[name] = np.cumsum(rises, axis=0)

    before_end: Numbers = np.arange(header.count, dtype=np.float64)[::-1] * header.period  # ms
    if "clock" in values and not damage:
        before_end = _by_clock(header, before_end, turns["clock"], values["clock"][:, 0])
    ages = [(header.end - time + _CLOCK_WRAP // 2) % _CLOCK_WRAP - _CLOCK_WRAP // 2 for time, _, _ in header.events]
    end = max(header.end, int(before_end[0]), *ages)  # more than it says only if the clock started again
    times = np.rint((end - before_end) * 1000).astype(np.int64)
    series = {name: Series(times[turns[name]], values[name]) for name in values}
    if len(sizes) == header.count:
        _add_ending(series, header, (end + header.period) * 1000)

    messages = [Message((end - age) * 1000, *event[1:]) for age, event in zip(ages, header.events, strict=True)]
    start = min([int(times[0]), *(message.time for message in messages)])
    notes = [f"{header.dropped} earlier events were written over"] * bool(header.dropped)
    notes += [SALVAGED + damage] * bool(damage)
    messages[:0] = [Message(start, events.WARNING, note) for note in notes]
    return FlightLog(series, messages, header.parameters, units=header.units, own_modes=header.modes)


def _by_clock(header: _Header, nominal: Numbers, turns: Times, clock: Numbers) -> Numbers:
    """Each turn's ms before the last. The calls are late after an overrun, so the clock's samples place them."""
    steps = np.diff(np.r_[clock, header.end]) % 256 ** header.fields["clock"].width
    lateness = np.cumsum(steps[::-1])[::-1] - nominal[turns]
    ages: Numbers = nominal + np.interp(np.arange(header.count), np.r_[turns, header.count - 1], np.r_[lateness, 0.0])
    return ages


def _add_ending(series: dict[str, Series], header: _Header, time: int) -> None:
    """One more sample of the status, after disarming."""
    series["armed"] = Series(np.array([0, time]), np.array([[1.0], [0.0]]))
    last = {"mode": series["mode"].values[-1, 0]} if "mode" in series else {}
    for name, number in (last | header.finals).items():
        old = series.get(name, Series(np.zeros(0, np.int64), np.zeros((0, 1))))
        series[name] = Series(np.r_[old.times, time], np.r_[old.values[:, :1], [[number]]])


def _whole(word: str) -> int:
    _require(bool(re.fullmatch("[0-9]{1,10}", word)))
    return int(word)


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise ValueError
