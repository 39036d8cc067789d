// The served page: show whichever stage the server names, and send the response.

import { Refused, request } from "./connection.js";
import { html, rounded } from "./dom.js";
import { playRound } from "./round.js";
import { pressed, Screens } from "./screens.js";
import { Session } from "./session.js";

let study, screens;

// A resume link pasted into this very tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());
// Without its styles the game would lack its routes. The page's own text then stays, and asks for a reload.
if ([...document.querySelectorAll("link[rel=stylesheet]")].every(hasLoaded)) main();

function hasLoaded(link) {
  try {
    return link.sheet.cssRules.length > 0;
  } catch {
    return false;
  }
}

async function main() {
  study = await request("study");
  screens = new Screens(document.querySelector("main"), study);
  document.title = screens.say("title");
  try {
    const session = await arrive();
    await play(session);
    finish(session);
  } catch (error) {
    const known = error instanceof Refused && `problems.${error.message}` in study.texts;
    screens.problem(known ? error.message : "failed", study.lab && html("nav", {}, backToIdForm("buttons.back")));
    if (!known) throw error;
  }
}

/** The session that the link names, or in a lab the one that is typed in. */
async function arrive() {
  const query = new URLSearchParams(location.search);
  const typed = study.lab && !query.get(study.id_parameter)?.trim() && (await askForId());
  for (const [name, value] of Object.entries(typed || {})) query.set(name, value);
  if (typed) history.replaceState(null, "", `?${query}`);
  const participant = query.get(study.id_parameter)?.trim();
  const number = study.sessions > 1 ? parseInt(query.get("session") ?? "1") : 1;
  if (!participant) throw new Refused("no_id");
  if (!(number >= 1 && number <= study.sessions)) throw new Refused("bad_session");

  const session = new Session(participant, number);
  session.claimTab(async () => {
    const root = html("main");
    screens.root.replaceWith(root); // whatever was under way goes on out of sight
    await new Screens(root, study).notice("elsewhere");
    location.reload();
  });
  await session.join();
  if (typed && session.view.number) {
    const proceed = screens.button("buttons.continue");
    const buttons = html("nav", {}, backToIdForm("buttons.back"), proceed);
    screens.sheet("begun", screens.say("lab.title"), screens.say("lab.begun", { participant }), buttons);
    await pressed(proceed);
  }
  const hasPointer = (kind) => matchMedia(`(any-pointer: ${kind})`).matches;
  if (!session.view.number && hasPointer("coarse") && !hasPointer("fine")) {
    screens.message("keyboard");
    await new Promise((resolve) => addEventListener("keyup", resolve, { once: true }));
  }
  return session;
}

function askForId() {
  const options = Array.from({ length: study.sessions }, (_, index) => ({ value: index + 1, label: `${index + 1}` }));
  const questions = [{ name: study.id_parameter, text: study.texts["lab.participant"], length: 64, line: true }];
  if (study.sessions > 1) questions.push({ name: "session", text: study.texts["lab.session"], options });
  return screens.form({ name: "lab", title: study.texts["lab.title"], text: study.texts["lab.text"], questions });
}

function backToIdForm(label, session) {
  const button = screens.button(label);
  button.onclick = () => {
    session?.forget();
    location.replace(location.pathname);
  };
  return button;
}

async function play(session) {
  while (!["done", "declined"].includes(session.view.stage)) {
    try {
      await playStage(session.view, session);
    } catch (error) {
      if (error.message === "out_of_order") await screens.notice("overtaken");
      else if (error.message !== "outdated") throw error;
      await session.join();
    }
  }
}

async function playStage(view, session) {
  screens.keys = view.keys ?? {};
  if (view.stage === "step") return playRound(screens, view, (choice) => session.respond(choice));
  if (view.form) {
    const draft = view.number ? session.draft : null;
    return session.respond({ answers: await screens.form(view.form, view.wrong, draft) });
  }
  if (view.review) await screens.solution(view.review);
  if (view.stage === "start") await screens.start();
  else if (view.stage === "instructions") await screens.instructions();
  else await screens.notice(view.stage, view.values);
  return session.respond({});
}

function finish(session) {
  const { stage, points, code, url, values } = session.view;
  const next = study.lab && backToIdForm("lab.next", session);
  if (stage === "declined") {
    session.forget();
    return screens.message(stage, {}, html("nav", {}, next));
  }
  const leave = url && html("a", { href: url, "data-first": true }, screens.say("buttons.leave"));
  screens.message(
    stage,
    { points: rounded(points) },
    html("p", { class: "code", dir: "ltr" }, code),
    screens.line("p", screens.say("notices.prize.text", values), { class: "prize" }),
    html("nav", {}, leave, next),
  );
}
