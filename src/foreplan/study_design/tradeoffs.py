"""What strategies gain and cost on a design: the tables, the figures and their files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreplan.agents import Agent, Values, make_agent
from foreplan.agents.built_in import NAMED_STRATEGIES
from foreplan.agents.policies import usual_strategies
from foreplan.data import limits, write_table
from foreplan.errors import InputError, unknown
from foreplan.fitting.arguments import Strategies, listed
from foreplan.folders import files_among, staged
from foreplan.study_design.arguments import Design, task_and_design
from foreplan.study_design.block_scores import typical_values
from foreplan.study_design.block_types import block_types, by_condition
from foreplan.study_design.ledger import make_ledger, rational_depths, summary, telling_costs
from foreplan.study_design.people import check_settings
from foreplan.tasks import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KAPPA = 5.0
"""As in Figure S2 of Sass and colleagues."""
TABLES = ("strategies.csv", "block-types.csv", "rational-depth.csv")
FILES = (*TABLES, *(f"{name}.{kind}" for name in ("performance", "rational-depth") for kind in ("png", "svg")))


@dataclass(frozen=True, eq=False)
class Tradeoffs:
    """What `foreplan.strategies` found: gains and costs by condition and type of block, and the depth that pays."""

    strategies: pd.DataFrame
    block_types: pd.DataFrame
    rational_depth: pd.DataFrame
    node_cost: float | None
    sources: tuple[Path, ...] = field(default=(), repr=False)

    def figures(self) -> "dict[str, Figure]":
        from foreplan.reporting.tradeoff_plots import performance_plot, rational_depth_plot

        return {
            "performance": performance_plot(self.block_types),
            "rational-depth": rational_depth_plot(self.rational_depth, self.node_cost),
        }

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        from foreplan.reporting.style import save_figure

        with staged(folder, FILES, overwrite, inputs=self.sources) as scratch:
            for name, table in zip(TABLES, (self.strategies, self.block_types, self.rational_depth), strict=True):
                write_table(table, scratch / name)
            for name, figure in self.figures().items():
                save_figure(figure, scratch / name)


def strategies(
    task: str | Task | None = None,
    strategy: Strategies = None,
    *,
    design: Design = None,
    node_cost: float | None = None,
    set: Mapping[str, float] | None = None,
    by: str | None = None,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
) -> Tradeoffs:
    """Compute exactly what each strategy gains and costs at each depth, on `design` or the task's built-in one.

    There is no choice noise unless `set` gives `beta`. `node_cost` is in points. `by` names the column of the design
    that tells types of block apart. With neither task nor design, the task is uncertain-planet.
    """
    if node_cost is not None and not (isinstance(node_cost, Real) and 0 <= node_cost < np.inf):
        raise InputError(f"The node cost must be a finite number of at least 0, not {node_cost!r}.")
    task, blocks = task_and_design(task, design)
    limits.require_within(len(blocks), limits.BLOCKS_IN_LOG, "blocks", "The design")
    type_name, types = block_types(task, blocks, by)
    settings, horizon = dict(set or {}), int(blocks["steps"].max())
    agents = [
        make_agent(task, each, horizon, depth_rule=depth_rule, discount_scope=discount_scope, lapse="lapse" in settings)
        for each in listed(strategy) or [*usual_strategies(task, blocks, NAMED_STRATEGIES), "random"]
    ]
    if not any(agent.strategy.plans for agent in agents):
        raise InputError("Name at least one strategy that plans.")
    ledger = make_ledger(_players(list({agent.name: agent for agent in agents}.values()), settings), blocks)
    conditions = {"all": np.arange(len(blocks))} | by_condition(task, blocks)
    costs = np.unique([0, node_cost or 0, *telling_costs(ledger)])
    by_type = summary(ledger, "type", types, node_cost)
    by_type.insert(2, "by", type_name)
    return Tradeoffs(
        summary(ledger, "condition", conditions, node_cost),
        by_type,
        rational_depths(ledger, conditions, costs),
        node_cost,
        files_among(design),
    )


def _players(agents: list[Agent], settings: Mapping[str, float]) -> list[tuple[Agent, Values]]:
    """Each agent with its values. Its strategy's own parameters and its lapse are typical unless they are set."""
    known = {parameter.name: None for agent in agents for parameter in agent.choice_parameters}
    for name in settings.keys() - known:
        raise unknown("parameter", name, known)
    players: list[tuple[Agent, Values]] = []
    for agent in agents:
        fixed = {p.name: settings[p.name] for p in agent.choice_parameters if p.name in settings}
        check_settings(agent, fixed)
        typical = {name: KAPPA if name == "kappa" else value for name, value in typical_values([agent]).items()}
        players.append((agent, typical | fixed))
    return players
