"""Simulated people as varied as real ones: in every part of `flexible`, with quirks, and with a bias that it lacks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

import foreplan
from foreplan import Parameter, Part
from foreplan.agents.defaults import agent_for
from foreplan.model.simulation import draw_quirks, play
from foreplan.study_design.people import draw_values
from foreplan.tasks import find_task

QUIRKS = {"quirk_first": 0.9, "quirk_later": 1.2}
SIDE = Part(
    "side",
    (Parameter("side", "identity", (0.3, 1, 0.6)),),
    feature=lambda situation, action, values: values["side"] * action * (situation.state < 3),
)
"""A liking for jumps from one half of the screen, of 0.3 logits with a spread of 0.3."""


class Truth(NamedTuple):
    """A simulated study, and the depth at which each of its blocks was played."""

    study: foreplan.Study
    depth: np.ndarray

    def difference(self, term: str) -> float:
        """In the sample's own mean depth, from the first level of `term` to the last."""
        means = pd.Series(self.depth).groupby(self.study.blocks[term]).mean()
        first, *_, last = levels(self.study.task, term)
        return float(means[last] - means[first])


def levels(task: foreplan.Task, term: str) -> tuple[str, ...]:
    return ("A", "B") if term == "group" else task.condition.levels


def simulate_people(
    task_name: str,
    seed: int,
    participants: int = 60,
    *,
    strategy: Any = "flexible" + SIDE,
    first: Mapping[str, float] | None = None,
    second: Mapping[str, float] | None = None,
    share: float = 0.5,
    deeper: tuple[str, float] | None = None,
    depth_spreads: tuple[float, float] = (1, 1),
    block_sd: float = 0,
    blocks: int = 144,
) -> Truth:
    """Group A, a `share` of the people, has the values `first` and group B the values `second`; others are drawn.

    `deeper` plants so many steps in the last level of a term. It does so outside the model's own formula, by moving
    a share of all blocks to depth 3 there and to depth 1 elsewhere. `depth_spreads` scale each group's spread of
    depth, about a mean of two steps.
    """
    task, rng = find_task(task_name), np.random.default_rng(seed)
    design = foreplan.built_in_design(task).head(blocks)
    agent, in_first = agent_for(task, strategy, design), np.arange(participants) < round(share * participants)
    people = pd.DataFrame(
        {"participant": [f"p{i:04}" for i in range(participants)], "group": np.where(in_first, *"AB")}
    )
    drawn = [draw_values(agent.parameters, settings or {}, participants, rng) for settings in (first, second)]
    played = people.assign(**{name: np.where(in_first, drawn[0][name], drawn[1][name]) for name in drawn[0]})
    if depth_spreads != (1, 1):
        lean = rng.normal(size=participants) * np.where(in_first, *depth_spreads)
        played = played.assign(depth2=1 + lean, depth3=2 * lean)
    played = played.merge(design.assign(intercept=rng.normal(0, block_sd, len(design))), "cross")
    odds = np.array([0 * played["depth2"], played["depth2"], played["depth3"]]) + np.outer(
        range(3), played["intercept"]
    )
    chances = softmax(odds, 0)
    if deeper:
        term, steps = deeper
        moved = np.eye(3)[:, np.where(played[term] == levels(task, term)[-1], 2, 0)]
        chances = (1 - steps / 2) * chances + steps / 2 * moved
    played["depth2"], played["depth3"] = np.log(chances[1:] / chances[0])
    values = {name: played.pop(name).to_numpy() for name in drawn[0]}
    played = played.drop(columns="intercept")
    trials, depth = play(agent, played, values, rng, draw_quirks(task, played, QUIRKS, rng))
    return Truth(foreplan.read(trials), depth)
