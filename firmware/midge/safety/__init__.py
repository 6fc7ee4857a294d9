"""Arming, the pilot's input, failsafes and the motors' output: peers that the flight stack calls in order."""

__all__ = ["commander", "reasons", "states", "status"]
