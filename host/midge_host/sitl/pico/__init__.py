"""The bench whose chip is an emulated RP2040, running stock firmware."""
