"""The three-stage task (Keramati and colleagues, 2016): plan both steps, or plan one and trust habit for the other.

python examples/three_stage.py LAB.csv study
foreplan fit study --task examples/three_stage.py --formula "depth ~ group" -o results
"""

import sys

import numpy as np
import pandas as pd

import foreplan
from foreplan import Block, Column, Event, Memory, Outcome, Parameter, Part, Prior, Situation, Task, Transition, Values

START, MIDDLE, END = 0, 1, 3
"""States count from 0: the start, two middle states and four ends. So each is its own index."""
ACTIONS = ("one", "two")
USUAL = 0.7


def rule(block: Block, step: int, state: int, action: str) -> Transition:
    """`paying` is the end that pays, from 1. Where it is 0, for unknown, each pays one time in four."""
    choice = ACTIONS.index(action)
    if state == START:
        return Transition([Outcome(MIDDLE + choice, USUAL), Outcome(MIDDLE + 1 - choice, 1 - USUAL)])
    outcomes = []
    for middle, chance in ((state - MIDDLE, USUAL), (1 - (state - MIDDLE), 1 - USUAL)):
        end = 2 * middle + choice
        pays = end + 1 == block["paying"] if block["paying"] else 0.25
        outcomes += [Outcome(END + end, chance * pays, 1), Outcome(END + end, chance * (1 - pays), 0)]
    return Transition(outcomes)


def learn(items: tuple, event: Event, values: Values) -> tuple:
    """The last reward is remembered for the end that paid it, and for the habit that led there. All else fades."""
    if event.step == 0:
        return items
    rewards, habits = (item * (1 - values["forget"]) for item in items)
    end, taken = event.next_state - END, (event.state - MIDDLE, event.action)
    return rewards.add(end, event.reward - rewards[end]), habits.add(taken, event.reward - habits[taken])


def best_habit(situation: Situation, values: Values) -> float:
    one, two = (situation.memory[1][situation.state - MIDDLE, action] for action in (0, 1))
    return foreplan.array_library(one).maximum(one, two)


habits = Part(
    "habits",
    (Parameter("forget", "logit", Prior(-1, 1.5, 1)),),
    memory=Memory(lambda hits: (np.zeros(4), np.zeros((2, 2))), learn),
    utility=lambda option, _: [option.situation.memory[0][state - END] for state in option.next_state],
    leaf=best_habit,
)
task = Task(
    name="three-stage",
    states=range(END + 4),
    actions=ACTIONS,
    columns=(Column("paying", range(5), 0),),
    rule=rule,
    final=lambda block, state: state >= END,
    reward_unit=0.2,
    draw_block=lambda rng: [{"steps": 2, "start": START, "paying": rng.integers(1, 5)}] * rng.integers(4, 10),
    strategies=(habits + "late",),
)


def reshape(lab: pd.DataFrame) -> pd.DataFrame:
    """From a row for each trial to one for each of its two steps."""
    blocks, middle = lab.assign(block=lab.trial, steps=2), MIDDLE + lab.middle - 1
    first = blocks.assign(step=1, state=START, action=lab["first"], next_state=middle, reward=0)
    second = blocks.assign(step=2, state=middle, action=lab["second"], next_state=END + lab.end - 1)
    return pd.concat([first, second]).replace({"action": dict(enumerate(ACTIONS, 1))})


if __name__ == "__main__":
    foreplan.read(reshape(pd.read_csv(sys.argv[1], dtype={"participant": str})), task=task).save(sys.argv[2])
