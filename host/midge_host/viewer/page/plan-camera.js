// A view from above, with north up. Places are in m, and points in px from a pane's top left corner.

const MARGIN = 34; // px around what is framed
const SCALES = [1, 600]; // px a metre
const FARTHEST = 400; // m from the origin

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class PlanCamera {
  centre = [0, 0];
  scale = 50;
  #size = [1, 1];
  #framed = null; // the corners that stay in view, until the user moves it

  frame(corners) {
    this.#framed = corners;
  }

  // Call it before drawing.
  fit(width, height) {
    this.#size = [width, height];
    if (!this.#framed) return;
    const [low, high] = this.#framed;
    this.centre = low.map((end, axis) => (end + high[axis]) / 2);
    const scales = this.#size.map((side, axis) => (side - 2 * MARGIN) / Math.max(high[axis] - low[axis], 2));
    this.scale = clamp(Math.min(...scales), ...SCALES);
  }

  toPoint = ([x, y]) => [this.#size[0] / 2 + (x - this.centre[0]) * this.scale, this.#size[1] / 2 - (y - this.centre[1]) * this.scale];

  toPlace = ([x, y]) => [this.centre[0] + (x - this.#size[0] / 2) / this.scale, this.centre[1] - (y - this.#size[1] / 2) / this.scale];

  // Moves the picture by that many px.
  pan([x, y]) {
    this.#framed = null;
    this.centre = [this.centre[0] - x / this.scale, this.centre[1] + y / this.scale].map((part) => clamp(part, -FARTHEST, FARTHEST));
  }

  zoom(factor, about = this.#size.map((side) => side / 2)) {
    const held = this.toPlace(about);
    this.scale = clamp(this.scale * factor, ...SCALES);
    this.pan(this.toPoint(held).map((part, axis) => about[axis] - part));
  }
}
