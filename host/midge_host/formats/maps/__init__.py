"""Maps on the host: reading each format, and exporting the firmware's."""
