"""Whole simulated studies, with the truth behind them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreplan.agents.defaults import agent_for
from foreplan.agents.parts import Summand
from foreplan.data import Study, limits, read_design, study_from_table, write_table
from foreplan.errors import InputError, require_whole, unknown
from foreplan.folders import files_among, staged
from foreplan.model.simulation import play
from foreplan.study_design.arguments import Design
from foreplan.study_design.block_search import draw_blocks
from foreplan.study_design.designs import built_in_design, built_in_origin
from foreplan.study_design.people import Planted, check_settings, draw_values, planted_depths
from foreplan.tasks import Task, find_task

FILES = ("trials.csv", "design.csv", "true-participants.csv", "true-blocks.csv", "true-effects.csv")
GROUPS, SESSIONS = ("A", "B"), ("1", "2")
MOST_STEPS, MOST_RANDOM_BLOCKS = limits.ROWS // len(SESSIONS), 500_000


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated study, its design, and the true parameters, depths and planted effects.

    `origin` says in words where the design came from. Where everyone has their own, it has a column `participant`.
    """

    study: Study
    design: pd.DataFrame
    participants: pd.DataFrame
    blocks: pd.DataFrame
    effects: pd.DataFrame
    origin: str = ""

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        tables = self.study.trials, self.design, self.participants, self.blocks, self.effects
        with staged(folder, FILES, overwrite, inputs=self.study.sources) as scratch:
            for name, table in zip(FILES, tables, strict=True):
                write_table(table, scratch / name)


def simulate(
    task: str | Task | None = None,
    strategy: str | Summand | None = None,
    participants: int = 30,
    *,
    design: Design = None,
    random_blocks: int | None = None,
    set: Mapping[str, float] | None = None,
    effect: Mapping[str, float] | None = None,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    seed: int = 0,
) -> Simulation:
    """Let agents play `design`, or so many `random_blocks` each of their own, or else the task's built-in design.

    `strategy` is by default the first of the task's `strategies`, or else discounted-pruning.

    `set` fixes parameters for everyone, as in {"beta": 3, "depth": 2}; the others are drawn for each agent. `effect`
    plants differences in depth, in steps, from the first level to the last of the task's condition, `group`, `session`
    or another column of the design: {"noise": -0.4}. {"replanning:high": 0.4} sets one level against all the others.
    """
    settings = dict(set or {})
    rng = np.random.default_rng(require_whole("seed", seed, 0))
    task, blocks, origin = _design(task, design, random_blocks, require_whole("participants", participants, 1), rng)
    horizon = blocks["steps"].to_numpy(int).reshape(participants if random_blocks else 1, -1)
    require_whole("participants", participants, 1, int(MOST_STEPS // horizon.sum(1).mean()))
    options = {"depth_rule": depth_rule, "discount_scope": discount_scope, "lapse": lapse or "lapse" in settings}
    agent = agent_for(task, strategy or (*task.strategies, "discounted-pruning")[0], blocks, **options)
    check_settings(agent, settings)

    ids = [f"p{number + 1:0{max(len(str(participants)), 3)}}" for number in range(participants)]
    group = np.arange(participants) * len(GROUPS) // participants
    planted, effects = _plant(task, blocks, horizon.shape, group, effect or {})
    terms = list(effects["term"])
    values = draw_values(agent.choice_parameters, settings, participants, rng)
    shape = (len(SESSIONS) if "session" in terms else 1, participants, horizon.shape[1], len(agent.depths))
    chances = np.broadcast_to(planted_depths(agent, settings, planted, horizon, participants, rng), shape)

    sessions = pd.DataFrame({"session": SESSIONS[: shape[0]]})
    visits = pd.DataFrame({"participant": ids}).merge(sessions, "cross")
    described = blocks.drop(columns=["participant", "session"], errors="ignore")
    if random_blocks:
        blocks = pd.DataFrame({"participant": np.repeat(ids, random_blocks)}).join(described)
    played = visits.merge(blocks, on="participant") if random_blocks else visits.merge(described, "cross")
    odds = np.log(chances.clip(1e-300)).swapaxes(0, 1).reshape(len(played), -1)
    by_block = {name: np.repeat(value, len(played) // participants) for name, value in values.items()}
    by_block |= {parameter.name: odds[:, index] - odds[:, 0] for index, parameter in enumerate(agent.depth_odds, 1)}
    trials, depth = play(agent, played, by_block, rng)
    people = pd.DataFrame({"participant": ids, "group": np.array(GROUPS)[group], "strategy": agent.name, **values})
    trials["group"] = trials["participant"].map(people.set_index("participant")["group"])
    unused = [name for name in ("group", "session") if name not in terms]
    study = study_from_table(trials.drop(columns=unused), task)

    capped = np.minimum(depth, played["steps"].to_numpy()) if agent.strategy.plans else np.full(len(depth), np.nan)
    people = people.assign(depth=capped.reshape(participants, -1).mean(1)).drop(columns=unused, errors="ignore")
    true_blocks = study.blocks[study.block_key].assign(depth=capped)
    return Simulation(replace(study, sources=files_among(design)), blocks, people, true_blocks, effects, origin)


def _design(
    task: str | Task | None, design: Design, random_blocks: int | None, participants: int, rng: np.random.Generator
) -> tuple[Task, pd.DataFrame, str]:
    """The task, the blocks (everyone's in turn, if they are random) and their origin."""
    if design is not None and random_blocks is not None:
        raise InputError("Give a design (--design) or ask for random blocks (--random-blocks), not both.")
    if design is not None:
        origin = "the given design" if isinstance(design, pd.DataFrame) else f"the design {design}"
        return *read_design(design, task), origin
    if task is None:
        raise InputError("Name a task (--task) or give a design (--design).")
    task = find_task(task)
    if random_blocks is None:
        return task, built_in_design(task), built_in_origin(task)
    require_whole("random blocks", random_blocks, 1, limits.BLOCKS_IN_LOG)
    require_whole("participants", participants, 1, MOST_RANDOM_BLOCKS // random_blocks)
    blocks = draw_blocks(task, participants * random_blocks, rng)
    numbers = np.tile(np.arange(random_blocks) + 1, participants)
    return task, blocks.assign(block=numbers), "random blocks, drawn anew for each participant"


def _plant(
    task: Task, design: pd.DataFrame, shape: tuple[int, ...], group: np.ndarray, effect: Mapping[str, float]
) -> tuple[list[Planted], pd.DataFrame]:
    columns = {"group": np.array(GROUPS)[group][:, None], "session": np.array(SESSIONS)[:, None, None]}
    fixed = (*columns, "block", "steps", *task.list_columns)
    columns |= {name: design[name].to_numpy().reshape(shape) for name in design if name not in fixed}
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
