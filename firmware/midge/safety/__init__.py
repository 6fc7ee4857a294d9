"""What stands between a pilot or a ground station and the motors."""

__all__ = ["reasons", "states", "supervisor"]
