"""Types each function that a tick reaches, and lowers it to the IR. `program.lower_program` is the way in."""
