import pickle
from dataclasses import replace
from itertools import count, product

import numpy as np
import pandas as pd
import pytest

import foreplan
from foreplan import Column, Condition, InputError, Outcome, Task, Transition
from foreplan.agents import make_agent
from foreplan.agents.defaults import distinct_strategies
from foreplan.tasks import UNCERTAIN_PLANET, compile_blocks, find_task

FILE = """
from foreplan import Outcome, Strategy, Task, Transition
from prizes import PRIZE

task = Task("line", range(3), ("stay", "go"), (), lambda b, t, s, a: Transition([Outcome(s, 1, PRIZE * (a == "go"))]))
Half = Strategy("half", weight=lambda option, values: 0.5)
"""
BLOCKS = pd.DataFrame({"map": [0, 1], "steps": 2, "start": "a"})


def stay(block, step, state, action):
    return Transition([Outcome(state, 1.0, 1.0 * (action == "y"))])


def small(**changes):
    given = {"name": "small", "states": ("a", "b"), "actions": ("x", "y"), "columns": ["map"], "rule": stay}
    return Task(**given | changes)


@pytest.fixture
def file(tmp_path):
    folder = tmp_path / "C++ Lab"
    folder.mkdir()
    (folder / "prizes.py").write_text("PRIZE = 3")
    (folder / "Mine.py").write_text(FILE.replace("\n", "\r\n"), encoding="utf-8-sig")
    return folder / "Mine.py"


def test_definitions_load_from_a_file_with_variants(file):
    task = find_task(f"{file}:task")
    assert task is find_task(str(file))
    assert compile_blocks(task, BLOCKS)[0].reward.max() == 3
    assert make_agent(task, f"{file}:Half+Lapse+spent", 2).name == "half+spent+lapse"
    assert make_agent(task, f"{file}+lapse", 2).name == "half+lapse"


def test_other_processes_get_the_same_file_or_none(file):
    agent = make_agent(find_task(f"{file}:task"), f"{file}:Half", 2)
    sent = pickle.dumps(agent)
    assert pickle.loads(sent) == agent
    file.write_text(FILE.replace("0.5", "0.25"))
    with pytest.raises(InputError, match="has changed"):
        pickle.loads(sent)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (None, "task", "cannot be read"),
        (FILE, "tusk", "Did you mean 'task'"),
        (FILE, "Half", "Half is a Strategy, not a foreplan.Task"),
        (FILE + "other = task", "", "defines task and other"),
        ("x = 1", "task", "defines no foreplan.Task"),
        ("x = (", "task", "SyntaxError.*line 1"),
        ("\nx = 1 / 0", "task", r"ZeroDivisionError.*Mine.py, line 2"),
        ("raise SystemExit", "task", "SystemExit"),
    ],
)
def test_a_bad_file_is_explained(file, content, name, message):
    file.unlink() if content is None else file.write_text(content)
    with pytest.raises(InputError, match=message):
        find_task(f"{file}:{name}")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "../up"}, "name must be"),
        ({"states": ("a", "A")}, "'a' is there twice"),
        ({"states": {"a", "b"}}, "not a set"),
        ({"states": ([0], [1])}, "unhashable"),
        ({"states": range(10**9)}, "1,000,000,000 states, and the limit is 10,000"),
        ({"states": count()}, "or more states"),
        ({"actions": ("x",)}, "two actions"),
        ({"actions": (0, 1)}, "name of an action"),
        ({"columns": ["Reward"]}, "column Reward of their own"),
        ({"columns": [Column("map", (1, 2), 3)]}, "default of map"),
        ({"condition": Condition("size", (1, 2), str)}, "must be text"),
        ({"rule": None}, "rule must be a function"),
        ({"reward_unit": 0}, "positive"),
        ({"depths": (0, 1)}, "depths must be"),
    ],
)
def test_a_bad_task_is_refused_where_it_is_defined(changes, message):
    with pytest.raises(InputError, match=message):
        small(**changes)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: {}["key"], r"KeyError: 'key' \(.*test_definitions.py, line \d+"),
        (lambda: [Outcome("a", 1)], "must return a Transition"),
        (lambda: Transition(Outcome("a", 1)), "must be a list of Outcome"),
        (lambda: Transition([Outcome("c", 1)]), "'c' is not among the task's states"),
        (lambda: Transition([Outcome("a", 1)], kind="fog"), "'fog' is not among"),
        (lambda: Transition([Outcome("a", 1, "3")]), "being numbers"),
        (lambda: Transition([Outcome("a", 1, np.nan)]), "not a finite number"),
        (lambda: Transition([Outcome("a", 1)], np.inf), "not a finite number"),
        (lambda: Transition([Outcome("a", 1.5), Outcome("b", -0.5)]), "-0.5 is negative"),
        (lambda: Transition([Outcome("a", 0.9)]), "but to 0.9"),
        (lambda: Transition([]), "but to 0"),
        (lambda: Transition([Outcome("a", 1 / 40, i) for i in range(40)]), "the limit is 32"),
    ],
)
def test_a_fault_in_a_rule_names_its_place(fault, message):
    def rule(block, step, state, action):
        return fault() if (block["map"], step, state, action) == (1, 1, "b", "y") else stay(block, step, state, action)

    with pytest.raises(InputError, match=message) as caught:
        compile_blocks(small(rule=rule, step_dependent=True), BLOCKS)
    assert all(part in str(caught.value) for part in ("state 'b'", "action 'y'", "step=1", "{'map': 1}"))


def test_too_many_blocks_are_refused_before_the_rule_runs():
    task = small(states=range(5000), rule=lambda *_: pytest.fail("the rule ran"))
    with pytest.raises(InputError, match="10,010,000 transitions in 1,001 distinct blocks"):
        compile_blocks(task, pd.DataFrame({"map": range(1001), "steps": 2}))


def test_equal_outcomes_are_one():
    outcomes = [("a", 0.4, 0), ("b", 0.3, 1), ("b", 0.3, 1), ("a", 0, 5)]
    rules, _ = compile_blocks(small(rule=lambda *_: Transition(outcomes)), BLOCKS)
    assert (rules.next_state[0, 0, 0, 0].tolist(), rules.probability[0, 0, 0, 0].tolist()) == ([1, 0], [0.6, 0.4])


def test_a_rule_is_not_asked_about_steps_that_a_block_lacks():
    task = small(rule=lambda b, t, s, a: Transition([Outcome(s, 1, [[5], [6, 7]][b["map"]][t])]), step_dependent=True)
    rules, _ = compile_blocks(task, BLOCKS.assign(steps=[1, 2]))
    assert rules.reward[:, :, 0, 0, 0].tolist() == [[5, 5], [6, 7]]


def test_large_compilations_are_reused_until_the_rule_changes():
    calls, scale = [], [1]

    def rule(block, step, state, action):
        calls.append(state)
        ends = range(1 + block["map"] // 100)
        return Transition([Outcome(end, 1 / len(ends), scale[0] * (block["map"] + state + 1)) for end in ends])

    task, blocks = small(states=range(500), rule=rule), pd.DataFrame({"map": range(110), "steps": 2})
    whole = compile_blocks(task, blocks)[0]
    np.testing.assert_array_equal((whole.probability * whole.reward).sum(-1)[:, 0, 7, 1], np.arange(110) + 8)
    calls.clear()
    assert compile_blocks(task, blocks.iloc[[105, 3]])[0].reward[:, 0, 7, 1].tolist() == [[113, 113], [11, 0]]
    assert len(calls) == 1000
    scale[0] = 2
    assert compile_blocks(task, blocks.iloc[[3]])[0].reward[0, 0, 7, 1, 0] == 22


def test_tuples_serve_as_states_through_a_saved_table(tmp_path):
    def rule(block, step, cell, action):
        return Transition([Outcome((cell[1], (cell[0] + (action == "y")) % 2), 1, cell[0])])

    side = Condition("side", ("left", "right"), lambda block: ("left", "right")[block["start"][0]])
    task = small(states=list(product((0, 1), repeat=2)), columns=(), rule=rule, condition=side)
    design = pd.DataFrame({"steps": 3, "start": ["0_1", "1_0"]})
    simulation = foreplan.simulate(task, "full", 2, design=design)
    simulation.save(tmp_path / "sim")
    study = foreplan.read(tmp_path / "sim", task=replace(task, reward_unit=2))
    assert study.blocks["side"].tolist() == ["left", "right"] * 2
    pd.testing.assert_frame_equal(study.trials, simulation.study.trials)


def test_default_strategies_that_cannot_differ_are_left_out():
    usual = ["full", "pruning", "discounted-pruning", "discounted-full"]
    coin = small(rule=lambda *_: Transition([Outcome("a", 0.5, 1), Outcome("b", 0.5)]))
    assert distinct_strategies(small(), BLOCKS, usual) == ["full"]
    assert distinct_strategies(coin, BLOCKS, usual) == ["full", "discounted-full"]
    assert distinct_strategies(UNCERTAIN_PLANET, foreplan.built_in_design(UNCERTAIN_PLANET), usual) == usual


@pytest.mark.parametrize(
    ("transition", "fault"), [(None, "no available action"), (Transition([Outcome("a", 0.6, 0)]), "sum to one")]
)
def test_broken_rules_name_the_state(transition, fault):
    task = Task("broken", ("a",), ("x", "y"), (Column("map"),), lambda *_: transition)
    with pytest.raises(InputError, match=f"state 'a' .*{fault}"):
        compile_blocks(task, pd.DataFrame({"map": [0], "steps": 1}))
