"""The `insiders` command."""

from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.output import finish
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading

app = typer.Typer()


@app.command()
@reads_files()
def insiders(
    path: Annotated[
        Path | None, typer.Argument(help="Saved Forms 4 or a table of trades. Without it, the project's data.")
    ] = None,
    prices: options.Prices = None,
    headlines: Annotated[Path | None, typer.Option(help="Dated headlines, for the test against news.")] = None,
    universe: options.Universe = None,
    labeler: Annotated[str | None, typer.Option(help="The labeler that makes the news signal.")] = None,
    signal: Annotated[str | None, typer.Option(help="A column of the headlines file to use as the signal.")] = None,
    planned: Annotated[bool, typer.Option("--planned", help="Also count trades under a Rule 10b5-1 plan.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for insiders.json and insider_flow.csv.")] = None,
    reading: Reading = Reading(),
    folder: options.Folder = Path(),
) -> None:
    """Test whether insiders' buying and selling leads, lags or confirms returns and news."""
    from newsvane.api import insider_flow

    study = insider_flow.insiders(
        path,
        prices,
        headlines,
        universe=universe,
        labeler=labeler,
        signal=signal,
        planned=planned,
        out=out,
        project=folder,
        reading=reading,
    )
    typer.echo(study)
    finish(study.failed)
