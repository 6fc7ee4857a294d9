"""Setting a vehicle up on the bench: checking its parts, calibrating them, and its parameters."""
