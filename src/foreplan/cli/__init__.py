"""The `foreplan` command: parses options, calls the library, prints."""

import sys

import typer

from foreplan.cli import designs, experiment, meta, questionnaires, rehearsals, simulations, studies
from foreplan.errors import InputError

app = typer.Typer(
    help="How far ahead do people plan, and how far ahead should an agent plan?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (studies.demo, studies.check, studies.fit, studies.report, simulations.simulate):
    app.command()(command)
app.command()(designs.strategies)
app.command()(designs.design)
for command in experiment.COMMANDS:
    app.command()(command)
app.command()(questionnaires.score)
for command in rehearsals.COMMANDS:
    app.command()(command)
app.add_typer(meta.app, name="meta")


def main() -> None:
    """Run the command. Exit status: 0 done, 2 bad input, 3 finished without convergence."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a console may lack β or an ID's letters
    try:
        app()
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
