"""In which order a run's models are fitted, and how precisely."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from foreplan.agents import Agent
from foreplan.analysis.comparison import clear_losers
from foreplan.analysis.fitted import ModelResult
from foreplan.inference.diagnostics import StoppingRule
from foreplan.parallel import cores

LOSER_CHAINS, LOSER_ESS, LOSER_R_HAT = 2, 40, 1.1
"""Enough for the elpd and the range of effects of a model that clearly loses."""


def fit_each(
    agents: Sequence[Agent],
    fit_one: Callable[[Agent, StoppingRule], ModelResult],
    rule: StoppingRule,
    by_default: bool = False,
) -> list[ModelResult]:
    """Beside `flexible`, other models are first fitted roughly, and again by the `rule` unless they clearly lose.

    Where a task has its own models, and they are fitted `by_default`, the first takes the place of `flexible`.
    At least two run side by side, so that one's chains fill the cores while the other compiles.
    """
    rough = replace(
        rule, chains=LOSER_CHAINS, min_ess=min(rule.min_ess, LOSER_ESS), max_r_hat=max(rule.max_r_hat, LOSER_R_HAT)
    )
    favourites = [agent for agent in agents if agent.is_flexible] or agents[: 1 if by_default else None]
    rules = [rule if agent in favourites else rough for agent in agents]
    if len(agents) == 1:
        return [fit_one(agents[0], rule)]
    pool = ThreadPoolExecutor(max(cores() // rule.chains, 2))
    try:
        models = list(pool.map(fit_one, agents, rules))
        again = [used != rule and not loses for used, loses in zip(rules, clear_losers(models), strict=True)]
        return list(pool.map(lambda model, redo: fit_one(model.agent, rule) if redo else model, models, again))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
