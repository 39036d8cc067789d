"""The online and best-first planners, driven by the user's own search."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from foreplan.errors import InputError
from foreplan.meta import rules
from foreplan.meta.arguments import finite, not_negative, positive, whole
from foreplan.meta.beliefs import Beliefs, before_sampling, checked_knowledge
from foreplan.meta.sampling import search

MOST_ACTIONS = 10_000_000
IMPLAUSIBLE = 1e-6
"""First samples that the unit parameters give less often than this show that the values are on another scale."""


class _Assumed(int):
    """A default, as against the same number given by the caller."""


ZERO, ONE = _Assumed(0), _Assumed(1)


class Decision(NamedTuple):
    """The end of a search. Arrays follow the order of the actions.

    `action` has the highest posterior mean. `samples` counts the calls for each action, the first included. `noise_sd`
    is as given, or else its final estimate. `stopped_by` is "budget" if the planner would have gone on without one.
    """

    action: Any
    samples: np.ndarray
    beliefs: Beliefs
    noise_sd: np.ndarray
    stopped_by: Literal["cost", "budget"]


def plan_online(
    sample: Callable[[Any], float],
    actions: int | Iterable[Any],
    cost: ArrayLike,
    *,
    budget: int | None = None,
    cost_rule: Literal["layer", "printed"] = "layer",
    prior_mean: ArrayLike = ZERO,
    prior_sd: ArrayLike = ONE,
    noise_sd: ArrayLike | None = ONE,
    past_mean: ArrayLike | None = None,
    past_count: ArrayLike | None = None,
    past_sd: ArrayLike = 1,
) -> Decision:
    """Sample all actions in layers, for as long as one more layer is expected to gain more than it costs.

    A layer is charged cost·N, or with `cost_rule="printed"` cost·N·T, as in the paper's equation (17). The other
    parameters are those of `plan_best_first`.
    """
    known = checked_knowledge(prior_mean, prior_sd, past_mean, past_count, past_sd)
    return _decide(
        rules.online(cost_rule), sample, actions, cost, budget, noise_sd, known, prior_mean is ZERO and prior_sd is ONE
    )


def plan_best_first(
    sample: Callable[[Any], float],
    actions: int | Iterable[Any],
    cost: ArrayLike,
    *,
    budget: int | None = None,
    prior_mean: ArrayLike = ZERO,
    prior_sd: ArrayLike = ONE,
    noise_sd: ArrayLike | None = ONE,
    past_mean: ArrayLike | None = None,
    past_count: ArrayLike | None = None,
    past_sd: ArrayLike = 1,
) -> Decision:
    """Sample each action once, then whichever promises the most gain per sample, for as long as that exceeds `cost`.

    `sample(action)` returns one noisy evaluation. `actions` lists the actions, or is their number N, for 0 to N − 1.
    `sample` is never called more than `budget` times. `noise_sd=None` estimates the noise from the samples. The other
    parameters are those of `optimal_samples`: one value, or one for each action. A default prior that the first
    samples contradict gives way to a flat one, and a default `noise_sd` is then estimated.
    """
    known = checked_knowledge(prior_mean, prior_sd, past_mean, past_count, past_sd)
    return _decide(
        rules.best_first, sample, actions, cost, budget, noise_sd, known, prior_mean is ZERO and prior_sd is ONE
    )


def _decide(
    rule: rules.Rule,
    sample: Callable[[Any], float],
    actions: int | Iterable[Any],
    cost: ArrayLike,
    budget: int | None,
    noise_sd: ArrayLike | None,
    known: dict[str, np.ndarray],
    is_assumed: bool,
) -> Decision:
    if not callable(sample):
        raise InputError(f"sample must be a function from an action to a number, not {sample!r:.60}.")
    labels = list(actions) if isinstance(actions, Iterable) else range(whole("actions", actions, 1, MOST_ACTIONS))
    if not labels:
        raise InputError("actions must list at least one action.")
    arrays = known | {"cost": positive("cost", cost)}
    if noise_sd is not None:
        arrays["noise_sd"] = not_negative("noise_sd", noise_sd)
    for name, array in arrays.items():
        if array.shape not in ((), (1,), (len(labels),)):
            raise InputError(
                f"{name} must be one value, or one for each of the {len(labels)} actions, "
                f"but its shape is {array.shape}."
            )
    arrays = {name: np.broadcast_to(array, (1, len(labels))) for name, array in arrays.items()}

    rounds = 2 if noise_sd is None and len(labels) > 1 else 1
    limit = math.inf if budget is None else whole("budget", budget, 0, 2**53)
    if limit < rounds * len(labels):
        reason = "once" if rounds == 1 else "twice, to estimate noise_sd"
        raise InputError(
            f"budget must be at least {rounds * len(labels)}, since each action is sampled {reason}, not {limit}."
        )

    opening: list[np.ndarray] = []

    def draw(_: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return np.array([_checked_sample(sample, labels[index]) for index in indices])

    def noted(*where: np.ndarray) -> np.ndarray:
        opening.append(draw(*where))
        return opening[-1]

    def replayed(*where: np.ndarray) -> np.ndarray:
        return opening.pop(0) if opening else draw(*where)

    if is_assumed:
        flat = Beliefs(arrays["prior_mean"], np.inf * arrays["prior_sd"])
        seen = search(rules.never, noted, flat, arrays.get("noise_sd"), arrays["cost"], limit)
        if chdtrc(len(labels), ((seen.mean / np.hypot(1, seen.sd)) ** 2).sum()) < IMPLAUSIBLE:
            arrays["prior_sd"] = flat.sd
            if noise_sd is ONE and limit >= 2 * len(labels):
                del arrays["noise_sd"]
    end = search(rule, replayed, before_sampling(arrays), arrays.get("noise_sd"), arrays["cost"], limit)
    wants_more = rule(end._replace(left=np.array([math.inf]))).any()
    beliefs = Beliefs(end.mean[0], end.sd[0])
    return Decision(
        labels[beliefs.mean.argmax()], end.samples[0], beliefs, end.noise_sd[0], "budget" if wants_more else "cost"
    )


def _checked_sample(sample: Callable[[Any], float], action: Any) -> float:
    name = f"sample({action!r:.60})"
    value = finite(name, sample(action))
    if value.size != 1:
        raise InputError(f"{name} must return one number, but it returned shape {value.shape}.")
    return value.item()
