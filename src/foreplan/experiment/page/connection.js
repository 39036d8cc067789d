// Talking to the server. A request is sent again, unchanged, until it is answered: the server stores it only once.

import { wait } from "./dom.js";

const TIMEOUT = 10000;
const PASSING = [408, 429];

export class Refused extends Error {}

/** `onTrouble(true)` is called while the server cannot be reached, and `onTrouble(false)` afterwards. */
export async function request(route, content, onTrouble) {
  const options = content && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(content),
  };
  for (let attempt = 0; ; attempt++) {
    const reply = await send(route, options);
    if (reply) {
      onTrouble(false);
      if (reply.problem) throw new Refused(reply.problem);
      return reply;
    }
    if (attempt > 0) onTrouble(true);
    await wait(Math.min(100 * 2 ** attempt, 3000) * (0.5 + Math.random()));
  }
}

// Only the study's own JSON is an answer. Anything else comes from a proxy, or from a hotel's login page.
async function send(route, options) {
  try {
    const reply = await fetch(`api/${route}`, { ...options, signal: AbortSignal.timeout(TIMEOUT) });
    if (reply.status >= 500 || PASSING.includes(reply.status)) return null;
    const content = await reply.json();
    return reply.ok ? content : { problem: content.problem ?? "failed" };
  } catch {
    return null;
  }
}

/** One value in `localStorage` or `sessionStorage`. `save` says whether the browser allowed it. */
export function slot(storage, ...name) {
  const key = JSON.stringify(["foreplan", location.pathname.replace(/index\.html$/, ""), ...name]);
  return {
    load() {
      try {
        return JSON.parse(window[storage].getItem(key));
      } catch {
        return null;
      }
    },
    save(value) {
      try {
        window[storage].setItem(key, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

/**
 * Join with the token of a resume link, or the one that this browser holds, or a new one. A new token is kept before
 * it is sent, so that no session can exist whose token is lost. Resolves to `{token, view}`.
 */
export async function join(participant, onTrouble) {
  const kept = slot("localStorage", participant);
  const keep = (token) => {
    const fragment = kept.save(token) ? "" : `#resume=${token}`; // without storage, the address must carry it
    history.replaceState(null, "", location.pathname + location.search + fragment);
  };
  const linked = location.hash.match(/^#resume=([0-9a-f]{64})$/)?.[1];
  const tokens = [linked, kept.load()].filter(Boolean);
  if (!tokens.length) {
    const bytes = crypto.getRandomValues(new Uint8Array(32));
    tokens.push(Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""));
    keep(tokens[0]);
  }
  for (;;) {
    const token = tokens.shift();
    try {
      const { view } = await request("join", { participant, token }, onTrouble);
      keep(token);
      return { token, view };
    } catch (error) {
      if (!tokens.length) throw error;
    }
  }
}
