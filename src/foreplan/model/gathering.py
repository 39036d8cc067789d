"""From a study to its `Observations`, gathered once before any sampling."""

from collections.abc import Set
from itertools import product
from math import prod

import numpy as np

from foreplan.agents import Agent
from foreplan.agents.arrays import compact
from foreplan.agents.instructions import instruct
from foreplan.agents.memory import FEW_CELLS, first_memory, missed, recognise
from foreplan.agents.parts import CHOICE_HOOKS, PLANNER_HOOKS, Event
from foreplan.agents.planner import FUSED_STATES, FUSED_STEPS, build_table, build_tree
from foreplan.agents.reach import reached_table
from foreplan.agents.world import World, believed, make_world
from foreplan.data import Study
from foreplan.data.indices import Indices, logged_gains, trial_indices
from foreplan.errors import InputError
from foreplan.model.appraisal import Watched, appraise, python_scan
from foreplan.model.layout import Layout, narrow, session_starts
from foreplan.model.observations import Appraisal, Decisions, History, Observations
from foreplan.tasks import Successors, compile_blocks, sizes

UNROLLED = 24
"""Pairs times actions up to which each pair has code of its own. More would take too long to compile.

Where the planner has no parameters, and so is not compiled, there may be twice as many.
"""
TREE_FAVOUR = 2.5
"""An edge of a table that is not unrolled costs about this many of a tree's, since its successors are looked up."""
REACHED_PART, REACHED_OPTIONS = 1 / 3, 5_000_000
"""A table of reached states has layers for each look-ahead, so they must be this part of all, or have few options."""
SMALL_TREES, TREE_EDGES = 200, 10_000_000
"""Trees are stored for every played block, so they must be this small, or have at most this many edges in all."""
SMALLER = " Lower --max-depth, name fewer depths in the task, or fit fewer participants at a time."


def observe(study: Study, layout: Layout, agent: Agent, varying: frozenset[str] = frozenset()) -> Observations:
    """A planner without parameters is run here, once, in double precision.

    `varying` names the parameters that vary within participants.
    """
    task, blocks, trials = study.task, study.blocks, trial_indices(study)
    sizes.require_size(task.name, len(agent.depths), sizes.DEPTHS, "depths to tell apart", SMALLER)
    rules, problem = compile_blocks(task, blocks)
    world = make_world(agent, rules, blocks, problem)
    if agent.remembers:
        world, problem, hits = instruct(world, problem, session_starts(blocks))
    problem, horizon = narrow(layout.spread(problem)), layout.spread(blocks["steps"].to_numpy(int))
    action, state = (layout.spread_trials(trials, column) for column in (trials.action, trials.state))
    state = np.where(state < 0, layout.spread(trials.state[trials.step == 0]), state)
    step = np.arange(len(state))[:, None, None]
    available = world.rules.available[problem, world.rules.rule_step(step), state]
    taken = np.where(action < 0, available.argmax(-1), action)
    horizons = tuple(np.unique(horizon).tolist())
    cases = product(agent.depths, range(len(state)), horizons, agent.depth_rules)
    pairs = tuple(sorted({(case[1], look_ahead) for case in cases for look_ahead in agent.look_aheads(*case)}))
    size = len(pairs) * len(task.actions) * layout.row.size
    sizes.require_size(task.name, size, sizes.CHOICE_VALUES, "action values in its played blocks", SMALLER)

    past, history = {}, None
    if agent.remembers or any(getattr(part, hook) for part in agent.parts for hook in CHOICE_HOOKS):
        cell = (problem, step, state, taken)
        events, possible = _events(study, layout, trials, world.rules, cell)
        misses = missed(world.rules, cell, possible) & (action >= 0)
        last_action = np.concatenate([np.full_like(action[:1], -1), action[:-1]])
        past = {"step": step, "last_action": last_action, "surprised": misses.cumsum(0) > misses}
        if agent.remembers:
            events = events._replace(last_action=last_action)
            history = _history(study, layout, agent, trials, hits, events, action >= 0)

    def decisions(pairs: tuple[tuple[int, int], ...]) -> Decisions:
        rows = [step for step, _ in pairs] if len(pairs) > 1 else pairs[0][0]
        is_open = tuple(map(compact, np.moveaxis(available[rows], -1, 0)))
        seen = world.place(problem, state[rows]), {name: compact(array[rows]) for name, array in past.items()}
        return Decisions(pairs, compact(taken[rows]), action[rows] >= 0, is_open, *seen)

    planning = [part for part in agent.parts if part.memory or any(getattr(part, hook) for hook in PLANNER_HOOKS)]
    parameters = {parameter.name for part in planning for parameter in part.parameters}
    few = len(pairs) * len(task.actions) <= UNROLLED * (1 if parameters else 2)
    few &= len(state) > 1 or len(horizons) == 1
    grouped = tuple(map(decisions, zip(pairs) if few else [pairs]))
    observations = Observations(agent, horizons, compact(horizon), grouped, size, history=history)
    if not agent.strategy.plans:
        return _rehearsed(observations, size, len(layout.row))
    while True:  # twice if a hook reads a parameter that another part brings
        ready = _with_planner(observations, world, problem, state, parameters, varying)
        ready = _rehearsed(ready, size, len(layout.row))
        if parameters.issuperset(ready.planned):
            return ready
        parameters.update(ready.planned)


def _events(study: Study, layout: Layout, trials: Indices, rules: Successors, cell: tuple) -> tuple[Event, np.ndarray]:
    gain = logged_gains(study)
    return recognise(
        rules, cell, layout.spread_trials(trials, trials.next_state), layout.spread_trials(trials, gain, np.nan)
    )


def _history(
    study: Study, layout: Layout, agent: Agent, trials: Indices, hits: np.ndarray, events: Event, answered: np.ndarray
) -> History:
    """A step teaches nothing if there was no response, or if the log has neither its end nor its reward."""
    unknown = np.isnan(events.reward)
    unclear = layout.collect(answered & unknown)[trials.step, trials.block] & (trials.next_state >= 0)
    if unclear.any():
        trial = study.trials.iloc[unclear.argmax()]
        raise InputError(
            f"Participant {trial['participant']}, block {trial['block']}, step {trial['step']}: several rewards can "
            f"come with {trial['action']} to {trial['next_state']}, and {agent.name} learns from them. Give the reward."
        )
    shapes, start = first_memory(agent, hits)
    events = events._replace(step=np.broadcast_to(events.step, unknown.shape), reward=np.nan_to_num(events.reward))
    starts = layout.spread(start), layout.spread(session_starts(study.blocks))
    start, fresh, ignored, *fields = (np.moveaxis(array, -1, 0) for array in (*starts, unknown | ~answered, *events))
    return History(shapes, start, fresh, Event(*fields), ignored)


def _with_planner(
    observations: Observations,
    world: World,
    problem: np.ndarray,
    state: np.ndarray,
    parameters: set[str],
    varying: Set[str],
) -> Observations:
    """Add the trees or the table, whichever is cheaper for a planner that has these parameters."""
    agent, (people, slots) = observations.agent, state.shape[1:]
    problems, rule_steps, states, actions = world.rules.cost.shape
    unrolled = bool(parameters) and states <= FUSED_STATES and agent.depths[-1] <= FUSED_STEPS
    unrolled = unrolled and len(observations.decisions) > 1 and rule_steps == 1
    is_small = observations.history is None or observations.history.start.shape[1] <= FEW_CELLS
    needs_table = (unrolled and is_small) or any(part.leaf for part in agent.parts)
    if parameters and not needs_table and _trees_are_smaller(observations, world.rules, 1 if unrolled else TREE_FAVOUR):
        trees = (
            build_tree(agent, world, problem, step, narrow(visited), observations.look_aheads(step)[-1])
            for step, visited in enumerate(state)
        )
        return observations._replace(trees=tuple(trees))
    people = people if parameters or agent.remembers else 1
    batch = max(people, len(problem)) * slots
    if not (parameters & varying or agent.remembers or unrolled) and 2 * people * problems <= batch:
        observations, batch = observations._replace(problem=problem), people * problems
    planned = _backups(observations, world.rules) * states * actions * batch
    sizes.require_size(agent.task.name, planned, sizes.PLANNED_VALUES, f"values to plan for {agent.name}", SMALLER)
    batched = problem if observations.problem is None else np.arange(problems)[None]
    if parameters and not (agent.remembers or unrolled):
        column = np.arange(problem.size).reshape(problem.shape) if observations.problem is None else problem
        roots, every = {pair: state[pair[0]] for pair in observations.pairs}, states * agent.depths[-1]
        most = max(every * REACHED_PART, REACHED_OPTIONS / (batched.size * rule_steps * actions))
        if found := reached_table(agent, world, batched, column, roots, most):
            size = observations.size + int(planned * min(found.size / every, 1))
            return observations._replace(table=found.table, nodes=found.nodes, size=size)
    visited = list(map(compact, state) if unrolled else state[:, None])
    nodes = {pair: visited[pair[0]] for pair in observations.pairs}
    table = build_table(agent, world, batched, unrolled)
    return observations._replace(table=table, nodes=nodes, size=observations.size + planned)


def _backups(observations: Observations, rules: Successors) -> int:
    """How many times a table is backed up in one pass. Steps share their work unless rules or memory differ."""
    needed = ((step, step + level, n - level) for step, n in observations.pairs for level in range(n))
    return len({(now * observations.agent.remembers, rules.rule_step(then), n) for now, then, n in needed})


def _trees_are_smaller(observations: Observations, rules: Successors, favour: float) -> bool:
    edges = int(believed(observations.agent.parts, rules).any((0, 1, 2)).sum())
    in_trees = sum(edges**level for _, look_ahead in observations.pairs for level in range(1, look_ahead + 1))
    in_table = edges * rules.cost.shape[2] * _backups(observations, rules)
    return in_trees <= min(favour * in_table, max(SMALL_TREES, TREE_EDGES / prod(observations.shape)))


def _rehearsed(observations: Observations, size: int, people: int) -> Observations:
    """Appraise once in NumPy, where a part's fault shows most plainly. Keep the result if nothing can change it."""
    parameters = observations.agent.parameters
    values = Watched({each.name: np.full((people, 1), each.natural(np, each.prior.mean)) for each in parameters})
    known = appraise(np, python_scan, observations, values)
    if planned := tuple(parameter.name for parameter in parameters if parameter.name in values.read):
        return observations._replace(planned=planned)
    observations = observations._replace(known=known, trees=(), table=None, nodes=None, problem=None, size=size)
    if (
        len(observations.steps) > 1
        or 1 in (len(observations.horizons), len(observations.pairs))
        or known[0].memory is not None
    ):
        return observations
    # Where only first steps were played, one row for each depth serves all horizons.
    depths, (first,) = (
        np.unique(np.minimum(observations.agent.depths, observations.horizons[-1])),
        observations.decisions,
    )
    rows = np.searchsorted(observations.look_aheads(0), np.minimum(depths[:, None, None], observations.horizon))
    known = (Appraisal(tuple(np.take_along_axis(gain, rows, 0) for gain in known[0].advantage)),)
    first = first._replace(pairs=tuple((0, depth) for depth in depths.tolist()), answered=first.answered[:1])
    return observations._replace(decisions=(first,), known=known, capped=True)
