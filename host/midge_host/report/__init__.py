"""`midge report`. The probe is built for MicroPython with this file, so it imports nothing."""
