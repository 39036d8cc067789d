"""Random small tasks, and the model written out literally, one number at a time, as an independent answer."""

import math
from itertools import product

import numpy as np
import pandas as pd

from foreplan.data import Study
from foreplan.model.whole import make_model
from foreplan.model.regression import make_regression
from foreplan.tasks import Column, Outcome, Task, Transition

STRATEGIES = ["full", "pruning", "discounted-pruning", "discounted-full", "learning"]
KINDS = {"fog": 0.7, "storm": 0.5}


def random_task(seed, states=4, actions=3, step_dependent=True):
    """Three kinds of block, with unavailable actions, costs, tied outcomes and two kinds of uncertainty."""
    rng, rules = np.random.default_rng(seed), {}
    names = tuple("abcd"[:actions])
    for key in product(range(3), range(4 if step_dependent else 1), range(states)):
        surely_open = rng.choice(names)
        for action in names:
            kind = [None, None, "fog", "storm", "storm"][rng.integers(5)]
            count = 1 if kind is None else rng.integers(2, 4)
            chances = [1.0] if kind is None else [KINDS[kind], *[(1 - KINDS[kind]) / (count - 1)] * (count - 1)]
            ends = rng.choice(states, count, replace=False).tolist()
            outcomes = [
                Outcome(end, chance, float(rng.integers(-3, 4))) for end, chance in zip(ends, chances, strict=True)
            ]
            is_open = action == surely_open or rng.random() < 0.8
            rules[*key, action] = Transition(outcomes, float(rng.integers(2)), kind) if is_open else None

    def rule(block, step, state, action):
        return rules[block["map"], step if step_dependent else 0, state, action]

    columns = (Column("map", (0, 1, 2)),)
    return Task(
        "random", tuple(range(states)), names, columns, rule, 2.0, kinds=tuple(KINDS), step_dependent=step_dependent
    )


def random_study(task, seed, horizons=(2, 3), people=3, missing=0.15):
    """Random play, with unequal numbers of blocks, two sessions and missed responses."""
    rng, rows = np.random.default_rng(seed), []
    for person, session in product(range(people), "12"):
        for block in range(1, rng.integers(3, 6)):
            described = {"map": int(rng.integers(3)), "steps": int(rng.choice(horizons))}
            state = int(rng.choice(task.states))
            for step in range(described["steps"] - (described["steps"] > 1 and rng.random() < missing)):
                action = rng.choice([name for name in task.actions if task.rule(described, step, state, name)])
                outcomes = task.rule(described, step, state, action).outcomes
                end = outcomes[rng.choice(len(outcomes), p=[outcome.probability for outcome in outcomes])].state
                where = {"participant": f"p{person}", "session": session, "block": block, "step": step + 1}
                answer = None if rng.random() < missing else str(action)
                rows.append(where | described | {"state": state, "action": answer, "next_state": end})
                state = end
    return Study(task, pd.DataFrame(rows))


def plain_model(study, agent):
    return make_model(agent, make_regression(study, ["depth ~ 1"], []), {})


def q_value(agent, values, hits, block, step, state, action, look_ahead, root=True):
    outcomes, cost, kind = agent.task.rule(block, step, state, action)
    name, belief = agent.strategy.name, [outcome.probability for outcome in outcomes]
    rho = max(belief)
    if name.endswith("pruning"):
        belief = [(p == rho) / belief.count(rho) for p in belief]
    if name == "learning" and kind:
        belief = [hits[kind], *((1 - hits[kind]) * p / (1 - rho) for p in belief[1:])]
    discounts = name.startswith("discounted") and (root or agent.discount_scope == "tree")
    weight = 1 / (1 + values["kappa"] * (1 - rho) / rho) if discounts else 1

    def value(end):
        later = [a for a in agent.task.actions if look_ahead > 1 and agent.task.rule(block, step + 1, end, a)]
        return max(
            (q_value(agent, values, hits, block, step + 1, end, a, look_ahead - 1, False) for a in later), default=0
        )

    def onward(reward):
        return 1 - values["aversion"] if name == "wary" and reward <= -5 else 1

    worth = [own.reward + onward(own.reward) * value(own.state) for own in outcomes]
    return -cost + weight * sum(p * own for p, own in zip(belief, worth, strict=True))


def choice_probability(agent, values, hits, row, look_ahead):
    task, step = agent.task, row["step"] - 1
    bias = dict(zip(task.actions, [0, *(values[parameter.name] for parameter in agent.biases)], strict=True))
    odds = {
        action: math.exp(
            values["beta"]
            * q_value(agent, values, hits, row, step, row["state"], action, look_ahead)
            / task.reward_unit
            + bias[action]
        )
        for action in task.actions
        if task.rule(row, step, row["state"], action)
    }
    lapse = values.get("lapse", 0)
    return (1 - lapse) * odds[row["action"]] / sum(odds.values()) + lapse / len(odds)


def joint_probabilities(agent, values, trials):
    """Of each block's depth and choices: (block, depth)."""
    odds = np.exp([0, *(values[f"depth{depth}"] for depth in agent.depths[1:])])
    blocks, session = [], None
    for row in trials.to_dict("records"):
        if session != (session := (row["participant"], row.get("session"))):
            hits = dict(KINDS)
        if row["step"] == 1:
            blocks.append(odds / odds.sum())
        if pd.isna(row["action"]):
            continue
        step, left = row["step"] - 1, row["steps"] - row["step"] + 1
        for index, depth in enumerate(agent.depths):
            look_aheads = {
                "carry": [min(depth, left)],
                "spent": [min(max(depth - step, 1), left)],
                "independent": range(1, left + 1) if step else [min(depth, left)],
            }[agent.depth_rule]
            blocks[-1][index] *= np.mean([choice_probability(agent, values, hits, row, n) for n in look_aheads])
        outcomes, _, kind = agent.task.rule(row, step, row["state"], row["action"])
        if kind and "alpha" in values:
            hits[kind] += values["alpha"] * ((row["next_state"] == outcomes[0].state) - hits[kind])
    return np.array(blocks)
