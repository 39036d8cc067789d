"""Planning a study by simulation: `crossfit`, `recover` and `power`."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from foreplan.analysis.recovery import recover_study, summarise_recovery
from foreplan.analysis.rehearsal import REPEATED, Rehearsal, Tables
from foreplan.api.executors import executing
from foreplan.api.fitting import _listed, _versions
from foreplan.api.rehearsal_results import Recovery, Rehearsed
from foreplan.api.resuming import UNFINISHED, forget_unfinished
from foreplan.api.runner import Labels, run_studies
from foreplan.api.storage import FORMAT
from foreplan.data import Study, read_design
from foreplan.errors import InputError, require_whole, unknown
from foreplan.folders import require_free
from foreplan.inference.diagnostics import StoppingRule
from foreplan.planning import STRATEGIES, Strategy
from foreplan.simulation import built_in_design
from foreplan.tasks import TASKS, Task, find_task

DEFAULT_TASK = "uncertain-planet"
PLAIN = ("depth ~ 1",)
MAX_RUNS = 10_000

Design = str | os.PathLike[str] | pd.DataFrame | None
Folder = str | os.PathLike[str] | None
Result = TypeVar("Result", bound=Rehearsed)


class _Running(NamedTuple):
    """The options that have no bearing on the numbers."""

    out: Folder
    overwrite: bool
    executor: Executor | None
    scheduler: str | None
    progress: bool | None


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
    rehearsal = _rehearsal(task, design, [strategy], variant, set, rule, seed)
    probe = rehearsal.play(0, participants, 0).study

    def conclude(tables: Tables) -> Tables:
        return tables | {"summary": summarise_recovery(tables["participants"], tables["blocks"])}

    work, options = partial(recover_study, rehearsal, participants), {"participants": int(participants)}
    running = _Running(out, overwrite, executor, scheduler, progress)
    return _repeat(Recovery, rehearsal, probe, options, work, [{}], runs, conclude, running)


def _rehearsal(
    task: str | Task | None,
    design: Design,
    strategies: Sequence[str | Strategy],
    variant: Mapping[str, Any],
    settings: Mapping[str, float] | None,
    rule: StoppingRule,
    seed: int,
) -> Rehearsal:
    """Check the options that all three share."""
    if design is None:
        task = find_task(task or DEFAULT_TASK)
        blocks = built_in_design(task)
    else:
        task, blocks = read_design(design, task)
    # What is built in goes by name: a worker then finds its own copy, for which it has already compiled.
    rehearsal = Rehearsal(
        task.name if TASKS.get(task.name) is task else task,
        blocks,
        [own.name if isinstance(own, Strategy) and STRATEGIES.get(own.name) is own else own for own in strategies],
        variant,
        dict(settings or {}),
        PLAIN,
        rule,
        require_whole("seed", seed, 0),
    )
    if "lapse" in rehearsal.settings and not any(agent.lapse for agent in rehearsal.agents):
        rehearsal = replace(rehearsal, variant={**variant, "lapse": True})
    for agent in rehearsal.agents:
        if not agent.strategy.plans:
            raise InputError(f"The strategy {agent.name} does not plan, so it cannot be fitted.")
    names = dict.fromkeys([*(own.name for agent in rehearsal.agents for own in agent.parameters), "depth"])
    for name in rehearsal.settings.keys() - names:
        raise unknown("parameter", name, names)
    return rehearsal


def _repeat(
    kind: type[Result],
    rehearsal: Rehearsal,
    probe: Study,
    options: Mapping[str, Any],
    work: Callable[..., Tables],
    cases: Sequence[Labels],
    runs: int,
    conclude: Callable[[Tables], Tables],
    running: _Running,
) -> Result:
    """Run each case `runs` times. Saved studies are filed under all that decides their numbers, so runs never mix."""
    began, out = time.perf_counter(), None if running.out is None else Path(running.out)
    runs = require_whole("runs", runs, 1, MAX_RUNS)
    if out is not None:
        require_free(out, kind.files(), running.overwrite)
    record: dict[str, Any] = {
        "format": FORMAT,
        "analysis": kind.NAME,
        "task": probe.task.name,
        "blocks": len(rehearsal.design),
        "options": {
            "strategy": [agent.name for agent in rehearsal.agents],
            "set": {name: float(value) for name, value in sorted(rehearsal.settings.items())},
            "formula": list(rehearsal.formulas),
            **rehearsal.variant,
            **options,
            **asdict(rehearsal.rule),
        },
        "seed": rehearsal.seed,
        "versions": dict(_versions()),
        "fingerprint": rehearsal.fingerprint(probe),
    }
    key = sha256(json.dumps(record, default=str).encode()).hexdigest()[:24]
    store = None if out is None else out / UNFINISHED / key
    studies = [{**case, "run": run + 1} for case in cases for run in range(runs)]
    with executing(running.executor, running.scheduler) as executor:
        tables, resumed = run_studies(kind.NAME, work, studies, executor, store, running.progress)
    record["options"]["runs"] = runs
    failed = int((~tables["fits"]["converged"]).sum())
    record |= {"converged": not failed, "not_converged": failed, "studies": len(studies), "resumed": resumed}
    result = kind(record | {"timings": {"fits": round(time.perf_counter() - began, 3)}}, **conclude(tables))
    if out is not None:
        result.save(out, running.overwrite)
        forget_unfinished(out)
    return result
