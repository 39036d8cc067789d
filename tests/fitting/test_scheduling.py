from types import SimpleNamespace

import pandas as pd
import pytest

from foreplan.agents import make_agent
from foreplan.fitting.scheduling import fit_each
from foreplan.inference.diagnostics import StoppingRule
from foreplan.tasks import NOISY_JUMP

ELPD = {"flexible": [-10.0, -11, -12], "full": [-11.0, -10, -13], "pruning": [-40.0, -42, -41]}


@pytest.mark.parametrize(("names", "rough"), [(list(ELPD), ["pruning"]), (["full", "pruning"], [])])
def test_only_a_clear_loser_beside_flexible_stays_rough(names, rough):
    def fit_one(agent, rule):
        return SimpleNamespace(agent=agent, rule=rule, table=lambda _: pd.DataFrame({"elpd": ELPD[agent.name]}))

    models = fit_each([make_agent(NOISY_JUMP, name, 3) for name in names], fit_one, StoppingRule())
    assert [model.agent.name for model in models] == names
    assert [model.agent.name for model in models if model.rule != StoppingRule()] == rough
