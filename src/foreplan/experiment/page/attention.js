// Counts how often, and for how long, the participant is in another tab or window.

const isAway = () => document.hidden || !document.hasFocus();

export class Attention {
  #leaves = 0;
  #milliseconds = 0;
  #since = null;
  #listening = new AbortController();

  constructor() {
    for (const type of ["blur", "focus", "visibilitychange"]) {
      addEventListener(type, () => this.#note(), { signal: this.#listening.signal });
    }
  }

  /** The absences since the last call, with `away` in seconds. */
  take() {
    this.#note();
    const taken = { tab_leaves: this.#leaves, away: Math.round(this.#milliseconds) / 1000 };
    this.#leaves = this.#milliseconds = 0;
    return taken;
  }

  stop() {
    this.#listening.abort();
  }

  #note() {
    const [now, away] = [performance.now(), isAway()];
    if (this.#since !== null) this.#milliseconds += now - this.#since;
    else if (away) this.#leaves += 1;
    this.#since = away ? now : null;
  }
}
