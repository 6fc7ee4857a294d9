"""An emulated RP2040: the bare core for timing images, and a whole Pico running stock firmware."""
