"""The whole flight stack as one step: readings in, motor pulses out."""

__all__ = ["autopilot", "companion", "mission", "modes"]
