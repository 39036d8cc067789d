"""An agent: a strategy with its depth rule, discount scope and lapse, for one task."""

from dataclasses import dataclass

from foreplan.agents.depth import DEPTH_RULES
from foreplan.agents.parameters import BETA, LAPSE, Parameter, biases, depth_odds
from foreplan.agents.strategies import Strategy, find_strategy
from foreplan.errors import InputError, unknown
from foreplan.tasks import Task

SCOPES = ("tree", "choice")


@dataclass(frozen=True)
class Agent:
    """Everything about a planner except the values of its parameters."""

    task: Task
    strategy: Strategy
    depths: tuple[int, ...]
    depth_rule: str = "carry"
    discount_scope: str = "tree"
    lapse: bool = False

    @property
    def name(self) -> str:
        """The variant's name, such as `pruning+spent+lapse`."""
        rule = [] if self.depth_rule == "carry" else [self.depth_rule]
        return "+".join([self.strategy.name, *rule, *["lapse"] * self.lapse])

    @property
    def biases(self) -> tuple[Parameter, ...]:
        return biases(self.task.actions)

    @property
    def depth_odds(self) -> tuple[Parameter, ...]:
        return depth_odds(self.depths)

    @property
    def choice_parameters(self) -> tuple[Parameter, ...]:
        """All parameters but the depth odds."""
        return (BETA, *self.biases, *self.strategy.parameters, *[LAPSE] * self.lapse) if self.strategy.plans else ()

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.choice_parameters, *self.depth_odds)

    def look_aheads(self, depth: int, step: int, horizon: int) -> tuple[int, ...]:
        """The equally likely look-aheads at a step (from 0) of a block. Past the block's end, that of a last step."""
        return DEPTH_RULES[self.depth_rule](depth, step, max(horizon - step, 1))


def make_agent(
    task: Task,
    strategy: str | Strategy,
    horizon: int,
    *,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    max_depth: int | None = None,
) -> Agent:
    """Check the options and build the agent. `strategy` may name a variant; `horizon` is the longest block's."""
    rules = set() if depth_rule is None else {depth_rule}
    strategy, suffixes = find_strategy(strategy)
    for suffix in set(suffixes) - {*DEPTH_RULES, "lapse"}:
        raise unknown("variant", suffix, [*DEPTH_RULES, "lapse"])
    lapse, rules = lapse or "lapse" in suffixes, rules | set(suffixes) - {"lapse"}
    if len(rules) > 1:
        raise InputError(f"The options name more than one depth rule: {' and '.join(sorted(rules))}.")
    rule, scope = rules.pop() if rules else "carry", discount_scope or "tree"
    if rule not in DEPTH_RULES:
        raise unknown("depth rule", rule, DEPTH_RULES)
    if scope not in SCOPES:
        raise unknown("discount scope", scope, SCOPES)
    depths = sorted({min(depth, horizon) for depth in task.depths or range(1, horizon + 1)})
    if max_depth is not None and max_depth < depths[0]:
        raise InputError(f"The maximum depth must be at least {depths[0]}, not {max_depth}.")
    kept = [depth for depth in depths if max_depth is None or depth <= max_depth] if strategy.plans else depths[:1]
    return Agent(task, strategy, tuple(kept), rule, scope, lapse and strategy.plans)
