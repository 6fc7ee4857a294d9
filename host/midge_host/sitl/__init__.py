"""Virtual hardware: models of parts, the wires that join them to a chip, and stands on which firmware flies."""
