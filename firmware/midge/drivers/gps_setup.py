"""Finds a GPS receiver's baud rate, and configures a u-blox. Nothing is saved in the receiver.

A u-blox 7 or M8 is set by a message for each setting, and an M9 or M10 by keys. Each refuses or ignores the other way.
"""

from struct import pack

from utime import sleep_ms

from midge.drivers import PartError
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import UART

_BAUDRATES = (115_200, 9600, 38_400, 57_600, 230_400, 460_800, 19_200, 4800)  # the likeliest first
_EPOCH = const(1200)  # ms, in which any NMEA receiver speaks
_ANSWER_TIME = const(300)  # ms
_GLANCE = const(10)  # ms
_FIX_PERIOD = const(200)  # ms
_AIRBORNE = const(8)  # the dynamic model that allows 4 g

_CONFIGURATION = const(0x06)  # the class of these messages
_PORT = const(0x00)
_MESSAGE_RATE = const(0x01)
_FIX_RATE = const(0x08)
_NAVIGATION = const(0x24)
_SET_KEYS = const(0x8A)
_IN_RAM = b"\x00\x01\x00\x00"


def find_nmea(uart: "UART") -> str:
    """The UART's present rate is tried first."""
    signs = (b"GGA,", b"RMC,")
    if _hears(uart, signs, _EPOCH):
        return "an NMEA receiver"
    for baudrate in _BAUDRATES:
        uart.init(baudrate=baudrate)
        if _hears(uart, signs, _EPOCH):
            return f"an NMEA receiver at {baudrate} baud"
    raise PartError("no NMEA sentence came from the GPS at 4800 to 460800 baud; check that its TX goes to the rx pin")


def set_up_ubx(uart: "UART", wanted: int) -> str:
    # Twice, since a receiver may still be starting, and stops listening for a second after too much at a wrong rate.
    for baudrate in _BAUDRATES + _BAUDRATES:
        uart.init(baudrate=baudrate)
        _ask_for_baudrate(uart, baudrate, wanted)
        uart.init(baudrate=wanted)
        if _set_by_keys(uart) or _set_by_messages(uart):
            return f"a u-blox receiver, which was at {baudrate} baud"
    raise PartError('no u-blox 7 or later answered; check both of the GPS\'s data wires, or name the part "nmea"')


def _ask_for_baudrate(uart: "UART", present: int, wanted: int) -> None:
    """Its answer is lost in the change."""
    eight_bits_no_parity, ubx, nmea = 0x8C0, 1, 2
    data = _frame(_CONFIGURATION, _PORT, pack("<BBHIIHHI", 1, 0, 0, eight_bits_no_parity, wanted, ubx | nmea, ubx, 0))
    data += _frame(_CONFIGURATION, _SET_KEYS, _IN_RAM + pack("<II", 0x40520001, wanted))  # UART1-BAUDRATE
    uart.write(data)
    sleep_ms(len(data) * 10_000 // present + 100)


def _set_by_keys(uart: "UART") -> bool:
    keys = (
        pack("<IB", 0x10740001, 1),  # UART1OUTPROT-UBX
        pack("<IB", 0x10740002, 0),  # UART1OUTPROT-NMEA
        pack("<IH", 0x30210001, _FIX_PERIOD),  # RATE-MEAS
        pack("<IH", 0x30210002, 1),  # RATE-NAV
        pack("<IB", 0x20110021, _AIRBORNE),  # NAVSPG-DYNMODEL
        pack("<IB", 0x20910007, 1),  # MSGOUT-UBX_NAV_PVT_UART1
    )
    if not _accepts(uart, _SET_KEYS, _IN_RAM + b"".join(keys)):
        return False
    _choose_signals(uart)
    return True


def _choose_signals(uart: "UART") -> None:
    """An M10 holds 5 Hz only without GLONASS, and with BeiDou's B1C in place of its B1I, as ArduPilot sets it.

    A receiver refuses a message whole if it lacks a key. An M9 has no B1C, and is fast enough as it is. Some M10s have
    no GLONASS, hence the second message. These come last, since the receiver then restarts its search.
    """
    beidou = _IN_RAM + pack("<IBIB", 0x1031000D, 0, 0x1031000F, 1)  # SIGNAL-BDS_B1_ENA, SIGNAL-BDS_B1C_ENA
    _accepts(uart, _SET_KEYS, beidou + pack("<IB", 0x10310025, 0))  # SIGNAL-GLO_ENA
    _accepts(uart, _SET_KEYS, beidou)


def _set_by_messages(uart: "UART") -> bool:
    return (
        _accepts(uart, _MESSAGE_RATE, b"\x01\x07\x01")  # NAV-PVT with each fix
        and _accepts(uart, _FIX_RATE, pack("<HHH", _FIX_PERIOD, 1, 1))
        and _accepts(uart, _NAVIGATION, pack("<HB", 1, _AIRBORNE) + bytes(33))  # the mask picks the model alone
    )


def _accepts(uart: "UART", identity: int, payload: bytes) -> bool:
    uart.write(_frame(_CONFIGURATION, identity, payload))
    acknowledgement = _frame(0x05, 0x01, bytes((_CONFIGURATION, identity)))
    return _hears(uart, (acknowledgement,), _ANSWER_TIME)


def _hears(uart: "UART", signs: "tuple[bytes, ...]", milliseconds: int) -> bool:
    heard = b""
    for _ in range(milliseconds // _GLANCE):
        sleep_ms(_GLANCE)
        if count := uart.any():
            heard = heard[-10:] + (uart.read(count) or b"")
            if any(sign in heard for sign in signs):
                return True
    return False


def _frame(message_class: int, identity: int, payload: bytes) -> bytes:
    body = pack("<BBH", message_class, identity, len(payload)) + payload
    total = total_of_totals = 0
    for byte in body:
        total += byte
        total_of_totals += total
    return b"\xb5\x62" + body + bytes((total & 0xFF, total_of_totals & 0xFF))
