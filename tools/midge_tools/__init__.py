"""The toolchain behind the `midge` command. It has no public names: use `midge_host`."""
