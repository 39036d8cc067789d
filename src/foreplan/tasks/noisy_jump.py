"""The space task in which every jump may miss (Steffen and colleagues, 2023)."""

from operator import itemgetter

import numpy as np

from foreplan.tasks import ring
from foreplan.tasks.rules import Block, Column, Condition, Task, Transition

JUMP_TARGET = {1: 5, 2: 4, 3: 5, 4: 6, 5: 2, 6: 2}
HIT = {"low": 0.9, "high": 0.5}
LEVELS = tuple(HIT)


def _rule(block: Block, step: int, planet: int, action: str) -> Transition:
    if action == "move":
        return ring.flight(block, action, ring.onward(planet, 1))
    return ring.flight(block, action, JUMP_TARGET[planet], HIT[block["noise"]], kind=block["noise"])


def _draw_block(rng: np.random.Generator) -> Block:
    return {**ring.draw_ring(rng), "noise": str(rng.choice(LEVELS))}


NOISY_JUMP = Task(
    name="noisy-jump",
    states=ring.PLANETS,
    actions=ring.ACTIONS,
    columns=(*ring.PLANET_COLUMNS, Column("noise", LEVELS), *ring.COST_COLUMNS),
    rule=_rule,
    reward_unit=ring.REWARD_UNIT,
    condition=Condition("noise", LEVELS, itemgetter("noise")),
    kinds=LEVELS,
    draw_block=_draw_block,
)
