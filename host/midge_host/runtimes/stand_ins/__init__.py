"""What `machine`, `utime` and `rp2` offer, over a Wiring, with the timeouts and errors of the RP2 port."""
