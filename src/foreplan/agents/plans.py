"""The distribution of a block's plan: its latent depth, and the rule under which it is played."""

from typing import Any, NamedTuple

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import ONE, Array, Scaled, add_up, draw_index
from foreplan.agents.parts import Values


class Plan(NamedTuple):
    """`rule` is None where all the agent's rules look equally far ahead at this depth."""

    depth: int
    rule: str | None


class PlanPrior(NamedTuple):
    plans: list[Plan]
    probabilities: list[Array]

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Indices into `plans`."""
        return draw_index(rng, self.probabilities, shape)


def possible_plans(agent: Agent, horizon: int) -> list[Plan]:
    """For blocks of at most so many steps."""
    if len(agent.depth_rules) == 1:
        return [Plan(depth, None) for depth in agent.depths]
    plans = []
    for depth in agent.depths:
        courses = {
            tuple(
                agent.look_aheads(depth, step, steps, rule) for steps in range(1, horizon + 1) for step in range(steps)
            )
            for rule in agent.depth_rules
        }
        plans += [Plan(depth, rule) for rule in agent.depth_rules] if len(courses) > 1 else [Plan(depth, None)]
    return plans


def depth_probabilities(xp: Any, agent: Agent, values: Values) -> list[Array]:
    return add_up(xp, [ONE, *(Scaled(values[parameter.name]) for parameter in agent.depth_odds)])[1]


def plan_prior(xp: Any, agent: Agent, horizon: int, values: Values) -> PlanPrior:
    """A block is played under `spent` with the probability `commit`, and else under `carry`."""
    plans, by_depth = possible_plans(agent, horizon), depth_probabilities(xp, agent, values)
    by_depth = list(map(xp.widen, by_depth)) if hasattr(xp, "widen") else by_depth
    chances = [by_depth[agent.depths.index(plan.depth)] for plan in plans]
    for index, plan in enumerate(plans):
        if plan.rule:
            chances[index] = chances[index] * (values["commit"] if plan.rule == "spent" else 1 - values["commit"])
    return PlanPrior(plans, chances)
