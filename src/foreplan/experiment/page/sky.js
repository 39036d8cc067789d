// A block's table as a picture: the ring of planets, their routes, the storm and the ship.

import * as art from "./art.js";
import { signed, svg, wait } from "./dom.js";

const RING = 200;
const DOCK = 96;
const FIRST_LEG = 0.6;

export class Sky {
  /** `routes` names the actions whose arrows are drawn (default: all). With `labelled`, planets show their points. */
  constructor(screens, board, at, { routes, labelled } = {}) {
    this.count = board.planets.length;
    this.ship = art.ship();
    this.message = svg("g", { role: "status" });
    this.here = screens.say("planets.here");
    const arrows = board.planets.flatMap(({ flights }, index) =>
      (routes ?? Object.keys(flights)).map((action) =>
        art.arrow(action, this.#place(index + 1), this.#place(flights[action].target), art.PLANET_RADIUS + 26),
      ),
    );
    const planets = board.planets.map(({ value, storm, flights }, index) => {
      const { x, y } = this.#place(index + 1);
      const label = [storm && screens.say("board.storm"), labelled && screens.isolate(signed(value))].filter(Boolean);
      const description = [
        screens.say("planets.place", { place: index + 1 }),
        screens.describe(value),
        ...label,
        screens.say("planets.routes", { move: flights.move.target, jump: flights.jump.target }),
      ].join(". ");
      const data = { "data-value": value, "data-storm": storm, "data-description": description };
      const beside = { x: Math.abs(y) < 1 ? Math.sign(x) * 45 : 0, y: (y < -1 ? -1 : 1) * (storm ? 88 : 68) };
      return svg(
        "g",
        { class: "planet", transform: `translate(${x} ${y})`, role: "img", ...data },
        storm && art.storm(),
        svg("circle", { class: "halo", r: art.PLANET_RADIUS + 7 }),
        art.planet(value, screens.study.planet_values),
        svg("text", { class: "tag", ...beside }, label.join(" · ")),
      );
    });
    const weather = board.noise && [
      ...(board.noise === "high" ? asteroidField() : []),
      svg("text", { class: "tag", y: -300 }, screens.say(`board.noise_${board.noise}`)),
    ];
    const attributes = { class: "sky", viewBox: "-480 -320 960 630", role: "group", "data-noise": board.noise };
    this.element = svg("svg", attributes, weather, arrows, planets, this.ship, this.message);
    this.#dock(at);
  }

  /**
   * Set off for `target` at once, and land where `outcome` (a promise) says. A hit and a miss take equally long, and
   * look the same during the first leg, which also hides the wait for the server.
   */
  async fly(target, outcome, milliseconds) {
    this.message.replaceChildren();
    const [from, to] = [this.#berth(this.at), this.#berth(target)];
    const turn = { x: from.x + (to.x - from.x) * FIRST_LEG, y: from.y + (to.y - from.y) * FIRST_LEG };
    const [result] = await Promise.all([outcome, this.#glide(from, turn, milliseconds * FIRST_LEG)]);
    await this.#glide(turn, this.#berth(result.next_state), milliseconds * (1 - FIRST_LEG));
    this.#dock(result.next_state);
    return result;
  }

  announce(reward, remark) {
    this.message.replaceChildren(
      svg("text", { class: "tag change" }, signed(reward)),
      svg("text", { class: "tag", y: 38 }, remark),
    );
  }

  #place(planet) {
    const angle = (2 * Math.PI * (planet - 1)) / this.count - Math.PI;
    return { x: RING * Math.cos(angle), y: RING * Math.sin(angle) };
  }

  #berth(planet) {
    const { x, y } = this.#place(planet);
    return { x: x + Math.sign(x) * DOCK, y };
  }

  #dock(planet) {
    this.at = planet;
    this.ship.dataset.planet = planet;
    this.ship.style.transform = pose(this.#berth(planet), 0);
    for (const [index, element] of this.element.querySelectorAll(".planet").entries()) {
      const here = element.classList.toggle("here", index + 1 === planet);
      element.setAttribute("aria-label", element.dataset.description + (here ? `. ${this.here}` : ""));
    }
  }

  // The timer decides when a leg is over, because an animation's end is not reported in a hidden tab.
  async #glide(from, to, duration) {
    const heading = Math.atan2(to.y - from.y, to.x - from.x) + Math.PI / 2;
    this.ship.style.transform = pose(to, heading);
    const animation = this.ship.animate({ transform: [pose(from, heading), pose(to, heading)] }, duration);
    await wait(duration);
    animation.cancel();
  }
}

const pose = ({ x, y }, heading) => `translate(${x}px, ${y}px) rotate(${heading}rad)`;

/** Rocks on both sides of the ring, the same in every block. */
function asteroidField() {
  return Array.from({ length: 90 }, (_, index) => {
    const [across, down] = [(index * 0.7549) % 1, (index * 0.5698) % 1];
    return art.rock((index % 2 ? 1 : -1) * (345 + 120 * across), 560 * down - 270, index);
  });
}
