import re
import shlex
from pathlib import Path

import literal
import numpy as np
import pytest

import foreplan
from foreplan import InputError, Memory, Parameter, Part, Prior, Strategy
from foreplan.agents import make_agent
from foreplan.tasks import NOISY_JUMP


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: Strategy("a/b"), "name of a strategy or part must be"),
        (lambda: Strategy("a+lapse"), "name of a strategy or part must be"),
        (lambda: Strategy("NUL"), "Windows"),
        (lambda: Strategy("Pruning"), "built-in"),
        (lambda: Strategy("mine", Parameter("x", "log")), "list of Parameters"),
        (lambda: Strategy("mine", [Parameter("beta", "log")]), "already use"),
        (lambda: Strategy("mine", [Parameter("elpd", "log")]), "already use"),
        (lambda: Strategy("mine", [Parameter("a b", "log")]), "like loss_weight"),
        (lambda: Strategy("mine", [Parameter("x", "log")] * 2), "twice"),
        (lambda: Strategy("mine", [Parameter("x", "probit")]), "link of x"),
        (lambda: Strategy("mine", [Parameter("x", "log", Prior(0, 0, 1))]), "positive sd"),
        (lambda: Strategy("mine", weight=lambda option, values: values["x"]), "weight failed: KeyError.*line"),
        (lambda: Strategy("mine", weight=lambda option, values: None), "one number or array"),
        (lambda: Strategy("mine", weight=lambda option, values: np.nan), "not finite"),
        (lambda: Strategy("mine", onward=lambda option, values: 1.0), "one item for each outcome"),
        (lambda: Strategy("mine", onward=lambda o, v: [int(r > 0) for r in o.reward]), "not `if`"),
        (lambda: Strategy("mine", belief=lambda p: p / 2), "sum to one"),
        (lambda: Strategy("mine", belief=lambda p: p * 0 + 1 / 3), "impossible"),
        (lambda: Strategy("mine", memory=Memory(tuple, 3, 4)), "must be a function"),
    ],
)
def test_a_bad_strategy_is_explained(define, message):
    with pytest.raises(InputError, match=message):
        foreplan.simulate("uncertain-planet", define(), 1)


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"leaf": lambda at, values: at.last_action}, "only at a real choice"),
        ({"leaf": lambda at, values: at.planet}, "but no planet"),
        ({"feature": lambda at, action, values: [1, 2]}, "one number or array"),
        ({"utility": lambda option, values: 1.0}, "one item for each outcome"),
        ({"cues": {"size": lambda block, state: "large"}}, "finite number"),
        ({"cues": {"size": lambda block, state: [1] * state}}, "equally many"),
        ({"cues": [len]}, "dictionary"),
        ({"memory": Memory(lambda hits: 0, lambda items, event, values: items)}, "must return a tuple"),
        ({"memory": Memory(lambda hits: (0, 0), lambda items, event, values: items[:1])}, "like those that it gets"),
        ({"memory": Memory(lambda hits: (np.eye(2),), lambda items, *_: (items[0].add(0, 1),))}, "needs 2 indices"),
    ],
)
def test_a_bad_part_is_explained(hooks, message):
    with pytest.raises(InputError, match=message):
        foreplan.simulate("uncertain-planet", Part("mine", **hooks), 1)


def test_strategies_and_memories_written_for_the_first_release_work():
    """With every field by position, and with hooks that know only the first release's options and events."""

    def learn(hits, event, values):
        return [hit + (event.kind == kind) * values["alpha"] * (event.hit - hit) for kind, hit in enumerate(hits)]

    def believe(hits, option, values):
        change = sum((option.kind == kind) * (hit - option.hit) for kind, hit in enumerate(hits))
        rest = 1 - change / (1 - option.hit + (option.hit == 1))
        return [option.probability[0] + change, *(miss * rest for miss in option.probability[1:])]

    def likeliest(chances):
        best = chances == chances.max(-1, keepdims=True)
        return best / best.sum(-1, keepdims=True)

    def weight(option, values):
        return 1 / (1 + values["kappa"] * (1 - option.hit) / option.hit)

    alpha, kappa = Parameter("alpha", "logit", Prior(-3, 2, 2)), Parameter("kappa", "logit", Prior(-2, 2, 2), 30)
    twins = {
        "learning": Strategy("mine", (alpha,), None, None, None, Memory(tuple, learn, believe)),
        "discounted-pruning": Strategy("mine", (kappa,), likeliest, weight, lambda o, v: [1] * len(o.reward)),
        "random": Strategy("mine", (), None, None, None, None, False),
    }
    study = literal.random_study(literal.random_task(0), 0)
    for name, twin in twins.items():
        agents = [make_agent(study.task, strategy, 3) for strategy in (name, twin)]
        values = {parameter.name: 0.3 for parameter in agents[0].parameters}
        if name == "random":
            assert (agents[1].parameters, agents[1].depths) == ((), (1,))
        else:
            terms = (literal.mixture(literal.plain_model(study, agent), values).log_likelihood for agent in agents)
            np.testing.assert_allclose(*terms)


def test_the_manuals_parts_are_simulated_and_favour_their_true_values(command, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/parts.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)))
    for line in re.findall(r"^foreplan (simulate .*)", page, re.M):
        assert command(*shlex.split(line))[0] == 0
    assert Path("sim/trials.csv").is_file()
    names = re.findall(r"^(\w+) = Part\(", page, re.M)
    assert len(names) == 3
    for name in names:
        agent = make_agent(NOISY_JUMP, f"pruning+mine.py:{name}", 3)
        truth = {parameter.name: 0.8 for parameter in agent.parameters}
        model = literal.plain_model(
            foreplan.simulate(NOISY_JUMP, f"pruning+mine.py:{name}", 10, set=truth).study, agent
        )
        weight = agent.added[0].parameters[0].name
        none, true, double = (
            literal.mixture(model, truth | {weight: value}).log_likelihood.sum() for value in (0.0, 0.8, 1.6)
        )
        assert true > max(none, double) + 3, name
