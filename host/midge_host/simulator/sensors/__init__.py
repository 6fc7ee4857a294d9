"""Models of the sensors, which all sit at the centre of mass. Subset code."""
