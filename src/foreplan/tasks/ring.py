"""What the two space tasks share: six planets on a ring, and flights that may miss."""

import numpy as np

from foreplan.tasks.rules import Block, Column, Outcome, Transition

PLANETS = (1, 2, 3, 4, 5, 6)
ACTIONS = ("move", "jump")
VALUES = (-20, -10, 0, 10, 20)
REWARD_UNIT = 10.0
PLANET_COLUMNS = tuple(Column(f"planet{planet}") for planet in PLANETS)
COST_COLUMNS = tuple(Column(f"{action}_cost", default=0) for action in ACTIONS)


def onward(planet: int, distance: int) -> int:
    """The planet that lies `distance` places clockwise."""
    return (planet - 1 + distance) % len(PLANETS) + 1


def flight(block: Block, action: str, target: int, hit: float = 1.0, kind: str | None = None) -> Transition:
    """Aim at `target`. A miss lands on either of its neighbours, equally likely."""
    chances = {target: hit}
    if hit < 1:
        chances |= {onward(target, side): (1 - hit) / 2 for side in (-1, 1)}
    outcomes = [Outcome(planet, chance, block[f"planet{planet}"]) for planet, chance in chances.items()]
    return Transition(outcomes, block[f"{action}_cost"], kind)


def draw_ring(rng: np.random.Generator) -> dict[str, int]:
    """Random planet values and a random start, for a three-step block."""
    values = {f"planet{planet}": int(value) for planet, value in zip(PLANETS, rng.choice(VALUES, 6), strict=True)}
    return {"steps": 3, **values, "start": int(rng.choice(PLANETS))}
