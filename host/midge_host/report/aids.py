"""The position filter's sensors. It flags each one that passes its checks, but weighs only those that it needs."""

from dataclasses import dataclass

from midge.estimation import health


@dataclass(frozen=True)
class Aid:
    is_sound: int  # its flags in the filter's health
    has_fault: int
    measurements: slice  # its columns among the innovations


AIDS = {
    "GPS": Aid(health.USING_GPS, health.GPS_FAULT, slice(health.GPS_VELOCITY, health.GPS_POSITION + 3)),
    "flow": Aid(health.USING_FLOW, health.FLOW_FAULT, slice(health.FLOW_VELOCITY, health.FLOW_VELOCITY + 2)),
    "barometer": Aid(
        health.USING_BAROMETER, health.BAROMETER_FAULT, slice(health.BAROMETER_ALTITUDE, health.BAROMETER_ALTITUDE + 1)
    ),
    "range": Aid(health.USING_RANGE, health.RANGE_FAULT, slice(health.GROUND_RANGE, health.GROUND_RANGE + 1)),
    "magnetometer": Aid(
        health.USING_MAGNETOMETER,
        health.MAGNETOMETER_FAULT,
        slice(health.MAGNETIC_HEADING, health.MAGNETIC_HEADING + 1),
    ),
}
