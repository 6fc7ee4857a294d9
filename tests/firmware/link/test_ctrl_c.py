"""What the link takes for Ctrl-C, on a port that it shares with the REPL."""

import pytest

from firmware.link.station import Station, mav
from midge.link.mavlink import Link
from midge.signals import Readings

CTRL_C = b"\x03"
SILENCE = 4.0  # s


def interrupts(link, *script):
    """The script has bytes, and seconds of silence."""
    readings, results = Readings(), []
    for step in (*script, 0.1):
        for data in [bytes([byte]) for byte in step] if isinstance(step, bytes) else [b""] * round(step * 250):
            link.incoming[: len(data)] = data
            results.append(link.work(readings, len(data), link._wire.waiting))
    return -1 in results


def heartbeat(base_mode=0, status=0):
    writer = mav.MAVLink(None, 255, 190)
    return writer.heartbeat_encode(mav.MAV_TYPE_GCS, mav.MAV_AUTOPILOT_INVALID, base_mode, 0, status).pack(writer)


def new_link(stack):
    return Link(stack.commander, stack.parameters)


@pytest.fixture(scope="module")
def stacks():
    def after(action):
        with Station() as station:
            action(station)
            return station.flight.stack

    return {
        "disarmed": after(lambda station: None),
        "idling": after(lambda station: station.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1)),
        "flying": after(lambda station: station.take_off(2.0)),
    }


@pytest.mark.parametrize(
    "script",
    [
        [CTRL_C],
        [SILENCE, b"\r\x03\x03"],
        [heartbeat(), SILENCE, CTRL_C],
        [heartbeat()[:12], SILENCE, heartbeat()[12:], SILENCE, CTRL_C],
    ],
)
@pytest.mark.parametrize("state", ["disarmed", "idling", "flying"])
def test_ctrl_c_counts_on_the_ground_and_never_in_the_air(stacks, state, script):
    assert interrupts(new_link(stacks[state]), *script) == (state != "flying")


@pytest.mark.parametrize("frame", [heartbeat(), heartbeat(0xC0, mav.MAV_STATE_ACTIVE)])
def test_a_heartbeat_that_is_cut_anywhere_is_no_ctrl_c_on_the_ground(stacks, frame):
    for cut in range(1, len(frame)):
        link = new_link(stacks["disarmed"])
        assert not interrupts(link, frame[:cut], 0.6, frame[cut:], 0.6), cut
        assert interrupts(link, CTRL_C), cut
    for cut in range(1, len(frame) - 3):  # the port was opened too late for its start
        assert not interrupts(new_link(stacks["disarmed"]), frame[cut:]), cut
