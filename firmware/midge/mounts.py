"""Where each sensor sits on the craft, and how late its readings are. A board file says so."""

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import value

GPS_DELAY = 0.15  # s, as usual for a receiver
LONGEST_DELAY = 0.5  # s


@value
class Mount:
    """A range already runs from the centre, so only the part of a ranger's position across its beam still counts."""

    position: Vector3  # m from the centre of mass: forward, left, up
    delay: float  # s from the time that a reading describes to its arrival

    def __init__(self, position: Vector3 = ZERO, delay: float = 0.0) -> None:
        self.position = position
        self.delay = delay


class Mounts:
    """Give a keyword for each sensor that is off the centre or late. They are named as a board file's tables are."""

    imu: Mount
    compass: Mount
    barometer: Mount
    gps: Mount
    flow: Mount  # with its ranger
    front: Mount
    left: Mount
    right: Mount
    sonar: Mount
    down: Mount
    up: Mount

    def __init__(self, **given: Mount) -> None:
        for name in ("imu", "compass", "barometer", "gps", "flow", "front", "left", "right", "sonar", "down", "up"):
            mount = given.pop(name, Mount(ZERO, GPS_DELAY if name == "gps" else 0.0))
            if not (0.0 <= mount.delay <= LONGEST_DELAY and mount.position.norm() < 10.0):
                raise ValueError(f"{name} must be within 10 m of the centre, and from 0 to {LONGEST_DELAY} s late")
            setattr(self, name, mount)
        if given:
            raise TypeError(f"there is no sensor called {min(given)}")
