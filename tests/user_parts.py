"""Parts as users would write them, which together fill every hook. `literal` says what each one means."""

import numpy as np

from foreplan import Memory, Parameter, Part, array_library
from foreplan.agents.parts import Combination

MOST_STATES, MOST_ACTIONS = 10, 4


def _reinforce(items, event, values):
    (q,), cell = items, (event.state, event.action)
    return (q.add(cell, values["rate"] * (event.reward - q[cell])),)


def _count(items, event, values):
    return (items[0] + 1, (items[1] * values["fading"]).add(event.next_state, 1))


hope = Part(
    "hope",
    [Parameter("hope", "identity")],
    leaf=lambda at, values: values["hope"] * at.cues["promise"] / (1 + at.step),
    cues={"promise": lambda block, state: (block["map"] + state) % 4},
)
goal = Part(
    "goal",
    [Parameter("goal", "identity")],
    feature=lambda at, action, values: values["goal"] * at.cues["pull"][action] * (at.step + 1),
    cues={"pull": lambda block, state: [(state * block["map"] + action) % 3 for action in range(MOST_ACTIONS)]},
)
tiring = Part(
    "tiring",
    [Parameter("tiring", "log")],
    utility=lambda option, values: [r / (1 + values["tiring"] * option.situation.step) for r in option.reward],
)
homely = Part(
    "homely",
    [Parameter("homely", "logit")],
    weight=lambda option, values: 1 - values["homely"] * (option.situation.block["map"] == option.action),
    sharpness=lambda at, values: 1 + values["homely"] * (at.state == at.block["map"]),
)
habit = Part(
    "habit",
    [Parameter("habit", "identity"), Parameter("rate", "logit")],
    memory=Memory(lambda hits: (np.zeros((MOST_STATES, MOST_ACTIONS)),), _reinforce),
    feature=lambda at, action, values: values["habit"] * at.memory[0][at.state, action],
)
familiar = Part(
    "familiar",
    [Parameter("familiar", "identity"), Parameter("fading", "logit")],
    memory=Memory(lambda hits: (1, np.arange(MOST_STATES) / 10), _count),
    leaf=lambda at, values: values["familiar"] * at.memory[1][at.state] / at.memory[0],
)
mood = Part(
    "mood",
    [Parameter("mood", "logit")],
    memory=Memory(lambda hits: (0,), lambda items, event, values: (items[0] / 2 + values["mood"] * event.reward,)),
    sharpness=lambda at, values: array_library(at.memory[0]).exp(at.memory[0] / 10),
    onward=lambda option, values: [1 / (1 + option.situation.memory[0] ** 2)] * len(option.reward),
)
USER_PARTS = {part.name: part for part in (hope, goal, tiring, homely, habit, familiar, mood)}


def combined(*names):
    """The names of built-in strategies and parts, and of those above, as one."""
    return Combination(tuple(USER_PARTS.get(name, name) for name in names))
