"""A task with three actions, and a strategy that stops looking past a large loss.

foreplan simulate --task examples/caves.py:task --strategy examples/caves.py:wary -o sim
foreplan fit sim --task examples/caves.py:task --strategy full --strategy examples/caves.py:wary -o results
"""

import numpy as np

from foreplan import Block, Column, Condition, Option, Outcome, Parameter, Prior, Strategy, Task, Transition, Values

CAVES = range(8)
LADDERS = {0: 3, 2: 7, 4: 1, 6: 5}
LOSSES = {"small": -2, "large": -7}


def rule(block: Block, step: int, cave: int, action: str) -> Transition | None:
    def reach(end: int, probability: float) -> Outcome:
        reward = LOSSES[block["loss"]] if end == block["pit"] else block["gold"] if end == block["hoard"] else 0
        return Outcome(end, probability, reward)

    if action != "climb":
        return Transition([reach((cave + (1 if action == "right" else -1)) % len(CAVES), 1.0)])
    if cave not in LADDERS:
        return None
    return Transition([reach(LADDERS[cave], 0.8), Outcome(cave, 0.2)], cost=1, kind="ladder")


def draw_block(rng: np.random.Generator) -> Block:
    start, pit, hoard = rng.choice(CAVES, 3, replace=False)
    sizes = {"loss": rng.choice(list(LOSSES)), "gold": rng.integers(4, 13)}
    return {"steps": 3, "start": start, "pit": pit, "hoard": hoard, **sizes}


task = Task(
    name="caves",
    states=CAVES,
    actions=("left", "right", "climb"),
    columns=(Column("pit", CAVES), Column("hoard", CAVES), Column("gold"), Column("loss", tuple(LOSSES))),
    rule=rule,
    reward_unit=4,
    condition=Condition("loss", tuple(LOSSES), lambda block: block["loss"]),
    kinds=("ladder",),
    draw_block=draw_block,
)


def onward(option: Option, values: Values) -> list:
    """What lies beyond a loss of five or more counts only in part."""
    return [1 - values["aversion"] * (reward <= -5) for reward in option.reward]


wary = Strategy("wary", (Parameter("aversion", "logit", Prior(0, 1.5, 1)),), onward=onward)
