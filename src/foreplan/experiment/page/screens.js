// The screens of text: instructions, notices and forms. Each method resolves when the participant goes on.

import { portrait } from "./art.js";
import { html, signed } from "./dom.js";
import { actionOf } from "./keyboard.js";
import { answering, fieldFor } from "./questions.js";
import { Sky } from "./sky.js";

const DOUBLE_PRESS = 400;
const BEFORE_A_ROUND = ["practice", "ready", "break"];

export class Screens {
  #wakes = 0;

  /** `study` holds the tables from Python, and `keys` this participant's `{move, jump}`. */
  constructor(root, study, keys = {}) {
    Object.assign(this, { root, study, keys, pause: Math.min(DOUBLE_PRESS, study.flight_ms) });
    Object.assign(root, { className: "foreplan", lang: study.texts.language, dir: study.texts.direction });
    root.style.setProperty("--pause", `${this.pause}ms`);
    // Neither a held Enter nor the second half of a double press may skip a screen.
    root.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && this.#ignore(event));
    root.addEventListener("click", (event) => event.timeStamp < this.#wakes && this.#ignore(event), true);
  }

  /** Among right-to-left words, a value would run into its neighbours. */
  isolate(value) {
    return this.study.texts.direction === "rtl" ? `\u2068${value}\u2069` : value;
  }

  fill(text, values = {}) {
    const known = new Map(
      Object.entries({ ...this.study.values, move_key: this.keys.move, jump_key: this.keys.jump, ...values }),
    );
    return text.replace(/\{(\w+)\}(%?)/g, (whole, name, percent) =>
      known.has(name) ? this.isolate(`${known.get(name) ?? ""}${percent}`) : whole,
    );
  }

  say(name, values) {
    return this.fill(this.study.texts[name], values);
  }

  /** An element of text. Numbers, and entries that were left in English, read from the left in any study. */
  line(name, text, attributes = {}) {
    const translated = /[^\P{L}\p{Script=Latin}]/u.test(text.replace(/\u2068.*?\u2069/gs, ""));
    return html(name, { dir: translated ? this.study.texts.direction : "ltr", ...attributes }, text);
  }

  button(label, first = false) {
    return html("button", { class: label.split(".")[1], "data-first": first }, this.say(label));
  }

  /** What a planet looks like, which does not give its points away. */
  describe(value) {
    const kind = this.study.texts["planets.kinds"][this.study.planet_values.indexOf(value)];
    return kind ?? this.say("planets.numbered", { value: signed(value) });
  }

  portrait(value) {
    return value !== undefined && portrait(value, this.study.planet_values, this.describe(value));
  }

  show(name, ...content) {
    this.root.dataset.screen = name;
    this.root.replaceChildren(...content);
    this.root.scrollTop = 0;
    this.#wakes = this.pause && performance.now() + this.pause;
  }

  /** A heading, paragraphs, and whatever follows them. */
  sheet(name, title, text, ...rest) {
    const heading = this.line("h1", title, { tabindex: -1 });
    const paragraphs = text.split(/\n\s*\n/).map((paragraph) => paragraph && this.line("p", paragraph));
    this.show(name, html("div", { class: "sheet" }, heading, html("div", { class: "words" }, paragraphs), ...rest));
    (this.root.querySelector("[data-first]") ?? heading).focus({ preventScroll: true });
  }

  message(name, values, ...rest) {
    const [title, text] = ["title", "text"].map((part) => this.say(`notices.${name}.${part}`, values));
    this.sheet(name, title, text, ...rest);
  }

  problem(name, ...rest) {
    this.sheet(name, this.say("problems.title"), this.say(`problems.${name}`), ...rest);
  }

  /** A message with one button. Before a round, the game's keys press it too. */
  async notice(name, values, content = null, label = "buttons.continue") {
    const button = this.button(label, true);
    const press = (event) => !event.repeat && actionOf(event, this.keys) && button.click();
    this.message(name, values, content, html("nav", {}, button));
    if (BEFORE_A_ROUND.includes(name)) addEventListener("keydown", press);
    await pressed(button);
    removeEventListener("keydown", press);
  }

  /** The title, which comes before the keys are assigned. */
  start() {
    const button = this.button("buttons.continue", true);
    this.sheet("start", this.say("title"), "", this.#picture(this.study.instructions[0]), html("nav", {}, button));
    return pressed(button);
  }

  async instructions() {
    const pages = this.study.instructions;
    for (let index = 0; index < pages.length; ) {
      const page = pages[index];
      const [back, next] = [this.button("buttons.back"), this.button("buttons.next", true)];
      back.disabled = index === 0; // it keeps its place, so that Next stays under the mouse
      const buttons = html("nav", {}, back, next, html("span", {}, this.line("bdi", `${index + 1} / ${pages.length}`)));
      this.sheet("instructions", this.fill(page.title), this.fill(page.text), this.#picture(page), buttons);
      index += (await pressed(next, back)) === next ? 1 : -1;
    }
  }

  /**
   * Resolves to the answers by question. After `wrong` answers the instructions come again first. `draft`, if given,
   * has `load()` and `save(answers)`, and carries unsent answers over a reload.
   */
  async form({ name, title, text, questions }, wrong = [], draft = null) {
    if (wrong.length) {
      await this.notice("again");
      await this.instructions();
    }
    const fields = questions.map((question) => fieldFor(this, question, wrong.includes(question.name)));
    const form = html("form", { autocomplete: "off" }, fields, html("nav", {}, this.button("buttons.submit")));
    this.sheet(name, this.fill(title), this.fill(text), form);
    return answering(form, questions, draft);
  }

  /** The right answers to those questions of the comprehension check that were still wrong at the last attempt. */
  solution({ form, wrong, solution }) {
    const answered = form.questions
      .filter(({ name }) => wrong.includes(name))
      .map(({ name, text, options, planet }) => {
        const right = options.find(({ value }) => value === solution[name]);
        const answer = [this.portrait(planet ?? right.planet), this.line("span", this.fill(right.label ?? ""))];
        return html("section", {}, this.line("h2", this.fill(text)), html("div", { class: "options" }, answer));
      });
    return this.notice("solution", {}, answered);
  }

  #ignore(event) {
    if (!event.target.closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  }

  #picture({ board, routes, legend }) {
    if (board) return new Sky(this, board, board.start, { routes }).element;
    const entry = (value) => html("div", { dir: "ltr" }, this.portrait(value), signed(value));
    return legend && html("div", { class: "legend" }, this.study.planet_values.map(entry));
  }
}

/** Resolves to the button that is pressed. None can be pressed after that. */
export async function pressed(...buttons) {
  const chosen = await new Promise((resolve) => buttons.forEach((button) => (button.onclick = () => resolve(button))));
  for (const button of buttons) button.disabled = true;
  return chosen;
}
