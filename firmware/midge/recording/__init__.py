"""What the vehicle keeps of a flight: events, and the flight recorder."""

__all__ = ["events", "recorder"]
