"""`foreplan strategies` and `foreplan design`."""

from pathlib import Path
from typing import Annotated

import typer

import foreplan
from foreplan.cli import options as shared
from foreplan.cli.options import option
from foreplan.errors import InputError
from foreplan.folders import files_among, require_free


def strategies(
    out: shared.Out,
    task: shared.TaskName = None,
    design: Annotated[Path | None, option("The blocks. Default: the task's built-in design.", "FILE")] = None,
    strategy: Annotated[
        list[str] | None, option("Repeatable. Default: those that a fit tries, and random.", "NAME")
    ] = None,
    node_cost: Annotated[float | None, option("The cost of one node of the tree, in points.", "C")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="As in kappa=10. beta adds choice noise.", metavar="NAME=VALUE")
    ] = None,
    by: Annotated[str | None, option("The design's column that tells types of block apart.", "COLUMN")] = None,
    depth_rule: shared.DepthRule = None,
    discount_scope: shared.DiscountScope = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Compute exactly what each strategy gains and costs at each depth."""
    from foreplan.study_design.tradeoffs import FILES

    require_free(out, FILES, overwrite, inputs=files_among(design))
    result = foreplan.strategies(
        task,
        strategy,
        design=design,
        node_cost=node_cost,
        set=shared.assignments("--set", settings),
        by=by,
        depth_rule=depth_rule,
        discount_scope=discount_scope,
    )
    result.save(out, overwrite)
    overall = result.strategies[result.strategies["condition"] == "all"]
    shown = overall.loc[:, :"efficiency"].drop(columns="condition").join(overall.filter(["net_gain"]))
    print(shown.to_string(index=False, float_format="{:z.2f}".format, na_rep=""))
    print(f"Wrote {out / 'strategies.csv'}, two more tables and two figures.")


def design(
    task: shared.TaskName = None,
    blocks: Annotated[int | None, option("The number of blocks. Default: 144.", "N")] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The file for the design; with --evaluate, for the scores.", metavar="FILE"),
    ] = None,
    evaluate: Annotated[Path | None, option("Score this design, and search for none.", "FILE")] = None,
    strategy: Annotated[
        list[str] | None, option("One to tell apart. Repeatable. Default: full, pruning, discounted-pruning.", "NAME")
    ] = None,
    depth_rule: shared.DepthRule = None,
    candidates: Annotated[int | None, option("Random blocks to choose from. Default: up to 50,000.", "N")] = None,
    seed: shared.Seed = 0,
    overwrite: Annotated[bool, shared.flag("--overwrite", "Replace the file if foreplan wrote it.")] = False,
) -> None:
    """Search for the blocks that tell depths and strategies apart best, or score a design."""
    from foreplan.study_design.designing import BLOCKS, require_free_file, save_file

    inputs = files_among(evaluate)
    if out:
        require_free_file(out, overwrite, inputs)
    if evaluate:
        if blocks is not None or candidates is not None:
            raise InputError("--evaluate scores a whole design, so it takes neither --blocks nor --candidates.")
        table = scores = foreplan.evaluate_design(evaluate, task, strategy=strategy, depth_rule=depth_rule)
    elif task and out:
        count = BLOCKS if blocks is None else blocks
        table = foreplan.design(task, count, strategy=strategy, depth_rule=depth_rule, candidates=candidates, seed=seed)
        scores = foreplan.evaluate_design(table, task, strategy=strategy, depth_rule=depth_rule)
    else:
        raise InputError("Give --task and -o FILE to make a design, or --evaluate FILE to score one.")
    if out:
        save_file(table, out, overwrite, inputs)
    print(scores.set_index("condition").astype(object).T.to_string(float_format="{:z.2f}".format))
    print("Information is summed over blocks (depth: steps², strategy: bits). Margins and gains are points per block.")
    if out:
        print(f"Wrote {'the scores' if evaluate else f'{len(table)} blocks'} to {out}")
