"""A board's flight file, written here from the manual's description and not by the recorder."""

import math
import struct
import zlib

UNIT = "<b>µm</b> & {{7*7}}"
HEADER = f"""midge flight 1
turns 2 50 0 200 20000
field rates 3 1 0 4 0 -1
field rates_setpoint 3 2 1 4 0 -1
field attitude 4 2 0 4 0 -1
field attitude_setpoint 4 2 1 4 0 -1
field position 3 2 0 4 0 -1
field position_error 3 2 0 4 0 -1
field velocity 3 2 0 4 0 -1
field velocity_setpoint 3 2 0 4 0 -1
field mode 1 2 0 1 0 0
field state 1 2 0 1 0 0
field steering 1 2 0 1 0 0
field lift 1 2 0 1 0 0
field known 1 2 0 1 0 0
field own.timestamp 1 2 0 4 0 -1
field own.push 3 2 1 4 0 -1
unit own.push {UNIT}
mode 10 FigureEight
parameter MY_GAIN GAIN_VALUE
event 12050 6 Flying
samples
"""


def spinning_flight(path, lag=2.0, gain=20.0):
    """10 s of yawing at 1 rad/s, `lag` degrees behind the setpoint. Its first sample is at 10.05 s.

    For 2 s it is on the ground, far from every setpoint. Then it is (0.3, 0.4, 1.2) m from the position's, and 0.1
    rad/s from the rates'. For the last 4 s the sticks steer, so that only the height is followed.
    """
    data = HEADER.replace("GAIN_VALUE", str(gain)).encode()
    for turn in range(200):
        t, is_flying, is_steered = turn / 20, turn >= 40, turn >= 120
        yaw = t + (math.radians(lag) if is_flying else 1.0) * (turn % 2)
        attitude = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        data += struct.pack("<3f", 0, 0, 1)
        if turn % 2:
            data += struct.pack("<10f", 0.1 if is_flying else 9, 0, 1, *attitude, t, -t, math.nan)
        else:
            error = (0.3, 0.4, 1.2) if is_flying else (9, 9, 9)
            data += struct.pack("<16f", *attitude, t, 0, 3, *error, 1, 0, 0, 1, 0.5, 0)
            data += struct.pack("<5Bf", 2 if is_steered else 10, 2 + is_flying, 2 - is_steered, 2, 255, t * t)
    path.write_bytes(data + b"crc32 %08x\n" % zlib.crc32(data))
    return path
