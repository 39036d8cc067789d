"""However participants are split into batches, the compiled programs give the same numbers."""

from dataclasses import replace

import literal
import numpy as np
import pytest

import foreplan
from foreplan.agents import make_agent
from foreplan.inference.compiler import bind, single
from foreplan.model.batches import BATCH, UNROLLED_FACTOR
from foreplan.model.gradient import likelihood_of
from foreplan.model.regression import make_regression
from foreplan.model.whole import make_model

PEOPLE = 11


def shared_design():
    """As many blocks as participants, so that the two axes cannot be told apart by length."""
    design = foreplan.built_in_design("noisy-jump").head(PEOPLE)
    return foreplan.simulate(design=design, participants=PEOPLE).study


def separate_designs():
    return literal.random_study(literal.random_task(1, actions=2), 1, (1, 2), PEOPLE)


def many_states():
    """Enough participants for batches of whole vectors, and a rest."""
    return literal.random_study(literal.random_task(1, states=10, actions=2, step_dependent=False), 1, (2,), 50)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_study", "strategy", "batches"),
    [
        (shared_design, "discounted-pruning", 5),
        (shared_design, "full", 1000),
        (many_states, "discounted-full", 6),
        (separate_designs, "learning+lapse", 5),
    ],
)
def test_batches_change_no_likelihood_or_gradient(make_study, strategy, batches):
    study = make_study()
    study = replace(study, trials=study.trials.assign(x=study.trials["block"] ** 0.5))
    more = ["kappa ~ 1"] * strategy.startswith("discounted")
    agent = make_agent(study.task, strategy, study.blocks["steps"].max())
    with literal.preferring(trees=False, unrolled=make_study is not many_states, reached=True):
        model = make_model(agent, make_regression(study, ["depth ~ x", *more], ["kappa"]), {})
    assert (literal.path_of(model.observations) == "reached") == (make_study is many_states)
    rng, results = np.random.default_rng(0), []
    z, u = (
        single(rng.normal(0, 0.5, like.shape)) for like in (model.population.spread_of, model.population.item_spread)
    )
    unrolled = bool(model.observations.table and model.observations.table.unrolled)
    for size in (1, batches * BATCH * UNROLLED_FACTOR**unrolled):
        scores, data, *_ = likelihood_of(model._replace(observations=model.observations._replace(size=size)))
        results.append(np.concatenate(list(map(np.ravel, bind(scores, data)(z, u)))))
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-4)
