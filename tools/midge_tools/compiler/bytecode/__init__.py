"""Decides which Python a build keeps as bytecode, and which of that stays in RAM. `rewrite` then writes it."""
