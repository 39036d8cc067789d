// A form's questions, and taking its answers.

import { html } from "./dom.js";

const LONG_OPTION = 24;

/** A question has `options`, or else takes text of up to `length` characters: one `line`, or any. */
export function fieldFor(screens, { name, text, options, planet, length, line }, wasWrong) {
  const choices = options?.map(({ value, label = "", planet }) =>
    html(
      "label",
      {},
      html("input", { type: "radio", name, value }),
      screens.line("span", screens.fill(label)),
      screens.portrait(planet),
    ),
  );
  const written = { name, maxlength: length, dir: "auto", "aria-label": screens.fill(text) };
  const long = options?.some(({ label }) => label?.length > LONG_OPTION);
  return html(
    "fieldset",
    {},
    html("legend", {}, screens.line("bdi", screens.fill(text))),
    wasWrong && screens.line("p", screens.say("quiz.wrong"), { class: "remark" }),
    html(
      "div",
      { class: long ? "options long" : "options" },
      screens.portrait(planet),
      choices ?? html(line ? "input" : "textarea", line ? { ...written, "data-first": true } : { ...written, rows: 3 }),
    ),
    screens.line("p", screens.say("problems.unanswered"), { class: "remark unanswered", role: "alert", hidden: true }),
  );
}

/** Resolves to the answers once they are complete and submitted. From then on, what is shown is what is stored. */
export function answering(form, questions, draft) {
  const fields = [...form.querySelectorAll("fieldset")];
  const input = (name) => form.elements.namedItem(name);
  const answers = () => Object.fromEntries(questions.map(({ name }) => [name, sendable(input(name).value)]));
  for (const [name, value] of Object.entries(draft?.load() ?? {})) {
    if (value && input(name)) input(name).value = value;
  }
  form.oninput = (event) => {
    event.target.closest("fieldset").querySelector(".unanswered").hidden = true;
    draft?.save(answers());
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target.type !== "radio") return;
    event.preventDefault(); // the browser would submit the form
    event.target.click();
  };
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      const given = answers();
      const isOpen = ({ name, options, line }) => (options || line) && !given[name].trim();
      const open = fields.filter((_, index) => isOpen(questions[index]));
      for (const field of open) field.querySelector(".unanswered").hidden = false;
      open[0]?.querySelector("input").focus();
      open[0]?.scrollIntoView({ block: "center" });
      if (open.length) return;
      for (const element of form.elements) element.disabled = true;
      resolve(given);
    };
  });
}

// Half an emoji, which a length limit can leave behind, is not valid Unicode.
const sendable = (text) => text.replace(/\p{Surrogate}/gu, "\uFFFD");
