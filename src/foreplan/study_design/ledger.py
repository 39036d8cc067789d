"""What each strategy gains at each depth, against what it costs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents import Agent, Values, make_agent
from foreplan.agents.costs import Costs, rational_choice
from foreplan.agents.gains import expected_gain, percent_of_optimal, references
from foreplan.agents.policies import TIE, batches, make_policy

Groups = Mapping[str, np.ndarray]
"""Rows of a design, by label."""


class Account(NamedTuple):
    """One agent's exact expectations, with axes (depth, block). `reach` is the depth, capped at the block's steps."""

    agent: Agent
    values: Values
    gain: np.ndarray
    nodes: np.ndarray
    replanned: np.ndarray
    reach: np.ndarray

    def rational(self, node_cost: float, replanning: bool = True) -> np.ndarray:
        """Each block's resource-rational depth, as an index."""
        nodes = self.nodes + replanning * self.replanned
        return rational_choice(self.gain, nodes, node_cost, self.agent.task.reward_unit)


class Ledger(NamedTuple):
    """Several agents' accounts of a design, and each block's yardsticks. `most_nodes` is `full`'s at full depth."""

    accounts: list[Account]
    random: np.ndarray
    optimal: np.ndarray
    most_nodes: np.ndarray


def make_ledger(players: Sequence[tuple[Agent, Values]], design: pd.DataFrame) -> Ledger:
    task, horizon = players[0][0].task, design["steps"].to_numpy(int)
    # An agent that does not plan is the same at every depth, and is listed beside the others at each.
    depths = max((agent.depths for agent, _ in players), key=len)
    yardsticks, sums = np.zeros((3, len(design))), np.zeros((len(players), 3, len(depths), len(design)))
    for batch in batches(task, design):
        most_nodes = Costs(make_agent(task, "full", batch.horizon), {}, batch).nodes(batch.horizon)
        yardsticks[:, batch.rows] = *references(task, batch), most_nodes
        for (agent, values), figures in zip(players, sums, strict=True):
            policy, costs = make_policy(agent, values, batch), Costs(agent, values, batch)
            for index, depth in enumerate(depths):
                gain = expected_gain(batch, policy, depth)
                figures[:, index, batch.rows] = gain, costs.nodes(depth), costs.replanned_nodes(policy, depth)
    reach = np.minimum.outer(depths, horizon)
    accounts = [
        Account(replace(agent, depths=depths), values, gains, nodes, replanned, reach)
        for (agent, values), (gains, nodes, replanned) in zip(players, sums, strict=True)
    ]
    return Ledger(accounts, *yardsticks)


def summary(ledger: Ledger, column: str, groups: Groups, node_cost: float | None) -> pd.DataFrame:
    """A row for each strategy, depth and group of blocks. Gains are summed over the blocks, and nodes averaged."""
    rows = []
    for account in ledger.accounts:
        for index, depth in enumerate(account.agent.depths):
            for label, blocks in groups.items():
                gain, nodes, replanned = (
                    each[index, blocks] for each in (account.gain, account.nodes, account.replanned)
                )
                relative = float(
                    percent_of_optimal(gain.sum(), ledger.random[blocks].sum(), ledger.optimal[blocks].sum())
                )
                percent = 100 * nodes.sum() / ledger.most_nodes[blocks].sum()
                row = {"strategy": account.agent.name, "depth": depth, column: label, "gain": gain.sum()}
                row |= {"relative_performance": relative, "nodes": nodes.mean(), "replanned_nodes": replanned.mean()}
                row |= {"efficiency": relative / percent if percent else np.nan, "blocks": len(blocks)}
                if node_cost is not None:
                    rational = account.rational(node_cost)[blocks] == index
                    row["net_gain"] = (gain - node_cost * (nodes + replanned)).sum()
                    row["rational_share"] = rational.mean() if account.agent.strategy.plans else np.nan
                rows.append(row | {name: value for name, value in account.values.items() if name not in row})
    return pd.DataFrame(rows)


def telling_costs(ledger: Ledger) -> np.ndarray:
    """Node costs in equal ratios, that span those at which a deeper look stops paying."""
    unit, even = ledger.accounts[0].agent.task.reward_unit, []
    for account in ledger.accounts:
        for nodes in (account.nodes, account.nodes + account.replanned):
            more_gain, more_nodes = np.diff(account.gain, axis=0), np.diff(nodes, axis=0)
            pays = (more_gain > TIE * unit) & (more_nodes > TIE)
            even.append(more_gain[pays] / more_nodes[pays])
    costs = np.concatenate(even)
    low, high = np.quantile(costs, [0.02, 0.995]) if len(costs) else (unit / 100, unit)
    return np.geomspace(low / 2, high * 2, 81)


def rational_depths(ledger: Ledger, groups: Groups, node_costs: np.ndarray) -> pd.DataFrame:
    """The mean resource-rational depth of each group of blocks, with and without the cost of replanning."""
    rows = []
    for account in (account for account in ledger.accounts if account.agent.strategy.plans):
        for replanning, cost in product((True, False), node_costs):
            depth = np.take_along_axis(account.reach, account.rational(cost, replanning)[None], 0)[0]
            rows += [
                (account.agent.name, label, replanning, cost, depth[blocks].mean()) for label, blocks in groups.items()
            ]
    return pd.DataFrame(rows, columns=["strategy", "condition", "replanning_costs", "node_cost", "depth"])
