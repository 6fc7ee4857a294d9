"""The bench whose chip is MicroPython's Unix port."""
