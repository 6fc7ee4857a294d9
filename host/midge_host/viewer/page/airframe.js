// The airframe view: a plan of the rotors to change, and the flight that follows.

import { drawChart } from "./chart.js";
import { $, Choices, degrees, figure, fill, make, onDrag, setText, Slider } from "./dom.js";
import { paced } from "./link.js";
import { colour, Surface } from "./paint.js";
import { add, minus, placing, ring, rotate, Stage, times } from "./space.js";

const ALL = "all";
const UPRIGHT = [1, 0, 0, 0];

export class AirframeView {
  #stage = new Stage(new Surface($("release")), 0.5, 0.3);
  #plan = new Surface($("layout"));
  #charts = { climbs: new Surface($("climbs")), tilts: new Surface($("tilts")) };
  #chosen = new Choices($("rotor"));
  #frame;
  #airframe;

  constructor(send) {
    const [sendMove, sendScale] = ["move", "scale"].map((command) => paced((fields) => send(command, fields)));
    const move = (place) => sendMove({ rotor: this.#rotor, place });
    const place = () => [$("forward").valueAsNumber, $("left").valueAsNumber];
    this.places = ["forward", "left"].map((id) => new Slider($(id), () => move(place())));
    this.thrust = new Slider($("thrust"), (scale) => sendScale({ rotor: this.#rotor, all: this.#chosen.value === ALL, scale }));
    onDrag($("layout"), (press) => {
      const distances = this.#airframe.rotors.map(({ at }) => Math.hypot(...minus(this.#toPoint(at), press)));
      const nearest = distances.indexOf(Math.min(...distances));
      if (distances[nearest] > Math.max(this.#discRadius * this.#planScale, 22)) return null;
      this.#chosen.value = String(nearest);
      const start = this.#airframe.rotors[nearest].at;
      return (point) => move([1, 0].map((across, axis) => start[axis] - (point[across] - press[across]) / this.#planScale));
    });
  }

  get #rotor() {
    return Number(this.#chosen.value) || 0;
  }

  // m
  get #discRadius() {
    return (1.3 * this.#airframe.reach) / this.#airframe.rotors.length;
  }

  // px a metre
  get #planScale() {
    return Math.min(this.#plan.width, this.#plan.height) / 2.05 / (this.#airframe.reach + this.#discRadius);
  }

  // Forward is up the plan.
  #toPoint([forward, left]) {
    return [this.#plan.width / 2 - left * this.#planScale, this.#plan.height / 2 - forward * this.#planScale];
  }

  receive({ airframe, ...frame }) {
    this.#frame = frame;
    if (!airframe) return;
    this.#airframe = airframe;
    const { length } = airframe.rotors;
    fill($("rotor"), length + 1, (i) => Object.assign(make("button", "", i < length ? String(i + 1) : "All"), { value: i < length ? i : ALL }));
    this.#chosen.value ??= "0";
    for (const { input } of this.places) Object.assign(input, { min: -airframe.reach.toFixed(3), max: airframe.reach.toFixed(3) });
  }

  draw() {
    const { time, climb, tilt, thrusts, speeds } = this.#frame;
    const { name, rotors, times: moments, climbs, tilts } = this.#airframe;
    this.#drawPlan();
    this.#drawFlight();
    const common = { times: moments, span: [0, moments.at(-1)], now: time };
    drawChart(this.#charts.climbs, { ...common, lines: { accent: climbs }, least: -0.5, most: 0.5 });
    drawChart(this.#charts.tilts, { ...common, lines: { orange: tilts.map(degrees) }, least: 0, most: 10 });
    setText($("vehicle-name"), name);
    setText($("climb"), figure(climb, 2, "m/s"));
    setText($("tilt"), figure(degrees(tilt), 1, "°"));
    fill($("rotors"), rotors.length, () => make("tr", "", make("td"), make("td"), make("td"), make("td"))).forEach((row, i) => {
      const texts = [String(i + 1), figure(rotors[i].pulse, 0, "µs"), figure(thrusts[i], 2, "N"), figure(speeds[i], 1, "rad/s")];
      texts.forEach((text, column) => setText(row.cells[column], text));
    });
    const { at, scale } = rotors[this.#rotor];
    this.places.forEach((slider, axis) => {
      slider.input.disabled = this.#chosen.value === ALL;
      slider.show(at[axis], slider.input.disabled ? "" : figure(100 * at[axis], 1, "cm"));
    });
    this.thrust.show(scale, figure(100 * scale, 0, "%"));
  }

  #drawPlan() {
    const plan = this.#plan;
    plan.clear();
    const { rotors, centre, reach } = this.#airframe;
    const [middle, radius] = [this.#toPoint(centre), this.#discRadius * this.#planScale];
    plan.text("↑ forward", this.#toPoint([reach, 0]), colour("muted"), "center");
    rotors.forEach(({ designed, at, clockwise }, i) => {
      const name = [String(i), ALL].includes(this.#chosen.value) ? "accent" : "grey";
      const hub = this.#toPoint(at);
      plan.circle(this.#toPoint(designed), radius).stroke(colour("grey", 0.7), 1, [3, 3]);
      plan.line([middle, hub], colour("wall"), 3);
      plan.circle(hub, radius).fill(colour("card")).fill(colour(name, 0.22)).stroke(colour(name), 2);
      plan.text(`${i + 1} ${clockwise ? "↻" : "↺"}`, hub, colour("ink"), "center", 13);
    });
    plan.circle(middle, 7).fill(colour("wall"));
  }

  // The craft as designed would stay at the start, and is drawn there faintly.
  #drawFlight() {
    const { rotors, centre, reach, path } = this.#airframe;
    const [stage, end] = [this.#stage, path.at(-1)];
    stage.begin(times(end, 0.5), 1.5 * reach + 0.55 * Math.hypot(...end));
    stage.floor([0, 0, 0], reach / 2, [3, 3]);
    stage.backdrop(path, colour("accent", 0.7), 1.5, [4, 4]);
    const [still, flown] = [{ attitude: UPRIGHT }, this.#frame].map((pose) => (point) => placing(pose)(minus(point, centre)));
    const disc = (hub) => ring(this.#discRadius).map((point) => add(point, hub));
    const hovering = this.#frame.thrusts.map((thrust, i) => thrust / (rotors[i].scale || 1));
    rotors.forEach(({ designed, at }, i) => {
      stage.backdrop(disc(designed).map(still), colour("grey", 0.7), 1, [3, 3]);
      stage.line([centre, at].map(flown), colour("wall"), 4);
      stage.disc(disc(at).map(flown), "accent");
      const lift = rotate(this.#frame.attitude, [0, 0, (0.7 * reach * this.#frame.thrusts[i]) / (Math.max(...hovering) || 1)]);
      stage.arrow(flown(at), lift, "orange", 2);
      stage.label(add(flown(at), add(lift, rotate(this.#frame.attitude, [0, 0, 0.18 * reach]))), String(i + 1), "ink");
    });
    stage.end();
  }
}
