"""The names of what the position filter reports."""

from midge.subset import const

RECENT = 1.2  # s for which a reading counts, which allows for a sensor at 1 Hz

# The flags of `filter.health`. These say what is in use:
USING_GPS = const(1)
USING_FLOW = const(2)
USING_BAROMETER = const(4)
USING_RANGE = const(8)
USING_MAGNETOMETER = const(16)
STANDING = const(32)  # the motors are off and the craft is still
# and these what is wrong. A sensor's fault is that it gives readings, but frozen, unusable or outside their gate.
GPS_FAULT = const(64)
FLOW_FAULT = const(128)
BAROMETER_FAULT = const(256)
RANGE_FAULT = const(512)
MAGNETOMETER_FAULT = const(1024)
IMU_FAULT = const(2048)
UNAIDED = const(4096)  # nothing measures the horizontal velocity, so the attitude estimator gives the tilt
HEADING_CORRECTED = const(8192)  # the GPS has overruled the compass. It stays on

# Where each part of the state starts, for `filter.variance`. All but the biases are in world axes.
POSITION_ERROR = const(0)  # m
VELOCITY_ERROR = const(3)  # m/s
ATTITUDE_ERROR = const(6)  # rad, a rotation vector
GYROSCOPE_BIAS_ERROR = const(9)  # rad/s
ACCELEROMETER_BIAS_ERROR = const(12)  # m/s²
STATES = const(15)

# Where each measurement starts in `filter.innovations` and `filter.innovation_variances`.
GPS_VELOCITY = const(0)  # m/s east, north, up
GPS_POSITION = const(3)  # m east, north, up
BAROMETER_ALTITUDE = const(6)  # m
MAGNETIC_HEADING = const(7)  # rad
GROUND_RANGE = const(8)  # m
FLOW_VELOCITY = const(9)  # m/s forward, left
STANDSTILL = const(11)  # m/s or rad/s, whichever came last
ROTOR_DRAG = const(12)  # m/s² forward or left, whichever came last
MEASUREMENTS = const(13)
