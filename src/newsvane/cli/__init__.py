"""The command line. Commands import the library only when they run, which keeps `--help` quick."""

import sys
from typing import Annotated

import typer

from newsvane import __version__
from newsvane.cli import auditing, distilling, insider_flow, labelling, projects, reactions, readers, text_studies
from newsvane.core.errors import NewsvaneError

train = typer.Typer(help="Train a model of your own. Needs the `train` extra.", no_args_is_help=True)
train.add_typer(distilling.app)
train.add_typer(reactions.train_app)

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for commands in (labelling, auditing, projects, readers, text_studies, insider_flow, reactions):
    app.add_typer(commands.app)
app.add_typer(train, name="train")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"newsvane {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Which headlines matter for a stock, and whether that signal predicts returns."""


def main() -> None:
    """Run a command. Exit 0 is success, 1 a run that finished with failures, 2 bad input or usage."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="newsvane")
    except (NewsvaneError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
