// The one passing message. It ends when it stops being true, when the user does something else, or after a while.

import { $, setText } from "./dom.js";

const LONGEST = 7000; // ms

let timer;
let holds = () => true;

// `isTrue` is asked about each later frame.
export function notify(text, isTrue = () => true) {
  setText($("notice"), text);
  $("notice").hidden = false;
  holds = isTrue;
  clearTimeout(timer);
  timer = setTimeout(endNotice, LONGEST);
}

export function reviewNotice(frame) {
  if (!holds(frame)) endNotice();
}

export function endNotice() {
  $("notice").hidden = true;
  holds = () => true;
}
