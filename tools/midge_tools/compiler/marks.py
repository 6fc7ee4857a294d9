"""What generated C tells the toolchain."""

FOR_SPEED = "#define MG_FOR_SPEED"  # a program with this line is compiled with -O2 instead
FOR_ROOM = "#define MG_FOR_ROOM"  # a vehicle's, which is short of room and not of time
