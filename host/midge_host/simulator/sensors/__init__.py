"""Models of the sensors. Subset code."""
