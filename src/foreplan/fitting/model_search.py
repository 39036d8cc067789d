"""Which models a run fits: those that were named, or else the default search."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from foreplan.agents import DEPTH_RULES, Agent
from foreplan.analysis.comparison import compare
from foreplan.analysis.fitted import ModelResult
from foreplan.inference.compiler import cores

DEFAULT_STRATEGIES = ("full", "pruning", "discounted-pruning", "discounted-full")


def search(
    agents: Sequence[Agent], fit_one: Callable[[Agent], ModelResult], chains: int, rules: bool, lapse: bool
) -> list[ModelResult]:
    """Fit the agents; with `rules`, the winner under the other depth rules; with `lapse`, that winner with a lapse.

    As many models run side by side as there are cores for their chains.
    """

    def fit_each(agents: Sequence[Agent]) -> list[ModelResult]:
        if (width := min(cores() // chains, len(agents))) < 2:
            return [fit_one(agent) for agent in agents]
        pool = ThreadPoolExecutor(width)
        try:
            return list(pool.map(fit_one, agents))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    models = fit_each(agents)

    def extend(variants: Callable[[Agent], list[Agent]]) -> None:
        tried = {model.name: model.agent for model in models}
        winner = tried[compare(models)["strategy"][0]]
        models.extend(fit_each([agent for agent in variants(winner) if agent.name not in tried]))

    if rules:
        extend(lambda winner: [replace(winner, depth_rule=rule) for rule in DEPTH_RULES])
    if lapse:
        extend(lambda winner: [replace(winner, lapse=True)])
    return models
