"""The one simulator. It samples from the same distributions of plans and choices that the likelihood scores with."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents import Agent, Values
from foreplan.agents.arrays import Array, compact, draw_index
from foreplan.agents.choice import advantages, choice_logits, make_choice
from foreplan.agents.instructions import instruct
from foreplan.agents.memory import first_memory, missed, recognise, updated
from foreplan.agents.mind import Mind
from foreplan.agents.planner import Solved, StateTable, at_nodes, build_table
from foreplan.agents.plans import Plan, plan_prior
from foreplan.agents.world import make_world
from foreplan.data import Study
from foreplan.inference.hierarchy import Draw
from foreplan.model.appraisal import Watched
from foreplan.model.design_matrix import design_matrix
from foreplan.model.items import SPREADS, quirk_logits
from foreplan.model.layout import distinct_blocks, lay_out, narrow, session_starts
from foreplan.model.population import Population
from foreplan.tasks import Successors, Task, compile_blocks

OF_A_STEP = ["start", "step", "state", "action", "next_state", "reward", "rt"]
"""Columns of played blocks that do not carry over to a new play of them."""


class Played(NamedTuple):
    """A trial table, and the depth at which each block was played."""

    trials: pd.DataFrame
    depth: np.ndarray


class Course(NamedTuple):
    """How some blocks went. Axes (step, …, block), with -1 where a step was not played; `depth` has no steps."""

    state: np.ndarray
    action: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    depth: np.ndarray


class Simulator:
    """An agent and some blocks, prepared once to be played many times. Each participant plays their rows in order."""

    def __init__(self, agent: Agent, blocks: pd.DataFrame) -> None:
        self.agent, self.layout = agent, lay_out(agent.task, blocks, in_order=agent.remembers)
        rules, self.true_problem = compile_blocks(agent.task, blocks)
        self.rules = Successors(*map(np.ascontiguousarray, rules))
        self.world, self.problem = make_world(agent, self.rules, blocks, self.true_problem), self.true_problem
        self.fresh, self.shapes = session_starts(blocks), None
        if agent.remembers:
            self.world, self.problem, hits = instruct(self.world, self.problem, self.fresh)
            self.shapes, self.first_memory = first_memory(agent, hits)
        self.horizon, self.distinct = blocks["steps"].to_numpy(int), distinct_blocks(agent.task, blocks)
        self.start = pd.Index(agent.task.states).get_indexer(blocks["start"])
        self.steps = 1 if agent.task.sliding else int(self.horizon.max())
        self._available, self._chances = (
            np.moveaxis(array, -1, 0).reshape(array.shape[-1], -1)
            for array in (self.rules.available, self.rules.probability)
        )
        self._is_unlikely = ~np.isclose(self.rules.probability, self.rules.probability[..., :1])
        self._table: tuple[np.ndarray, StateTable] | None = None

    def table(self, rows: np.ndarray) -> StateTable:
        """For some rows of the blocks (participant, slot)."""
        return self._table_of(narrow(self.problem[rows]))

    def _table_of(self, problem: np.ndarray) -> StateTable:
        if (last := self._table) is None or not np.array_equal(problem, last[0]):
            self._table = last = problem, build_table(self.agent, self.world, problem)
        return last[1]

    @cached_property
    def _planned(self) -> set[str]:
        """The parameters that the planner of an agent without a memory reads."""
        values = Watched(
            {each.name: each.natural(np, np.full((1, 1), each.prior.mean)) for each in self.agent.parameters}
        )
        table = build_table(self.agent, self.world, np.arange(len(self.world.rules.cost))[None])
        table.solve(np, Mind(self.agent, values))(0, min(int(self.horizon.max()), 2))
        return values.read

    def _planner(self, mind: Mind, rows: np.ndarray) -> tuple[Solved, np.ndarray | None]:
        """Where few problems fill many slots, each is solved once, and then each slot's problem is returned too."""
        problems, problem = len(self.world.rules.cost), self.problem[rows]
        if not self.shapes and 2 * problems <= narrow(problem).size:
            shapes = [np.shape(mind.values[name]) for name in self._planned]
            if not any(shape[1:] > (1,) for shape in shapes) and (not any(shapes) or 2 * problems <= rows.shape[1]):
                return self._table_of(np.arange(problems)[None]).solve(np, mind), problem
        return self.table(rows).solve(np, mind), None

    def play(
        self,
        values: Values,
        rng: np.random.Generator,
        quirks: np.ndarray | None = None,
        copies: int = 1,
        memory: Array = None,
    ) -> Course:
        """Several `copies` of the study at once, which make the second axis of the result.

        `values` broadcast to (copy and participant, slot). `quirks` has the axes (number, copy, distinct block, step,
        state). With a `memory` for the start of each slot, no block learns from the play of another.
        """
        agent, rules, world, shapes = self.agent, self.rules, self.world, self.shapes
        in_turn = shapes is not None and memory is None
        row, prior = np.tile(self.layout.row, (copies, 1)), plan_prior(np, agent, int(self.horizon.max()), values)
        plan, copy = prior.sample(rng, row.shape), np.arange(copies).repeat(len(self.layout.row))[:, None]
        record = np.full((4, self.steps, *plan.shape), -1.0)

        # Blocks are independent and played all at once, unless the agent remembers them.
        for slots in (slice(slot, slot + 1) for slot in range(plan.shape[1])) if in_turn else [slice(None)]:
            rows = row[:, slots]
            state, problem, true_problem, horizon = (
                each[rows] for each in (self.start, self.problem, self.true_problem, self.horizon)
            )
            now = {name: value[:, slots] if np.shape(value)[1:] > (1,) else value for name, value in values.items()}
            last_action, surprised, solve = np.full(rows.shape, -1), np.zeros(rows.shape, bool), None
            if in_turn:
                first = self.first_memory[:, rows]
                memory = first if memory is None else np.where(self.fresh[rows], first, memory)
            for step in range(self.steps):
                mind, here = Mind(agent, now, memory, shapes), (true_problem, rules.rule_step(step), state)
                look_ahead, gains = _look_aheads(agent, prior.plans, plan[:, slots], step, horizon, rng), []
                if agent.strategy.plans:
                    solve = self._planner(mind, rows) if solve is None or shapes else solve
                    gains = _advantages(agent, *solve, step, look_ahead, state)
                leans = [] if quirks is None else quirk_logits(quirks[:, copy, self.distinct[rows], step, state])
                past = {"step": step, "last_action": last_action, "surprised": surprised}
                logits = choice_logits(mind, world.place(problem, state), gains, leans, **past)
                cell = np.ravel_multi_index(here, rules.final.shape)
                action = make_choice(np, mind, logits, list(self._available.take(cell, 1))).sample(rng, rows.shape)
                taken = cell * len(agent.task.actions) + action
                outcome = taken * len(self._chances) + draw_index(rng, self._chances.take(taken, 1), rows.shape)
                reached, gain = rules.next_state.take(outcome), rules.reward.take(outcome) - rules.cost.take(taken)
                is_played = (step < horizon) & ~rules.final.take(cell)
                record[:, step, :, slots] = np.where(is_played, [state, action, reached, gain], -1)
                if shapes:  # such an agent may have been told other odds than the true ones
                    told = (problem, step, state, action)
                    event, possible = recognise(world.rules, told, reached, gain)
                    event, surprise = event._replace(last_action=last_action), missed(world.rules, told, possible)
                    memory = np.where(is_played, updated(np, agent, shapes, memory, event, now), memory)
                else:
                    surprise = self._is_unlikely.take(outcome)
                state, last_action, surprised = reached, action, surprised | surprise
        depth = np.array([each.depth for each in prior.plans])[plan]
        *indices, gain, depth = (
            self.layout.collect(array.reshape(*array.shape[:-2], copies, *self.layout.row.shape))
            for array in (*record, depth)
        )
        state, action, reached = (array.astype(int) for array in indices)
        return Course(state, action, reached, gain, depth)


def play(
    agent: Agent, blocks: pd.DataFrame, values: Values, rng: np.random.Generator, quirks: np.ndarray | None = None
) -> Played:
    """Let each participant play their rows of `blocks`, in order. `values` are numbers, or have an entry for each row.

    `quirks` come from `draw_quirks`.
    """
    simulator = Simulator(agent, blocks)
    spread = simulator.layout.spread
    values = {name: compact(spread(np.broadcast_to(value, len(blocks)))) for name, value in values.items()}
    course = simulator.play(values, rng, None if quirks is None else quirks[:, None])
    return Played(_trials(agent.task, blocks, course), course.depth[0])


def _look_aheads(
    agent: Agent, plans: list[Plan], plan: np.ndarray, step: int, horizon: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    look_ahead = np.zeros_like(plan)
    for index, (depth, rule) in enumerate(plans):
        for steps in np.flatnonzero(np.bincount(horizon.ravel())).tolist():
            these = (plan == index) & (horizon == steps)
            look_ahead[these] = rng.choice(agent.look_aheads(depth, step, steps, rule), these.sum())
    return look_ahead


def _advantages(
    agent: Agent, solve: Solved, problem: np.ndarray | None, step: int, look_ahead: np.ndarray, state: np.ndarray
) -> list[np.ndarray]:
    def visited(value: Array) -> Array:
        if problem is None or np.ndim(value) == 0:
            return at_nodes(np, [value], state[None])
        places = state, np.arange(len(state))[:, None], problem
        return value[tuple(place * (length > 1) for place, length in zip(places, value.shape, strict=True))]

    q = np.zeros((len(agent.task.actions), *state.shape))
    for steps in np.flatnonzero(np.bincount(look_ahead.ravel())).tolist():
        for action, value in enumerate(solve(step, steps)[0]):
            q[action] += ((look_ahead == steps)[None] * visited(value))[0]
    return advantages(agent, list(q))


def _trials(task: Task, blocks: pd.DataFrame, course: Course) -> pd.DataFrame:
    block, step = np.nonzero(course.state[:, 0].T >= 0)
    state, action, next_state, reward = (array[step, 0, block] for array in course[:4])
    states, actions = pd.Index(task.states), pd.Index(task.actions)
    trials = blocks.drop(columns=OF_A_STEP, errors="ignore").iloc[block].reset_index(drop=True)
    return trials.assign(
        step=step + 1, state=states[state], action=actions[action], next_state=states[next_state], reward=reward
    )


def draw_quirks(task: Task, blocks: pd.DataFrame, spreads: Mapping[str, float], rng: np.random.Generator) -> np.ndarray:
    """A quirk for every situation, from the spreads by name: axes (number, distinct block, step, state)."""
    steps = 1 if task.sliding else blocks["steps"].max()
    shape = (len(task.actions) - 1, distinct_blocks(task, blocks).max() + 1, steps, len(task.states))
    return quirks_of_shape(shape, spreads, rng)


def quirks_of_shape(shape: tuple[int, ...], spreads: Mapping[str, float], rng: np.random.Generator) -> np.ndarray:
    first, later = (spreads.get(name, 0.0) for name in SPREADS[1:])
    return np.where(np.arange(shape[-2]) == 0, first, later)[:, None] * rng.standard_normal(shape)


def hidden_columns(task: Task, blocks: pd.DataFrame) -> list[str]:
    """Those that drift from block to block in the task, such as odds of reward, and that these blocks do not state."""
    unstated = [name for name, _, default in task.columns if default is not None and (blocks[name] == default).all()]
    run = task.draw_block(np.random.default_rng(0)) if unstated and task.draw_block else None
    return [name for name in unstated if isinstance(run, list) and len({str(block.get(name)) for block in run}) > 1]


def replay(population: Population, draw: Draw, rng: np.random.Generator) -> tuple[Study, np.ndarray]:
    """The population's study as the participants and blocks of `draw` would play it, and its quirks, which are new."""
    agent, study = population.agent, population.regression.study
    layout = lay_out(study.task, study.blocks, in_order=True)
    values = design_matrix(population, layout).values(np, draw.z[..., None], draw.u)
    spreads = {spread.name: value for spread, value in zip(population.spreads, draw.spreads, strict=True)}
    quirks = draw_quirks(study.task, study.blocks, spreads, rng)
    played = play(agent, study.blocks, {name: layout.collect(value) for name, value in values.items()}, rng, quirks)
    return replace(study, trials=played.trials), quirks
