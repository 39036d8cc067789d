import literal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreplan.agents import Strategy, make_agent
from foreplan.agents.mind import Mind
from foreplan.agents.planner import build_table, build_tree
from foreplan.agents.world import make_world
from foreplan.tasks import NOISY_JUMP, UNCERTAIN_PLANET, Column, Outcome, Task, Transition, compile_blocks


def world_of(agent, blocks):
    rules, problem = compile_blocks(agent.task, blocks)
    return make_world(agent, rules, blocks, problem), problem


def both_drivers(agent, values, block, step, look_ahead):
    """Q as (action, state), from the table and from the trees."""
    world, problem = world_of(agent, pd.DataFrame([block]))
    mind, states = Mind(agent, values), np.arange(len(agent.task.states))
    table = build_table(agent, world, problem).solve(np, mind)(step, look_ahead)[0]
    tree = build_tree(agent, world, problem, step, states, look_ahead).solve(np, mind, look_ahead)
    return ([np.broadcast_to(np.ravel(q), states.shape) for q in by_action] for by_action in (table, tree))


def test_action_values_match_the_reference(expected):
    for case in expected("action-values"):
        task = NOISY_JUMP if "noise" in case["block"] else UNCERTAIN_PLANET
        agent = make_agent(task, case["strategy"], 3, discount_scope=case.get("scope"))
        block = {"move_cost": 0, "jump_cost": 0, "steps": 3} | case["block"]
        for q in both_drivers(agent, {"kappa": case.get("kappa")}, block, 0, case["depth"]):
            np.testing.assert_allclose(q, [case["move"], case["jump"]], atol=1e-7, err_msg=str(case))


def test_the_papers_action_values_are_reproduced(shared):
    design = pd.read_csv(shared / "data/uncertain-planet/design.csv").assign(move_cost=0, jump_cost=0)
    published = pd.read_csv(shared / "data/uncertain-planet/published-values.csv")
    agent = make_agent(UNCERTAIN_PLANET, "full", 3)
    q = build_table(agent, *world_of(agent, design)).solve(np, Mind(agent, {}))(0, 3)[0]
    at_start = np.array(q)[:, design["start"] - 1, np.arange(len(design))]
    np.testing.assert_allclose(at_start.T, published[["move", "jump"]], atol=1e-9)


@given(
    st.integers(0, 999),
    st.sampled_from(literal.STRATEGIES[:4]),
    st.sampled_from(["tree", "choice"]),
    st.booleans(),
    st.sampled_from([(0, 1), (0, 3), (1, 2), (1, 3), (3, 1)]),
    st.sampled_from([3, 10]),
)
def test_both_drivers_equal_enumeration(seed, strategy, scope, step_dependent, when, states):
    task = literal.random_task(seed, states, step_dependent=step_dependent)
    agent, values, block = make_agent(task, strategy, 4, discount_scope=scope), {"kappa": 1.7}, {"map": 1, "steps": 4}
    for q in both_drivers(agent, values, block, *when):
        for (index, state), value in np.ndenumerate(q):
            if task.rule(block, when[0], state, task.actions[index]):
                assert value == pytest.approx(
                    literal.q_value(agent, values, {}, block, when[0], state, task.actions[index], when[1])
                )


def test_a_strategy_can_stop_looking_past_a_loss():
    rewards = {("start", "left"): ("pit", -5), ("start", "right"): ("lawn", 1), ("pit", "left"): ("lawn", 20)}

    def rule(block, step, state, action):
        end, reward = rewards.get((state, action), (state, 0))
        return Transition([Outcome(end, 1.0, reward)])

    task = Task("pit", ("start", "pit", "lawn"), ("left", "right"), (Column("map"),), rule)
    timid = Strategy("timid", onward=lambda option, values: [1.0 * (reward > -3) for reward in option.reward])
    for strategy, worth in (("full", 15), (timid, -5)):
        for q in both_drivers(make_agent(task, strategy, 2), {}, {"map": 0, "steps": 2}, 0, 2):
            assert (q[0][0], q[1][0]) == (worth, 1)
