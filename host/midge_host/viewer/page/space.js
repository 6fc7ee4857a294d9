// Draws shapes in perspective, the farthest first. World axes are east, north, up; quaternions are w, x, y, z.

import { channels, colour } from "./paint.js";

export const add = (a, b) => a.map((part, i) => part + b[i]);
export const times = (a, factor) => a.map((part) => part * factor);
export const minus = (a, b) => add(a, times(b, -1));
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const withLength = (a, length) => times(a, length / (Math.hypot(...a) || 1));

export function rotate([w, ...axis], vector) {
  const twice = times(cross(axis, vector), 2);
  return add(add(vector, times(twice, w)), cross(axis, twice));
}

// Gives the function from a body's axes to the world's.
export const placing = ({ position = [0, 0, 0], attitude }, size = 1) => (point) => add(position, rotate(attitude, times(point, size)));

// A circle about an axis, `height` along it. Its last point is its first.
export function ring(radius, height = 0, axis = 2, sides = 36) {
  return Array.from({ length: sides + 1 }, (_, i) => {
    const parts = [height, radius * Math.cos((2 * Math.PI * i) / sides), radius * Math.sin((2 * Math.PI * i) / sides)];
    return [0, 1, 2].map((part) => parts[(part - axis + 3) % 3]);
  });
}

// The faces between two rings.
export const band = (a, b) => a.slice(1).map((_, i) => [a[i], a[i + 1], b[i + 1], b[i]]);

// The faces of a box about the origin: the two across x, the two across y, and the two across z, each pair's positive first.
export function box(sides) {
  return [0, 1, 2].flatMap((axis) =>
    [1, -1].map((sign) =>
      [[1, 1], [-1, 1], [-1, -1], [1, -1]].map(([u, v]) => sides.map((side, part) => ([sign, u * sign, v][(part - axis + 3) % 3] * side) / 2)),
    ),
  );
}

const LIGHT = withLength([-0.3, -0.5, 0.8], 1);
const DISTANCE = 4; // of the eye, in radii

export class Stage {
  #shapes = [];

  // The eye looks at `centre` from that azimuth, anticlockwise from the south, and that elevation.
  constructor(surface, azimuth, elevation) {
    Object.assign(this, { surface, azimuth, elevation });
  }

  // A ball of that radius about the centre is in view.
  begin(centre, radius) {
    const { surface, azimuth, elevation } = this;
    surface.clear();
    this.right = [Math.cos(azimuth), Math.sin(azimuth), 0];
    this.away = [-Math.sin(azimuth) * Math.cos(elevation), Math.cos(azimuth) * Math.cos(elevation), -Math.sin(elevation)];
    this.up = cross(this.right, this.away);
    this.eye = add(centre, times(this.away, -DISTANCE * radius));
    this.focal = (DISTANCE * Math.min(surface.width, surface.height)) / 2;
  }

  depth = (point) => dot(minus(point, this.eye), this.away);

  project = (point) => {
    const [offset, scale] = [minus(point, this.eye), this.focal / this.depth(point)];
    return [this.surface.width / 2 + dot(offset, this.right) * scale, this.surface.height / 2 - dot(offset, this.up) * scale];
  };

  // Behind all else.
  backdrop(points, style, width, dashes) {
    this.surface.line(points.map(this.project), style, width, dashes);
  }

  // A level grid about a point, of `counts` squares either way along x and y.
  floor(centre, spacing, counts) {
    for (const axis of [0, 1]) {
      for (let i = -counts[axis]; i <= counts[axis]; i++) {
        const ends = [-1, 1].map((sign) => (axis ? [sign * counts[0], i, 0] : [i, sign * counts[1], 0]));
        this.backdrop(ends.map((end) => add(centre, times(end, spacing))), colour("line"));
      }
    }
  }

  line(points, style, width, dashes) {
    this.#queue(points, () => this.backdrop(points, style, width, dashes));
  }

  // A face is seen only from the side on which its corners run anticlockwise.
  face(corners, name) {
    const normal = withLength(cross(minus(corners[2], corners[0]), minus(corners.at(-1), corners[1])), 1);
    if (dot(normal, minus(this.eye, corners[0])) <= 0) return;
    const style = `rgb(${times(channels(name), 0.78 + 0.26 * dot(normal, LIGHT)).join(" ")})`;
    this.#queue(corners, () => {
      this.surface.polygon(corners.map(this.project), style);
      this.surface.stroke(style, 0.75);
    });
  }

  disc(points, name) {
    this.#queue(points, () => {
      this.surface.polygon(points.map(this.project), colour(name, 0.25));
      this.surface.stroke(colour(name), 1.5);
    });
  }

  // In pieces, so that it can pass through a body.
  arrow(start, vector, name, pieces = 8) {
    if (!Math.hypot(...vector)) return;
    const along = (share) => add(start, times(vector, share));
    for (let i = 0; i < pieces; i++) this.line([along((0.95 * i) / pieces), along((0.95 * (i + 1.05)) / pieces)], colour(name), 2.5);
    this.#queue([along(1)], () => {
      const tip = this.project(along(1));
      const [x, y] = withLength(minus(this.project(start), tip), 11);
      this.surface.polygon([tip, add(tip, [x - 0.4 * y, y + 0.4 * x]), add(tip, [x + 0.4 * y, y - 0.4 * x])], colour(name));
    });
  }

  label(point, words, name) {
    this.#shapes.push({ depth: -Infinity, draw: () => this.surface.text(words, this.project(point), colour(name), "center", 12) });
  }

  end() {
    for (const { draw } of this.#shapes.splice(0).sort((a, b) => b.depth - a.depth)) draw();
  }

  #queue(points, draw) {
    this.#shapes.push({ depth: this.depth(times(points.reduce(add), 1 / points.length)), draw });
  }
}
