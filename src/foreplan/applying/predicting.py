"""New participants or sessions, estimated in a fitted population that stays as it is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foreplan.agents.parts import Summand
from foreplan.analysis.estimated import Estimated
from foreplan.applying.new_study import Carried, Carrier
from foreplan.applying.outputs import FitSource, Output
from foreplan.data import Study
from foreplan.data.indices import trial_indices
from foreplan.data.study import some_of
from foreplan.data.tables.design import needed_columns
from foreplan.errors import InputError, require_whole
from foreplan.fitting.results import reopen
from foreplan.inference.importance import Weighted, importance_sample
from foreplan.model.block_terms import block_terms
from foreplan.model.task_predictors import MetaSettings, with_task_predictors
from foreplan.model.whole import Model
from foreplan.parallel import side_by_side
from foreplan.tasks import compile_blocks, sizes

DRAWS_PER_ENTRY, FEWEST_DRAWS, MOST_DRAWS = 100, 512, 100_000
RESAMPLED = 256
"""The draws of equal weight at which the blocks' depths are worked out."""
NUMBERS_AT_ONCE, BLOCKS_AT_ONCE = 20_000_000, 120_000
"""A larger study is taken in parts. The numbers are entries of the participants' draws."""
TOGETHER = 32
"""Draws that one thread scores at a time."""
ROUGH = 20
"""An estimate that rests on fewer effective draws is called rough."""


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Output):
    """`participants` and `blocks` are like a fit's. `elpd` is the log probability of all of a person's choices."""

    participants: pd.DataFrame
    blocks: pd.DataFrame

    FILES: ClassVar = {"predicted-participants.csv": "participants", "predicted-blocks.csv": "blocks"}


def predict(
    fit: FitSource, study: Study, *, strategy: str | Summand | None = None, draws: int | None = None, seed: int = 0
) -> Prediction:
    """Estimate the participants of a `study` from `foreplan.read` in a fitted population, and score their choices.

    `fit` is a fit or its folder. `strategy` picks one of its models, by default the winner; name one of your own again
    as for the fit. Each participant is estimated from their choices in `study` alone, by importance sampling.
    By default the number of `draws` grows with that of the model's parameters.
    """
    if not isinstance(study, Study):
        raise InputError(f"predict needs a study from foreplan.read, not a {type(study).__name__}.")
    draws = None if draws is None else require_whole("draws", draws, 32, MOST_DRAWS)
    rng = np.random.default_rng(require_whole("seed", seed, 0))
    estimated, _, contents, sources = reopen(fit, study.task, strategy)
    _require_same_setting(estimated.study, study)
    options, carrier = contents.run["options"], Carrier(estimated)
    columns = (variable.column for variable in carrier.fitted.codings)
    study = with_task_predictors(study, columns, MetaSettings(options["meta_noise"], options["meta_cost"]))
    notes, tables, unknown = list(carrier.notes(study)), [], []
    draws = draws or max(DRAWS_PER_ENTRY * len(carrier.fitted.entries), FEWEST_DRAWS)
    for some in _in_parts(study, estimated, draws):
        carried = carrier.carry(some)
        score = _scorer(carried)
        found = importance_sample(partial(score, lambda terms: terms[0]), *carrier.prior(some, rng), draws, rng)
        tables.append(_tables(carried.model, found, found.resampled(RESAMPLED, rng), partial(score, np.array)))
        unknown.append(carried.is_new)
    participants, blocks = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    findings = [*_findings(estimated, study, participants, np.concatenate(unknown).mean()), *notes]
    if not contents.run["converged"]:
        findings.append("The fit did not converge, so these numbers should not be reported.")
    return Prediction(participants, blocks, findings=findings, sources=(*sources, *study.sources))


def _require_same_setting(fitted: Study, study: Study) -> None:
    """A task whose tables need none of its columns, such as `two-step`, cannot tell a default from a stated value."""
    for name, values, default in () if needed_columns(study.task) else study.task.columns:
        old, new = fitted.blocks[name].unique(), study.blocks[name].unique()
        if values is None and len(old) == 1 and old[0] != default and list(new) == [default]:
            raise InputError(
                f"The fit has {name} {old[0]:g}, and these data have the default, {default:g}. Say which is right for "
                f"them, as in --task {study.task.name}:{name}={old[0]:g} (Python: task= in read)."
            )


def _in_parts(study: Study, estimated: Estimated, draws: int) -> Iterator[Study]:
    """No part has more to plan than a fit may have, which the fitted study did not."""
    task, pairs = study.task, estimated.model.observations.pairs
    planned = len(task.states) * len(task.actions) * sum(look_ahead for _, look_ahead in pairs)
    blocks = min(BLOCKS_AT_ONCE, max(len(estimated.study.blocks), sizes.PLANNED_VALUES // planned))
    numbers = draws * len(study.participants) * len(estimated.population.entries)
    parts = ceil(max(len(study.blocks) / blocks, numbers / NUMBERS_AT_ONCE))
    person = pd.factorize(study.trials["participant"])[0]
    for _, trials in study.trials.groupby(person * parts // len(study.participants)):
        yield replace(study, trials=trials.reset_index(drop=True))


def _scorer(carried: Carried) -> Callable[[Callable, np.ndarray], Iterator[np.ndarray]]:
    """From what to keep of the `block_terms`, and z (participant, point, entry), to that at each point.

    A normal quirk of unknown size flattens a logistic choice by about a constant factor (MacKay, 1992).
    """
    model, u, variance, _ = carried
    by_step = model.layout.spread_trials(trial_indices(model.population.regression.study), variance, 0)
    program = block_terms(model, list((1 + np.pi * by_step / 8) ** -0.5) if variance.any() else [])
    u = u.astype(np.float32)

    def score(keep: Callable, z: np.ndarray) -> Iterator[np.ndarray]:
        def at(start: int) -> list[np.ndarray]:
            points = np.ascontiguousarray(z[:, start : start + TOGETHER].transpose(1, 2, 0), np.float32)
            return [np.asarray(keep(program(point, u))) for point in points]

        return (each for some in side_by_side(at, zip(range(0, z.shape[1], TOGETHER))) for each in some)

    return score


def _tables(
    model: Model, found: Weighted, even: np.ndarray, terms: Callable[[np.ndarray], Iterable[np.ndarray]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`even` has draws of equal weight, and `terms` gives their `block_terms`."""
    population, layout, observations, design = model
    agent, study = population.agent, population.regression.study
    labels = [
        "participant",
        "group",
        "session",
        "block",
        "steps",
        *([agent.task.condition.name] if agent.task.condition else []),
    ]
    blocks, each = study.blocks.filter(labels), study.trials.groupby("participant", sort=False)
    columns: dict[str, Any] = {"group": each["group"].first()} if "group" in blocks else {}
    columns |= {"blocks": (counts := layout.played.sum(1)), "choices": each["action"].count()}

    if agent.depth_odds:
        capped = np.minimum(np.array(agent.depths)[:, None, None], observations.horizon) * layout.played
        shares, means, within = np.zeros(capped.shape), [], np.zeros(len(counts))
        for given in (each[1:] for each in terms(even)):
            depth, squares = (np.einsum("kns,kns->ns", given, capped**power) for power in (1, 2))
            shares, within = shares + given, within + (squares - depth**2).sum(1) / counts**2
            means.append(depth.sum(1) / counts)
        columns |= {"depth": np.mean(means, 0), "depth_sd": np.sqrt(np.var(means, 0) + (within / len(means)).clip(0))}
        shares, capped = layout.collect(shares / shares.sum(0)), layout.collect(capped)
        blocks = blocks.assign(
            **{
                f"p_depth{d}": (shares * (capped == d)).sum(0)
                for d in range(1, agent.depths[-1] + 1)
                if d in agent.depths or (capped == d).any()
            },
            depth=(shares * capped).sum(0),
        )
    levels = [(k, entry.parameter) for k, entry in enumerate(population.entries) if not entry.term]
    for k, parameter in sorted(levels, key=lambda level: level[1].name != agent.measure):
        if parameter in agent.choice_parameters:
            mean = found.mean(values := parameter.natural(np, found.z[..., k]))
            variance = found.mean((values - mean[:, None]) ** 2) * (1 + 1 / found.ess)
            columns |= {parameter.name: mean, f"{parameter.name}_sd": np.sqrt(variance)}
        if parameter.name == agent.measure:
            entries = [j for j, entry in enumerate(population.entries) if entry.parameter == parameter]
            linear = (sum(z[:, [j]] * design.column[j] for j in entries) for z in even.swapaxes(0, 1))
            summed = sum(parameter.natural(np, each) for each in linear)
            blocks = blocks.assign(**{parameter.name: layout.collect(summed / even.shape[1])})
    columns |= {"elpd": found.log_marginal, "elpd_chance": _by_chance(study), "ess": found.ess}
    participants = pd.DataFrame(columns).reset_index()
    for table in (participants, blocks):
        table.insert(0, "strategy", agent.name)
    return participants, blocks


def _by_chance(study: Study) -> np.ndarray:
    trials, (rules, problem) = trial_indices(study), compile_blocks(study.task, study.blocks)
    options = rules.available[problem[trials.block], rules.rule_step(trials.step), trials.state].sum(1)
    return -np.bincount(pd.factorize(study.trials["participant"])[0], np.log(options) * (trials.action >= 0))


def _findings(estimated: Estimated, study: Study, people: pd.DataFrame, unknown: float) -> Iterator[str]:
    agent, (elpd, chance, choices) = estimated.agent, people[["elpd", "elpd_chance", "choices"]].sum()
    yield f"Participants: {len(people)}, under {agent.name} as fitted to {len(estimated.study.participants)}."
    if agent.measure:
        values = people[agent.measure]
        yield f"Mean {agent.measure}: {values.mean():.2f} (from {values.min():.2f} to {values.max():.2f})."
    error = f" ± {people['elpd'].std() * np.sqrt(len(people)):.1f}" * (len(people) > 1)
    yield f"Held-out elpd: {elpd:.1f}{error}, or {elpd / choices:.3f} a choice (chance: {chance / choices:.3f})."
    if unknown > 0.1:
        yield f"{unknown:.0%} of the choices were in situations that are new to the fit. Their quirks count as noise."
    if repeats := _fitted_already(estimated.study, study):
        yield f"These choices were in the fit, so their elpd is not held out: participant {some_of(repeats)}."
    if (rough := people["participant"][people["ess"] < ROUGH]).size:
        yield f"Estimates are rough for participant {some_of(rough)}. More --draws sharpen them."


def _fitted_already(fitted: Study, study: Study) -> list[str]:
    """Who has, under the same ID, mostly the very same steps in both."""
    steps = ["participant", "block", "step", "state", "action"]
    old, new = (
        each.trials[steps][each.trials["participant"].isin(other.participants)]
        for each, other in ((fitted, study), (study, fitted))
    )
    same = (
        pd.MultiIndex.from_frame(new.astype("str")).isin(pd.MultiIndex.from_frame(old.astype("str")))
        if len(new)
        else np.zeros(0)
    )
    share = pd.Series(same, new.index).groupby(new["participant"], sort=False).mean()
    return list(share.index[share > 0.999])
