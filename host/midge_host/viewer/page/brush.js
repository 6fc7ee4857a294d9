// What a drag or a click draws in the room, with each tool.

import { paced } from "./link.js";

const KINDS = { floor: 0, wall: 1, window: 2 }; // the server's numbers
const DECIDING = 1.5; // blocks that a plain drag from a wall goes before its direction counts

// Gives a stroke for `watchGestures`. A tool other than "auto" is a brush, and draws only that.
// A plain drag rubs out if it runs along the wall that it starts on, and otherwise draws a wall.
export function beginStroke(tool, blocks, first, send) {
  const paint = paced((line) => send("paint", line), (older, { end }) => ({ ...older, end }));
  let brush = tool !== "auto" ? tool : blocks.at(first) ? null : "wall";
  let [last, latest, continues] = [first, first, false];
  const draw = () => {
    paint({ start: last, end: latest, brush, continues });
    [last, continues] = [latest, true];
  };
  return {
    move(place) {
      latest = place;
      const offset = place.map((part, axis) => part - first[axis]);
      const length = Math.hypot(...offset) / blocks.size;
      if (!brush && length > DECIDING) {
        const next = blocks.centre(first).map((part, axis) => part + offset[axis] / length);
        brush = blocks.at(next) ? "floor" : "wall";
      }
      if (brush) draw();
    },
    end() {
      if (brush) return;
      brush = blocks.at(latest) ? "floor" : "wall";
      draw();
    },
  };
}

// A click on a wall or a window that the tool would change. Any other click sends the vehicle.
export const isDab = (tool, blocks, place) => tool !== "auto" && ![KINDS.floor, KINDS[tool]].includes(blocks.at(place));
