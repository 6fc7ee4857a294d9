// The filter view: the free flyer drawn four ways, its target, and the gain.

import { $, Choices, degrees, figure, onDrag, onWheel, setText } from "./dom.js";
import { Gain } from "./gain.js";
import { paced } from "./link.js";
import { colour, Surface } from "./paint.js";
import { add, box, placing, rotate, Stage, times } from "./space.js";

const WAYS = { measured: ["grey", 1.6], predicted: ["yellow", 1.4], estimated: ["green", 1.2], true: ["red", 1] }; // colour, size
const HULL = box([0.56, 0.4, 0.28]); // m
const TURN_RATE = 0.01; // rad for each px
const DEPTH_RATE = 0.002; // m for each px of the wheel
const DEPTH_STEP = 0.3; // m

export class FilterView {
  #stage = new Stage(new Surface($("flyer")), 0.45, 0.4);
  #grip = new Choices($("grip"));
  #gain = new Gain();
  #frame;

  constructor(send) {
    const stage = this.#stage;
    const [move, turn] = ["move", "turn"].map((command) => paced((by) => send(command, { by }), add));
    const drags = {
      move: (_, [x, y]) => move(times(add(times(stage.right, x), times(stage.up, -y)), stage.depth(this.#frame.target.position) / stage.focal)),
      turn: (_, [x, y]) => turn(times(add(times(stage.up, x), times(stage.right, y)), TURN_RATE)),
      orbit: (_, [x, y]) => {
        stage.azimuth -= x * TURN_RATE;
        stage.elevation = Math.min(Math.max(stage.elevation + y * TURN_RATE, -0.2), 1.4);
      },
    };
    onDrag($("flyer"), (_, { button, shiftKey }) => drags[button === 1 ? "orbit" : button === 2 || shiftKey ? "turn" : this.#grip.value]);
    onWheel($("flyer"), (turned) => move(times(stage.away, -turned * DEPTH_RATE)));
    $("nearer").onclick = () => move(times(stage.away, -DEPTH_STEP));
    $("farther").onclick = () => move(times(stage.away, DEPTH_STEP));
  }

  receive(frame) {
    this.#frame = frame;
  }

  draw() {
    const { reach, target, poses, errors, gain } = this.#frame;
    const stage = this.#stage;
    stage.begin([0, 0, -0.45], 2.1);
    const floor = -reach[2] - 0.4;
    stage.floor([0, 0, floor], 0.5, [reach[0] / 0.5, reach[1] / 0.5]);
    for (const [{ position }, name] of [[target, "violet"], [poses.true, "red"]]) {
      const foot = [position[0], position[1], floor];
      stage.backdrop([position, foot], colour(name, 0.5), 1, [3, 4]);
      stage.surface.circle(stage.project(foot), 3).fill(colour(name, 0.6));
    }
    drawTarget(stage, target);
    for (const row of $("ways").rows) {
      const { way } = row.dataset;
      if (row.querySelector("input").checked) drawHull(stage, poses[way], ...WAYS[way]);
      if (!errors[way]) continue;
      setText(row.cells[1], figure(100 * errors[way][0], 1, "cm"));
      setText(row.cells[2], figure(degrees(errors[way][1]), 2, "°"));
    }
    stage.end();
    this.#gain.show(gain);
  }
}

// The true craft is solid, with a dark nose; the others are frames around it.
function drawHull(stage, pose, name, size) {
  const place = placing(pose, size);
  HULL.forEach((face, side) => {
    const corners = face.map(place);
    if (size === 1) stage.face(corners, side ? name : "wall");
    else if (side < 4) corners.forEach((corner, i) => stage.line([corner, corners[(i + 1) % 4]], colour(name), 1.75));
  });
}

function drawTarget(stage, target) {
  const place = placing(target);
  [[1, 0, 0], [0, 1, 0], [0, 0, 1]].forEach((axis, i) => {
    stage.arrow(target.position, rotate(target.attitude, times(axis, 0.8)), "violet");
    stage.label(place(times(axis, 0.92)), "xyz"[i], "violet");
  });
}
