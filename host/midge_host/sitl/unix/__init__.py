"""The stand whose chip is MicroPython's Unix port."""
