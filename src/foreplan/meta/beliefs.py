"""What the agent believes about each action's value, and how far further samples could move that belief."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foreplan.errors import InputError
from foreplan.meta.arguments import LARGEST, common_shape, finite, not_negative, numbers, per_action, require


class Beliefs(NamedTuple):
    """Independent normal beliefs about the actions' values. Actions lie on the last axis."""

    mean: np.ndarray
    sd: np.ndarray


def posterior(
    sample_mean: ArrayLike,
    samples: ArrayLike = 1,
    *,
    prior_mean: ArrayLike = 0,
    prior_sd: ArrayLike = 1,
    noise_sd: ArrayLike = 1,
    past_mean: ArrayLike | None = None,
    past_count: ArrayLike | None = None,
    past_sd: ArrayLike = 1,
) -> Beliefs:
    """The beliefs after `samples` samples of each action that average `sample_mean`: μ_T and σ_T.

    The other parameters are those of `optimal_samples`.
    """
    arrays = {
        "sample_mean": per_action("sample_mean", sample_mean),
        "samples": not_negative("samples", samples),
        "noise_sd": not_negative("noise_sd", noise_sd),
        **checked_knowledge(prior_mean, prior_sd, past_mean, past_count, past_sd),
    }
    shape = common_shape(arrays)
    beliefs = observe(before_sampling(arrays), arrays["sample_mean"], arrays["samples"], arrays["noise_sd"])
    return Beliefs(*(np.broadcast_to(field, shape).copy() for field in beliefs))


def checked_knowledge(
    prior_mean: ArrayLike,
    prior_sd: ArrayLike,
    past_mean: ArrayLike | None,
    past_count: ArrayLike | None,
    past_sd: ArrayLike,
) -> dict[str, np.ndarray]:
    """What is known before any sample, as checked arrays by name. The past is left out if there is none."""
    spread = numbers("prior_sd", prior_sd)
    allowed = (spread >= 0) & ((spread <= LARGEST) | np.isposinf(spread))
    arrays = {
        "prior_mean": finite("prior_mean", prior_mean),
        "prior_sd": require("prior_sd", spread, allowed, f"from zero to {LARGEST:g}, or inf for a flat prior"),
        "past_sd": not_negative("past_sd", past_sd),
    }
    if past_mean is None and past_count is None:
        return arrays
    if past_mean is None or past_count is None:
        raise InputError("past_mean and past_count go together: give both or neither.")
    count, mean = not_negative("past_count", past_count), numbers("past_mean", past_mean)
    if np.isnan(mean).any() and np.ndim(mean) and count.shape == mean.shape:
        mean = np.where(np.isnan(mean) & (count == 0), 0.0, mean)  # the mean of no experiences
    return arrays | {"past_count": count, "past_mean": finite("past_mean", mean)}


def before_sampling(known: Mapping[str, np.ndarray]) -> Beliefs:
    """The prior joined with past experience, from the arrays of `checked_knowledge`."""
    prior = Beliefs(known["prior_mean"], known["prior_sd"])
    if "past_count" not in known:
        return prior
    return observe(prior, known["past_mean"], known["past_count"], known["past_sd"])


def observe(beliefs: Beliefs, mean: np.ndarray, count: np.ndarray | int, noise_sd: np.ndarray) -> Beliefs:
    """Bayes' rule for `count` measurements that average `mean`.

    It is written with ratios of deviations, where precisions would overflow: a certain belief stays as it is, and a
    flat one gives way entirely.
    """
    learns = (count > 0) & (beliefs.sd > 0)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore", under="ignore"):
        error = noise_sd / np.sqrt(count)
        root_weight = np.where(np.isinf(beliefs.sd), 1.0, beliefs.sd / np.hypot(beliefs.sd, error))
        return Beliefs(
            np.where(learns, beliefs.mean + (mean - beliefs.mean) / (1 + (error / beliefs.sd) ** 2), beliefs.mean),
            np.where(learns, error * root_weight, beliefs.sd),
        )


def samples_held(sd: np.ndarray, noise_sd: np.ndarray) -> np.ndarray:
    """How many samples a belief is worth: noise_sd² / sd². A certain belief gets a huge but finite number."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.fmin((noise_sd / sd) ** 2, 1e100)


def movement(sd: np.ndarray, held: np.ndarray, further: np.ndarray | int) -> np.ndarray:
    """The deviation of the mean that a belief, worth `held` samples, will have after `further` more.

    This is the root of the paper's equation (11), and for one further sample of its (16).
    """
    return sd * np.sqrt(further / (further + held))
