"""`foreplan simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import foreplan
from foreplan.cli import options as shared
from foreplan.cli.options import option

DEFAULT = "Default: the first that the task names, or else discounted-pruning."


def simulate(
    out: shared.Out,
    task: shared.TaskName = None,
    strategy: Annotated[str | None, option(f"random, {shared.STRATEGIES} {DEFAULT}", "NAME")] = None,
    participants: Annotated[int, option("The number of agents.")] = 30,
    design: Annotated[Path | None, option("The blocks to play. Default: the task's built-in design.", "FILE")] = None,
    random_blocks: Annotated[int | None, option("Give each agent so many random blocks of its own.", "N")] = None,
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
    from foreplan.data.study import some_of

    simulation = foreplan.simulate(
        task,
        strategy,
        participants,
        design=design,
        random_blocks=random_blocks,
        set=shared.assignments("--set", settings),
        effect=shared.assignments("--effect", effect),
        depth_rule=depth_rule,
        discount_scope=discount_scope,
        lapse=lapse,
        seed=seed,
    )
    simulation.save(out, overwrite)
    steps = simulation.design["steps"].value_counts(normalize=True).sort_index()
    lengths = some_of((f"{length} ({share:.0%})" for length, share in steps.items()), most=12)
    print(f"Strategy: {simulation.participants['strategy'][0]}")
    print(f"Design: {simulation.origin}\nSteps in a block: {lengths}")
    blocks = random_blocks or len(simulation.design)
    print(f"Wrote {participants} participants × {blocks} blocks to {out / 'trials.csv'}")
