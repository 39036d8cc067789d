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
      // One entry of the study's stages: the instructions, a notice, the comprehension check or a block.
      stage: { type: OBJECT, default: undefined },
      participant: { type: STRING, default: undefined },
      swap_keys: { type: BOOL, default: false },
    },
    data: {
      foreplan_block: { type: OBJECT },
      foreplan_quiz: { type: OBJECT },
    },
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  async trial(display, { stage, participant, swap_keys }, onLoad) {
    const [move, jump] = swap_keys ? [...study.keys].reverse() : study.keys;
    const screens = new Screens(display.appendChild(document.createElement("div")), study, { move, jump });
    onLoad();
    if (stage.stage === "step") return this.#block(screens, stage, participant);
    if (stage.stage === "quiz") return quiz(screens, participant);
    await (stage.stage === "instructions" ? screens.instructions() : screens.notice(stage.stage, stage.values));
    return {};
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
    await playRound(screens, { ...stage, points }, async ({ action, rt }, state) => {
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
  if (!participant) throw new Error("foreplan: timeline() needs the participant's ID.");
  return study.stages.map((stage) => ({ type: ForeplanPlugin, stage, participant, swap_keys }));
}

async function quiz(screens, participant) {
  const solution = study.quiz.solutions[screens.keys.move];
  let wrong = [];
  let attempts = 0;
  do {
    const answers = await screens.form(study.quiz.form, wrong);
    wrong = Object.keys(solution).filter((name) => answers[name] !== solution[name]);
  } while (++attempts < study.quiz.attempts && wrong.length);
  return { foreplan_quiz: { participant, attempts, passed: !wrong.length } };
}

function draw(outcomes) {
  let rest = Math.random();
  return outcomes.find(({ probability }) => (rest -= probability) < 0) ?? outcomes[0];
}
