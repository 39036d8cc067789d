// The screens of text: instructions, notices and forms. Each method resolves when the participant goes on.

import { portrait } from "./art.js";
import { html, signed } from "./dom.js";
import { Sky } from "./sky.js";

const LONG_OPTION = 24;

export class Screens {
  /** `study` holds the tables from Python, and `keys` this participant's `{move, jump}`. */
  constructor(root, study, keys = {}) {
    Object.assign(this, { root, study, keys });
    Object.assign(root, { className: "foreplan", lang: study.texts.language, dir: study.texts.direction });
    // A held Enter would otherwise race through the pages.
    root.addEventListener("keydown", (event) => event.repeat && event.target.matches("button") && event.preventDefault());
  }

  fill(text, values = {}) {
    const known = { ...this.study.values, move_key: this.keys.move, jump_key: this.keys.jump, ...values };
    return text.replace(/\{(\w+)\}/g, (whole, name) => (Object.hasOwn(known, name) ? known[name] : whole));
  }

  say(name, values) {
    return this.fill(this.study.texts[name], values);
  }

  show(name, ...content) {
    this.root.dataset.screen = name;
    this.root.replaceChildren(...content);
    this.root.scrollTop = 0;
  }

  /** A heading, paragraphs, and whatever follows them. */
  sheet(name, title, text, ...rest) {
    const heading = html("h1", { tabindex: -1 }, title);
    const paragraphs = text.split(/\n\s*\n/).map((paragraph) => html("p", {}, paragraph));
    this.show(name, html("div", { class: "sheet" }, heading, paragraphs, ...rest));
    (this.root.querySelector("[data-first]") ?? heading).focus({ preventScroll: true });
  }

  async instructions() {
    const pages = this.study.instructions;
    for (let index = 0; index < pages.length; ) {
      const page = pages[index];
      const [back, next] = [index > 0 && this.#button("back"), this.#button("next", true)];
      const buttons = html("nav", {}, back, next, html("span", { dir: "ltr" }, `${index + 1} / ${pages.length}`));
      this.sheet("instructions", this.fill(page.title), this.fill(page.text), this.#picture(page), buttons);
      index += await new Promise((resolve) => {
        next.onclick = () => resolve(1);
        if (back) back.onclick = () => resolve(-1);
      });
    }
  }

  notice(name, values) {
    const button = this.#button("continue", true);
    const [title, text] = ["title", "text"].map((part) => this.say(`notices.${name}.${part}`, values));
    this.sheet(name, title, text, html("nav", {}, button));
    return new Promise((resolve) => (button.onclick = resolve));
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
    const fields = questions.map((question) => this.#question(question, wrong.includes(question.name)));
    const form = html("form", {}, fields, html("nav", {}, this.#button("submit")));
    const answers = () => Object.fromEntries(questions.map(({ name }) => [name, sendable(form.elements[name].value)]));
    for (const [name, value] of Object.entries(draft?.load() ?? {})) {
      if (value && form.elements[name]) form.elements[name].value = value;
    }
    form.oninput = (event) => {
      event.target.closest("fieldset").querySelector(".unanswered").hidden = true;
      draft?.save(answers());
    };
    this.sheet(name, this.fill(title), this.fill(text), form);
    return new Promise((resolve) => {
      form.onsubmit = (event) => {
        event.preventDefault();
        const given = answers();
        const open = fields.filter((_, index) => questions[index].options && !given[questions[index].name]);
        for (const field of open) field.querySelector(".unanswered").hidden = false;
        if (!open.length) return resolve(given);
        open[0].querySelector("input").focus();
        open[0].scrollIntoView({ block: "center" });
      };
    });
  }

  #button(name, first = false) {
    return html("button", { class: name, "data-first": first }, this.say(`buttons.${name}`));
  }

  #picture({ board, routes, legend }) {
    const values = this.study.planet_values;
    if (board) return new Sky(this, board, board.start, { routes }).element;
    const entry = (value) => html("div", { dir: "ltr" }, portrait(value, values), signed(value));
    return legend && html("div", { class: "legend" }, values.map(entry));
  }

  #question({ name, text, options, planet, length }, wasWrong) {
    const picture = (value) => value !== undefined && portrait(value, this.study.planet_values);
    const inputs = options?.map(({ value, label = "", planet }) =>
      html("label", {}, html("input", { type: "radio", name, value }), html("bdi", {}, this.fill(label)), picture(planet)),
    );
    const long = options?.some(({ label }) => label?.length > LONG_OPTION);
    return html(
      "fieldset",
      {},
      html("legend", {}, this.fill(text)),
      wasWrong && html("p", { class: "remark" }, this.say("quiz.wrong")),
      html(
        "div",
        { class: long ? "options long" : "options" },
        picture(planet),
        inputs ?? html("textarea", { name, maxlength: length, rows: 3, "aria-label": this.fill(text) }),
      ),
      html("p", { class: "remark unanswered", role: "alert", hidden: true }, this.say("problems.unanswered")),
    );
  }
}

// Half an emoji, which a length limit can leave behind, is not valid Unicode.
const sendable = (text) => text.replace(/\p{Surrogate}/gu, "\uFFFD");
