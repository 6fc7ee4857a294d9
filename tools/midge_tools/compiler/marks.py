"""What generated C tells the toolchain."""

FOR_SPEED = "#define MG_FOR_SPEED"  # a program with this line is compiled with -O2 instead
