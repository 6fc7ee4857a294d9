"""Source that is sent to a board and runs there. The host only reads it."""
