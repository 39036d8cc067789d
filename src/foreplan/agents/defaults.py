"""Which strategies are worth fitting to some blocks when the user names none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreplan.agents.planner import believed
from foreplan.agents.strategies import STRATEGIES
from foreplan.tasks import Task, compile_blocks


def distinct_strategies(task: Task, blocks: pd.DataFrame, usual: Sequence[str]) -> list[str]:
    """The task's own choice, or else the usual ones, less those that plan exactly like a simpler one in these blocks.

    Pruning changes nothing where all outcomes are equally likely, and discounting nothing where all are certain.
    """
    if task.strategies:
        return list(task.strategies)
    rules = compile_blocks(task, blocks)[0]

    def differs(name: str) -> bool:
        strategy = STRATEGIES[name]
        if strategy.belief and np.allclose(believed(strategy, rules), rules.probability):
            return False
        return not strategy.parameters or rules.probability.shape[-1] > 1

    return list(filter(differs, usual))
