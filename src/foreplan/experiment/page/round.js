// Play one block, from whichever step it has reached.

import { arrow } from "./art.js";
import { html, rounded, svg, wait } from "./dom.js";
import { Keyboard } from "./keyboard.js";
import { Sky } from "./sky.js";

/** `decide({action, rt, early_keys}, planet)` promises the flight's `{next_state, reward}`. */
export async function playRound(screens, view, decide) {
  const { board, practice, place, total } = view;
  const { flight_ms, full_bar } = screens.study;
  const sky = new Sky(screens, board, view.planet, { labelled: practice });
  const [score, level, flights] = [html("div"), html("div"), html("div", { class: "flights" })];
  const words = (name, values) => screens.line("bdi", screens.say(name, values));
  const early = screens.line("p", screens.say("board.early"), { class: "early", role: "alert", hidden: true });
  const round = html(
    "div",
    { class: "round" },
    html(
      "header",
      {},
      html("div", {}, words(practice ? "board.practice" : "board.block", { block: place, total })),
      html("div", { class: "score" }, score, html("div", { class: "bar" }, level)),
      flights,
    ),
    sky.element,
    keyLegend(screens, board.planets[0].flights),
    early,
  );

  let { points } = view;
  function tally(step) {
    score.replaceChildren(words("board.points", { points: rounded(points) }));
    level.style.width = `${Math.min(Math.max(points / full_bar[practice ? "practice" : "main"], 0), 1) * 100}%`;
    const left = board.steps - step + 1;
    flights.replaceChildren(words("board.flights", { left }), ` ${"●".repeat(Math.min(left, 10))}`);
  }

  const keyboard = new Keyboard(screens.keys, () => (early.hidden = false));
  try {
    screens.show("blank");
    await wait(flight_ms / 2);
    for (let step = view.step; step <= board.steps; step++) {
      const choice = await keyboard.choice((open) => {
        tally(step);
        if (!round.parentNode) screens.show(practice ? "practice-round" : "round", round);
        if (open) Object.assign(round.dataset, { place, awaiting: step });
        else delete round.dataset.awaiting;
      });
      delete round.dataset.awaiting;
      early.hidden = true;
      const { target } = board.planets[sky.at - 1].flights[choice.action];
      const { next_state, reward } = await sky.fly(target, decide(choice, sky.at), flight_ms);
      points += reward;
      sky.announce(reward, next_state !== target && screens.say("board.missed"));
      tally(step + 1);
    }
    await wait(flight_ms);
  } finally {
    keyboard.stop();
  }
}

function keyLegend(screens, flights) {
  const entries = Object.entries(flights).map(([action, { cost }]) => {
    const price = cost > 0 ? ` (${screens.say("board.cost", { cost: rounded(cost) })})` : "";
    return html(
      "div",
      { "data-action": action },
      html("kbd", {}, screens.keys[action]),
      screens.line("span", screens.say(`board.${action}`) + price),
      svg("svg", { viewBox: "0 -10 60 20", "aria-hidden": "true" }, arrow(action, { x: 0, y: 0 }, { x: 60, y: 0 }, 0)),
    );
  });
  return html("footer", {}, screens.keys.move === screens.study.keys[0] ? entries : entries.reverse());
}
