"""Calls of a user's own ticks, recorded from a script or made up, for bench, crosscheck and profile."""
