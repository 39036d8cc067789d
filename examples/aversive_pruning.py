"""Aversive pruning, after Huys and colleagues (2012): people stop looking down a branch that starts with a large loss.

foreplan simulate --task examples/aversive_pruning.py --random-blocks 48 --set patience=0.9 --set aversive=0.4 -o sim
foreplan fit sim --task examples/aversive_pruning.py -o results
"""

import sys

import numpy as np
import pandas as pd

import foreplan
from foreplan import Block, Outcome, Task, Transition

KEYS = ("U", "I")
MAZE = {
    1: ((2, 140), (4, 20)),
    2: ((3, -20), (5, -70)),
    3: ((4, -20), (6, -70)),
    4: ((2, 20), (5, -20)),
    5: ((1, -70), (6, -20)),
    6: ((3, 20), (1, -20)),
}
"""From each box, where the two keys lead and what they pay."""
SHORTEST, LONGEST = 2, 8


def rule(block: Block, step: int, box: int, key: str) -> Transition:
    target, points = MAZE[box][KEYS.index(key)]
    return Transition([Outcome(target, 1, points)])


def draw_block(rng: np.random.Generator) -> Block:
    return {"steps": rng.integers(SHORTEST, LONGEST + 1), "start": rng.choice(list(MAZE))}


task = Task(
    name="aversive-pruning",
    states=tuple(MAZE),
    actions=KEYS,
    columns=(),
    rule=rule,
    reward_unit=30,  # `aversive` applies to losses of two units or more
    depths=(LONGEST,),  # the discounts take the place of a depth
    draw_block=draw_block,
    strategies=("patience+aversive", "patience", "full"),
)


def reshape(lab: pd.DataFrame) -> pd.DataFrame:
    """From a row for each `route` such as UIIU, entered at once from `start`. The rule gives the boxes on the way."""
    moves = lab.assign(steps=lab.route.str.len(), action=lab.route.map(list)).explode("action")
    step = moves.groupby(level=0).cumcount() + 1
    return moves.assign(step=step, state=moves.pop("start").where(step == 1), next_state=None)


if __name__ == "__main__":
    foreplan.read(reshape(pd.read_csv(sys.argv[1], dtype={"participant": str})), task=task).save(sys.argv[2])
