"""Measures of fit at the posterior mean: NLL, ρ² and BIC (equations S7 to S9 of Sass and colleagues, 2025)."""

import numpy as np
import pandas as pd

from foreplan.agents import Agent
from foreplan.agents.arrays import total
from foreplan.inference.hierarchy import Draw
from foreplan.model.likelihood import rows
from foreplan.model.whole import Model


def parameter_count(agent: Agent) -> int:
    """For each participant. Depth counts as one."""
    return len(agent.choice_parameters) + bool(agent.depth_odds)


def information(model: Model, centre: Draw, as_published: bool) -> pd.DataFrame:
    """A row for each participant.

    The published NLL scores first choices only, under depth weights that have already seen them, so it flatters.
    """
    observations, mixture = model.observations, model.mixture(centre.z, centre.u)
    terms, steps = mixture.log_likelihood, observations.steps
    if as_published:
        by_plan = zip(mixture.posterior, mixture.steps, strict=True)
        terms, steps = total([weight * chances[0].log(np) for weight, chances in by_plan]), steps[:1]
    by_step: dict[int, np.ndarray] = {}  # the number of actions that were open where there was a response, and else 0
    for decisions in observations.decisions:
        options = decisions.answered * total([1 * is_open for is_open in decisions.available])
        by_step |= {step: row for (step, _), row in zip(decisions.pairs, rows(np, decisions, options), strict=True)}
    options = np.array([by_step[step] for step in steps])
    nll = -np.broadcast_to(terms, observations.shape).sum(-1)
    random, choices = np.log(options.clip(1)).sum((0, 2)), (options > 0).sum((0, 2))
    rho2 = 1 - nll / np.where(random > 0, random, np.nan)
    return pd.DataFrame(
        {"nll": nll, "rho2": rho2, "bic": 2 * nll + parameter_count(observations.agent) * np.log(choices.clip(1))}
    )
