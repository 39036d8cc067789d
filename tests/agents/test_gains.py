from dataclasses import replace

import enumeration
import literal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreplan.agents import make_agent
from foreplan.study_design.ledger import make_ledger


@settings(max_examples=20)
@given(
    st.integers(0, 999),
    st.sampled_from(literal.STRATEGIES[:4]),
    st.sampled_from(["carry", "spent", "independent"]),
    st.sampled_from(["tree", "choice"]),
    st.sampled_from([{}, {"beta": 1.3}, {"beta": 2.0, "lapse": 0.2}]),
    st.sampled_from([(2, False, None), (3, True, None), (3, True, (1, 3))]),
)
def test_gains_and_costs_equal_enumeration(seed, strategy, rule, scope, noise, shape):
    task = replace(literal.random_task(seed, actions=shape[0], step_dependent=shape[1]), depths=shape[2])
    agent = make_agent(task, strategy, 3, depth_rule=rule, discount_scope=scope, lapse="lapse" in noise)
    values = {"kappa": 1.7, **noise} | {bias.name: 0.4 * bool(noise) for bias in agent.biases}
    design = pd.DataFrame({"map": [1, 0, 1, 2], "steps": [3, 2, 1, 2], "start": [0, 3, 2, 1]})
    (account,) = make_ledger([(agent, values)], design).accounts
    for (index, row), gain in np.ndenumerate(account.gain):
        block, depth = design.iloc[row].to_dict(), agent.depths[index]
        found = gain, account.replanned[index, row]
        assert found == pytest.approx(enumeration.gain_and_replanning(agent, values, block, depth))
        nodes = enumeration.nodes(agent, block, 0, block["start"], min(depth, block["steps"]))
        assert account.nodes[index, row] == nodes
