"""Subset code that puts the world or the firmware between two buffers, so that it can be stepped on any runtime."""
