"""Which of a flight's setpoints its loops were following."""

from collections.abc import Mapping

import numpy as np

from midge.control.setpoint import BY_ALTITUDE, BY_POSITION, BY_RATES
from midge_host.formats.ulog.flight_log import Series

_WIDTHS = {"steering": 1, "lift": 1, "position": 3, "position_error": 3, "velocity_setpoint": 3, "attitude_setpoint": 4}


def with_followed_setpoints(series: Mapping[str, Series]) -> dict[str, Series]:
    """As in PX4, a setpoint is NaN along each axis that no loop is following. Those read from a ULog are so already."""
    found = {name: one for name, one in series.items() if one.values.shape[1] == _WIDTHS.get(name)}
    if not ("steering" in found and "lift" in found):
        return dict(series)
    if (error := found.get("position_error")) and "position" in found:
        found["position_setpoint"] = Series(error.times, error.values + found["position"].at(error.times))
    for name in ("position_setpoint", "velocity_setpoint", "attitude_setpoint"):
        if wanted := found.get(name):
            steering, lift = found["steering"].at(wanted.times), found["lift"].at(wanted.times)
            by_axis = np.hstack([steering == BY_POSITION, steering == BY_POSITION, lift == BY_ALTITUDE])
            is_followed = steering != BY_RATES if name == "attitude_setpoint" else by_axis
            found[name] = Series(wanted.times, np.where(is_followed, wanted.values, np.nan))
    return {**series, **found}
