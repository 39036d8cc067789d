// One participant's session, and what the browser keeps of it so that closing the tab loses nothing.

import { Attention } from "./attention.js";
import { Refused, request } from "./connection.js";

const PARTS = ["token", "unsent", "draft", "absences", "tab"];

export class Session {
  /** What the server last asked the page to show. */
  view = null;
  #stopped = false;

  constructor(participant, session) {
    this.caller = { participant, session };
    const anySpelling = participant.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}_@-]+$/u, "");
    this.kept = Object.fromEntries(PARTS.map((part) => [part, slot(anySpelling, session, part)]));
    this.attention = new Attention(this.kept.absences);
  }

  /** Call `giveWay` once the session is opened in another tab. From then on, this one sends nothing. */
  claimTab(giveWay) {
    this.kept.tab.save(Math.random());
    addEventListener("storage", (event) => {
      if (event.key !== this.kept.tab.key || this.#stopped) return;
      this.#stop();
      giveWay();
    });
  }

  /**
   * Join with the token of a resume link, or one that this browser holds, or a new one. It is kept before any response
   * is sent, so that no session can exist whose token is lost.
   */
  async join() {
    const unsent = this.kept.unsent.load();
    if (unsent) await this.#send(unsent).catch(() => {}); // if it is refused, joining tells where things stand
    const linked = location.hash.match(/^#resume=([0-9a-f]{64})$/)?.[1];
    const ofFirstFormat = slot(this.caller.participant).load();
    const tokens = [linked, this.kept.token.load(), ofFirstFormat].filter(Boolean);
    for (this.view = null; !this.view; ) {
      this.caller.token = tokens.shift() ?? newToken();
      try {
        ({ view: this.view } = await request("join", this.caller));
      } catch (error) {
        if (!(error instanceof Refused && tokens.length)) throw error;
      }
    }
    if (!this.view.number) this.kept.draft.save(null);
    const { token } = this.caller;
    const fragment = this.kept.token.save(token) ? "" : `#resume=${token}`; // without storage, the address carries it
    history.replaceState(null, "", location.pathname + location.search + fragment);
  }

  /** Resolves to the response's result, once it is stored. */
  async respond(content) {
    if (this.#stopped) return new Promise(() => {});
    const { number, version } = this.view;
    const reply = await this.#send({ ...this.caller, number, version, ...content, ...this.attention.take() });
    this.view = reply.view;
    return reply.result;
  }

  /** The unsent answers to the current form. */
  get draft() {
    const [{ number }, { draft }] = [this.view, this.kept];
    return { load: () => draft.load()?.[number], save: (answers) => draft.save({ [number]: answers }) };
  }

  /** Leave nothing of the session in this browser. */
  forget() {
    this.#stop();
    for (const part of [...Object.values(this.kept), slot(this.caller.participant)]) part.save(null);
  }

  #stop() {
    this.#stopped = true;
    this.attention.stop();
  }

  async #send(response) {
    this.kept.unsent.save(response);
    try {
      const reply = await request("respond", response);
      this.kept.draft.save(null);
      return reply;
    } finally {
      this.kept.unsent.save(null);
    }
  }
}

const newToken = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** One value in `localStorage`. Saving null removes it, and `save` says whether the browser allowed it. */
function slot(...name) {
  const key = JSON.stringify(["foreplan", location.pathname.replace(/index\.html$/, ""), ...name]);
  return {
    key,
    load() {
      try {
        return JSON.parse(localStorage.getItem(key));
      } catch {
        return null;
      }
    },
    save(value) {
      try {
        if (value === null) localStorage.removeItem(key);
        else localStorage.setItem(key, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}
