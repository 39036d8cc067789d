// The artwork. Planets differ in their marks and in lightness, so colour is never needed to tell them apart.

import { signed, svg } from "./dom.js";

export const PLANET_RADIUS = 44;
const DARK = "#10162b";
const LIGHT = "#f2f4fa";
const CRYSTAL = "M0-23 13-6 0 23-13-6Z";
const BOLT = "M7-25-12 4-2 4-7 25 12-6 2-6Z";

// From the worst planet to the best.
const KINDS = [
  { fill: "#2a0f1e", ink: LIGHT, mark: BOLT, places: [-14, 14] },
  { fill: "#8a3324", ink: LIGHT, mark: BOLT, places: [0] },
  { fill: "#868b96", places: [] },
  { fill: "#7fc8f0", ink: DARK, mark: CRYSTAL, places: [0] },
  { fill: "#fff3c4", ink: DARK, mark: CRYSTAL, places: [-16, 16] },
];

/** A planet worth `value`. One that is not among the five `values` has its number for a mark. */
export function planet(value, values) {
  const kind = KINDS[values.indexOf(value)];
  return svg(
    "g",
    {},
    svg("circle", { r: PLANET_RADIUS, fill: kind?.fill ?? "#39456e", stroke: LIGHT, "stroke-width": 2 }),
    svg("path", { d: "M31-31A44 44 0 0 1-31 31 62 62 0 0 0 31-31Z", opacity: 0.16 }),
    kind
      ? kind.places.map((x) => svg("path", { d: kind.mark, fill: kind.ink, transform: `translate(${x} 0)` }))
      : svg("text", {}, signed(value)),
  );
}

export const portrait = (value, values, description) =>
  svg("svg", { class: "portrait", viewBox: "-48 -48 96 96", role: "img", "aria-label": description }, planet(value, values));

export function rock(x, y, seed) {
  const transform = `translate(${x} ${y}) rotate(${seed * 83}) scale(${0.8 + ((seed * 7) % 5) / 8})`;
  return svg("path", { d: "M-8-3-3-8 5-7 9 0 4 8-5 6Z", fill: "#c9b8a0", stroke: DARK, "stroke-width": 1.5, transform });
}

/** A belt of rocks around a planet. */
export function storm() {
  const rocks = Array.from({ length: 18 }, (_, index) => {
    const [angle, radius] = [(index * Math.PI) / 9, 57 + (index % 2) * 7];
    return rock(radius * Math.cos(angle), radius * Math.sin(angle), index);
  });
  return svg("g", {}, svg("circle", { r: 60, fill: "none", stroke: "#c9b8a0", "stroke-width": 26, opacity: 0.25 }), rocks);
}

export const ship = () =>
  svg(
    "g",
    { class: "ship", stroke: DARK, "stroke-width": 2 },
    svg("path", { d: "M-6 20 0 34 6 20Z", fill: "#ffb347" }),
    svg("path", { d: "M-10 2-21 24-8 18H8L21 24 10 2Z", fill: "#7fc8f0" }),
    svg("path", { d: "M0-32C13-18 14 4 9 20H-9C-14 4-13-18 0-32Z", fill: LIGHT }),
    svg("circle", { cy: -7, r: 5, fill: DARK }),
  );

/** An action's arrow between two points, less `gap` at each end. */
export function arrow(action, from, to, gap) {
  const end = Math.hypot(to.x - from.x, to.y - from.y) - gap;
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  return svg(
    "g",
    { transform: `translate(${from.x} ${from.y}) rotate(${degrees})` },
    svg("path", { class: `route ${action}`, d: `M${gap} 0H${end - 14}` }),
    svg("path", { class: "tip", d: `M${end} 0l-17-8v16Z` }),
  );
}
