"""Participants estimated afresh in a fitted population, from a part of their blocks."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from foreplan.agents.arrays import total
from foreplan.inference.hierarchy import Draw
from foreplan.inference.individuals import Probe, independent, posteriors
from foreplan.inference.leapfrog import Dynamics
from foreplan.model.gradient import likelihood_of
from foreplan.model.whole import Model
from foreplan.parallel import threads


@contextmanager
def probing(model: Model, u: np.ndarray) -> Iterator[Probe]:
    dynamics = Dynamics(model.population.hierarchy, likelihood_of(model))
    with threads() as pool:
        yield Probe(lambda z: dynamics.scores(z, np.broadcast_to(u, (len(z), len(u))), pool), dynamics.ridges)


def measure_in_parts(model: Model, centre: Draw, part: np.ndarray) -> np.ndarray:
    """The measure of planning in each played block, estimated from its `part` of the participant's blocks alone.

    The blocks of one fit share their participant's parameters, so two halves of that fit agree far better than two
    measurements would. Here only the population links the parts, and it knows nothing of groups or covariates.
    `centre` is the fit's posterior mean, and a block of part -1 is in none.
    """
    hierarchy, layout, observations = model.population.hierarchy, model.layout, model.observations
    means = hierarchy.entry_means(centre.coefficients)
    variance = (hierarchy.entry_spreads(centre.spreads) ** 2).mean(1) + means.var(1)
    prior = independent(means.mean(1, keepdims=True) + 0 * means, np.sqrt(variance)[:, None])
    measure, estimates = model.population.regression.measure, np.zeros(len(part))
    capped = np.minimum(np.array(observations.agent.depths)[:, None, None], observations.horizon)
    for number in np.unique(part[part >= 0]):
        inside = layout.spread(part == number)
        decisions = tuple(each._replace(answered=each.answered & inside) for each in observations.decisions)
        partly = model._replace(observations=observations._replace(decisions=decisions))
        with probing(partly, centre.u) as probe:
            z = posteriors(probe, prior, prior.mean).mean
        if measure == "depth":
            values = total(list(map(np.multiply, partly.mixture(z, centre.u).depth_posterior, capped)))
        else:
            values = model.design.values(np, z[..., None], centre.u)[measure]
        estimates += (part == number) * layout.collect(values)
    return estimates
