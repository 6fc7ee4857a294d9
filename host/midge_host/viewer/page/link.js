// The connection to the server, which answers each message in turn.

const RETRY = 1000; // ms
const PATIENCE = 3000; // ms
const TOO_MANY_TABS = 1013;
const LOST = "The server is not answering, so this picture is frozen. Start midge view again, and the page will reconnect.";

export class Link {
  #socket;
  #waiting = [];
  #isStalled = false;

  // `onChange` is told what is wrong, or null once connected.
  constructor(onChange) {
    this.onChange = onChange;
    this.#connect();
    this.#watch();
  }

  // Resolves to null if the server is lost.
  ask(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return Promise.resolve(null);
    this.#socket.send(JSON.stringify(message));
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #connect() {
    this.#socket = new WebSocket(`ws://${location.host}/socket`);
    this.#socket.onopen = () => this.onChange(null);
    this.#socket.onmessage = (event) => {
      this.#setStalled(false);
      this.#waiting.shift()(JSON.parse(event.data));
    };
    this.#socket.onclose = (event) => {
      for (const resolve of this.#waiting.splice(0)) resolve(null);
      this.onChange(event.code === TOO_MANY_TABS ? "The viewer is open in too many tabs. Close some, and this one will connect." : LOST);
      setTimeout(() => this.#connect(), RETRY);
    };
  }

  // A suspended server or a stalled tunnel closes nothing. One that is only compiling still serves its files.
  async #watch() {
    for (;;) {
      const [oldest] = this.#waiting;
      const isLate = () => this.#waiting.includes(oldest);
      await new Promise((done) => setTimeout(done, RETRY));
      if (!isLate()) continue;
      const isServing = await fetch("/", { method: "HEAD", signal: AbortSignal.timeout(PATIENCE) }).then(() => true, () => false);
      if (isLate()) this.#setStalled(!isServing);
    }
  }

  #setStalled(isStalled) {
    if (isStalled !== this.#isStalled) this.onChange(isStalled ? LOST : null);
    this.#isStalled = isStalled;
  }
}

// The server sends of a history only what is new, and how long it should then be.
export function extended(history, { added, length }) {
  return history.concat(added).slice(history.length + added.length - length);
}

// For a drag: one message is on its way at a time, and what comes meanwhile is merged into the next.
export function paced(send, merge = (older, newer) => newer) {
  let next = null;
  let isBusy = false;
  return async (value) => {
    next = next === null ? value : merge(next, value);
    if (isBusy) return;
    isBusy = true;
    while (next !== null) {
      const sending = next;
      next = null;
      await send(sending);
    }
    isBusy = false;
  };
}
