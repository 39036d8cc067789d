"""What `crossfit`, `recover` and `power` share: checking their options, and running and recording their studies."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

from foreplan.agents import STRATEGIES, Strategy, make_agent
from foreplan.analysis.rehearsal import Rehearsal, Tables
from foreplan.data import Study
from foreplan.errors import InputError, require_whole, unknown
from foreplan.fitting.arguments import Design, Folder, task_and_design
from foreplan.fitting.provenance import code_hashes, fingerprint, library_versions
from foreplan.fitting.resuming import unfinished
from foreplan.fitting.storage import FORMAT
from foreplan.folders import as_path, files_among, require_free
from foreplan.inference.diagnostics import StoppingRule
from foreplan.study_design.executors import executing
from foreplan.study_design.rehearsal_results import Rehearsed
from foreplan.study_design.runner import Labels, run_studies
from foreplan.tasks import TASKS, Task

PLAIN = ("depth ~ 1",)
PAPER_STRATEGIES = ("full", "pruning", "discounted-pruning")
MAX_RUNS = 10_000

Result = TypeVar("Result", bound=Rehearsed)


class Running(NamedTuple):
    """The options that have no bearing on the numbers."""

    out: Folder
    overwrite: bool
    executor: Executor | None
    scheduler: str | None
    progress: bool | None


def make_rehearsal(
    task: str | Task | None,
    design: Design,
    strategies: Sequence[str | Strategy],
    variant: Mapping[str, Any],
    settings: Mapping[str, float] | None,
    rule: StoppingRule,
    seed: int,
) -> Rehearsal:
    """Check the options that all three share."""
    task, blocks = task_and_design(task, design)
    settings, horizon = dict(settings or {}), int(blocks["steps"].max())
    agents = [make_agent(task, own, horizon, **variant) for own in strategies or task.strategies or PAPER_STRATEGIES]
    if "lapse" in settings and not any(agent.lapse for agent in agents):
        agents = [replace(agent, lapse=True) for agent in agents]
    for agent in agents:
        if not agent.strategy.plans:
            raise InputError(f"The strategy {agent.name} does not plan, so it cannot be fitted.")
    names = dict.fromkeys([*(own.name for agent in agents for own in agent.parameters), "depth"])
    for name in settings.keys() - names:
        raise unknown("parameter", name, names)
    players = [(_portable(own.strategy, STRATEGIES), {name: getattr(own, name) for name in variant}) for own in agents]
    blocks.attrs["sources"] = files_among(design)  # for `repeat`, whose results must not replace the file
    return Rehearsal(_portable(task, TASKS), blocks, players, settings, PLAIN, rule, require_whole("seed", seed, 0))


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
    sources = rehearsal.design.attrs.pop("sources")
    if out is not None:
        require_free(out, kind.files(), running.overwrite, inputs=sources)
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
    result = kind(record, sources=sources, **conclude(tables))
    if out is not None:
        result.save(out, running.overwrite)
        unfinished(out).remove()
    return result
