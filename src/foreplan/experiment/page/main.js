// The served page: show whichever stage the server names, and send the response.

import { Attention } from "./attention.js";
import { join, Refused, request, slot } from "./connection.js";
import { html, rounded } from "./dom.js";
import { playRound } from "./round.js";
import { Screens } from "./screens.js";

const banner = document.querySelector("#offline");
const onTrouble = (trouble) => (banner.hidden = !trouble || !banner.textContent);
const study = await request("study", null, onTrouble);
const screens = new Screens(document.querySelector("main"), study);
const participant = new URLSearchParams(location.search).get(study.id_parameter)?.trim();
const attention = new Attention();
let token, view;

document.title = screens.say("title");
document.documentElement.lang = study.texts.language;
banner.textContent = screens.say("problems.offline");
// A resume link pasted into this very tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());

async function respond(content) {
  const response = { participant, token, number: view.number, ...content, ...attention.take() };
  const reply = await request("respond", response, onTrouble);
  view = reply.view;
  return reply.result;
}

async function playStage() {
  if (view.stage === "step") return playRound(screens, view, respond);
  if (view.form) {
    const draft = slot("sessionStorage", token, view.number);
    await respond({ answers: await screens.form(view.form, view.wrong, draft) });
    return draft.save(null);
  }
  await (view.stage === "instructions" ? screens.instructions() : screens.notice(view.stage, view.values));
  return respond({});
}

async function playSession() {
  ({ token, view } = await join(participant, onTrouble));
  screens.keys = view.keys;
  try {
    while (view.stage !== "done") await playStage();
  } catch (error) {
    if (error.message === "out_of_order") return playSession(); // another tab went ahead
    throw error;
  }
  screens.sheet(
    "done",
    screens.say("notices.done.title"),
    screens.say("notices.done.text", { points: rounded(view.points) }),
    html("p", { class: "code" }, view.code),
    view.url && html("nav", {}, html("a", { href: view.url, "data-first": true }, screens.say("buttons.leave"))),
  );
}

try {
  if (!participant) throw new Refused("no_id");
  await playSession();
} catch (error) {
  const known = error instanceof Refused && `problems.${error.message}` in study.texts;
  const problem = known ? error.message : "failed";
  screens.sheet(problem, screens.say("problems.title"), screens.say(`problems.${problem}`));
  if (!known) throw error;
}
