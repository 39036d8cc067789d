"""Which models a run fits: those that were named, or else the default search."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from foreplan.analysis.comparison import compare
from foreplan.analysis.fitted import ModelResult
from foreplan.planning import DEPTH_RULES, Agent

DEFAULT_STRATEGIES = ("full", "pruning", "discounted-pruning", "discounted-full")


def search(
    agents: Sequence[Agent], fit_one: Callable[[Agent], ModelResult], rules: bool, lapse: bool
) -> list[ModelResult]:
    """Fit the agents; with `rules`, the winner under the other depth rules; with `lapse`, that winner with a lapse."""
    models = [fit_one(agent) for agent in agents]

    def extend(variants: Callable[[Agent], list[Agent]]) -> None:
        tried = {model.name: model.agent for model in models}
        models.extend(
            fit_one(agent) for agent in variants(tried[compare(models)["strategy"][0]]) if agent.name not in tried
        )

    if rules:
        extend(lambda winner: [replace(winner, depth_rule=rule) for rule in DEPTH_RULES])
    if lapse:
        extend(lambda winner: [replace(winner, lapse=True)])
    return models
