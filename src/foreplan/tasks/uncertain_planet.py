"""The space task in which one planet is hard to land on (Sass and colleagues, 2025)."""

import numpy as np

from foreplan.tasks import ring
from foreplan.tasks.rules import Block, Column, Condition, Task, Transition

DISTANCE = {"move": 1, "jump": 2}
HIT = 0.5
REPLANNING_BY_DISTANCE = ("none", "high", "high", "medium", "medium", "none")


def _rule(block: Block, step: int, planet: int, action: str) -> Transition:
    target = ring.onward(planet, DISTANCE[action])
    if target == block["uncertain_planet"]:
        return ring.flight(block, action, target, HIT, kind="storm")
    return ring.flight(block, action, target)


def _distance(block: Block) -> int:
    return (block["uncertain_planet"] - block["start"]) % len(ring.PLANETS)


def _draw_block(rng: np.random.Generator) -> Block:
    return {**ring.draw_ring(rng), "uncertain_planet": int(rng.choice(ring.PLANETS))}


UNCERTAIN_PLANET = Task(
    name="uncertain-planet",
    states=ring.PLANETS,
    actions=ring.ACTIONS,
    columns=(*ring.PLANET_COLUMNS, Column("uncertain_planet", ring.PLANETS), *ring.COST_COLUMNS),
    rule=_rule,
    reward_unit=ring.REWARD_UNIT,
    condition=Condition(
        "replanning", ("none", "medium", "high"), lambda block: REPLANNING_BY_DISTANCE[_distance(block)]
    ),
    block_type=Condition("distance", tuple("012345"), lambda block: str(_distance(block))),
    kinds=("storm",),
    draw_block=_draw_block,
)
