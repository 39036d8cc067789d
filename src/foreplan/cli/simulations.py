"""`foreplan simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import foreplan
from foreplan.cli import options as shared
from foreplan.cli.options import option


def simulate(
    out: shared.Out,
    task: shared.TaskName = None,
    strategy: Annotated[str, option(f"random, {shared.STRATEGIES}", "NAME")] = "discounted-pruning",
    participants: Annotated[int, option("The number of agents.")] = 30,
    design: Annotated[Path | None, option("The blocks to play. Default: the task's built-in design.", "FILE")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="Fix a parameter, as in beta=3 or depth=2.", metavar="NAME=VALUE")
    ] = None,
    effect: Annotated[
        list[str] | None, option("Plant a difference in depth, as in group=0.4 or noise=-0.2.", "TERM=STEPS")
    ] = None,
    depth_rule: shared.DepthRule = None,
    discount_scope: shared.DiscountScope = None,
    lapse: shared.Lapse = False,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Let agents play a task, and write their trials and true parameters."""
    simulation = foreplan.simulate(
        task,
        strategy,
        participants,
        design=design,
        set=shared.assignments("--set", settings),
        effect=shared.assignments("--effect", effect),
        depth_rule=depth_rule,
        discount_scope=discount_scope,
        lapse=lapse,
        seed=seed,
    )
    simulation.save(out, overwrite)
    print(f"Wrote {participants} participants × {len(simulation.design)} blocks to {out / 'trials.csv'}")
