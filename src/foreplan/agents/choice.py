"""The choice rule: a softmax over action values, with biases and an optional lapse."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import NEVER, Array, Scaled, add_up, choose, total
from foreplan.agents.strategies import Values


class Choice(NamedTuple):
    """The softmax probability of each action, and its mixture with a uniform choice among the available ones."""

    logits: list[Array]
    normaliser: Scaled
    softmax: list[Array]
    uniform: list[Array]
    lapse: Array | None

    @property
    def probabilities(self) -> list[Array]:
        if self.lapse is None:
            return self.softmax
        return [p + self.lapse * (even - p) for p, even in zip(self.softmax, self.uniform, strict=True)]

    def probability_of(self, xp: Any, action: Array) -> Scaled:
        """The probability of `action`, an index, however small it is."""
        if self.lapse is not None:
            return Scaled(0.0, pick(xp, self.probabilities, action))
        return Scaled(pick(xp, self.logits, action) - self.normaliser.shift, 1 / self.normaliser.factor)


def pick(xp: Any, by_action: Sequence[Array], action: Array) -> Array:
    result = by_action[0]
    for index, value in enumerate(by_action[1:], 1):
        result = choose(xp, action == index, value, result)
    return result


def advantages(agent: Agent, q: Sequence[Array]) -> list[Array]:
    """How much better than the first each later action is, in the task's reward unit."""
    return [(value - q[0]) * (1 / agent.task.reward_unit) for value in q[1:]]


def make_choice(
    xp: Any, agent: Agent, values: Values, advantage: Sequence[Array], available: Sequence[Array]
) -> Choice:
    logits: list[Array] = [0.0] * len(available)
    if agent.strategy.plans:
        logits[1:] = [
            values["beta"] * gain + values[bias.name] for gain, bias in zip(advantage, agent.biases, strict=True)
        ]
    logits = [choose(xp, is_open, logit, NEVER) for is_open, logit in zip(available, logits, strict=True)]
    count = total([1.0 * is_open for is_open in available])
    normaliser, softmax = add_up(xp, [Scaled(logit) for logit in logits])
    uniform = [is_open / count for is_open in available]
    return Choice(logits, normaliser, softmax, uniform, values["lapse"] if agent.lapse else None)
