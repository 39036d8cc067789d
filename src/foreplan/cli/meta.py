"""`foreplan meta`: the normative meta-planner."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from foreplan.errors import InputError

app = typer.Typer(help="How much should an agent think before it acts?", no_args_is_help=True, rich_markup_mode=None)


def _values(text: str) -> Any:
    return typer.Option(help=text, metavar="X[,X...]")


def _parse(name: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--{name.replace('_', '-')} must be numbers separated by commas, not {text!r:.60}.") from None


@app.command()
def plan(
    myopic: Annotated[str, _values("One first sample of each action.")],
    cost: Annotated[str, _values("The price of one sample, in the units of the values.")],
    prior_mean: Annotated[str, _values("The mean of the values before any sample.")] = "0",
    prior_sd: Annotated[str, _values("Their standard deviation; inf for a flat prior.")] = "1",
    noise_sd: Annotated[str, _values("The noise of one sample.")] = "1",
    past_mean: Annotated[str | None, _values("The mean of past experiences.")] = None,
    past_count: Annotated[str | None, _values("The number of past experiences.")] = None,
    past_sd: Annotated[str, _values("The noise of one past experience.")] = "1",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the optimal number of samples per action.

    Each option takes one number for all actions, or one for each.
    """
    from foreplan.meta import optimum, posterior

    texts = {"prior_mean": prior_mean, "prior_sd": prior_sd, "noise_sd": noise_sd, "past_sd": past_sd}
    options = {**texts, "past_mean": past_mean, "past_count": past_count}
    model = {name: _parse(name, text) for name, text in options.items() if text is not None}
    first = _parse("myopic", myopic)
    best = optimum(first, _parse("cost", cost), **model)
    beliefs = posterior(first, 1, **model)
    if as_json:
        result = {name: value.item() for name, value in best._asdict().items()}
        print(json.dumps(result | {"beliefs": {"mean": beliefs.mean.tolist(), "sd": beliefs.sd.tolist()}}))
        return
    print(f"Samples per action (T*): {best.samples}, counting the myopic one")
    print(f"Utility: {best.utility:.6g} (gain {best.gain:.6g}, less cost {best.gain - best.utility:.6g})")


@app.command()
def figures(
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write into.", metavar="DIR")],
    states: Annotated[int, typer.Option(help="Simulated states behind each mean.")] = 4000,
    seed: Annotated[int, typer.Option(help="The seed of the simulations.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace figures already there.")] = False,
) -> None:
    """Draw the model's predictions, with their numbers as CSV.

    These are Figures 1C to 5 of Kuperwajs and Ma (2021), and best-first beside them.
    """
    from foreplan.reporting import meta_figures

    files = meta_figures.figures(out, states=states, seed=seed, overwrite=overwrite)
    print(f"Wrote {len(files)} files to {out}")
