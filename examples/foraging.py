"""Foraging under threat (Korn and Bach, 2019): planning beside a heuristic, which only looks at today's predators.

python examples/foraging.py LAB.csv study && foreplan fit study --task examples/foraging.py -o results
"""

import sys
from itertools import product

import numpy as np
import pandas as pd

import foreplan
from foreplan import Block, Outcome, Parameter, Part, Prior, Situation, Task, Transition, Values

FULL, DAYS, WEATHERS, DEAD = 5, 5, (1, 2), (0, 0)
FOREST = {"gain": (1, 2, 3, 4), "p_gain": (0.2, 0.4, 0.6, 0.8), "p_predator": (0.1, 0.2, 0.3, 0.4)}


def rule(block: Block, step: int, state: tuple[int, int], action: str) -> Transition:
    def reach(energy: int, chance: float) -> list[Outcome]:
        if energy <= 0:
            return [Outcome(DEAD, chance, -1)]
        return [Outcome((min(energy, FULL), weather), chance / 2, energy >= FULL) for weather in WEATHERS]

    energy, weather = state
    if action == "wait":
        return Transition(reach(energy - 1, 1))
    gain, finds, dies = (block[f"{name}_w{weather}"] for name in FOREST)
    survives = reach(energy + gain, (1 - dies) * finds) + reach(energy - 2, (1 - dies) * (1 - finds))
    return Transition(reach(0, dies) + survives)


def draw_block(rng: np.random.Generator) -> Block:
    forest = {f"{name}_w{weather}": rng.choice(values) for name, values in FOREST.items() for weather in WEATHERS}
    return {"steps": DAYS, "start": (rng.integers(2, FULL), rng.choice(WEATHERS)), **forest}


def danger(block: Block, state: tuple[int, int]) -> float:
    """The chance of a predator, in tenths above the average."""
    return 0 if state == DEAD else 10 * (block[f"p_predator_w{state[1]}"] - 0.25)


def avoids(situation: Situation, forages: int, values: Values) -> float:
    return -values["fear"] * situation.cues["danger"] * forages


predator = Part("predator", (Parameter("fear", "identity", Prior(0, 2, 1)),), feature=avoids, cues={"danger": danger})
bias = Part("bias", (Parameter("eager", "identity"),), feature=lambda _, forages, values: values["eager"] * forages)
task = Task(
    name="foraging",
    states=(*product(range(1, FULL + 1), WEATHERS), DEAD),
    actions=("wait", "forage"),
    columns=tuple(f"{name}_w{weather}" for weather in WEATHERS for name in FOREST),
    rule=rule,
    final=lambda block, state: state == DEAD,
    reward_unit=0.5,
    draw_block=draw_block,
    strategies=("full" + predator, "full", "random" + bias + predator),
)


def reshape(lab: pd.DataFrame) -> pd.DataFrame:
    """Each day ends where the next begins. Of the last, the reward is known and the weather is not."""
    state, action = list(zip(lab.energy, lab.weather, strict=True)), lab.forage.map(dict(enumerate(task.actions)))
    reward = 1 * (lab.energy_end == FULL) - (lab.energy_end <= 0)
    return lab.assign(steps=DAYS, step=lab.day, state=state, action=action, next_state=None, reward=reward)


if __name__ == "__main__":
    foreplan.read(reshape(pd.read_csv(sys.argv[1], dtype={"participant": str})), task=task).save(sys.argv[2])
