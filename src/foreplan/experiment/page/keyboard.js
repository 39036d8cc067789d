// The two keys: timed choices, and presses that come too early.

import { wait } from "./dom.js";

const [SHORTEST_REST, LONGEST_REST] = [1000, 3000];

/** The action among `keys` ({action: letter}) that a key press stands for, if any. */
export function actionOf(event, keys) {
  if (event.ctrlKey || event.metaKey || event.altKey) return undefined;
  const typed = (event.key ?? "").toUpperCase();
  // A layout without Latin letters, such as Russian, is understood by the key's place.
  const isKey = (letter) => typed === letter || (!/^[ -~]$/.test(typed) && event.code === `Key${letter}`);
  return Object.keys(keys).find((action) => isKey(keys[action]));
}

/**
 * Listens throughout a round. A press while no choice is open does not count. The presses that follow it were meant for
 * later steps, so they do not count either, until the keys have rested for twice as long as the typist's last pause.
 */
export class Keyboard {
  #opened = Infinity;
  #lastPress = performance.now();
  #restsUntil = 0;
  #early = 0;
  #resolve = null;

  constructor(keys, onEarly) {
    Object.assign(this, { keys, onEarly });
    addEventListener("keydown", this);
  }

  /**
   * Call `show(open)` at the start of a frame, and again whenever keys begin or cease to count. The time is in seconds,
   * from the first such frame to the moment the key went down, both on the browser's monotonic clock.
   */
  async choice(show) {
    for (let onset = null; ; ) {
      await new Promise(requestAnimationFrame);
      const rest = this.#restsUntil - performance.now();
      show(rest <= 0);
      const now = performance.now();
      onset ??= now;
      if (rest <= 0) this.#opened = now;
      const press = await (rest > 0 ? wait(rest) : new Promise((resolve) => (this.#resolve = resolve)));
      if (!press) continue;
      const early_keys = this.#early;
      this.#early = 0;
      return { action: press.action, rt: Math.round((press.time - onset) * 1000) / 1e6, early_keys };
    }
  }

  handleEvent(event) {
    const [action, time] = [actionOf(event, this.keys), event.timeStamp];
    if (!action) return;
    event.preventDefault();
    if (event.repeat) return;
    const counts = time >= this.#opened;
    if (!counts) {
      this.#early += 1;
      this.#restsUntil = time + Math.min(Math.max(2 * (time - this.#lastPress), SHORTEST_REST), LONGEST_REST);
      this.onEarly();
    }
    [this.#opened, this.#lastPress] = [Infinity, time];
    this.#resolve?.(counts && { action, time });
  }

  stop() {
    removeEventListener("keydown", this);
  }
}
