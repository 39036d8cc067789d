"""A rule that uses the step, in whatever way, is the same task with and without `step_dependent`."""

import copy
import json
import math
from dataclasses import replace
from functools import cache

import literal
import numpy as np
import pandas as pd
import pytest

from foreplan import Outcome, Task, Transition
from foreplan.agents import make_agent
from foreplan.tasks import compile_blocks


def forgiving(step):
    try:
        return step + 1
    except Exception:
        return 0


def matching(step):
    match step:
        case int(number):
            return number
    return 0


USES = {
    "arithmetic": lambda step: 3 - step,
    "comparison": lambda step: step >= 1,
    "equality": lambda step: step == 1,
    "truth": lambda step: 2 if step else 0,
    "index": lambda step: [0, 3, 1][step],
    "slice": lambda step: sum([1, 2, 3][:step]),
    "key": lambda step: {1: 2}.get(step, 0),
    "member": lambda step: step in (1, 2),
    "range": lambda step: len(range(step)),
    "text": lambda step: f"{step}" == "1",
    "json": lambda step: json.dumps(step) == "1",
    "math": math.sqrt,
    "numpy": np.sqrt,
    "numpy scalar": lambda step: np.float64(2) * step,
    "numpy index": lambda step: np.arange(3.0)[step],
    "numpy search": lambda step: np.isin(step, [1]).item(),
    "pandas": lambda step: pd.Series([0, 2, 1]).get(step, 0),
    "pandas search": lambda step: pd.Series([1]).eq(step).any(),
    "method": lambda step: step.bit_length(),
    "type": lambda step: isinstance(step, int) and step,
    "match": matching,
    "copy": copy.copy,
    "cache": cache(lambda step: step),
    "caught": forgiving,
    "handed back": lambda step: step,
}


@pytest.mark.parametrize("use", USES)
def test_the_step_is_found_out(use):
    def rule(block, step, state, action):
        reward = USES[use](step) if (block["map"], action) == (2, "y") else state
        return Transition([Outcome((state + (action == "y")) % 2, 1, reward)])

    task = Task("timed", (0, 1), ("x", "y"), ["map"], rule)
    study, terms = literal.random_study(task, 0), []
    for step_dependent in (False, True):
        study = replace(study, task=replace(task, step_dependent=step_dependent))
        agent = make_agent(study.task, "full", 3)
        values = {parameter.name: 0.7 for parameter in agent.parameters}
        terms.append(literal.mixture(literal.plain_model(study, agent), values).log_likelihood)
    assert np.ptp(compile_blocks(task, study.blocks)[0].reward, 1).any()
    np.testing.assert_array_equal(*terms)


def test_a_rule_that_ignores_the_step_is_asked_about_one():
    task = literal.random_task(0, step_dependent=False)
    assert compile_blocks(task, pd.DataFrame({"map": [0], "steps": 3}))[0].cost.shape[1] == 1
