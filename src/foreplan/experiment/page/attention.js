// Counts how often, and for how long, the participant is in another tab or window.

const isAway = () => document.hidden || !document.hasFocus();
const EVENTS = ["blur", "focus", "visibilitychange"];

export class Attention {
  #since = null;

  /** `kept`, if given, has `load()` and `save(value)`, and carries the count over a reload. */
  constructor(kept = null) {
    this.kept = kept;
    this.count = kept?.load() ?? { leaves: 0, milliseconds: 0 };
    // Reloading hides the page too, but is over before the page returns or this timer fires.
    this.timer = setInterval(() => this.#since !== null && this.#keep(), 1000);
    for (const type of EVENTS) addEventListener(type, this);
  }

  handleEvent() {
    if (isAway()) this.#note();
    else if (this.#since !== null) this.#keep();
  }

  /** The absences since the last call, with `away` in seconds. */
  take() {
    this.#note();
    const { leaves, milliseconds } = this.count;
    this.count = { leaves: 0, milliseconds: 0 };
    this.kept?.save(null);
    return { tab_leaves: leaves, away: Math.round(milliseconds) / 1000 };
  }

  stop() {
    clearInterval(this.timer);
    for (const type of EVENTS) removeEventListener(type, this);
  }

  #keep() {
    this.#note();
    this.kept?.save(this.count);
  }

  #note() {
    const [now, away] = [performance.now(), isAway()];
    if (this.#since !== null) this.count.milliseconds += now - this.#since;
    else if (away) this.count.leaves += 1;
    this.#since = away ? now : null;
  }
}
