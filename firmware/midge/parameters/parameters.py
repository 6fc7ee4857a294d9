"""The parameters' values, by index for tick code and by name for set-up code."""

from struct import pack, unpack

from midge.control.airframe import Airframe
from midge.parameters.table import AT_START, ON_GROUND, WHOLE, groups
from midge.subset import Floats, Shorts, const, floats, shorts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from midge.declare import Parameter

NAME_SIZE = const(16)  # bytes, as in MAVLink


class Parameters:
    """In set-up code, `parameters["MAX_SPEED"] = 3.0` raises an error that says why, where `set` would refuse.

    An angle or an angular rate may be given with its unit: `parameters["DECLINATION"] = "3deg"`.
    """

    count: int
    values: Floats  # change them only through `set`
    defaults: Floats
    unsaved: bool
    damaged: bool  # the store could not be read whole. Nothing can be set or saved until `reset`
    locked: bool  # the craft is armed
    needs_restart: bool
    changed: bool  # since the flight stack last took the values

    problem = ""  # why the store is damaged
    _foreign = b""  # the records of another release's parameters, which are saved again

    _limits: Floats  # the lowest and the highest of each
    _flags: bytearray  # the table's, and in the top two bits any angular unit: 1 rad, 2 rad/s, 3 rad/s^2
    _starts: Shorts  # of each name, and the end of the last

    def __init__(self, airframe: Airframe, own: "Sequence[Parameter]" = ()) -> None:
        rows = [row for _, group in groups(airframe) for row in group]
        for one in own:
            if any(row[0] == one.name.encode() for row in rows):
                raise ValueError(f"{one.name} is one of midge's parameters; give yours another name")
            one.index = len(rows)
            rows.append((one.name.encode(), one.unit.encode(), one.low, one.high, one.default, 0, one.meaning))
        self.count = len(rows)
        self.values, self.defaults = floats([row[4] for row in rows]), floats([row[4] for row in rows])
        self.unsaved = self.damaged = self.locked = self.needs_restart = self.changed = False
        self._flags = bytearray([row[5] for row in rows])
        self._names = bytearray(b"".join([row[0] for row in rows]))  # end to end
        self._limits, self._starts = floats(2 * len(rows)), shorts(len(rows) + 1)
        for index, (name, unit, lowest, highest, _, _, _) in enumerate(rows):
            if name == b"DECLINATION":
                lowest, highest = -0.6, 0.6  # 34°. More is found only far north and south, and must come with its unit
            if unit in (b"rad", b"rad/s", b"rad/s^2"):
                self._flags[index] |= (b"", b"rad", b"rad/s", b"rad/s^2").index(unit) << 6
            self._starts[index + 1] = self._starts[index] + len(name)
            rounded = unpack("2f", pack("2f", lowest, highest))  # as a file or a ground station gives them back
            self._limits[2 * index], self._limits[2 * index + 1] = min(lowest, rounded[0]), max(highest, rounded[1])

    def __getitem__(self, name: str) -> float:
        return self.values[_Named(self, name).index]

    def __setitem__(self, name: str, value: "float | str") -> None:
        _Named(self, name, value)

    def set(self, index: int, value: float) -> bool:
        """Refuses a value out of range, a fraction for a whole number, and a change that is unsafe while armed.

        Its range for DECLINATION stops where a number is plausible only in degrees.
        """
        if self.damaged or not self._allows(index, value):
            return False
        if value != self.values[index]:
            if self.locked and self._flags[index] & ON_GROUND:
                return False
            self.values[index] = value
            self.unsaved = self.changed = True
            if self._flags[index] & AT_START:
                self.needs_restart = True
        return True

    def find(self, data: bytes | bytearray, at: int) -> int:
        """The index of the name at that place, which ends at a zero or after 16 bytes; or −1."""
        length = 0
        while length < NAME_SIZE and at + length < len(data) and data[at + length]:
            length += 1
        end = 0
        for index in range(self.count):
            start, end = end, self._starts[index + 1]
            if end - start == length:
                left = length  # from the end, where neighbours differ
                while left and self._names[start + left - 1] == data[at + left - 1]:
                    left -= 1
                if not left:
                    return index
        return -1

    def put_name(self, index: int, data: bytearray, at: int) -> None:
        """Write 16 bytes, padded with zeros."""
        start, end = self._starts[index], self._starts[index + 1]
        for i in range(NAME_SIZE):
            data[at + i] = self._names[start + i] if start + i < end else 0

    def load(self, path: str = "parameters.midge") -> None:
        """With no file, the values are the defaults. One that cannot be read sets `damaged` and `problem`."""
        from midge.parameters.store import Loading

        Loading(self, path)

    def save(self, path: str = "parameters.midge") -> None:
        """Raises an error while armed or `damaged`."""
        from midge.parameters.store import Saving

        Saving(self, path)

    def reset(self, path: str = "parameters.midge") -> None:
        """Save the defaults. A damaged file is kept, with `.damaged` after its name."""
        from midge.parameters.store import Saving

        Saving(self, path, afresh=True)

    def _allows(self, index: int, value: float) -> bool:
        if not (0 <= index < self.count and self._limits[2 * index] <= value <= self._limits[2 * index + 1]):
            return False
        return not self._flags[index] & WHOLE or value == int(value)


class _Named:
    """Finds a parameter, and sets it if given a value. A build keeps a constructor in flash."""

    def __init__(self, parameters: Parameters, name: str, value: "float | str | None" = None) -> None:
        encoded = name.encode()
        self.index = index = parameters.find(encoded, 0)
        if index < 0 or len(encoded) > NAME_SIZE:
            raise KeyError(f"there is no parameter called {name}")
        if value is not None and (isinstance(value, str) or not parameters.set(index, float(value))):
            from midge.parameters.from_text import assign

            assign(parameters, index, name, value)
