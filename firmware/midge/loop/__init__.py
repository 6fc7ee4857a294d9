"""The board's main loop, which joins the drivers to the flight stack."""

__all__ = ["flight_loop", "wiring"]
