"""Measures of fit at the posterior mean: NLL, ρ² and BIC (equations S7 to S9 of Sass and colleagues, 2025)."""

import numpy as np
import pandas as pd

from foreplan.agents import Agent
from foreplan.agents.arrays import total
from foreplan.inference.coordinates import Draw
from foreplan.model.hierarchy import Model
from foreplan.model.likelihood import row
from foreplan.model.population import parameter_values


def parameter_count(agent: Agent) -> int:
    """For each participant. Depth counts as one."""
    return len(agent.choice_parameters) + bool(agent.depth_odds)


def information(model: Model, draws: Draw, as_published: bool) -> pd.DataFrame:
    """A row for each participant.

    The published NLL scores first choices only, under depth weights that have already seen them, so it flatters.
    """
    evidence, shape = model.evidence, model.layout.row.shape
    mixture = model.mix(parameter_values(np, model.exposure, *(part.mean((0, 1), dtype=float) for part in draws[2:])))
    terms, steps = mixture.log_likelihood, evidence.steps
    if as_published:
        terms = total(
            [weight * own[0].chance.log(np) for weight, own in zip(mixture.posterior, mixture.steps, strict=True)]
        )
        steps = steps[:1]
    options = total([1.0 * is_open for is_open in evidence.available])
    rows = [evidence.pairs.index((step, evidence.look_aheads(step)[0])) for step in steps]
    nll, random, choices = (
        np.broadcast_to(part, shape).sum(-1)
        for part in (
            -terms,
            total([row(evidence.answered * np.log(options), index) for index in rows]),
            total([1 * row(evidence.answered, index) for index in rows]),
        )
    )
    rho2 = 1 - nll / np.where(random > 0, random, np.nan)
    return pd.DataFrame(
        {"nll": nll, "rho2": rho2, "bic": 2 * nll + parameter_count(evidence.agent) * np.log(choices.clip(1))}
    )
