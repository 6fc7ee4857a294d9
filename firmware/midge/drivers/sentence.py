"""Splits NMEA 0183 sentences into numbers as their bytes arrive, so that no line is stored and any length will do."""

from math import nan

from midge.subset import Ints, const, ints

GGA = const(0x474741)  # the three letters that follow the talker's two
RMC = const(0x524D43)
VTG = const(0x565447)
GSA = const(0x475341)
GST = const(0x475354)

_FIELDS = const(10)  # nothing later is of use
_LARGEST = const(999_999)
_PLACES = (1_000_000, 100_000, 10_000, 1000, 100, 10, 1)  # the decimals that are kept, in units of 1e-7
_NO_POINT = const(-1)

_IDLE = const(0)
_ADDRESS = const(1)
_BODY = const(2)
_FIRST_CHECK_DIGIT = const(3)
_LAST_CHECK_DIGIT = const(4)


class Sentence:
    """Field 1 is the first after the address."""

    kind: int
    wholes: Ints  # the digits before each field's point; -1 if there are none, or it is no number
    fractions: Ints  # those after it, in units of 1e-7
    letters: Ints  # each field's sign or letter, or 0

    _state: int
    _place: int  # characters of the address, or decimals of the field

    def __init__(self) -> None:
        self.wholes, self.fractions, self.letters = ints(_FIELDS), ints(_FIELDS), ints(_FIELDS)
        self.kind = self._field = self._place = self._checksum = 0
        self._state = _IDLE

    def take(self, byte: int) -> bool:
        """Whether this byte completes a sentence of one of the five kinds, with the right checksum."""
        state = self._state
        if byte == ord("$"):
            self._state, self.kind, self._place, self._checksum = _ADDRESS, 0, 0, 0
        elif state == _IDLE or not ord(" ") <= byte <= ord("~"):
            self._state = _IDLE
        elif state == _ADDRESS:
            self._take_address(byte)
        elif state == _BODY:
            self._take_body(byte)
        elif state == _FIRST_CHECK_DIGIT:
            self._state = _LAST_CHECK_DIGIT if _is_hex_of(byte, self._checksum >> 4) else _IDLE
        else:
            self._state = _IDLE
            return _is_hex_of(byte, self._checksum & 0xF)
        return False

    def number(self, field: int) -> float:
        """NaN if the field is empty."""
        if self.wholes[field] < 0:
            return nan
        size = self.wholes[field] + self.fractions[field] * 1e-7
        return -size if self.letters[field] == ord("-") else size

    def _take_address(self, byte: int) -> None:
        self._checksum ^= byte
        if self._place < 5:
            if self._place == 0 and byte == ord("P"):  # a maker's own sentence, such as Garmin's PGRMC
                self._state = _IDLE
            self.kind = (self.kind << 8 | byte) & 0xFFFFFF
            self._place += 1
        elif byte == ord(",") and self.kind in (GGA, RMC, VTG, GSA, GST):
            self._state, self._field, self._place = _BODY, 1, _NO_POINT
            for i in range(_FIELDS):
                self.wholes[i], self.fractions[i], self.letters[i] = -1, 0, 0
        else:
            self._state = _IDLE

    def _take_body(self, byte: int) -> None:
        if byte == ord("*"):
            self._state = _FIRST_CHECK_DIGIT
            return
        self._checksum ^= byte
        field = self._field
        if field == _FIELDS:
            return
        letter = self.letters[field]
        if byte == ord(","):
            self._field, self._place = field + 1, _NO_POINT
        elif letter not in (0, ord("-"), ord("+")):
            pass
        elif ord("0") <= byte <= ord("9"):
            self._take_digit(field, byte - ord("0"))
        elif byte == ord(".") and self._place == _NO_POINT:
            self._place = 0
        else:
            is_late = letter != 0 or self.wholes[field] >= 0
            self.letters[field], self.wholes[field] = ord("?") if is_late else byte, -1

    def _take_digit(self, field: int, digit: int) -> None:
        whole, place = max(self.wholes[field], 0), self._place
        if place == _NO_POINT:
            whole = 10 * whole + digit
        elif place < len(_PLACES):
            self.fractions[field] += digit * _PLACES[place]
            self._place = place + 1
        if whole > _LARGEST:
            whole, self.letters[field] = -1, ord("?")
        self.wholes[field] = whole


def _is_hex_of(byte: int, nibble: int) -> bool:
    return byte == ord("0") + nibble if nibble < 10 else byte | 0x20 == ord("a") + nibble - 10
