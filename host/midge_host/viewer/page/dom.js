// Small helpers for the page's elements. All text goes in as text.

export const $ = (id) => document.getElementById(id);

export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function setText(element, text) {
  if (element.dataset.text !== text) element.textContent = element.dataset.text = text;
}

export function figure(value, digits, unit = "") {
  if (value === null) return "–";
  const size = Math.abs(value).toFixed(digits);
  return `${value < 0 && Number(size) ? "−" : ""}${size}${unit && unit !== "°" ? " " : ""}${unit}`;
}

export const degrees = (angle) => (angle * 180) / Math.PI;

// Gives the parent that many children, keeping those that it has if they are as many.
export function fill(parent, count, makeChild) {
  if (parent.children.length !== count) parent.replaceChildren(...Array.from({ length: count }, (_, i) => makeChild(i)));
  return [...parent.children];
}

export function showFigures(list, figures) {
  const texts = Object.entries(figures).flat();
  fill(list, texts.length, (i) => make(i % 2 ? "dd" : "dt")).forEach((item, i) => setText(item, texts[i]));
}

// A group of buttons, of which one is pressed.
export class Choices {
  constructor(group, onChoose = (value) => (this.value = value)) {
    this.group = group;
    group.addEventListener("click", (event) => event.target.value && onChoose(event.target.value));
  }

  get value() {
    return this.group.querySelector("[aria-pressed=true]")?.value;
  }

  set value(value) {
    if (value === this.value) return;
    for (const button of this.group.children) button.setAttribute("aria-pressed", button.value === value);
  }
}

// It shows the server's value, except while the user's own is on its way there.
export class Slider {
  #unsent = 0;

  constructor(input, onInput) {
    this.input = input;
    input.addEventListener("input", async () => {
      this.#unsent++;
      await onInput(input.valueAsNumber);
      this.#unsent--;
    });
  }

  show(value, text) {
    if (!this.#unsent && !this.input.matches(":active")) this.input.value = value;
    setText(this.input.nextElementSibling, text);
    this.input.setAttribute("aria-valuetext", text);
  }
}

// Follows a drag with any button. `begin` is given the press, and may return what takes each later place and step.
export function onDrag(element, begin) {
  let follow = null;
  let last;
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary) return;
    element.setPointerCapture(event.pointerId);
    last = placeOf(event);
    follow = begin(last, event);
  });
  element.addEventListener("pointermove", (event) => {
    if (!follow || !event.isPrimary) return;
    const place = placeOf(event);
    follow(place, [place[0] - last[0], place[1] - last[1]]);
    last = place;
  });
  element.addEventListener("lostpointercapture", (event) => event.isPrimary && (follow = null));
}

// In px from the top left corner of the element that has the listener.
export function placeOf(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// `turned` is given px, positive towards the user.
export function onWheel(element, turned) {
  const listener = (event) => {
    event.preventDefault();
    turned(event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33), placeOf(event));
  };
  element.addEventListener("wheel", listener, { passive: false });
}
