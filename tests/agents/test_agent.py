import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import foreplan
from foreplan import InputError, Part, Strategy
from foreplan.agents import PARTS, make_agent
from foreplan.model.simulation import play
from foreplan.tasks import NOISY_JUMP


def test_variants_are_named_after_their_strategy():
    assert make_agent(NOISY_JUMP, "Pruning+lapse+spent", 3).name == "pruning+spent+lapse"
    assert make_agent(NOISY_JUMP, "full", 3, depth_rule="independent", max_depth=2).depths == (1, 2)


@pytest.mark.parametrize(
    ("strategy", "options", "message"),
    [
        ("prunning", {}, "Did you mean 'pruning'"),
        ("full+spend", {}, "Did you mean 'spent'"),
        ("full+spent", {"depth_rule": "carry"}, "more than one depth rule"),
        ("full", {"discount_scope": "all"}, "discount scope 'all'"),
        ("full", {"max_depth": 0}, "at least 1"),
    ],
)
def test_bad_options_are_named(strategy, options, message):
    with pytest.raises(InputError, match=message):
        make_agent(NOISY_JUMP, strategy, 3, **options)


FILE = """
from foreplan import Parameter, Part

eager = Part("eager", [Parameter("eager", "identity")], feature=lambda at, action, values: values["eager"] * action)
"""


def twice(option, values):
    return 2.0


def test_parts_add_up_with_each_other_and_with_names():
    bold, calm = Part("bold", weight=twice), Part("calm", weight=twice)
    for strategy, name in [
        (bold, "full+bold"),
        (bold + calm, "full+bold+calm"),
        ("pruning" + bold, "pruning+bold"),
        (bold + "sticky+spent" + calm + "learning", "learning+bold+calm+sticky+spent"),
        (Strategy("mine") + PARTS["loss"] + (bold + bold), "mine+bold+loss"),
        ("loss + Sticky", "full+sticky+loss"),
        ("flexible+patience+sticky", "flexible+patience"),
    ]:
        agent = make_agent(NOISY_JUMP, strategy, 3)
        assert agent.name == name
        assert make_agent(NOISY_JUMP, pickle.loads(pickle.dumps(strategy)), 3) == agent


@pytest.fixture(params=["plain/mine.py", "C++ Lab/a+b.py", "full+loss/mine.py", "old.py+new/mine.py"])
def file(request, tmp_path):
    (tmp_path / request.param).parent.mkdir()
    (tmp_path / request.param).write_text(FILE)
    return tmp_path / request.param


def test_a_part_from_a_file_joins_others(file, monkeypatch):
    monkeypatch.chdir(file.parents[1])
    for path in (file, file.relative_to(file.parents[1])):
        for text in (f"pruning+{path}:eager+sticky", f"{path}+sticky+pruning", f"sticky + pruning + {path}:eager"):
            agent = make_agent(NOISY_JUMP, text, 3)
            assert agent.name == "pruning+eager+sticky"
            assert pickle.loads(pickle.dumps(agent)).parts == agent.parts


def arguments_of_play(agent):
    values = {parameter.name: 0.5 for parameter in agent.parameters}
    blocks = foreplan.built_in_design(NOISY_JUMP).assign(participant="a")
    return agent, blocks, values, np.random.default_rng(0)


@pytest.mark.slow
def test_agents_play_alike_in_a_worker(tmp_path):
    (file := tmp_path / "a+b.py").write_text(FILE)
    strategies = [f"{file}:eager+sticky+commit", "flexible", "learning" + PARTS["aversive"]]
    agents = [make_agent(NOISY_JUMP, strategy, 3) for strategy in strategies]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for agent in agents:
            there = pool.submit(play, *arguments_of_play(agent)).result()
            assert there.trials.equals(play(*arguments_of_play(agent)).trials)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("full+pruning", "one strategy"),
        ("commit+spent", "more than one depth rule"),
        ("discounted-full+kappa", "kappa"),
        ("random+commit", "does not plan"),
        ("full+C++/absent.py:part+sticky", r"^C\+\+/absent.py: the file"),
        ("full+", "Unknown strategy or part"),
        (Part("Sticky"), "built-in part"),
    ],
)
def test_bad_combinations_are_named(strategy, message):
    with pytest.raises(InputError, match=message):
        make_agent(NOISY_JUMP, strategy, 3)
