// The page: it asks the server for a frame of the chosen view, shows it, and asks again.

import { AirframeView } from "./airframe.js";
import { $, figure, setText } from "./dom.js";
import { DynamicsView } from "./dynamics.js";
import { FilterView } from "./filter.js";
import { Link } from "./link.js";
import { endNotice, notify, reviewNotice } from "./notice.js";
import { forgetColours } from "./paint.js";
import { RoomView } from "./room.js";

const PAUSED_WAIT = 100; // ms between frames while nothing moves
const TOO_SLOW = "This computer cannot keep up with the chosen speed.";

const link = new Link(showConnection);
const kinds = { room: RoomView, filter: FilterView, dynamics: DynamicsView, airframe: AirframeView };
const views = Object.fromEntries(Object.entries(kinds).map(([name, View]) => [name, new View(sender(name))]));
const frames = {}; // the latest of each view
const problems = { connection: null, view: null };
let chosen;
let isAsking = false, isStale = true, askAfter = 0;

// Gives a function that sends a view's commands, and resolves to the answer or to null.
function sender(view) {
  return async (command, fields = {}) => {
    const answer = await link.ask({ view, do: command, ...fields });
    askAfter = 0;
    const text = answer?.refusal ?? answer?.note;
    if (text && view === chosen) notify(text, (frame) => frame.refusals?.[text] !== false);
    else if (!fields.continues) endNotice();
    return answer?.refusal ? null : answer;
  };
}

function showProblem(kind, text) {
  problems[kind] = text;
  const worst = problems.connection ?? problems.view;
  setText($("alert"), worst ?? "");
  $("alert").hidden = !worst;
}

function showConnection(problem) {
  showProblem("connection", problem);
  endNotice();
  document.body.classList.toggle("lost", Boolean(problem));
  for (const part of [document.querySelector("main"), $("playback")]) part.inert = Boolean(problem);
}

function choose() {
  const name = location.hash.slice(1);
  chosen = Object.hasOwn(views, name) ? name : "room";
  for (const anchor of document.querySelectorAll("nav a")) {
    if (anchor.hash === `#${chosen}`) anchor.setAttribute("aria-current", "page");
    else anchor.removeAttribute("aria-current");
  }
  document.title = `${$(chosen).ariaLabel} · midge`;
  showProblem("view", null);
  endNotice();
  reveal();
  [isStale, askAfter] = [true, 0];
}

function reveal() {
  for (const name in views) $(name).hidden = name !== chosen || !frames[name];
  $("waiting").hidden = Boolean(frames[chosen] || problems.view);
}

async function fetchFrame(view) {
  isAsking = true;
  askAfter = performance.now() + PAUSED_WAIT;
  const frame = await link.ask({ view, do: "frame" });
  isAsking = false;
  if (!frame) return;
  if (frame.running) askAfter = 0;
  if (view === chosen) showProblem("view", frame.refusal ?? frame.fault);
  if (view === chosen) reviewNotice(frame);
  if (!frame.refusal) views[view].receive((frames[view] = frame));
  reveal();
  isStale = true;
}

const isSlow = ({ running, speed, pace }) => running && pace < 0.8 * speed;

function showPlayback(frame) {
  const { time, running, speed, pace } = frame;
  setText($("clock"), figure(time, 2, "s") + (isSlow(frame) ? ` at ${figure(pace, 1)}×` : ""));
  $("clock").title = isSlow(frame) ? TOO_SLOW : "Simulated time";
  setText($("run"), running ? "Pause" : "Run");
  if (document.activeElement !== $("speed")) $("speed").value = speed;
}

function animate(now) {
  requestAnimationFrame(animate);
  if (!isAsking && now >= askAfter) fetchFrame(chosen);
  if (!isStale || !frames[chosen]) return;
  isStale = false;
  showPlayback(frames[chosen]);
  views[chosen].draw();
}

function applyTheme() {
  if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
  forgetColours();
  isStale = true;
}

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey));
  if (isBrowsers || !frames[chosen] || problems.connection) return;
  const action = playback[key] ?? views[chosen].keys?.[key];
  const usesSpace = key === " " && event.target.matches("button, select, input[type=checkbox]");
  const usesArrows = key.startsWith("Arrow") && event.target.matches("select, input[type=range]");
  if (!action || usesSpace || usesArrows) return;
  event.preventDefault();
  if (!event.repeat || !" r".includes(key)) action();
}

const send = (command, fields) => sender(chosen)(command, fields);
const playback = {
  " ": () => frames[chosen] && send("run", { on: (frames[chosen].running = !frames[chosen].running) }),
  s: () => send("step"),
  r: () => send("reset"),
};
$("run").onclick = playback[" "];
$("step").onclick = playback.s;
$("reset").onclick = playback.r;
$("clock").onclick = () => frames[chosen] && isSlow(frames[chosen]) && notify(TOO_SLOW, isSlow);
$("speed").onchange = () => send("speed", { speed: Number($("speed").value) });

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = applyTheme;
$("theme").onclick = () => {
  const isDark = localStorage.theme ? localStorage.theme === "dark" : prefersDark.matches;
  localStorage.theme = isDark ? "light" : "dark";
  applyTheme();
};

// A control that was used with a pointer gives the keys back to the view.
let isPointing = false;
addEventListener("pointerdown", () => (isPointing = true), true);
addEventListener("keydown", () => (isPointing = false), true);
addEventListener("click", (event) => isPointing && !event.target.closest("select") && document.activeElement.blur());
$("speed").addEventListener("input", () => isPointing && $("speed").blur());

addEventListener("keydown", onKey);
addEventListener("hashchange", choose);
for (const change of ["resize", "pointermove", "wheel", "keydown", "click"]) addEventListener(change, () => (isStale = true));
applyTheme();
choose();
requestAnimationFrame(animate);
