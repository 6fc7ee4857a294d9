"""The files that midge reads and writes: recordings, ULog, maps and flight folders."""
