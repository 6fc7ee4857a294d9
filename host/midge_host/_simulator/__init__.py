"""The two paths into the simulator that the released manual shows. Their names are now in `midge_host`."""
