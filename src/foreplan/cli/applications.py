"""`foreplan predict`, `regressors`, `assess` and `to-arviz`."""

from typing import Annotated

import foreplan
from foreplan.cli import options as shared
from foreplan.cli.options import option
from foreplan.folders import require_free


def predict(
    folder: shared.FitFolder,
    paths: shared.Paths,
    out: shared.Out,
    task: shared.OwnTask = None,
    strategy: shared.FittedStrategy = None,
    draws: Annotated[int | None, option("Importance draws for each participant; by default 512 or more.")] = None,
    covariates: shared.Covariates = None,
    exclude: shared.Exclude = None,
    blocks: shared.Blocks = None,
    sessions: shared.Sessions = False,
    skip_damaged: shared.SkipDamaged = False,
    id: shared.Id = None,
    missing: shared.Missing = None,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Estimate new participants or sessions in a fitted population, without refitting it."""
    from foreplan.fitting.rebuilding import fitted_task
    from foreplan.fitting.storage import read_record
    from foreplan.folders import as_path

    study = foreplan.read(
        paths,
        task=fitted_task(read_record(as_path(folder)), task),
        covariates=covariates,
        exclude=exclude,
        blocks=blocks,
        sessions=sessions,
        skip_damaged=skip_damaged,
        id=id,
        missing=missing,
    )
    require_free(out, list(foreplan.Prediction.FILES), overwrite, inputs=study.sources)
    prediction = foreplan.predict(folder, study, strategy=strategy, draws=draws, seed=seed)
    prediction.save(out, overwrite)
    left_out = (f"Left out: {person.participant}: {person.reason}" for person in study.left_out)
    print(*study.notes, *left_out, prediction, f"Wrote {', '.join(prediction.FILES)} to {out}", sep="\n")


def regressors(
    folder: shared.FitFolder,
    out: shared.Out,
    task: shared.OwnTask = None,
    strategy: shared.FittedStrategy = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a fit's values, choice probabilities and prediction errors for every step."""
    table = foreplan.regressors(folder, task=task, strategy=strategy, out=out, overwrite=overwrite)
    print(f"Wrote {len(table):,} steps of {table['participant'].nunique():,} participants to {out / 'regressors.csv'}")


def assess(
    folder: shared.FitFolder,
    out: shared.Out,
    task: shared.OwnTask = None,
    strategy: shared.FittedStrategy = None,
    simulations: Annotated[int, option("How often to simulate the study.")] = 200,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Run the report's checks on any model of a fit, with more simulations."""
    require_free(out, list(foreplan.Assessment.FILES), overwrite)
    assessment = foreplan.assess(folder, task=task, strategy=strategy, simulations=simulations, seed=seed)
    assessment.save(out, overwrite)
    print(assessment, f"Wrote {', '.join(assessment.FILES)} to {out}", sep="\n")


def to_arviz(
    folder: shared.FitFolder,
    out: shared.Out,
    task: shared.OwnTask = None,
    strategy: shared.FittedStrategy = None,
    draws: Annotated[int, option("The most draws to keep, each with every block's log likelihood.")] = 1000,
    simulations: Annotated[int, option("How often to simulate the study.")] = 100,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write one model of a fit with all that ArviZ needs for loo, compare and its predictive plots."""
    from foreplan.applying.arviz_trees import arviz_tree

    tree = arviz_tree(folder, task, strategy, draws, simulations, seed, out, overwrite)
    print(f"Wrote {', '.join(tree.children)} to {out / tree.attrs['strategy']}-arviz.nc")


COMMANDS = (predict, regressors, assess, to_arviz)
