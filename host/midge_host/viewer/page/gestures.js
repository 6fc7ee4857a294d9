// Turns the mouse and fingers on a pane into clicks, strokes, pans and zooms.

import { onWheel, placeOf } from "./dom.js";

const SLACK = { mouse: 4, pen: 6, touch: 12 }; // px that a click may wander
const ZOOM_RATE = 0.0015; // for each px of the wheel
const NO_STROKE = { move() {}, end() {} };

// `click` takes a place. `beginStroke` takes the first, and gives a stroke: its `move` takes each later one, until its `end`.
// Where the style lets a finger scroll the page, one finger draws nothing.
export function watchGestures(canvas, camera, { click, beginStroke }) {
  const pointers = new Map(); // where each was last
  let press = null; // of the left button or a single finger

  onWheel(canvas, (turn, point) => camera.zoom(Math.exp(-turn * ZOOM_RATE), point));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  canvas.addEventListener("pointerdown", (event) => {
    const point = placeOf(event);
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, point);
    press = pointers.size === 1 && event.button === 0 ? { point, place: camera.toPlace(point), stroke: null } : null;
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const point = placeOf(event);
    const before = spread(pointers);
    pointers.set(event.pointerId, point);
    if (!press) {
      const after = spread(pointers);
      camera.pan(after.middle.map((part, axis) => part - before.middle[axis]));
      if (before.width && after.width) camera.zoom(after.width / before.width, after.middle);
    } else if (press.stroke || distance(point, press.point) > (SLACK[event.pointerType] ?? SLACK.mouse)) {
      const isScrolling = event.pointerType === "touch" && getComputedStyle(canvas).touchAction !== "none";
      press.stroke ??= isScrolling ? NO_STROKE : beginStroke(press.place);
      press.stroke.move(camera.toPlace(point));
    }
  });

  canvas.addEventListener("pointerup", () => press && (press.stroke ? press.stroke.end() : click(press.place)));
  canvas.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    press = null;
  });
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function spread(pointers) {
  const [first, second = first] = pointers.values();
  return { middle: first.map((part, axis) => (part + second[axis]) / 2), width: distance(first, second) };
}
