import subprocess
import sys
from dataclasses import replace

import literal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulation import enumeration
from typer.testing import CliRunner

import foreplan
from foreplan import InputError
from foreplan.agents import Strategy, make_agent
from foreplan.analysis.performance import block_performance, relative_performance
from foreplan.cli import app
from foreplan.data import Study, read_design
from foreplan.agents.gains import reference_gains
from foreplan.study_design.ledger import make_ledger
from foreplan.tasks import Column, Outcome, Task, Transition

KEY = ["strategy", "depth", "condition"]


@pytest.fixture
def paper(shared):
    return shared / "data/uncertain-planet/design.csv"


def test_gains_and_nodes_match_the_reference(paper, expected):
    wanted = pd.DataFrame(expected("gains"))
    found = pd.concat(
        foreplan.strategies(design=paper, set=own).strategies.assign(beta=own.get("beta", np.nan))
        for own in ({}, {"beta": 10.0})
    )
    both = wanted.merge(found, "left", [*KEY, "beta"], suffixes=("", "_found"), validate="1:1")
    for name in ("blocks", "gain", "nodes"):
        np.testing.assert_allclose(both[f"{name}_found"], both[name], atol=1e-7, rtol=0)


def test_the_papers_simulated_gains_are_within_sampling_error(paper):
    task, design = read_design(paper)
    published = pd.read_csv(paper.with_name("published-gains.csv")).sort_values("block")
    players = [(make_agent(task, name, 3), {"beta": 10.0}) for name in published["strategy"].unique()]
    exact = {own.agent.name: own.gain for own in make_ledger(players, design).accounts}
    for (strategy, depth), own in published.groupby(["strategy", "depth"]):
        error, variance = own["mean"] - exact[strategy][depth - 1], own["sd"] ** 2 / 1000
        assert abs(error.sum()) < 3 * variance.sum() ** 0.5
        assert 0.6 < (error**2).sum() / variance.sum() < 1.5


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
    values = {"kappa": 1.7, **noise} | {own.name: 0.4 * bool(noise) for own in agent.biases}
    design = pd.DataFrame({"map": [1, 0, 1, 2], "steps": [3, 2, 1, 2], "start": [0, 3, 2, 1]})
    (account,) = make_ledger([(agent, values)], design).accounts
    for (index, row), gain in np.ndenumerate(account.gain):
        block, depth = design.iloc[row].to_dict(), agent.depths[index]
        found = gain, account.replanned[index, row]
        assert found == pytest.approx(enumeration.gain_and_replanning(agent, values, block, depth))
        nodes = enumeration.nodes(agent, block, 0, block["start"], min(depth, block["steps"]))
        assert account.nodes[index, row] == nodes


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_observed_performance_equals_a_count_by_hand(seed):
    task = literal.random_task(seed)
    study, full = literal.random_study(task, seed, people=2), make_agent(task, "full", 3)
    table = block_performance(study)
    for (_, trials), block, found in zip(
        study.trials.groupby(study.block_key), study.blocks.to_dict("records"), table.itertuples(), strict=True
    ):
        best = enumeration.chances(full, {}, block, 0, block["start"], block["steps"])
        first = np.nan if pd.isna(block["action"]) else float(best[block["action"]] > 0)
        gains = [np.nan] * 3
        if trials["action"].count() == block["steps"]:
            moves = [(task.rule(block, own.step - 1, own.state, own.action), own) for own in trials.itertuples()]
            gain = sum(o.reward - move.cost for move, own in moves for o in move.outcomes if o.state == own.next_state)
            agents = make_agent(task, "random", 3), full
            gains = [gain, *(enumeration.gain_and_replanning(agent, {}, block, 3)[0] for agent in agents)]
        assert list(found[1:]) == pytest.approx([*gains, first], nan_ok=True)


def test_relative_performance_is_a_ratio_of_sums_over_whole_blocks():
    rows = [("a", 5, 0, 10), ("a", 10, -10, 20), ("a", None, None, None), ("b", None, None, None), ("c", 1, 2, 2)]
    table = pd.DataFrame(rows, columns=["who", "gain", "random", "optimal"])
    assert relative_performance(table, "who").to_dict() == pytest.approx(
        {"a": 62.5, "b": np.nan, "c": np.nan}, nan_ok=True
    )


def test_simulated_agents_earn_the_exact_gain():
    values = {"beta": 2, "theta": 0.3, "kappa": 4}
    study = foreplan.simulate("noisy-jump", "discounted-pruning", 200, set=values | {"depth": 2}).study
    table = foreplan.strategies("noisy-jump", "discounted-pruning", set=values).strategies.set_index(KEY)
    observed = relative_performance(block_performance(study), study.blocks["participant"])
    assert abs(observed.mean() - table["relative_performance"]["discounted-pruning", 2, "all"]) < 3 * observed.sem()
    unlogged = Study(study.task, study.trials.drop(columns="reward"))
    pd.testing.assert_frame_equal(block_performance(unlogged), block_performance(study))


def pit_task():
    """A sure point each step, or a loss of 2 that may open the way to 20."""
    gamble = [Outcome("pit", 0.6, -2), Outcome("lawn", 0.4, -2)]
    moves = {("lawn", "dig"): gamble, ("pit", "dig"): [Outcome("lawn", 1, 20)]}

    def rule(block, step, state, action):
        return Transition(moves.get((state, action), [Outcome(state, 1, 1)]))

    return Task("pit", ("lawn", "pit"), ("rest", "dig"), (Column("map"),), rule)


def test_a_worked_example():
    timid = Strategy("timid", onward=lambda option, values: [1.0 * (reward > 0) for reward in option.reward])
    design = pd.DataFrame({"map": [0], "steps": 2, "start": "lawn"})
    result = foreplan.strategies(pit_task(), ["full", "pruning", timid], design=design, node_cost=1.9)
    table = result.strategies.set_index(["strategy", "depth"])
    # Digging gains -2 + 0.6 * 20 + 0.4 * 1; resting gains 2; random play gains 0.5 * 0.5 + 0.5 * 4.1.
    assert list(table["gain"]) == pytest.approx([2, 10.4, 2, 10.4, 2, 2])
    assert list(table["nodes"]) == [3, 11, 2, 6, 3, 6]
    assert list(table["replanned_nodes"]) == pytest.approx([0, 0, 0, 0.8, 0, 0])
    assert table["relative_performance"]["full", 1] == pytest.approx(100 * (2 - 2.3) / (10.4 - 2.3))
    assert table["efficiency"]["pruning", 2] == pytest.approx(11 / 6)
    assert table["net_gain"]["pruning", 2] == pytest.approx(10.4 - 1.9 * 6.8)
    # The deeper look pays up to 8.4 / 4 a node, but only up to 8.4 / 4.8 once replanning counts.
    curve = result.rational_depth.query("strategy == 'pruning'")
    limit = np.where(curve["replanning_costs"], 8.4 / 4.8, 8.4 / 4)
    assert list(curve["depth"]) == list(np.where(curve["node_cost"] < limit - 1e-9, 2, 1))
    assert list(table["rational_share"]["pruning"]) == [1, 0]


def test_rows_keep_their_order_across_horizons():
    design = pd.DataFrame({"map": 0, "steps": [2, 1, 2], "start": ["lawn", "pit", "lawn"]}, index=[7, 3, 5])
    np.testing.assert_allclose(reference_gains(pit_task(), design), [[2.3, 10.5, 2.3], [10.4, 20, 10.4]])


def test_the_command_writes_tables_and_figures(tmp_path):
    line = ["strategies", "--node-cost", "0.3", "--set", "kappa=2", "-o", str(tmp_path)]
    code = f"import sys; from foreplan.cli import app; app({line}, standalone_mode=False); print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("False\n")
    result = foreplan.strategies(node_cost=0.3, set={"kappa": 2})
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "strategies.csv"), result.strategies)
    assert set(result.block_types["type"]) <= set("012345")
    assert "distance 4" in (tmp_path / "performance.svg").read_text(encoding="utf-8")
    assert "with replanning costs" in (tmp_path / "rational-depth.svg").read_text(encoding="utf-8")
    assert "already holds results" in str(CliRunner().invoke(app, line).exception)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"node_cost": -1}, "node cost"),
        ({"node_cost": float("nan")}, "node cost"),
        ({"set": {"depth": 2}}, "Unknown parameter 'depth'"),
        ({"set": {"kappa": 31}}, "kappa must be"),
        ({"strategy": "learning"}, "Simulate it"),
        ({"strategy": "random"}, "that plans"),
        ({"by": "nois"}, "Did you mean 'noise'"),
        ({"by": "block"}, "144 different values"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        foreplan.strategies("noisy-jump", **options)
