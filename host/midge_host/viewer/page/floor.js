// Draws the room view's two panes: the true room, and the map that the vehicle has built.

import { channels, colour, themeEdition } from "./paint.js";

// The colour and opacity of each kind of cell, by the server's numbers.
const BLOCKS = [null, ["wall", 1], ["glass", 1]];
const FAINT_BLOCKS = [null, ["red", 0.16], ["red", 0.16]];
const MAP_FLOOR = [null, ["free", 1], null, null];
const MAP_WALLS = [null, null, ["wall", 1], ["glass", 1]];

const FRESH = 120; // points of a trail

// A grid of the server's, in rows from the south.
export class Cells {
  #pictures = new Map();
  #theme;

  constructor({ corner, size, columns, cells }) {
    const text = atob(cells);
    this.kinds = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    Object.assign(this, { corner, size, columns, rows: text.length / columns });
    this.farCorner = [corner[0] + this.columns * size, corner[1] + this.rows * size];
  }

  at(place) {
    const [column, row] = place.map((part, axis) => Math.floor((part - this.corner[axis]) / this.size));
    return column >= 0 && column < this.columns ? (this.kinds[row * this.columns + column] ?? 0) : 0;
  }

  centre(place) {
    return place.map((part, axis) => this.corner[axis] + (Math.floor((part - this.corner[axis]) / this.size) + 0.5) * this.size);
  }

  draw({ context }, camera, palette) {
    if (this.#theme !== themeEdition) this.#pictures.clear();
    this.#theme = themeEdition;
    if (!this.#pictures.has(palette)) this.#pictures.set(palette, this.#picture(palette));
    const { picture, west, north, width, height } = this.#pictures.get(palette);
    const [left, top] = camera.toPoint([this.corner[0] + west * this.size, this.farCorner[1] - north * this.size]);
    const side = this.size * camera.scale;
    context.imageSmoothingEnabled = side < 1;
    if (width > 0) context.drawImage(picture, west, north, width, height, left, top, width * side, height * side);
  }

  // With the box of cells that have ink, since blending the empty ones too costs frames.
  #picture(palette) {
    const { columns, rows, kinds } = this;
    const image = new ImageData(columns, rows);
    const pixels = new Uint32Array(image.data.buffer);
    const bytes = palette.flatMap((entry) => (entry ? [...channels(entry[0]), 255 * entry[1]] : [0, 0, 0, 0]));
    const inks = new Uint32Array(Uint8Array.from(bytes).buffer);
    let [west, north, east, south] = [columns, rows, 0, 0];
    for (let line = 0; line < rows; line++) {
      for (let column = 0; column < columns; column++) {
        const ink = inks[kinds[(rows - 1 - line) * columns + column]];
        if (!ink) continue;
        pixels[line * columns + column] = ink;
        west = Math.min(west, column);
        east = Math.max(east, column + 1);
        north = Math.min(north, line);
        south = line + 1;
      }
    }
    const picture = new OffscreenCanvas(columns, rows);
    picture.getContext("2d").putImageData(image, 0, 0);
    return { picture, west, north, width: east - west, height: south - north };
  }
}

export function drawRoom(surface, camera, scene) {
  drawGrid(surface, camera, scene.blocks);
  scene.blocks.draw(surface, camera, BLOCKS);
  drawFurniture(surface, camera, scene, 1);
  drawTracks(surface, camera, scene);
  for (const beam of Object.values(scene.beams)) drawBeam(surface, camera, scene.true, beam);
  drawCraft(surface, camera, scene, scene.true, "red");
  drawOutline(surface, camera, scene, scene.believed, "green");
  drawRuler(surface, camera);
}

// The true walls show faintly under the map's, so that drift can be seen.
export function drawMap(surface, camera, scene) {
  scene.map.draw(surface, camera, MAP_FLOOR);
  drawGrid(surface, camera, scene.map);
  scene.blocks.draw(surface, camera, FAINT_BLOCKS);
  drawFurniture(surface, camera, scene, 0.3);
  scene.map.draw(surface, camera, MAP_WALLS);
  drawTracks(surface, camera, scene);
  drawCraft(surface, camera, scene, scene.believed, "green");
  drawOutline(surface, camera, scene, scene.true, "red");
}

function drawFurniture(surface, { toPoint, scale }, { sheet, people }, opacity) {
  const { tops, poles, legs, walks, poleRadius, personRadius } = sheet.furniture;
  for (const [west, south, east, north] of tops) {
    surface.polygon([[west, south], [east, south], [east, north], [west, north]].map(toPoint), colour("orange", 0.25 * opacity));
  }
  for (const place of [...poles, ...legs]) surface.circle(toPoint(place), Math.max(poleRadius * scale, 2)).fill(colour("wall", opacity));
  for (const walk of walks) surface.line(walk.map(toPoint), colour("yellow", 0.6 * opacity), 1.5, [2, 4]);
  for (const place of people) surface.circle(toPoint(place), personRadius * scale).fill(colour("yellow", opacity));
}

function drawGrid(surface, camera, { corner, farCorner }) {
  const spacing = camera.scale > 12 ? 1 : 10; // m
  const [left, bottom] = camera.toPoint(corner), [right, top] = camera.toPoint(farCorner);
  const { context } = surface;
  context.fillStyle = colour("grey", 0.16);
  for (let x = Math.ceil(corner[0] / spacing) * spacing; x <= farCorner[0]; x += spacing) {
    context.fillRect(Math.round(camera.toPoint([x, 0])[0]), top, 1, bottom - top);
  }
  for (let y = Math.ceil(corner[1] / spacing) * spacing; y <= farCorner[1]; y += spacing) {
    context.fillRect(left, Math.round(camera.toPoint([0, y])[1]), right - left, 1);
  }
}

function drawRuler(surface, camera) {
  const length = [0.1, 0.5, 1, 5, 10, 50].find((metres) => metres * camera.scale >= 24);
  const [y, end] = [surface.height - 12, 14 + length * camera.scale];
  surface.line([[14, y - 4], [14, y], [end, y], [end, y - 4]], colour("muted"));
  surface.text(`${length} m`, [end + 6, y - 2], colour("muted"));
}

function drawTracks(surface, { toPoint }, { trails, route, goal, sheet, believed, true: truth }) {
  surface.circle(toPoint(sheet.start), 7).fill(colour("well"));
  surface.text("S", toPoint(sheet.start), colour("muted"), "center", 10);
  drawTrail(surface, [...trails, truth].map(toPoint), "red");
  drawTrail(surface, [...trails.map((point) => point.slice(2)), believed].map(toPoint), "green");
  if (route.length) surface.line([believed, ...route].map(toPoint), colour("violet"), 2.5, [6, 4]);
  if (goal) surface.circle(toPoint(goal), 8).stroke(colour("violet"), 2).circle(toPoint(goal), 3).fill(colour("violet"));
}

// The older part is one pixel wide, which is many times faster to draw.
function drawTrail(surface, points, name) {
  surface.line(points.slice(0, 1 - FRESH), colour(name, 0.55), 1 / devicePixelRatio);
  surface.line(points.slice(-FRESH), colour(name, 0.85), 1.5);
}

// One with no echo is dashed, and as long as the sensor's reach.
function drawBeam(surface, camera, [x, y], { end, echo, spread }) {
  const from = camera.toPoint([x, y]), to = camera.toPoint([x + end[0], y + end[1]]);
  if (spread) {
    const [bearing, length] = [Math.atan2(-end[1], end[0]), Math.hypot(...end) * camera.scale];
    const arc = () => surface.context.arc(...from, length, bearing - spread, bearing + spread);
    surface.context.beginPath();
    surface.context.moveTo(...from);
    arc();
    surface.fill(colour("blue", echo ? 0.3 : 0.14)).context.beginPath();
    arc();
    if (echo) surface.stroke(colour("blue"), 2.5);
  } else {
    surface.line([from, to], colour("orange", echo ? 1 : 0.55), 1.5, echo ? [] : [4, 4]);
    if (echo) surface.circle(to, 3).fill(colour("orange"));
  }
}

// A place `ahead` and to the `left` of the craft, in its radii.
function onCraft(camera, radius, [x, y, heading], ahead, left) {
  const [cosine, sine] = [Math.cos(heading) * radius, Math.sin(heading) * radius];
  return camera.toPoint([x + ahead * cosine - left * sine, y + ahead * sine + left * cosine]);
}

function drawCraft(surface, camera, { radius, motors }, pose, name) {
  const at = (ahead, left) => onCraft(camera, radius, pose, ahead, left);
  const rotor = 0.62 * Math.sin(Math.PI / motors.length) * 0.8 * radius * camera.scale;
  motors.forEach((_, i) => {
    const angle = ((i + 0.5) / motors.length) * 2 * Math.PI;
    const hub = at(0.6 * Math.cos(angle), 0.6 * Math.sin(angle));
    surface.line([at(0, 0), hub], colour(name), 2);
    surface.circle(hub, rotor).fill(colour(name, 0.25)).stroke(colour(name), 1.25);
  });
  surface.polygon([at(0.55, 0), at(-0.25, 0.25), at(-0.25, -0.25)], colour(name));
}

function drawOutline(surface, camera, { radius }, pose, name) {
  const at = (ahead, left) => onCraft(camera, radius, pose, ahead, left);
  surface.circle(at(0, 0), Math.max(radius * camera.scale, 3)).stroke(colour(name), 1.5);
  surface.polygon([at(1.3, 0), at(1, 0.17), at(1, -0.17)], colour(name));
}
