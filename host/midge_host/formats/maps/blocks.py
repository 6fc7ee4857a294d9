"""The sizes of a room's blocks and furniture, in m. The simulator's subset code imports them."""

BLOCK = 0.25
POLE_RADIUS = 0.02  # also of a table's leg
TABLE_HEIGHT = 0.75
TABLE_THICKNESS = 0.03
PERSON_RADIUS = 0.2
PERSON_HEIGHT = 1.75
