"""A flashed vehicle. `run()` flies it, and each table of its board file has a function, such as `imu(i2c_bus())`.

The build copies this module as it is. It writes `midge_board`, which holds the board file as data, and the flight
stack's prebuilt objects. Each is imported only when it is needed, and forgotten afterwards to free its memory.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run() -> None:
    make().run()


def make() -> "Any":
    """The flight loop, not yet running. A user's driver may need the library's objects in flight, so they then stay."""
    from midge_board import OWN  # type: ignore[import-not-found]

    loop = wiring().make_loop(make_stack, None if OWN else getattr(sys.modules.get("_midge_image"), "release", None))
    del sys.modules["midge_board"]
    return loop


def make_stack() -> "Any":
    from midge_vehicle_core import make  # type: ignore[import-not-found]

    return make()


def wiring() -> "Any":
    from midge_board import WIRING

    return WIRING


def i2c_bus() -> "Any":
    return wiring().open_buses()


def __getattr__(role: str) -> "Any":
    wiring().part(role)
    return lambda i2c=None: wiring().driver(role, i2c)
