// The room view: its controls and its panel. floor.js draws the two panes.

import { beginStroke, isDab } from "./brush.js";
import { $, Choices, figure, fill, make, setText, showFigures } from "./dom.js";
import { Cells, drawMap, drawRoom } from "./floor.js";
import { watchGestures } from "./gestures.js";
import { extended } from "./link.js";
import { notify } from "./notice.js";
import { Surface } from "./paint.js";
import { PlanCamera } from "./plan-camera.js";

const PAN = 48; // px for each press of an arrow
const ZOOM = 1.4;
const PANEL_PERIOD = 100; // ms in flight; faster numbers cannot be read
const RANGERS = { front: "Front", left: "Left", right: "Right", sonar: "Sonar", down: "IR down", up: "IR up" };
const LARGEST_FILE = 2_500_000; // bytes; the server's limit for a room is lower
const HELP = {
  auto: "Drag to draw a wall, or along one to rub it out.",
  wall: "Drag to draw a wall.",
  window: "Drag to draw a window, also over a wall.",
  floor: "Drag over walls and windows to rub them out.",
};

const percent = (share) => `${Math.floor(100 * share + 1e-4)}%`; // 100% only when nothing is left

export class RoomView {
  #camera = new PlanCamera();
  #panes = [new Surface($("true-room")), new Surface($("built-map"))];
  #brush = new Choices($("brush"));
  #scene = { trails: [] };
  #panelDue = 0;

  constructor(send) {
    this.send = send;
    const camera = this.#camera;
    this.strategy = new Choices($("strategy"), (strategy) => send("strategy", { strategy }));
    this.keys = {
      a: () => (this.#brush.value = "auto"),
      q: () => (this.#brush.value = "wall"),
      w: () => (this.#brush.value = "window"),
      e: () => (this.#brush.value = "floor"),
      z: () => send("undo"),
      f: () => camera.frame(this.#scene.sheet.bounds),
      ArrowLeft: () => camera.pan([PAN, 0]),
      ArrowRight: () => camera.pan([-PAN, 0]),
      ArrowUp: () => camera.pan([0, PAN]),
      ArrowDown: () => camera.pan([0, -PAN]),
    };
    $("undo").onclick = this.keys.z;
    $("frame").onclick = this.keys.f;
    $("zoom-in").onclick = () => camera.zoom(ZOOM);
    $("zoom-out").onclick = () => camera.zoom(1 / ZOOM);
    $("explore").onclick = () => this.#order("explore");
    $("home").onclick = () => this.#order("home");
    $("correction").onchange = (event) => send("correction", { on: event.target.checked });
    $("load").onclick = () => $("file").click();
    $("file").onchange = (event) => this.#load(event.target);
    $("save").onclick = () => this.#save();
    for (const { canvas } of this.#panes) {
      watchGestures(canvas, camera, {
        click: (place) => this.#click(place),
        beginStroke: (place) => beginStroke(this.#brush.value, this.#scene.blocks, place, send),
      });
    }
  }

  receive({ sheet, map, trails, ...frame }) {
    const scene = Object.assign(this.#scene, frame);
    if (sheet) {
      const isAnother = sheet.identity !== scene.sheet?.identity;
      if (isAnother) this.#camera.frame(sheet.bounds);
      Object.assign(scene, { sheet, blocks: new Cells(sheet) });
      $("undo").disabled = !sheet.strokes;
    }
    if (map) scene.map = new Cells(map);
    scene.trails = extended(scene.trails, trails);
    if (this.corrects !== frame.correction) $("correction").checked = this.corrects = frame.correction;
  }

  draw() {
    const [room, map] = this.#panes;
    for (const pane of this.#panes) pane.clear();
    this.#camera.fit(room.width, room.height);
    drawRoom(room, this.#camera, this.#scene);
    drawMap(map, this.#camera, this.#scene);
    setText($("brush-help"), HELP[this.#brush.value]);
    if (!this.#scene.running || performance.now() > this.#panelDue) {
      this.#showPanel(this.#scene);
      this.#panelDue = performance.now() + PANEL_PERIOD;
    }
  }

  #showPanel({ sheet, state, time, running, height, drift, contacts, mapped, readings, motors, health, strategy }) {
    const { battery, ...ranges } = readings;
    const range = (reading) => (typeof reading === "string" ? reading : figure(reading, 2, "m"));
    setText($("room-name"), sheet.name);
    const [headline, detail = ""] = (time || running ? state : "Press Run to fly").split(/(?<=:)(?= )/);
    [headline, detail].forEach((text, i) => setText($("state").children[i], text));
    setText($("mapped"), `floor ${percent(mapped.floor)}, walls ${percent(mapped.walls)}`);
    showFigures($("flight"), {
      Time: figure(time, 1, "s"),
      Height: figure(height, 2, "m"),
      Drift: figure(drift, 2, "m"),
      Contacts: String(contacts),
    });
    showFigures($("readings"), {
      ...Object.fromEntries(Object.entries(ranges).map(([name, reading]) => [RANGERS[name], range(reading)])),
      Battery: figure(battery, 1, "V"),
    });
    showFigures($("health"), health);
    const makers = [(i) => make("span", "muted", String(i / 3 + 1)), () => make("div", "bar", make("i")), () => make("output")];
    const cells = fill($("motors"), 3 * motors.length, (i) => makers[i % 3](i));
    motors.forEach(({ pulse, share }, i) => {
      cells[3 * i + 1].firstChild.style.transform = `scaleX(${share})`;
      setText(cells[3 * i + 2], figure(pulse, 0, "µs"));
    });
    this.strategy.value = strategy;
  }

  #click(place) {
    const brush = this.#brush.value;
    if (isDab(brush, this.#scene.blocks, place)) this.send("paint", { start: place, end: place, brush });
    else this.#order("go", { place });
  }

  async #order(command, fields) {
    if (!(await this.send(command, fields)) || this.#scene.running) return;
    const { time } = this.#scene;
    notify("The flight is paused. Press Run to see the order carried out.", (frame) => !frame.running && frame.time === time);
  }

  #load(input) {
    const [file] = input.files;
    input.value = ""; // so that choosing the same file again is a change
    if (!file) return;
    if (file.size > LARGEST_FILE) return notify(`${file.name}: the file is too large to be a room`);
    const reader = new FileReader();
    reader.onload = async () => {
      if (await this.send("load", { name: file.name, data: reader.result.split("base64,")[1] ?? "" })) notify(`Loaded ${file.name}.`);
    };
    reader.onerror = () => notify(`${file.name}: the file cannot be read`);
    reader.readAsDataURL(file.slice());
  }

  async #save() {
    const room = await this.send("save");
    if (!room) return;
    const href = URL.createObjectURL(new Blob([room.text], { type: "text/plain" }));
    Object.assign(make("a"), { href, download: room.name }).click();
    URL.revokeObjectURL(href);
  }
}
