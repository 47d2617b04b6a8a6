"""`newsvane label`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.output import deliver, finish
from newsvane.cli.reading import reads_files
from newsvane.core.errors import InputError
from newsvane.core.reading import Reading

app = typer.Typer()


@app.command()
@reads_files()
def label(
    source: Annotated[str, typer.Argument(metavar="FILE|HEADLINE", help="A file of headlines, or one headline.")],
    out: Annotated[Path | None, typer.Option(help="Where to write; CSV on standard output if left out.")] = None,
    ticker: Annotated[str | None, typer.Option(help="The symbol that a single headline is judged for.")] = None,
    name: Annotated[str | None, typer.Option(help="The company that a single headline is judged for.")] = None,
    universe: options.Universe = None,
    labeler: options.Labelers = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Label on this Ray cluster.")] = None,
    reading: Reading = Reading(),
) -> None:
    """Say what each headline means for its company."""
    from newsvane.api import labelling
    from newsvane.core.formats import is_readable

    single, is_file = ticker is not None or name is not None, is_readable(Path(source))
    if single and is_file and Path(source[:255]).is_file():
        raise InputError("--ticker and --name go with one headline. A file gives them in columns.")
    if not single and not is_file and " " in source and not Path(source[:255]).exists():
        raise InputError("Say which company this headline is judged for, with --ticker or --name.")
    if ray and (single or not out):
        raise InputError("--ray needs a FILE and --out.")
    if out and not single:
        summary = labelling.label_file(source, out, universe=universe, labeler=labeler or (), reading=reading, ray=ray)
        typer.echo(summary, err=True)
        finish(summary.failed)
    rows = labelling.label(source, ticker=ticker, name=name, universe=universe, labeler=labeler or (), reading=reading)
    if single and not out:
        sys.stdout.write(labelling.describe(rows))
    else:
        deliver(rows, out)
    finish(labelling.has_failures(rows))
