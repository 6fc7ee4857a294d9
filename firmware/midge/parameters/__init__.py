"""The settings that a builder changes without flashing again."""

__all__ = ["parameters", "table"]
