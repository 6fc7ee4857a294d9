"""The flight recorder, and its files."""

__all__ = ["recorder"]
