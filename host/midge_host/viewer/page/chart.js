// Lines against time.

import { figure } from "./dom.js";
import { colour } from "./paint.js";

const LEFT = 38, RIGHT = 4, TOP = 8, BOTTOM = 18; // px

// `lines` has a value for each time under each colour's name. The scale reaches at least to `least` and `most`.
export function drawChart(surface, { times, lines, span, least, most, now }) {
  surface.clear();
  const values = Object.values(lines).flat();
  const [low, high] = [-roundUp(-Math.min(least, ...values)), roundUp(Math.max(most, ...values))];
  const across = (time) => LEFT + ((time - span[0]) / (span[1] - span[0])) * (surface.width - LEFT - RIGHT);
  const down = (value) => TOP + ((high - value) / (high - low)) * (surface.height - TOP - BOTTOM);
  for (const level of new Set([low, 0, high])) {
    surface.line(span.map((time) => [across(time), down(level)]), colour("line"));
    const isCrowded = level === 0 && [low, high].some((end) => end !== 0 && Math.abs(down(end) - down(0)) < 12);
    if (!isCrowded) surface.text(figure(level, level % 1 ? 1 : 0), [LEFT - 6, down(level)], colour("muted"), "right");
  }
  span.forEach((time, i) => surface.text(figure(time, 1, "s"), [across(time), surface.height - 6], colour("muted"), i ? "right" : "left"));
  if (now !== undefined) surface.line([low, high].map((value) => [across(now), down(value)]), colour("muted"), 1, [3, 3]);
  for (const [name, line] of Object.entries(lines)) {
    surface.line(line.map((value, i) => [across(times[i]), down(value)]), colour(name), 1.75);
  }
}

function roundUp(value) {
  if (value <= 0) return 0;
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 5, 10].map((step) => step * power).find((round) => round >= value * (1 - 1e-9));
}
