"""Planning a study by simulation: `crossfit`, `recover` and `power`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from math import isfinite
from numbers import Real

import numpy as np

from foreplan.agents import Strategy
from foreplan.analysis.confusion import cross_fit_study, matrices, pick_rates
from foreplan.analysis.detection import detect_in_study, find_contrast, summarise_power
from foreplan.analysis.effects import Effects
from foreplan.analysis.recovery import recover_study, summarise_recovery
from foreplan.analysis.rehearsal import REPEATED, Rehearsal, Tables
from foreplan.errors import InputError, require_whole
from foreplan.fitting.arguments import Design, Folder, Strategies, listed
from foreplan.inference.diagnostics import StoppingRule
from foreplan.model.formula import parse_formula
from foreplan.study_design.rehearsal_results import CrossFit, Power, Recovery
from foreplan.study_design.rehearsing import Running, make_rehearsal, repeat
from foreplan.tasks import Task

PAPER_VALUES = {"beta": 3.0, "theta": 0.0, "kappa": 10.0}


def crossfit(
    task: str | Task | None = None,
    strategy: Strategies = None,
    participants: int = 100,
    *,
    design: Design = None,
    runs: int = 30,
    set: Mapping[str, float] | None = None,
    vary: bool = False,
    elpd: bool = False,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    chains: int = REPEATED.chains,
    min_ess: float = REPEATED.min_ess,
    max_r_hat: float = REPEATED.max_r_hat,
    max_draws: int = REPEATED.max_draws,
    seed: int = 0,
    out: Folder = None,
    overwrite: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> CrossFit:
    """Simulate `runs` studies by each strategy, fit every strategy to each, and count which is picked.

    The defaults are those of Sass and colleagues: all agents have β = 3, θ = 0 and κ = 10, and plan to the full depth,
    unless `set` says otherwise. With `vary`, what `set` leaves open is drawn for each agent. `elpd` picks by elpd as
    well as by BIC. The other options are as in `recover`.
    """
    variant = {"depth_rule": depth_rule, "discount_scope": discount_scope, "lapse": lapse}
    rule = StoppingRule(chains, min_ess, max_r_hat, max_draws)
    rehearsal = make_rehearsal(task, design, listed(strategy), variant, set, rule, seed)
    names = [agent.name for agent in rehearsal.agents]
    if len(names) < 2 or len(dict.fromkeys(names)) < len(names):
        raise InputError(f"Cross-fitting needs two or more strategies, each named once, not {', '.join(names)}.")
    if not vary:
        rehearsal = replace(rehearsal, settings=_paper_values(rehearsal) | dict(rehearsal.settings))
    probe, *_ = (rehearsal.play(which, participants, 0).study for which in range(len(names)))

    def conclude(tables: Tables) -> Tables:
        picks = pick_rates(tables["fits"])
        return tables | matrices(picks) | {"picks": picks}

    work = partial(cross_fit_study, rehearsal, participants, elpd)
    options, cases = {"participants": int(participants), "vary": vary, "elpd": elpd}, [{"true": own} for own in names]
    running = Running(out, overwrite, executor, scheduler, progress)
    return repeat(CrossFit, rehearsal, probe, options, work, cases, runs, conclude, running)


def _paper_values(rehearsal: Rehearsal) -> dict[str, float]:
    agents = rehearsal.agents
    values = {
        own.name: PAPER_VALUES[own.name] for agent in agents for own in agent.parameters if own.name in PAPER_VALUES
    }
    odds_are_set = any(own.name in rehearsal.settings for own in agents[0].depth_odds)
    return values if odds_are_set else values | {"depth": agents[0].depths[-1]}


def recover(
    task: str | Task | None = None,
    strategy: str | Strategy = "discounted-pruning",
    participants: int = 100,
    *,
    design: Design = None,
    runs: int = 10,
    set: Mapping[str, float] | None = None,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    chains: int = REPEATED.chains,
    min_ess: float = REPEATED.min_ess,
    max_r_hat: float = REPEATED.max_r_hat,
    max_draws: int = REPEATED.max_draws,
    seed: int = 0,
    out: Folder = None,
    overwrite: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Recovery:
    """Simulate `runs` studies, fit the plain model to each, and set the true values beside the recovered ones.

    Agents are drawn as in `simulate`. With `out`, results are saved there and an interrupted run resumes. Studies run
    on this machine, or on any `concurrent.futures` `executor`, or on the Dask `scheduler` at an address, with the same
    numbers for the same `seed`.
    """
    variant = {"depth_rule": depth_rule, "discount_scope": discount_scope, "lapse": lapse}
    rule = StoppingRule(chains, min_ess, max_r_hat, max_draws)
    rehearsal = make_rehearsal(task, design, [strategy], variant, set, rule, seed)
    probe = rehearsal.play(0, participants, 0).study

    def conclude(tables: Tables) -> Tables:
        return tables | {"summary": summarise_recovery(tables["participants"], tables["blocks"])}

    work, options = partial(recover_study, rehearsal, participants), {"participants": int(participants)}
    running = Running(out, overwrite, executor, scheduler, progress)
    return repeat(Recovery, rehearsal, probe, options, work, [{}], runs, conclude, running)


def power(
    task: str | Task | None = None,
    strategy: str | Strategy = "discounted-pruning",
    participants: int | Sequence[int] = (30, 60, 120),
    *,
    effect: float | Sequence[float] = 0.2,
    between: str = "group",
    design: Design = None,
    runs: int = 100,
    formula: str | Sequence[str] | None = None,
    set: Mapping[str, float] | None = None,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    chains: int = REPEATED.chains,
    min_ess: float = REPEATED.min_ess,
    max_r_hat: float = REPEATED.max_r_hat,
    max_draws: int = REPEATED.max_draws,
    seed: int = 0,
    out: Folder = None,
    overwrite: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Power:
    """The chance of detecting a difference in depth of `effect` steps, and the false-positive rate at zero.

    `between` is "group" (two, which share the `participants`), "condition", "session" or a column of the design, as in
    `simulate`'s `effect`. Each of `runs` studies, for each sample size and effect, is fitted with that predictor in the
    model, or with `formula`. The other options are as in `recover`.
    """
    variant = {"depth_rule": depth_rule, "discount_scope": discount_scope, "lapse": lapse}
    rule = StoppingRule(chains, min_ess, max_r_hat, max_draws)
    rehearsal = make_rehearsal(task, design, [strategy], variant, set, rule, seed)
    (agent,) = rehearsal.agents
    sizes = sorted({require_whole("participants", size, 2) for size in np.ravel(participants).tolist()})
    effects = np.ravel(effect).tolist()
    if not (sizes and effects and all(isinstance(own, Real) and isfinite(own) for own in effects)):
        raise InputError(f"power needs sample sizes and finite effects, not {participants!r} and {effect!r}.")
    effects = sorted({0.0, *map(float, effects)})
    term, colon, level = between.partition(":")
    if term == "condition" and agent.task.condition and term not in rehearsal.design:
        term = agent.task.condition.name
    between = term + colon + level
    formulas = listed(formula)
    if not any(parse_formula(own)[0] == "depth" for own in formulas):
        formulas.insert(0, f"depth ~ C(`{term}`)" if term in rehearsal.design else f"depth ~ {term}")
    rehearsal = replace(rehearsal, formulas=formulas)
    # An effect or a sample that cannot be simulated, or a formula that cannot estimate it, is refused before any fit.
    probe, *_ = (
        rehearsal.play(0, size, 0, {between: own}) for size in sorted({sizes[0], sizes[-1]}) for own in effects
    )
    (model,) = rehearsal.models(probe.study)
    find_contrast(Effects(model.population, np.random.default_rng(0)).contrasts, probe)

    def conclude(tables: Tables) -> Tables:
        return tables | {"summary": summarise_power(tables["fits"])}

    contrast = probe.effects.drop(columns="steps").iloc[0].to_dict()
    options = {"participants": sizes, "effect": effects, "between": between, "contrast": contrast}
    cases = [{"participants": size, "effect": own} for size in sizes for own in effects]
    work, running = (
        partial(detect_in_study, rehearsal, between),
        Running(out, overwrite, executor, scheduler, progress),
    )
    return repeat(Power, rehearsal, probe.study, options, work, cases, runs, conclude, running)
