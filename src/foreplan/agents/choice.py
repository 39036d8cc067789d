"""The choice rule: a softmax over action values, biases, features and quirks, and perhaps a lapse."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import NEVER, Array, Scaled, add_up, choose, draw_index, total
from foreplan.agents.mind import Mind
from foreplan.agents.world import Place


class Choice(NamedTuple):
    """The distribution of an action: a softmax, and its mixture with a uniform choice among the available ones."""

    logits: list[Array]
    normaliser: Scaled
    softmax: list[Array]
    uniform: list[Array]
    lapse: Array | None

    def _with_lapse(self, chance: Array, even: Array) -> Array:
        return chance if self.lapse is None else chance + self.lapse * (even - chance)

    @property
    def probabilities(self) -> list[Array]:
        return list(map(self._with_lapse, self.softmax, self.uniform))

    def probability_of(self, xp: Any, action: Array) -> Scaled:
        """The probability of `action`, an index, however small it is."""
        if self.lapse is not None:
            return Scaled(0.0, self._with_lapse(pick(xp, self.softmax, action), pick(xp, self.uniform, action)))
        return Scaled(pick(xp, self.logits, action) - self.normaliser.shift, 1 / self.normaliser.factor)

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return draw_index(rng, self.probabilities, shape)


def pick(xp: Any, by_action: Sequence[Array], action: Array) -> Array:
    result = by_action[0]
    for index, value in enumerate(by_action[1:], 1):
        result = choose(xp, action == index, value, result)
    return result


def advantages(agent: Agent, q: Sequence[Array]) -> list[Array]:
    """How much better than the first each later action is, in the task's reward unit."""
    return [(value - q[0]) * (1 / agent.task.reward_unit) for value in q[1:]]


def choice_logits(
    mind: Mind, place: Place, advantage: Sequence[Array], quirks: Sequence[Array] = (), **past: Array
) -> list[Array]:
    """Of each action after the first, as are `advantage` and `quirks`. `past` has the situation's other fields."""
    agent, values = mind.agent, mind.values
    terms: list[list[Array]] = [[quirk] for quirk in quirks] or [[] for _ in agent.task.actions[1:]]
    if agent.strategy.plans:
        slope = values["beta"]
        for part, situation in mind.situations("sharpness", place, **past):
            slope = slope * mind.ask(part, "sharpness", situation)
        for of_action, gain, bias in zip(terms, advantage, agent.biases, strict=True):
            of_action += [values[bias.name], slope * gain]
    for part, situation in mind.situations("feature", place, **past):
        first, *others = (mind.ask(part, "feature", situation, action) for action in range(len(terms) + 1))
        for of_action, feature in zip(terms, others, strict=True):
            of_action.insert(0, 1.0 * feature - first)
    return [total(of_action or [0.0]) for of_action in terms]


def make_choice(xp: Any, mind: Mind, later_logits: Sequence[Array], available: Sequence[Array]) -> Choice:
    later_logits = list(map(xp.junction, later_logits)) if hasattr(xp, "junction") else later_logits
    logits = [choose(xp, is_open, logit, NEVER) for is_open, logit in zip(available, [0.0, *later_logits], strict=True)]
    count = total([1.0 * is_open for is_open in available])
    normaliser, softmax = add_up(xp, [Scaled(logit) for logit in logits])
    uniform = [is_open / count for is_open in available]
    return Choice(logits, normaliser, softmax, uniform, mind.values["lapse"] if mind.agent.lapse else None)
