"""From sensor readings to the state of the vehicle."""

__all__ = ["attitude", "estimator", "free_flyer", "health", "imu"]
