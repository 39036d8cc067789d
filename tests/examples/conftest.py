import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

import foreplan
from foreplan.agents import make_agent
from foreplan.model.appraisal import python_scan
from foreplan.model.gathering import observe
from foreplan.model.layout import lay_out
from foreplan.model.whole import mixture_at


@pytest.fixture
def reshaped(tmp_path):
    """The study that an example's script makes of a lab's table."""

    def run(example, lab):
        lab.to_csv(tmp_path / "lab.csv", index=False)
        subprocess.run([sys.executable, example.__file__, tmp_path / "lab.csv", tmp_path / "study"], check=True)
        return foreplan.read(tmp_path / "study", task=Path(example.__file__).as_posix())

    return run


class Pooled:
    """One agent for everyone in a study, always at one depth. Parameters that are not named are 0."""

    def __init__(self, study, strategy, depth):
        study = replace(study, task=replace(study.task, depths=(depth,)))
        self.agent = make_agent(study.task, strategy, study.blocks["steps"].max())
        self.layout = lay_out(study.task, study.blocks, self.agent.remembers)
        self.observations = observe(study, self.layout, self.agent)

    def log_likelihood(self, **values):
        values = {each.name: np.full((1, 1), float(values.get(each.name, 0))) for each in self.agent.parameters}
        return (mixture_at(np, python_scan, self.observations, values).log_likelihood * self.layout.played).sum()

    def best(self, **starts):
        """The greatest log likelihood, and the values that give it."""
        found = minimize(
            lambda point: -self.log_likelihood(**dict(zip(starts, point, strict=True))),
            list(starts.values()),
            method="L-BFGS-B",
            options={"ftol": 1e-6},
        )
        return -found.fun, dict(zip(starts, found.x, strict=True))


@pytest.fixture(scope="session")
def pooled():
    return Pooled
