"""The whole model of one study: observations, population, and the link between them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from foreplan.agents import Agent, Prior, Values
from foreplan.agents.arrays import Array
from foreplan.model.appraisal import appraise, python_scan
from foreplan.model.design_matrix import DesignMatrix, design_matrix
from foreplan.model.gathering import observe
from foreplan.model.layout import Layout, lay_out
from foreplan.model.likelihood import Mixture, mix
from foreplan.model.observations import Observations
from foreplan.model.population import Population, make_population
from foreplan.model.regression import Regression


def mixture_at(
    xp: Any,
    scan: Callable,
    observations: Observations,
    values: Values,
    quirks: Sequence[Sequence[Array]] = (),
    shrinkage: Sequence[Array] = (),
) -> Mixture:
    """Score every slot."""
    return mix(xp, observations, values, appraise(xp, scan, observations, values), quirks, shrinkage)


class Model(NamedTuple):
    population: Population
    layout: Layout
    observations: Observations
    design: DesignMatrix

    def mixture(self, z: np.ndarray, u: np.ndarray) -> Mixture:
        """With NumPy, in double precision, from z (entry, participant) and the items' effects."""
        z, u = z.astype(float)[..., None], u.astype(float)
        return mixture_at(np, python_scan, self.observations, self.design.values(np, z, u), self.design.quirks(np, u))

    def log_likelihood(self, z: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Of each slot (participant, slot)."""
        return self.mixture(z, u).log_likelihood * self.layout.played


def make_model(
    agent: Agent, regression: Regression, priors: Mapping[str, Prior], per_group: bool = False, quirks: bool = False
) -> Model:
    """With `quirks`, shared blocks get intercepts and quirks even if no predictor varies over them."""
    population, study = make_population(agent, regression, priors, per_group, quirks), regression.study
    layout = lay_out(study.task, study.blocks, in_order=agent.remembers)
    varying = frozenset(entry.parameter.name for entry in population.entries if entry.term)
    return Model(population, layout, observe(study, layout, agent, varying), design_matrix(population, layout))
