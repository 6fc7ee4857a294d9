// The dynamics view: a card for each body of the chosen scene.

import { drawChart } from "./chart.js";
import { $, Choices, figure, fill, setText, showFigures, Slider } from "./dom.js";
import { extended, paced } from "./link.js";
import { colour, Surface } from "./paint.js";
import { add, band, box, placing, ring, rotate, Stage, times, withLength } from "./space.js";

const LESSONS = {
  tape: "Nothing twists a falling roll, so its angular momentum stands still. Its axis and its angular velocity circle around that.",
  wheel: "Each wheel hangs by the end of its axle. Gravity's torque swings the one that is not spun, and makes the other precess, with a wobble. Inertia and momentum are about the pivot.",
  phone: "A spin about the long or the short axis is stable. About the middle one, any disturbance grows until the phone flips: the smaller it is, the later.",
};
const TRAIL = 90; // samples

export class DynamicsView {
  #cards = [];
  #history = [];
  #frame;

  constructor(send) {
    this.scene = new Choices($("scene"), (scene) => send("scene", { scene }));
    this.disturbance = new Slider($("disturbance"), paced((power) => send("disturbance", { disturbance: 10 ** power })));
  }

  receive(frame) {
    this.#history = extended(this.#history, frame.past);
    this.#frame = frame;
  }

  draw() {
    const { scene, disturbance, bodies } = this.#frame;
    this.scene.value = scene;
    this.disturbance.show(Math.log10(disturbance || 1e-4), `${Number(disturbance.toPrecision(2))} rad/s`);
    $("disturbance-row").hidden = scene !== "phone";
    setText($("lesson"), LESSONS[scene]);
    fill($("bodies"), bodies.length, (i) => (this.#cards[i] = makeCard()).element);
    bodies.forEach((body, i) => this.#drawCard(this.#cards[i], body, this.#history.map((frame) => frame.bodies[i])));
  }

  #drawCard({ element, stage, chart }, body, past) {
    const { scene, size, span, time } = this.#frame;
    const reach = SHAPES[scene](stage, size, body);
    const tip = ({ attitude, rates }) => withLength(rotate(attitude, rates), 0.85 * reach);
    stage.arrow([0, 0, 0], withLength(body.momentum, reach), "violet");
    stage.arrow(times(stage.away, -0.02 * reach), tip(body), "orange"); // a little nearer, for where the two coincide
    if (scene !== "wheel") stage.line([...past.slice(-TRAIL), body].map(tip), colour("orange", 0.6), 1);
    stage.end();

    setText(element.querySelector("h2"), (stage.surface.canvas.ariaLabel = body.name));
    const [scale, mass, energy] = scene === "wheel" ? [1, "kg", "J"] : [1000, "g", "mJ"];
    const all = (values) => values.map((value) => figure(scale * value, 3)).join(", ");
    showFigures(element.querySelector("dl"), {
      Inertia: `${all(body.inertia)} ${mass}·m²`,
      Energy: figure(scale * body.energy, 4, energy),
      "Ang. momentum": figure(scale * Math.hypot(...body.momentum), 4, `${mass}·m²/s`),
      "East, north, up": all(body.momentum),
    });
    const lines = Object.fromEntries(["red", "green", "blue"].map((name, axis) => [name, past.map(({ rates }) => rates[axis])]));
    const start = Math.max(time - span, 0);
    drawChart(chart, { times: this.#history.map((frame) => frame.time), lines, span: [start, start + span], least: -3, most: 3 });
  }
}

function makeCard() {
  const element = $("body").content.firstElementChild.cloneNode(true);
  const [picture, chart] = [...element.querySelectorAll("canvas")].map((canvas) => new Surface(canvas));
  return { element, stage: new Stage(picture, 0.6, 0.35), chart };
}

// Each begins the picture and draws its body, and gives a length for the arrows in m.
const SHAPES = {
  tape(stage, { radii: [inner, outer], width }, body) {
    stage.begin([0, 0, 0.01], 0.135);
    for (let i = 0; i < 10; i++) {
      const height = ((0.02 * body.fallen + 0.137 * i) % 0.3) - 0.15; // the eye falls too, past distant marks
      const foot = add(times(stage.right, (i % 2 ? 1 : -1) * (0.1 + 0.014 * i)), [0, 0, height]);
      stage.backdrop([foot, add(foot, [0, 0, -0.03])], colour("line"), 1.5);
    }
    const section = [[outer, -1], [outer, 1], [inner, 1], [inner, -1]].map(([radius, end]) => ring(radius, (end * width) / 2).map(placing(body)));
    section.forEach((rim, side) => band(rim, section[(side + 1) % 4]).forEach((face, i) => stage.face(face, side === 2 ? "grey" : i < 2 ? "wall" : "accent")));
    return 0.12;
  },

  wheel(stage, { radius, axle }, body) {
    stage.begin([0, 0, 0], 0.52);
    stage.floor([0, 0, -0.5], 0.125, [3, 3]);
    const place = placing(body);
    const [rim, hub] = [ring(radius, axle, 0).map(place), place([axle, 0, 0])];
    stage.line([[0, 0, 0], [0, 0, 0.7]], colour("muted"), 1.5);
    stage.line([[0, 0, 0], hub], colour("wall"), 5);
    rim.slice(1).forEach((point, i) => {
      stage.line([rim[i], point, rim[(i + 2) % (rim.length - 1)]], colour(i < 2 ? "wall" : "accent"), 7);
      if (i % 3 === 0) stage.line([hub, point], colour("grey"), 1);
    });
    return 0.45;
  },

  phone(stage, { sides }, body) {
    stage.begin([0, 0, 0], 0.135);
    stage.floor([0, 0, -0.11], 0.03, [3, 3]);
    box(sides).forEach((face, side) => stage.face(face.map(placing(body)), ["red", "grey", "grey", "grey", "accent", "wall"][side]));
    return 0.12;
  },
};
