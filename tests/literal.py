"""Random small tasks, and the model written out literally, one number at a time, as an independent answer."""

import math
from collections import defaultdict
from contextlib import contextmanager
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd

from foreplan.data import Study
from foreplan.model import gathering
from foreplan.model.appraisal import python_scan
from foreplan.model.regression import make_regression
from foreplan.model.whole import make_model, mixture_at
from foreplan.tasks import Column, Outcome, Task, Transition

STRATEGIES = ["full", "pruning", "discounted-pruning", "discounted-full", "learning"]
PARTS = ["breadth", "kappa", "commit", "late", "surprise", "sticky", "loss", "lapse", "patience", "aversive"]
KINDS = {"fog": 0.7, "storm": 0.5}


def random_task(seed, states=4, actions=3, step_dependent=True, final=False):
    """Three kinds of block, with unavailable actions, costs, tied outcomes and two kinds of uncertainty.

    Among the same ends the same one is likeliest, so that no block reverses the odds of another.
    """
    rng, rules = np.random.default_rng(seed), {}
    names = tuple("abcd"[:actions])
    for key in product(range(3), range(4 if step_dependent else 1), range(states)):
        surely_open = rng.choice(names)
        for action in names:
            kind = [None, None, "fog", "storm", "storm"][rng.integers(5)]
            count = 1 if kind is None else rng.integers(2, 4)
            chances = [1.0] if kind is None else [KINDS[kind], *[(1 - KINDS[kind]) / (count - 1)] * (count - 1)]
            ends = sorted(rng.choice(states, count, replace=False).tolist())
            outcomes = [
                Outcome(end, chance, float(rng.integers(-5, 5))) for end, chance in zip(ends, chances, strict=True)
            ]
            is_open = action == surely_open or rng.random() < 0.8
            rules[*key, action] = Transition(outcomes, float(rng.integers(2)), kind) if is_open else None

    def rule(block, step, state, action):
        return rules[block["map"], step if step_dependent else 0, state, action]

    columns, ends_early = (Column("map", (0, 1, 2)),), (lambda block, state: state == block["map"]) if final else None
    options = {"kinds": tuple(KINDS), "step_dependent": step_dependent, "final": ends_early}
    return Task("random", tuple(range(states)), names, columns, rule, 2.0, **options)


def open_actions(task, block, step, state):
    is_final = task.final and task.final(block, state)
    return [] if is_final else [action for action in task.actions if task.rule(block, step, state, action)]


def random_study(task, seed, horizons=(2, 3), people=3, missing=0.15):
    """Random play, with unequal numbers of blocks, two sessions and missed responses."""
    rng, rows = np.random.default_rng(seed), []
    for person, session in product(range(people), "12"):
        for block in range(1, rng.integers(3, 6)):
            described = {"map": int(rng.integers(3)), "steps": int(rng.choice(horizons))}
            state = int(rng.choice([state for state in task.states if open_actions(task, described, 0, state)]))
            for step in range(described["steps"] - (described["steps"] > 1 and rng.random() < missing)):
                if not (actions := open_actions(task, described, step, state)):
                    break
                action = rng.choice(actions)
                outcomes = task.rule(described, step, state, action).outcomes
                end = outcomes[rng.choice(len(outcomes), p=[outcome.probability for outcome in outcomes])].state
                where = {"participant": f"p{person}", "session": session, "block": block, "step": step + 1}
                answer = None if rng.random() < missing else str(action)
                rows.append(where | described | {"state": state, "action": answer, "next_state": end})
                state = end
    return Study(task, pd.DataFrame(rows))


def plain_model(study, agent):
    return make_model(agent, make_regression(study, ["depth ~ 1"], []), {})


def mixture(model, values):
    """The library's answer, at values that are numbers or broadcast to (participant, slot)."""
    return mixture_at(np, python_scan, model.observations, values)


def fresh_memory():
    """What `learning` and the parts of `user_parts` know at the start of a session."""
    visits = {state: state / 10 for state in range(10)}
    return {"hits": dict(KINDS), "q": defaultdict(float), "visits": visits, "steps": 1, "mood": 0}


def remember(memory, values, state, action, transition, outcome):
    if transition.kind and "alpha" in values:
        hit = outcome == transition.outcomes[0]
        memory["hits"][transition.kind] += values["alpha"] * (hit - memory["hits"][transition.kind])
    memory["q"][state, action] += values.get("rate", 0) * (outcome.reward - memory["q"][state, action])
    for place, count in memory["visits"].items():
        memory["visits"][place] = values.get("fading", 0) * count + (place == outcome.state)
    memory["steps"] += 1
    memory["mood"] = memory["mood"] / 2 + values.get("mood", 0) * outcome.reward


def likeliest(chances):
    best = [math.isclose(chance, max(chances)) for chance in chances]
    return [is_best / sum(best) for is_best in best]


def q_value(agent, values, memory, block, step, state, action, look_ahead, root=True):
    """A part is known by its parameter's being among the values, unless only some strategies have that."""
    task, name = agent.task, agent.strategy.name
    outcomes, cost, kind = task.rule(block, step, state, action)
    belief = [outcome.probability for outcome in outcomes]
    rho = max(belief)
    if name.endswith("pruning"):
        belief = likeliest(belief)
    if name == "learning" and kind:
        belief = [memory["hits"][kind], *((1 - memory["hits"][kind]) * p / (1 - rho) for p in belief[1:])]
    breadth = values.get("breadth", 1)
    belief = [breadth * p + (1 - breadth) * top for p, top in zip(belief, likeliest(belief), strict=True)]

    weight = 1
    if root or agent.discount_scope == "tree":
        if any(parameter.name == "kappa" for parameter in agent.parameters):
            weight /= 1 + values["kappa"] * (1 - rho) / rho
        if "homely" in values and block["map"] == task.actions.index(action):
            weight *= 1 - values["homely"]

    def utility(reward):
        return reward * (values.get("loss", 1) if reward < 0 else 1) / (1 + values.get("tiring", 0) * step)

    def onward(reward):
        is_large_loss = "aversive" in values and reward <= -2 * task.reward_unit
        factor = values["aversive"] if is_large_loss else values.get("patience", 1)
        factor /= 1 + memory["mood"] ** 2 if "mood" in values else 1
        return factor * (1 - values["aversion"] if "aversion" in values and reward <= -5 else 1)

    def value(end):
        if task.final and task.final(block, end):
            return 0
        if look_ahead > 1:
            later = open_actions(task, block, step + 1, end)
            return max(q_value(agent, values, memory, block, step + 1, end, a, look_ahead - 1, False) for a in later)
        leaf = values["hope"] * ((block["map"] + end) % 4) / (step + 2) if "hope" in values else 0
        return leaf + (values["familiar"] * memory["visits"][end] / memory["steps"] if "familiar" in values else 0)

    worth = [utility(reward) + onward(reward) * value(end) for end, _, reward in outcomes]
    return -cost + weight * sum(p * gain for p, gain in zip(belief, worth, strict=True))


def choice_probability(agent, values, memory, row, look_ahead):
    """`row` may also have the block's `last_action`, whether it has `missed`, and a `quirk` for each action."""
    task, step, state = agent.task, row["step"] - 1, row["state"]
    bias = dict(zip(task.actions[1:], (values[parameter.name] for parameter in agent.biases), strict=False))
    sharpness = math.exp(values.get("late", 0) * step + values.get("surprise", 0) * row.get("missed", False))
    sharpness *= 1 + values["homely"] * (state == row["map"]) if "homely" in values else 1
    sharpness *= math.exp(memory["mood"] / 10) if "mood" in values else 1

    def logit(action):
        index, total = task.actions.index(action), bias.get(action, 0)
        if agent.strategy.plans:
            q = q_value(agent, values, memory, row, step, state, action, look_ahead)
            total += sharpness * values["beta"] * q / task.reward_unit
        total += values.get("sticky", 0) * (action == row.get("last_action"))
        total += values["goal"] * ((state * row["map"] + index) % 3) * (step + 1) if "goal" in values else 0
        total += values["habit"] * memory["q"][state, action] if "habit" in values else 0
        return total + (row["quirk"][index] if "quirk" in row else 0)

    odds = {action: math.exp(logit(action)) for action in open_actions(task, row, step, state)}
    lapse = values.get("lapse", 0)
    return (1 - lapse) * odds[row["action"]] / sum(odds.values()) + lapse / len(odds)


def look_aheads(rule, depth, step, steps):
    left = steps - step
    return {
        "carry": [min(depth, left)],
        "spent": [min(max(depth - step, 1), left)],
        "independent": range(1, left + 1) if step else [min(depth, left)],
    }[rule]


def joint_probabilities(agent, values, trials):
    """Of each block's depth and choices: (block, depth). Values are numbers, or have an entry for each block."""
    rules = ["carry", "spent"] if "commit" in values else [agent.depth_rule]
    blocks, session = [], None
    for row in trials.to_dict("records"):
        if session != (session := (row["participant"], row.get("session"))):
            memory = fresh_memory()
        if row["step"] == 1:
            now = {name: value[len(blocks)] if np.ndim(value) else value for name, value in values.items()}
            odds = np.exp([0, *(now[f"depth{depth}"] for depth in agent.depths[1:])])
            blocks.append(np.outer(odds / odds.sum(), [1 - now["commit"], now["commit"]] if "commit" in now else [1]))
            past = {"last_action": None, "missed": False}
        if not pd.isna(row["action"]):
            for (i, depth), (j, rule) in product(enumerate(agent.depths), enumerate(rules)):
                reaches = look_aheads(rule, depth, row["step"] - 1, row["steps"])
                blocks[-1][i, j] *= np.mean([choice_probability(agent, now, memory, row | past, n) for n in reaches])
            transition = agent.task.rule(row, row["step"] - 1, row["state"], row["action"])
            outcome = next(outcome for outcome in transition.outcomes if outcome.state == row["next_state"])
            remember(memory, now, row["state"], row["action"], transition, outcome)
            past["missed"] |= outcome.probability < max(p for _, p, _ in transition.outcomes)
        past["last_action"] = row["action"]
    return np.array(blocks).sum(-1)


@contextmanager
def preferring(trees, unrolled, reached=False):
    """Steer how the library works out action values."""
    favour = 1e9 if trees else 0
    choices = {"TREE_FAVOUR": favour, "UNROLLED": 1000 * unrolled}
    choices |= {} if reached else {"REACHED_PART": 0, "REACHED_OPTIONS": 0}
    with patch.multiple(gathering, **choices):
        yield


def path_of(observations):
    if observations.table and observations.table.reached:
        return "reached"
    if observations.table:
        return "unrolled" if observations.table.unrolled else "stacked" if observations.problem is None else "problems"
    return "trees" if observations.trees else "known"
