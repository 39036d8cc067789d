"""The exchange algorithm: pick items that are worth much, in groups that are alike."""

from typing import NamedTuple

import numpy as np

PRESSURES = np.geomspace(0.01, 20, 15)
"""The weight of mismatch against worth. It rises slowly, so that groups meet at a level where both are high."""
SWEEPS = 4
"""Passes through all places, at most, under each pressure."""


class Goal(NamedTuple):
    """Arrays with the axes (item, feature).

    A selection is worth the sum of the logarithms of its mean `merits`, each times its weight. Each group's mean of
    `matched` should equal the other groups', and its mean of `centred` should be 0.
    """

    merits: np.ndarray
    weights: np.ndarray
    matched: np.ndarray
    centred: np.ndarray


def select(goal: Goal, groups: list[np.ndarray], sizes: list[int]) -> np.ndarray:
    """Fill each group's places from its own items, each used at most once, by swapping one item at a time."""
    features = np.hstack([goal.matched, goal.centred])
    is_matched = np.arange(features.shape[1]) < goal.matched.shape[1]
    # Mismatch is a sum of squares of the groups' means, about their mean for matched features and about 0 for others.
    curvature = 1 - is_matched / len(groups)
    merits = goal.merits / goal.merits.mean(0).clip(1e-12) + 1e-6
    group_merits, group_features = [merits[items] for items in groups], [features[items] for items in groups]
    squares = [of_group**2 @ curvature for of_group in group_features]
    chosen = [
        np.argsort(-of_group @ goal.weights, kind="stable")[:n] for of_group, n in zip(group_merits, sizes, strict=True)
    ]

    def sweep(group: int, pressure: float) -> bool:
        picks, size, changed = chosen[group], sizes[group], False
        totals = sum(of_group[taken].sum(0) for of_group, taken in zip(group_merits, chosen, strict=True))
        means = np.array([of_group[taken].mean(0) for of_group, taken in zip(group_features, chosen, strict=True)])
        for place, old in enumerate(picks):
            totals = totals - group_merits[group][old]
            means[group] -= group_features[group][old] / size
            slope = 2 * (means[group] - is_matched * means.mean(0)) / size
            mismatch = group_features[group] @ slope + squares[group] / size**2
            value = np.log(totals + group_merits[group]) @ goal.weights - pressure * mismatch
            present, value[picks] = value[old], -np.inf
            if value.max() > present + 1e-12:
                picks[place], changed = value.argmax(), True
            totals = totals + group_merits[group][picks[place]]
            means[group] += group_features[group][picks[place]] / size
        return changed

    for pressure in PRESSURES:
        for _ in range(SWEEPS):
            if not sum(sweep(group, pressure) for group in range(len(groups))):
                break
    return np.concatenate([items[picks] for items, picks in zip(groups, chosen, strict=True)])
