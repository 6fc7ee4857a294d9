import numpy as np
import pytest

import scripted_link
from compiled import open_runtime
from firmware.link.station import Station, item, mav
from midge.link.mavlink import Link
from midge_host.runtimes.job import make_job


@pytest.mark.long
def test_no_request_and_no_noise_makes_a_call_long_on_the_picos_core():
    with Station() as station:
        station.take_off(3.0)
        stack, writer = station.flight.stack, station.mav
    requests = [
        writer.param_request_list_encode(1, 1),
        writer.param_request_read_encode(1, 1, b"CAL_ACC_SCALE_W", -1),
        writer.mission_count_encode(1, 1, 1),
        writer.mission_item_int_encode(1, 1, 0, *item(mav.MAV_CMD_NAV_WAYPOINT, 5.0, 5.0, 5.0)),
        writer.command_long_encode(1, 1, mav.MAV_CMD_DO_REPOSITION, 0, -1, 0, 0, 0, 47.4, 8.5, 405.0),
        writer.command_long_encode(1, 1, mav.MAV_CMD_MISSION_START, 0, *[0] * 7),
        writer.command_long_encode(1, 1, mav.MAV_CMD_DO_REPOSITION, 0, 2, 3, 0, 1, 47.4, 8.5, 405.0),
        writer.set_position_target_local_ned_encode(0, 1, 1, 1, 0xDF8, 8, -6, -4, *[1] * 8),
        writer.set_position_target_local_ned_encode(0, 1, 1, 9, 0x1C0, 8, -6, -4, *[1] * 8),
        writer.command_long_encode(1, 1, mav.MAV_CMD_NAV_TAKEOFF, 0, 1, 1, 1, 45, 47.4, 8.5, 2.0),
    ]
    script = b"".join(request.pack(writer) for request in requests) * 3
    script += np.random.default_rng(0).bytes(2000) + b"\xfd\x21\0\0" * 100
    fed = scripted_link.ScriptedLink(Link(stack.commander, stack.parameters), script)
    with open_runtime("pico-core", scripted_link.__file__) as runtime:
        job = make_job(fed.call, (0,), {}, {"most": np.full(1200, 24)}, [])
        assert runtime._backend.run(job).measures["microseconds"].max() < 100.0
    assert (fed.taken, stack.autopilot.mission.count) == (len(script), 1)
