// Canvases, and the theme's colours for them.

const colours = new Map();

export let themeEdition = 0;

export function forgetColours() {
  colours.clear();
  themeEdition++;
}

// The red, green and blue of one of theme.css's colours.
export function channels(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(probe).color.match(/[\d.]+/g).slice(0, 3).map(Number));
    probe.remove();
  }
  return colours.get(name);
}

export const colour = (name, alpha = 1) => `rgb(${channels(name).join(" ")} / ${alpha})`;

// A canvas that is drawn on in CSS px.
export class Surface {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d", { alpha: false });
  }

  clear() {
    const { canvas, context } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.fillStyle = colour("card");
    context.fillRect(0, 0, this.width + 1, this.height + 1);
    context.lineJoin = "round";
  }

  line(points, style, width = 1, dashes = []) {
    this.#trace(points);
    this.stroke(style, width, dashes);
  }

  polygon(points, style) {
    this.#trace(points);
    this.context.closePath();
    this.fill(style);
  }

  // Leaves the outline for `fill` and `stroke`.
  circle([x, y], radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    return this;
  }

  fill(style) {
    this.context.fillStyle = style;
    this.context.fill();
    return this;
  }

  stroke(style, width = 1, dashes = []) {
    Object.assign(this.context, { strokeStyle: style, lineWidth: width });
    this.context.setLineDash(dashes);
    this.context.stroke();
    return this;
  }

  text(words, [x, y], style, align = "left", size = 11) {
    const font = `${size}px system-ui, sans-serif`;
    Object.assign(this.context, { fillStyle: style, textAlign: align, textBaseline: "middle", font });
    this.context.fillText(words, x, y);
  }

  #trace(points) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
  }
}
