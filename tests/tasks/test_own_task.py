import json
import logging
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import literal
import numpy as np
import pandas as pd
import pytest

import foreplan
from foreplan import InputError, Outcome, Parameter, Strategy, Task, Transition
from foreplan.agents import make_agent
from foreplan.data import Study
from foreplan.fitting.provenance import fingerprint
from foreplan.inference import duration
from foreplan.inference.compiler import single
from foreplan.inference.diagnostics import StoppingRule
from foreplan.model.likelihood import mix
from foreplan.tasks import find_task

ROOT = Path(__file__).parents[2]
CAVES = ROOT / "examples/caves.py"
PAGE = (ROOT / "docs/own-task.md").read_text(encoding="utf-8")


def caves_study(file=CAVES):
    task, rng = find_task(f"{file}:task"), np.random.default_rng(0)
    design = pd.DataFrame([task.draw_block(rng) for _ in range(20)])
    return foreplan.simulate(task, "random", 1, design=design).study


def assert_literal(study, agent, values):
    """With each participant's values on an axis, as in a fit."""
    model = literal.plain_model(study, agent)
    each = {name: np.full((len(study.participants), 1), value) for name, value in values.items()}
    joint = literal.joint_probabilities(agent, values, study.trials)
    np.testing.assert_allclose(
        model.layout.collect(literal.mixture(model, each).log_likelihood), np.log(joint.sum(1)), atol=1e-10
    )
    return model


@pytest.mark.slow
def test_the_how_to_runs_and_finds_the_pruning(command, tmp_path, monkeypatch):
    code = "".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)[:2])
    assert code.split() == CAVES.read_text().split('"""', 2)[2].split()
    monkeypatch.chdir(tmp_path)
    Path("caves.py").write_text(code)
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].splitlines():
        quick = ["--min-ess", "100", "--max-r-hat", "1.05"] * (" fit " in line)
        assert command(*shlex.split(line)[1:], *quick)[0] == 0
    Path("caves.py").write_text("raise RuntimeError('a stored fit must not run this')")
    fit = foreplan.load("results")
    assert fit.winner == "wary"
    assert fit.participants.query("strategy == 'wary'")["aversion"].mean() == pytest.approx(0.8, abs=0.15)
    assert [Path(path).name for path in fit.run["code"]] == ["caves.py"]
    assert "wary" in Path("results/report.html").read_text(encoding="utf-8")


def test_pruning_after_a_loss_equals_the_literal_model():
    study = caves_study()
    agent = make_agent(study.task, f"{CAVES}:wary+lapse", 3)
    assert_literal(study, agent, {parameter.name: 0.3 for parameter in agent.parameters})


def test_a_changed_file_or_rule_changes_what_may_be_resumed(tmp_path):
    file = Path(shutil.copy(CAVES, tmp_path))
    study = caves_study(file)

    def mark(strategy):
        return json.dumps(fingerprint(literal.plain_model(study, make_agent(study.task, strategy, 3))), default=str)

    def scaled(weight):
        return Strategy("mine", weight=lambda option, values: weight)

    before = mark(f"{file}:wary")
    assert mark(f"{file}:wary") == before
    file.write_text(file.read_text().replace("<= -5", "<= -1"))
    assert mark(f"{file}:wary") != before
    assert mark(scaled(0.5)) == mark(scaled(0.5)) != mark(scaled(0.6))


def test_two_strategies_cannot_share_a_name():
    with pytest.raises(InputError, match="Two different strategies"):
        foreplan.fit(caves_study(), [f"{CAVES}:wary", Strategy("Wary")])


def test_a_task_named_in_a_data_file_is_never_run(tmp_path):
    (tmp_path / "task.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (tmp_path / "a.json").write_text(json.dumps([{"foreplan_block": {"format": 1, "task": f"{tmp_path}/task.py:t"}}]))
    with pytest.raises(InputError, match="Unknown task"):
        foreplan.read(tmp_path / "a.json")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("states", [2, 12])
def test_steps_at_which_all_states_are_alike(states):
    def rule(block, step, state, action):
        ends = [(state + (action == "y")) % states, (state + 1) % states]
        return Transition(
            [Outcome(end, p, (step == 2) * end + (p < 0.5)) for end, p in zip(ends, (0.7, 0.3), strict=True)]
        )

    task = Task("late", range(states), ("x", "y"), ["map"], rule, step_dependent=True)
    agent = make_agent(task, "discounted-full", 3)
    assert_literal(literal.random_study(task, 0), agent, {parameter.name: 0.3 for parameter in agent.parameters})


@pytest.mark.parametrize("strategy", ["full", "discounted-full"])
def test_a_table_of_distinct_problems_equals_the_literal_model(strategy):
    task = literal.random_task(3, 10)
    study, agent = literal.random_study(task, 3, (3, 4)), make_agent(task, strategy, 4)
    model = assert_literal(study, agent, {parameter.name: 0.3 for parameter in agent.parameters})
    assert strategy == "full" or model.observations.problem is not None


def test_long_blocks_with_a_lapse_do_not_underflow_in_single_precision():
    task = Task("long", (0,), ("x", "y"), (), lambda b, t, s, a: Transition([Outcome(0, 1, a == "y")]), depths=(1, 2))
    rows = {"participant": "a", "block": 1, "steps": 30, "state": 0, "action": "x", "next_state": 0}
    study = Study(task, pd.DataFrame({"step": range(1, 31), **rows}))
    observations = literal.plain_model(study, make_agent(task, "full+lapse", 30)).observations
    values = {"beta": 99.0, "theta": 0.0, "lapse": 1e-3, "depth2": 0.0}
    values = {name: np.float32(value) for name, value in values.items()}
    known = [each._replace(advantage=tuple(map(single, each.advantage))) for each in observations.known]
    result = mix(np, observations, values, known).log_likelihood
    assert result == pytest.approx(30 * np.log(5e-4), rel=1e-5)


def test_too_many_depths_are_refused():
    task = Task("long", (0,), ("x", "y"), (), lambda *_: Transition([Outcome(0, 1)]))
    study = foreplan.simulate(task, "random", 1, design=pd.DataFrame({"steps": [20], "start": 0})).study
    with pytest.raises(InputError, match=r"20 depths to tell apart, and the limit is 12.*--max-depth"):
        foreplan.fit(study)


def test_numpy_functions_of_a_parameter_get_advice():
    mine = Strategy("mine", [Parameter("rate", "log")], weight=lambda option, values: np.exp(-values["rate"]))
    with pytest.raises(InputError, match=r"weight failed.*test_own_task.py, line.*array_library"):
        foreplan.fit(caves_study(), mine, "depth ~ 1")


@pytest.mark.parametrize(("seconds", "calls", "said"), [(0.001, 1, ""), (0.5, 21, "roughly 72 minutes to 12 hours")])
def test_a_long_fit_is_announced(monkeypatch, caplog, seconds, calls, said):
    clock, sweeps = [0.0], count()
    monkeypatch.setattr(duration, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def gradient():
        clock[0] += seconds
        next(sweeps)

    with ThreadPoolExecutor(1) as pool, caplog.at_level(logging.WARNING):
        duration.warn_if_long("slow", gradient, StoppingRule(), pool)
    assert (next(sweeps), bool(caplog.text), said in caplog.text) == (calls, bool(said), True)
