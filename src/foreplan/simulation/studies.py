"""Whole simulated studies, with the truth behind them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreplan.agents import Strategy, make_agent
from foreplan.data import Study, limits, read_design, study_from_table, write_table
from foreplan.errors import InputError, require_whole, unknown
from foreplan.folders import files_among, staged
from foreplan.simulation.agents import draw_index, play
from foreplan.simulation.designs import built_in_design
from foreplan.simulation.people import Planted, check_settings, depth_probabilities, draw_values
from foreplan.tasks import Task, find_task

FILES = ("trials.csv", "design.csv", "true-participants.csv", "true-blocks.csv", "true-effects.csv")
GROUPS, SESSIONS = ("A", "B"), ("1", "2")


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated study, its design, and the true parameters, depths and planted effects."""

    study: Study
    design: pd.DataFrame
    participants: pd.DataFrame
    blocks: pd.DataFrame
    effects: pd.DataFrame

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        tables = self.study.trials, self.design, self.participants, self.blocks, self.effects
        with staged(folder, FILES, overwrite, inputs=self.study.sources) as scratch:
            for name, table in zip(FILES, tables, strict=True):
                write_table(table, scratch / name)


def simulate(
    task: str | Task | None = None,
    strategy: str | Strategy = "discounted-pruning",
    participants: int = 30,
    *,
    design: str | os.PathLike[str] | pd.DataFrame | None = None,
    set: Mapping[str, float] | None = None,
    effect: Mapping[str, float] | None = None,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    seed: int = 0,
) -> Simulation:
    """Let agents play `design`, or the task's built-in one.

    `set` fixes parameters for everyone, as in {"beta": 3, "depth": 2}; the others are drawn for each agent. `effect`
    plants differences in depth, in steps, from the first level to the last of the task's condition, `group`, `session`
    or another column of the design: {"noise": -0.4}. {"replanning:high": 0.4} sets one level against all the others.
    """
    settings = dict(set or {})
    if design is not None:
        task, blocks = read_design(design, task)
    elif task is None:
        raise InputError("Name a task (--task) or give a design (--design).")
    else:
        task, blocks = find_task(task), built_in_design(task)
    horizon = blocks["steps"].to_numpy(int)
    require_whole("participants", participants, 1, limits.ROWS // (2 * int(horizon.sum())))
    rng = np.random.default_rng(require_whole("seed", seed, 0))
    options = {"depth_rule": depth_rule, "discount_scope": discount_scope, "lapse": lapse or "lapse" in settings}
    agent = make_agent(task, strategy, int(horizon.max()), **options)  # type: ignore[arg-type]
    check_settings(agent, settings)

    ids = [f"p{number + 1:0{max(len(str(participants)), 3)}}" for number in range(participants)]
    group = np.arange(participants) * len(GROUPS) // participants
    planted, effects = _plant(task, blocks, group, effect or {})
    terms = list(effects["term"])
    values = draw_values(agent.choice_parameters, settings, participants, rng)
    shape = (len(SESSIONS) if "session" in terms else 1, participants, len(blocks), len(agent.depths))
    chances = np.broadcast_to(depth_probabilities(agent, settings, planted, horizon, participants, rng), shape)
    depth = np.array(agent.depths)[draw_index(rng, chances)]

    by_agent = {name: value[:, None] for name, value in values.items()}
    sessions = [
        play(agent, blocks, ids, by_agent, own, rng).assign(session=name)
        for name, own in zip(SESSIONS, depth, strict=False)
    ]
    trials = pd.concat(sessions, ignore_index=True)
    people = pd.DataFrame({"participant": ids, "group": np.array(GROUPS)[group], "strategy": agent.name, **values})
    trials["group"] = trials["participant"].map(people.set_index("participant")["group"])
    unused = [name for name in ("group", "session") if name not in terms]
    study = study_from_table(trials.drop(columns=unused), task)

    capped = np.minimum(depth, horizon) if agent.strategy.plans else np.full(depth.shape, np.nan)
    people = people.assign(depth=capped.mean((0, 2))).drop(columns=unused, errors="ignore")
    true_blocks = study.blocks[study.block_key].assign(depth=capped.swapaxes(0, 1).ravel())
    return Simulation(replace(study, sources=files_among(design)), blocks, people, true_blocks, effects)


def _plant(
    task: Task, design: pd.DataFrame, group: np.ndarray, effect: Mapping[str, float]
) -> tuple[list[Planted], pd.DataFrame]:
    columns = {"group": np.array(GROUPS)[group][:, None], "session": np.array(SESSIONS)[:, None, None]}
    columns |= {name: design[name].to_numpy() for name in design if name not in (*columns, "block", "steps")}
    planted, rows = [], []
    for name, steps in effect.items():
        term, _, one = name.partition(":")
        if term not in columns:
            raise unknown("effect", term, columns)
        levels = sorted(pd.unique(columns[term].ravel()), key=str if columns[term].dtype == object else None)
        if task.condition and term == task.condition.name:
            levels.sort(key=task.condition.levels.index)
        labels = list(map(str, levels))
        if len(levels) < 2 or not np.isfinite(steps):
            raise InputError(f"The effect {name}={steps} needs a finite size, and at least two levels of {term}.")
        if one and one not in labels:
            raise unknown(f"level of {term}", one, labels)
        scores = np.array(labels) == one if one else np.linspace(0, 1, len(levels))
        index = pd.Index(levels).get_indexer(columns[term].ravel()).reshape(columns[term].shape)
        planted.append(Planted(name, steps, 1.0 * scores[index]))
        rows.append((term, labels[int(scores.argmax())], labels[int(scores.argmin())], steps))
    return planted, pd.DataFrame(rows, columns=["term", "level", "reference", "steps"])
