"""`newsvane train impact` and `newsvane train builtin`."""

from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading

app = typer.Typer()

_Out = Annotated[Path, typer.Option(help="The folder for the model, which then works as --labeler.")]


@app.command()
@reads_files(without=["timezone", "decimal"])
def impact(
    out: _Out,
    source: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Labelled headlines; the project's if left out.")
    ] = None,
    labeler: Annotated[str | None, typer.Option(help="Whose stored labels to learn, when there are several.")] = None,
    labels: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of labels or codes.")] = None,
    universe: options.Universe = None,
    epochs: Annotated[int | None, typer.Option(help="Rounds through the rows; by default more for fewer.")] = None,
    seed: options.Seed = 0,
    reading: Reading = Reading(),
) -> None:
    """Turn any labeler's stored output, or your own labels, into a fast local model."""
    from newsvane.api.distilling import train_impact

    typer.echo(
        train_impact(
            source,
            out=out,
            labeler=labeler,
            labels=labels,
            universe=universe,
            epochs=epochs,
            seed=seed,
            reading=reading,
        )
    )


@app.command()
def builtin(
    data: Annotated[Path, typer.Argument(help="A folder with cmin, impact, sentfin and finentity.")],
    out: _Out,
    teacher: Annotated[
        list[str] | None, typer.Option(help="A larger encoder to train first and learn from. Repeatable; wants a GPU.")
    ] = None,
    processes: Annotated[int, typer.Option(min=1, help="On a CPU more are quicker, but not exactly repeatable.")] = 1,
) -> None:
    """Rebuild the built-in model from the public sets."""
    from newsvane.api.distilling import train_builtin

    train_builtin(data, out=out, teacher=teacher or (), processes=processes)
