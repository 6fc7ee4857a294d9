// The Kalman gain as shaded cells, and the value of the one that is pointed at or tapped.

import { $, make, setText } from "./dom.js";

const STATES = ["Position", "Rotation", "Velocity", "Angular velocity", "Force", "Torque"];
const READINGS = ["Position", "Rotation", "Angular velocity", "Accel."];
const DECADES = 4; // of the scale, below 1
const SHADES = { zero: [10, 14, 19], positive: [110, 231, 255], negative: [255, 176, 92] }; // the same in both themes

export class Gain {
  #cells = makeCells();
  #values = [];
  #chosen = null;

  constructor() {
    const decades = Array.from({ length: DECADES + 1 }, (_, i) => 10 ** -i);
    $("ramp").style.background = `linear-gradient(90deg, ${[...decades.map((size) => -size), ...decades.toReversed()].map(shade)})`;
    // A finger leaves as it lifts, so its choice stands until it touches something else.
    addEventListener("pointerover", ({ target }) => target.matches("#gain .block") || this.#choose(target));
    $("gain").addEventListener("click", ({ target }) => target.matches("i") && this.#choose(target));
  }

  show(gain) {
    this.#values = gain.flat();
    this.#values.forEach((value, i) => (this.#cells[i].style.backgroundColor = shade(value)));
    this.#showValue();
  }

  #choose(element) {
    this.#chosen?.classList.remove("chosen");
    this.#chosen = this.#cells.includes(element) ? element : null;
    this.#chosen?.classList.add("chosen");
    if (this.#chosen) $("gain-value").style.top = `${element.offsetTop}px`;
    this.#showValue();
  }

  #showValue() {
    $("gain-value").hidden = !this.#chosen;
    if (!this.#chosen) return;
    const value = this.#values[this.#cells.indexOf(this.#chosen)];
    setText($("gain-value"), `${this.#chosen.dataset.name}: ${value?.toPrecision(3).replace(/^-/, "−") ?? "–"}`);
  }
}

function shade(value) {
  const strength = Math.min(Math.max(1 + Math.log10(Math.abs(value)) / DECADES, 0), 1) ** 1.6;
  const full = value < 0 ? SHADES.negative : SHADES.positive;
  return `rgb(${SHADES.zero.map((dark, i) => Math.round(dark + strength * (full[i] - dark))).join(" ")})`;
}

// Row by row.
function makeCells() {
  const cells = [];
  $("gain").append(make("span"), ...READINGS.map((name) => make("span", "across", name)));
  STATES.forEach((state, down) => {
    $("gain").append(make("span", "down", state));
    READINGS.forEach((reading, across) => {
      const block = $("gain").appendChild(make("div", "block"));
      for (let i = 0; i < 9; i++) {
        const [row, column, cell] = [Math.floor(i / 3), i % 3, block.appendChild(make("i"))];
        cells[(3 * down + row) * 12 + 3 * across + column] = cell;
        cell.dataset.name = `${state} ${"xyz"[row]} from ${reading.toLowerCase()} ${"xyz"[column]}`;
      }
    });
  });
  return cells;
}
