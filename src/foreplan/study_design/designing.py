"""Making a design, and scoring one."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from foreplan.data import read_design, write_table
from foreplan.errors import InputError
from foreplan.fitting.arguments import Strategies, listed
from foreplan.folders import as_path, require_free, staged
from foreplan.study_design.block_search import evaluate, rivals, search
from foreplan.study_design.designs import BLOCKS
from foreplan.tasks import Task, find_task


def design(
    task: str | Task,
    blocks: int = BLOCKS,
    *,
    strategy: Strategies = None,
    depth_rule: str | None = None,
    candidates: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Search for the blocks that tell depths and strategies apart best, with the task's conditions matched.

    `strategy` lists the strategies to tell apart (default: full, pruning and discounted-pruning). `candidates` is the
    number of random blocks to choose from (default: 50,000, or fewer for a large task).
    """
    return search(find_task(task), blocks, listed(strategy), depth_rule, candidates, seed)


def evaluate_design(
    design: str | os.PathLike[str] | pd.DataFrame,
    task: str | Task | None = None,
    *,
    strategy: Strategies = None,
    depth_rule: str | None = None,
) -> pd.DataFrame:
    """A design's information, difficulty and attainable gain: a row for `all` blocks, and one for each condition."""
    task, blocks = read_design(design, task)
    return evaluate(rivals(task, listed(strategy), blocks, depth_rule), blocks)


def require_free_file(path: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    if as_path(path).is_dir() or path.suffix.lower() != ".csv":
        raise InputError(f"{path} cannot be the output. Name a CSV file, such as design.csv.")
    require_free(path.parent, (glob.escape(path.name),), overwrite, inputs=inputs)


def save_file(table: pd.DataFrame, path: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    with staged(path.parent, (glob.escape(path.name),), overwrite, inputs=inputs) as scratch:
        write_table(table, scratch / path.name)
