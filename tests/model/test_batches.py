"""However participants are split into batches, the compiled programs give the same numbers."""

from dataclasses import replace

import literal
import numpy as np
import pytest

import foreplan
from foreplan.agents import make_agent
from foreplan.inference.approximation import unit_chart
from foreplan.inference.batches import BATCH
from foreplan.inference.chain import evaluate
from foreplan.inference.compiler import bind, to_device
from foreplan.inference.coordinates import hierarchy_of
from foreplan.inference.dynamics import Target, travel
from foreplan.inference.hopping import make_hop
from foreplan.model.whole import make_model
from foreplan.model.regression import make_regression

PEOPLE = 11


def shared_design():
    """As many blocks as participants, so that the two axes cannot be told apart by length."""
    design = foreplan.built_in_design("noisy-jump").head(PEOPLE)
    return foreplan.simulate(design=design, participants=PEOPLE).study


def own_designs():
    return literal.random_study(literal.random_task(1), 1, people=PEOPLE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_study", "strategy", "batches"),
    [
        (shared_design, "discounted-pruning", 5),
        (shared_design, "full", 1000),
        (own_designs, "discounted-full", 6),
        (own_designs, "learning+lapse", 5),
    ],
)
def test_batches_change_no_density_gradient_or_hop(make_study, strategy, batches):
    study = make_study()
    study = replace(study, trials=study.trials.assign(x=study.trials["block"] ** 0.5))
    own = ["kappa ~ 1"] * strategy.startswith("discounted")
    model = make_model(make_agent(study.task, strategy, 3), make_regression(study, ["depth ~ x", *own], ["kappa"]), {})
    prior = hierarchy_of(model.population)
    chart = unit_chart(prior)
    position, results = np.random.default_rng(0).normal(0, 0.5, len(chart.scale)), []
    for size in (1, batches * BATCH):
        target = Target(prior, model.evidence._replace(size=size), model.exposure)
        state, record = evaluate(bind(travel, target), to_device(chart), position)
        results.append(np.concatenate([state[2], record, make_hop(target)(chart, position, np.random.default_rng(0))]))
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-4)
