"""The whole model of one study: evidence, population, and the link between them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foreplan.agents import Agent, Prior
from foreplan.agents.strategies import Values
from foreplan.model.evidence import Evidence, gather, plan, python_scan
from foreplan.model.layout import Layout, lay_out
from foreplan.model.likelihood import Mixture, mix
from foreplan.model.population import Exposure, Population, expose, make_population, parameter_values
from foreplan.model.regression import Regression


class Model(NamedTuple):
    population: Population
    layout: Layout
    evidence: Evidence
    exposure: Exposure

    def mix(self, values: Values) -> Mixture:
        """Score every slot with NumPy."""
        return mix(np, self.evidence, values, plan(np, python_scan, self.evidence, values))

    def log_likelihood(self, z: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Of each slot (participant, slot), in double precision, from z (entry, participant) and the intercepts."""
        values = parameter_values(np, self.exposure, z.astype(float), u.astype(float))
        return self.mix(values).log_likelihood * self.layout.played


def make_model(agent: Agent, regression: Regression, priors: Mapping[str, Prior], per_group: bool = False) -> Model:
    population = make_population(agent, regression, priors, per_group)
    layout = lay_out(regression.study, in_order=agent.strategy.memory is not None)
    steady = not any(entry.term for entry in population.entries if entry.parameter in agent.strategy.parameters)
    return Model(population, layout, gather(regression.study, layout, agent, steady), expose(population, layout))
