"""One module for each part that a board can carry. Only these and the flight loop touch `machine`."""

__all__ = [
    "PartError", "analogue", "bmp280", "channels", "crsf", "dshot", "gps", "hcsr04", "icm42688", "link_port",
    "mounting", "mpu6500", "mtf01", "pwm", "qmc5883", "registers", "sbus", "serial", "vl53l1x",
]  # fmt: skip


class PartError(OSError):
    """A part is missing, is not the one expected, or would not take its settings."""
