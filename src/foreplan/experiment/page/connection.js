// Talking to the server. A request is sent again, unchanged, until it is answered: the server stores it only once.

import { wait } from "./dom.js";

const PATIENCE = 1500;
const TIMEOUT = 10000;
const PASSING = [408, 429];

export class Refused extends Error {}

/** While the answer is overdue, the page says so. */
export async function request(route, content) {
  const options = content && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(content),
  };
  const banner = document.querySelector("#offline");
  const overdue = setTimeout(() => (banner.hidden = false), PATIENCE);
  for (let attempt = 0; ; attempt++) {
    const reply = await send(route, options);
    if (reply) {
      clearTimeout(overdue);
      banner.hidden = true;
      if (reply.problem) throw new Refused(reply.problem);
      return reply;
    }
    await wait(Math.min(100 * 2 ** attempt, 3000) * (0.5 + Math.random()));
  }
}

// Only the study's own JSON is an answer. Anything else comes from a proxy, or from a hotel's login page.
async function send(route, options) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), TIMEOUT);
  try {
    const reply = await fetch(`api/${route}`, { ...options, signal: controller.signal });
    if (reply.status >= 500 || PASSING.includes(reply.status)) return null;
    const content = await reply.json();
    return reply.ok ? content : { problem: content.problem ?? "failed" };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}
