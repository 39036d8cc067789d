"""Reward trees (Callaway and colleagues, 2024): walk from the root to a leaf of a tree that is new in every block.

python examples/trees.py LAB.csv study && foreplan fit study --task examples/trees.py -o results
"""

import json
import sys

import numpy as np
import pandas as pd

import foreplan
from foreplan import Block, Column, Outcome, Task, Transition

NODES = range(1, 12)
ACTIONS = ("first", "second")
LONGEST = len(NODES) // 2


def rule(block: Block, step: int, node: int, action: str) -> Transition:
    child = block["children"][node - 1][ACTIONS.index(action)]
    return Transition([Outcome(child, 1, block["rewards"][child - 1])])


def draw_block(rng: np.random.Generator) -> Block:
    root, *others = rng.permutation(NODES)
    children: list[list[int]] = [[] for _ in NODES]
    leaves, rewards = [root], rng.choice([-8, -4, -2, -1, 1, 2, 4, 8], len(NODES))
    for pair in np.reshape(others, (-1, 2)).tolist():
        children[leaves.pop(rng.integers(len(leaves))) - 1] = pair
        leaves += pair
    rewards[root - 1] = 0
    return {"steps": LONGEST, "start": root, "children": children, "rewards": rewards}


task = Task(
    name="trees",
    states=NODES,
    actions=ACTIONS,
    columns=(Column("children", list), Column("rewards", list)),
    rule=rule,
    final=lambda block, node: not block["children"][node - 1],
    reward_unit=4,
    draw_block=draw_block,
    strategies=("full",),
)


def reshape(lab: pd.DataFrame) -> pd.DataFrame:
    """From a row for each tree, with the nodes of its `path`, to a row for each step."""
    rows = []
    for tree in lab.rename(columns={"trial": "block"}).to_dict("records"):
        node, path, children = tree.pop("start"), json.loads(tree.pop("path")), json.loads(tree["children"])
        for step, child in enumerate(path, 1):
            action = ACTIONS[children[node - 1].index(child)]
            rows.append({**tree, "steps": LONGEST, "step": step, "state": node, "action": action, "next_state": child})
            node = child
    return pd.DataFrame(rows)


if __name__ == "__main__":
    foreplan.read(reshape(pd.read_csv(sys.argv[1], dtype={"participant": str})), task=task).save(sys.argv[2])
