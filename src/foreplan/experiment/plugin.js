// A jsPsych 8 plugin around the task's screens. With no server to ask, it draws outcomes from the study's tables.

import { Attention } from "./attention.js";
import { playRound } from "./round.js";
import { Screens } from "./screens.js";
import study from "./study.js";

// jsPsych's ParameterType. Importing it would tie the plugin to one way of loading jsPsych.
const BOOL = 0;
const STRING = 1;
const OBJECT = 12;

export class ForeplanPlugin {
  static info = {
    name: "foreplan",
    version: `${study.format}.0.0`,
    parameters: {
      // One entry of the study's stages: consent, the instructions, a notice, the comprehension check or a block.
      stage: { type: OBJECT, default: undefined },
      participant: { type: STRING, default: undefined },
      swap_keys: { type: BOOL, default: false },
    },
    data: {
      foreplan_block: { type: OBJECT },
      foreplan_consent: { type: OBJECT },
      foreplan_quiz: { type: OBJECT },
    },
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  async trial(display, { stage, participant, swap_keys }, onLoad) {
    const [move, jump] = swap_keys ? [...study.keys].reverse() : study.keys;
    const screens = screensIn(display, { move, jump });
    onLoad();
    if (!participant) return stop(() => screens.problem("no_id"));
    if (stage.stage === "step") return this.#block(screens, stage, participant);
    if (stage.stage === "consent") return this.#consent(screens, stage.form, participant);
    if (stage.stage === "quiz") return quiz(screens, participant);
    if (stage.stage === "instructions") endVisibly(this.jsPsych);
    await (stage.stage === "instructions" ? screens.instructions() : screens.notice(stage.stage, stage.values));
    return {};
  }

  async #consent(screens, form, participant) {
    const { consent } = await screens.form(form);
    if (consent === "yes") return { foreplan_consent: { participant, text: form.text } };
    this.jsPsych.data.reset(); // a platform may save what there is when the tab is closed
    return stop(() => screens.message("declined"));
  }

  async #block(screens, stage, participant) {
    const { practice, design, board } = stage;
    const points = this.jsPsych.data
      .get()
      .values()
      .filter((trial) => trial.foreplan_block?.practice === practice)
      .flatMap((trial) => trial.foreplan_block.steps)
      .reduce((sum, step) => sum + step.reward, study.starting_points);
    const attention = new Attention();
    const steps = [];
    await playRound(screens, { ...stage, points }, async ({ action, rt, early_keys }, state) => {
      if (early_keys) rt = null; // they had to wait until their keys counted again
      const { next_state, reward } = draw(board.planets[state - 1].flights[action].outcomes);
      const move_key = screens.keys.move;
      steps.push({ step: steps.length + 1, state, action, next_state, reward, rt, move_key, ...attention.take() });
      return { next_state, reward };
    });
    attention.stop();
    return { foreplan_block: { format: study.format, task: study.task, participant, practice, design, steps } };
  }
}

/** The whole task, for `jsPsych.run`. The keys are assigned at random unless `swap_keys` is given. */
export function timeline({ participant, swap_keys = Math.random() < 0.5 } = {}) {
  participant = String(participant ?? "").trim();
  const stages = study.order === "shuffled" ? shuffled(study.stages) : study.stages;
  return stages.map((stage) => ({ type: ForeplanPlugin, stage, participant, swap_keys }));
}

/** The stages with the main blocks in a random order. `block` then counts them as they are played. */
function shuffled(stages) {
  const isMain = ({ stage, practice }) => stage === "step" && !practice;
  const unplayed = stages.filter(isMain);
  return stages.map((stage) => {
    if (!isMain(stage)) return stage;
    const [drawn] = unplayed.splice(Math.floor(Math.random() * unplayed.length), 1);
    const design = { ...drawn.design, block: stage.place, design_block: drawn.design.block };
    return { ...drawn, place: stage.place, design };
  });
}

const screensIn = (display, keys) => new Screens(display.appendChild(document.createElement("div")), study, keys);

/** Show a last screen. The trial never ends, so nothing is saved. */
const stop = (show) => new Promise(() => show());

/** After its last trial jsPsych shows nothing. Say what is happening while the page's `on_finish` saves the data. */
function endVisibly(jsPsych) {
  const settings = jsPsych.getInitSettings();
  const save = settings.on_finish;
  settings.on_finish = async (data) => {
    const screens = screensIn(jsPsych.getDisplayElement());
    for (;;) {
      screens.message("saving");
      try {
        await save(data);
        return screens.message("end");
      } catch (error) {
        console.error(error);
        await screens.notice("unsaved", {}, null, "buttons.retry");
      }
    }
  };
}

async function quiz(screens, participant) {
  const solution = study.quiz.solutions[screens.keys.move];
  let wrong = [];
  let attempts = 0;
  do {
    const answers = await screens.form(study.quiz.form, wrong);
    wrong = Object.keys(solution).filter((name) => answers[name] !== solution[name]);
  } while (++attempts < study.quiz.attempts && wrong.length);
  if (wrong.length) await screens.solution({ form: study.quiz.form, wrong, solution });
  return { foreplan_quiz: { participant, attempts, passed: !wrong.length } };
}

function draw(outcomes) {
  let rest = Math.random();
  return outcomes.find(({ probability }) => (rest -= probability) < 0) ?? outcomes[0];
}
