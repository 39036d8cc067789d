"""What `crossfit`, `recover` and `power` share: checking their options, and running and recording their studies."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from foreplan.agents import PARTS, STRATEGIES
from foreplan.agents.agent import find_parts, require_fittable
from foreplan.agents.built_in import PAPER_STRATEGIES
from foreplan.agents.parts import Combination, Summand
from foreplan.data import Study
from foreplan.errors import require_whole, unknown
from foreplan.fitting.arguments import Folder
from foreplan.fitting.provenance import code_hashes, fingerprint, library_versions
from foreplan.fitting.resuming import unfinished
from foreplan.fitting.storage import FORMAT
from foreplan.folders import as_path, require_free
from foreplan.inference.diagnostics import StoppingRule
from foreplan.study_design.arguments import Design, task_and_design
from foreplan.study_design.executors import executing
from foreplan.study_design.rehearsal import Rehearsal, Tables
from foreplan.study_design.rehearsal_results import Rehearsed
from foreplan.study_design.runner import Labels, run_studies
from foreplan.tasks import TASKS, Task

PLAIN = ("depth ~ 1",)
MAX_RUNS = 10_000

Result = TypeVar("Result", bound=Rehearsed)


class Running(NamedTuple):
    """The options that have no bearing on the numbers."""

    out: Folder
    overwrite: bool
    executor: Executor | None
    scheduler: str | None
    progress: bool | None
    sources: tuple[Path, ...]


def make_rehearsal(
    task: str | Task | None,
    design: Design,
    strategies: Sequence[str | Summand],
    variant: Mapping[str, Any],
    settings: Mapping[str, float] | None,
    rule: StoppingRule,
    seed: int,
) -> Rehearsal:
    """Check the options that all three share."""
    task, blocks = task_and_design(task, design)
    settings, players = dict(settings or {}), []
    for given in strategies or task.strategies or PAPER_STRATEGIES:
        strategy, parts, rules = find_parts(given)
        players.append(
            Combination((_portable(strategy, STRATEGIES), *(_portable(part, PARTS) for part in parts), *rules))
        )
    rehearsal = Rehearsal(
        _portable(task, TASKS), blocks, players, variant, settings, PLAIN, rule, require_whole("seed", seed, 0)
    )
    if "lapse" in settings and not any(agent.lapse for agent in rehearsal.agents):
        rehearsal = replace(rehearsal, variant={**variant, "lapse": True})
    names = dict.fromkeys([*(parameter.name for agent in rehearsal.agents for parameter in agent.parameters), "depth"])
    for agent in rehearsal.agents:
        require_fittable(agent)
    for name in settings.keys() - names:
        raise unknown("parameter", name, names)
    return rehearsal


def _portable(definition: Any, built_in: Mapping[str, Any]) -> Any:
    """What is built in goes by name, so that a worker finds its own copy, for which it has already compiled."""
    return definition.name if built_in.get(definition.name) == definition else definition


def repeat(
    kind: type[Result],
    rehearsal: Rehearsal,
    probe: Study,
    options: Mapping[str, Any],
    work: Callable[..., Tables],
    cases: Sequence[Labels],
    runs: int,
    conclude: Callable[[Tables], Tables],
    running: Running,
) -> Result:
    """Run each case `runs` times. Saved studies are filed under all that decides their numbers, so runs never mix."""
    began, out = time.perf_counter(), None if running.out is None else as_path(running.out)
    runs = require_whole("runs", runs, 1, MAX_RUNS)
    if out is not None:
        require_free(out, kind.files(), running.overwrite, inputs=running.sources)
    record: dict[str, Any] = {
        "format": FORMAT,
        "analysis": kind.NAME,
        "task": probe.task.name,
        "blocks": len(rehearsal.design),
        "options": {
            "strategy": [agent.name for agent in rehearsal.agents],
            "set": {name: float(value) for name, value in sorted(rehearsal.settings.items())},
            "formula": list(rehearsal.formulas),
            "discount_scope": rehearsal.agents[0].discount_scope,
            **options,
            **asdict(rehearsal.rule),
        },
        "seed": rehearsal.seed,
        "versions": dict(library_versions()),
        "inputs": {"design": sha256(rehearsal.design.to_csv().encode()).hexdigest(), **code_hashes(rehearsal.agents)},
    }
    key = [record, *(fingerprint(model) for model in rehearsal.models(probe))]
    store = None if out is None else unfinished(out)
    studies = [{**case, "run": run + 1} for case in cases for run in range(runs)]
    with executing(running.executor, running.scheduler) as executor:
        tables, resumed = run_studies(kind.NAME, work, studies, executor, store, key, running.progress)
    record["options"]["runs"] = runs
    failed = int((~tables["fits"]["converged"]).sum())
    record |= {"converged": not failed, "not_converged": failed, "studies": len(studies), "resumed": resumed}
    record["timings"] = {"fits": round(time.perf_counter() - began, 3)}
    result = kind(record, sources=running.sources, **conclude(tables))
    if out is not None:
        result.save(out, running.overwrite)
        unfinished(out).remove()
    return result
