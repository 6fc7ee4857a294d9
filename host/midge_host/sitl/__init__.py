"""Software in the loop: benches on which a flashed program flies, on a virtual chip, in the simulator."""
