"""MAVLink 2, for a ground station."""

__all__ = ["mavlink"]
