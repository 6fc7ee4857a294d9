"""Puts a user's classes into the flight stack, each behind a guard. A vehicle that has none leaves all this out."""

__all__ = ["code"]
