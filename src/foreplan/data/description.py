"""What was read, in words."""

import numpy as np

from foreplan.data.missing_codes import suspected_code
from foreplan.data.study import Study, some_of
from foreplan.tasks import compile_blocks


def describe(study: Study) -> list[str]:
    """The lines that `foreplan check` prints."""
    trials, blocks = study.trials, study.blocks
    lines = [f"Task: {study.task.name}", f"Participants: {len(study.participants):,}"]
    for name in ("group", "session"):
        if name in trials:
            sizes = blocks.groupby(name, dropna=False)["participant"].nunique()
            lines += [
                f"  {f'{name} {level}' if isinstance(level, str) else f'no {name}'}: {size:,}"
                for level, size in sizes.items()
            ]

    each = blocks.groupby(study.block_key[:-1]).size()
    span = " to ".join(f"{count:,}" for count in sorted({each.min(), each.max()}))
    horizons = " or ".join(map(str, sorted(blocks["steps"].unique())))
    length = f"one choice each, with {horizons} steps in view" if study.task.sliding else f"{horizons} steps"
    lines.append(f"Blocks: {len(blocks):,} of {length} ({span} per {study.block_key[-2]})")
    taken = trials["action"].value_counts()
    lines.append(
        f"Choices: {taken.sum():,} ({', '.join(f'{taken.get(name, 0):,} {name}' for name in study.task.actions)})"
    )
    lines.append(f"Missed responses: {trials['action'].isna().sum():,}")

    rules, _ = compile_blocks(study.task, blocks)
    costs = []
    for index, name in enumerate(study.task.actions):
        amounts = np.unique(rules.cost[..., index][rules.available[..., index] & ~rules.final])
        costs.append(f"{name} {some_of((f'{amount:g}' for amount in amounts), ' or ')}")
    lines.append(f"Costs: {', '.join(costs) if rules.cost.any() else 'none'}")
    if study.unnamed:
        lines.append(f"Stored and tested only if a formula or --keep names them: {some_of(study.unnamed, most=30)}")
    lines += filter(None, (suspected_code(study, name) for name in ("group", *study.unnamed) if name in trials))
    lines += study.notes
    lines.append(f"Left out: {len({each.participant for each in study.left_out}) or 'nobody'}")
    return lines + [f"  {participant}: {reason}" for participant, reason in study.left_out]
