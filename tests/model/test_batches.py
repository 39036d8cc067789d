"""However participants are split into batches, the compiled programs give the same numbers."""

from dataclasses import replace

import literal
import numpy as np
import pytest

import foreplan
from foreplan.agents import make_agent
from foreplan.inference.compiler import to_device
from foreplan.inference.leapfrog import Dynamics
from foreplan.model.batches import BATCH
from foreplan.model.gradient import likelihood_of
from foreplan.model.regression import make_regression
from foreplan.model.whole import make_model

PEOPLE = 11


def shared_design():
    """As many blocks as participants, so that the two axes cannot be told apart by length."""
    design = foreplan.built_in_design("noisy-jump").head(PEOPLE)
    return foreplan.simulate(design=design, participants=PEOPLE).study


def separate_designs():
    return literal.random_study(literal.random_task(1), 1, people=PEOPLE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_study", "strategy", "batches"),
    [
        (shared_design, "discounted-pruning", 5),
        (shared_design, "full", 1000),
        (separate_designs, "discounted-full", 6),
        (separate_designs, "learning+lapse", 5),
    ],
)
def test_batches_change_no_density_or_gradient(make_study, strategy, batches):
    study = make_study()
    study = replace(study, trials=study.trials.assign(x=study.trials["block"] ** 0.5))
    more = ["kappa ~ 1"] * strategy.startswith("discounted")
    model = make_model(make_agent(study.task, strategy, 3), make_regression(study, ["depth ~ x", *more], ["kappa"]), {})
    prior, results = model.population.hierarchy, []
    for size in (1, batches * BATCH):
        dynamics = Dynamics(prior, likelihood_of(model._replace(observations=model.observations._replace(size=size))))
        position = np.random.default_rng(0).normal(0, 0.5, len(dynamics.unit.scale))
        state = dynamics.state_at(to_device(dynamics.unit), position)
        results.append(np.concatenate([state.gradient, state.terms, state.unknowns]))
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-4)
