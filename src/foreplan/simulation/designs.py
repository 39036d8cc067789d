"""Each task's built-in design: seeded, balanced over its condition, and made of blocks in which depth matters."""

from functools import cache

import numpy as np
import pandas as pd

from foreplan.data import read_design
from foreplan.errors import InputError
from foreplan.planning import make_agent
from foreplan.planning.planner import Mind, at_nodes, build_table
from foreplan.tasks import Task, compile_blocks, find_task

BLOCKS = 144
CANDIDATES = 5000
SEED = 2027
MARGIN = 0.5
"""In reward units: how clearly the best first action must win, at every depth."""


def built_in_design(task: str | Task) -> pd.DataFrame:
    """Blocks whose best first action changes with depth, in the same way for `full` and `pruning`.

    Every level of the condition has the same number, spread evenly over the patterns of change, in shuffled order.
    """
    return _generate(find_task(task)).copy()


@cache
def _generate(task: Task) -> pd.DataFrame:
    if task.draw_block is None:
        raise InputError(f"The task {task.name} has no built-in design. Give one with --design (Python: design=).")
    rng = np.random.default_rng(SEED)
    blocks = read_design(pd.DataFrame([task.draw_block(rng) for _ in range(CANDIDATES)]).drop_duplicates(), task)[1]
    full, pruning = first_choices(task, blocks, ("full", "pruning"))
    telling = (full == pruning).all(0) & (full >= 0).all(0) & (full != full[0]).any(0)
    blocks = blocks.assign(pattern=np.unique(full, axis=1, return_inverse=True)[1].ravel())[telling]
    level = blocks[task.condition.name] if task.condition else pd.Series("", blocks.index)
    in_turn = blocks.groupby([level, "pattern"]).cumcount().sort_values(kind="stable").index
    chosen = blocks.loc[in_turn].groupby(level).head(BLOCKS // level.nunique()).drop(columns="pattern")
    return chosen.iloc[rng.permutation(len(chosen))].reset_index(drop=True).assign(block=np.arange(len(chosen)) + 1)


def first_choices(task: Task, blocks: pd.DataFrame, strategies: tuple[str, ...]) -> np.ndarray:
    """The best first action, with axes (strategy, depth, block); -1 where none wins by the margin."""
    successors, problem = compile_blocks(task, blocks)
    start = pd.Index(task.states).get_indexer(blocks["start"])
    result = []
    for strategy in strategies:
        agent = make_agent(task, strategy, int(blocks["steps"].max()))
        solve = build_table(agent.strategy, successors, problem).solve(np, Mind(agent, {}))
        q = np.array([[at_nodes(np, value, start[None])[0] for value in solve(0, depth)] for depth in agent.depths])
        ranked = np.sort(np.where(successors.available[problem, 0, start].T, q, -np.inf), 1)
        result.append(np.where(ranked[:, -1] - ranked[:, -2] >= MARGIN * task.reward_unit, q.argmax(1), -1))
    return np.array(result)
