"""Some problems as an agent sees them: their rules, their columns and its parts' cues."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import Array, compact
from foreplan.agents.parts import Part
from foreplan.errors import InputError
from foreplan.tasks import Successors
from foreplan.tasks.successors import descriptions


class Place(NamedTuple):
    """What hooks can know of some states without having been there: a part of a `Situation`."""

    state: Array
    block: dict[str, Array]
    cues: dict[str, Any]


class World(NamedTuple):
    """Axes: (problem,) for a column, and (problem, state) or (problem, state, item) for a cue."""

    rules: Successors
    columns: dict[str, np.ndarray]
    cues: dict[str, np.ndarray]

    def only(self, problems: np.ndarray) -> "World":
        columns, cues = ({name: array[problems] for name, array in arrays.items()} for arrays in self[1:])
        return World(Successors(*(array[problems] for array in self.rules)), columns, cues)

    def place(self, problem: np.ndarray, state: np.ndarray) -> Place:
        """Look up arrays of indices that broadcast together."""
        problem, cues = problem[(None,) * (state.ndim - problem.ndim)], {}
        for name, table in self.cues.items():
            found = table[problem, state]
            cues[name] = compact(found) if table.ndim == 2 else tuple(map(compact, np.moveaxis(found, -1, 0)))
        return Place(compact(state), {name: compact(column[problem]) for name, column in self.columns.items()}, cues)


def make_world(agent: Agent, rules: Successors, blocks: pd.DataFrame, problem: np.ndarray) -> World:
    """From what `compile_blocks` gives for `blocks`. No built-in part looks at columns or has cues."""
    if agent.is_built_in:
        return World(rules, {}, {})
    task, described, columns = agent.task, descriptions(agent.task, blocks, problem), {}
    for column in task.columns:
        cells = pd.Series([block[column.name] for block in described])
        if cells.dtype.kind in "biuf" or column.values not in (None, list):
            columns[column.name] = (
                cells.to_numpy() if cells.dtype.kind in "biuf" else pd.Index(column.values).get_indexer(cells)
            )

    def tabulate(part: Part, name: str, cue: Callable) -> np.ndarray:
        answers = [[cue(block, state) for state in task.given_states] for block in described]
        try:
            table = np.array(answers, float)
            if table.ndim <= 3 and np.isfinite(table).all():
                return table
        except (TypeError, ValueError):
            pass
        raise InputError(f"{part.name}: the cue {name} must always give a finite number, or a list of equally many.")

    return World(
        rules, columns, {name: tabulate(part, name, cue) for part in agent.parts for name, cue in part.cues.items()}
    )


def believed(parts: Sequence[Part], rules: Successors) -> np.ndarray:
    """The parts' fixed belief, shaped like `rules.probability`."""
    true = rules.probability
    for part in parts:
        if part.belief is None:
            continue
        belief = np.asarray(part.belief(true.copy()))
        if belief.shape != true.shape or belief.dtype.kind not in "biuf":
            raise InputError(f"{part.name}: belief must return an array shaped like the one that it gets.")
        faulty = ~(np.abs(np.einsum("...o->...", belief, dtype=float) - 1) < 1e-6)
        if faulty.any() or (faulty := ((belief < 0) | ((belief > 0) & (true == 0))).any(-1)).any():
            cell = tuple(np.argwhere(faulty)[0])
            raise InputError(
                f"{part.name}: belief turns the probabilities {true[cell].tolist()} into "
                f"{belief[cell].tolist()}. They must sum to one, and leave what is impossible at zero."
            )
        true = belief.astype(float, copy=False)
    return true
