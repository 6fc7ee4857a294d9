"""How much of the room is on the craft's map, by the score that `midge fly` gives."""

import numpy as np

from midge_host.flight.debrief import cells_by_kind
from midge_host.flight.room_score import score_room
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.viewer.sheet import Sheet
from midge_host.viewer.view import Answer


def coverage(sheet: Sheet, plan: FloorPlan) -> Answer:
    """Shares of the floor and the walls. Those too far from the start for the map to hold do not count."""
    room = sheet.drawn_part(reach=max(plan.kinds.shape) * plan.cell_size)
    cells = {kind: places - sheet.start + room.start for kind, places in cells_by_kind(plan).items()}
    path = np.array([[*room.start, 0.0]])
    score = score_room(room, path, path, cells)
    return {"floor": score.floor_mapped, "walls": score.walls_mapped}
