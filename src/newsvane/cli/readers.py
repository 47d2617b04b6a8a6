"""`newsvane compare`, `leakage`, `annotate` and `prompt`."""

from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.output import finish
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading

app = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@app.command()
@reads_files(without=["timezone", "date_order"])
def compare(
    file: Annotated[Path, typer.Argument(help="A table with both columns.")],
    labels: Annotated[str, typer.Option(metavar="COLUMN", help="The labels under test.")],
    reference: Annotated[str, typer.Option(metavar="COLUMN", help="The labels taken as right.")],
    as_json: AsJson = False,
    labeler: Annotated[str | None, typer.Option(help="The labeler that made --labels, if not in its name.")] = None,
    reference_labeler: Annotated[str | None, typer.Option(help="The labeler that made --reference.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The public set that the rows are from.")] = None,
    cascade: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Check a cascade of --labels, then --reference.")
    ] = None,
    irrelevant_as_neutral: Annotated[
        bool, typer.Option("--irrelevant-as-neutral", help="Count rows found not relevant as neutral.")
    ] = False,
    examples: Annotated[int, typer.Option(min=0, help="Headlines to show for each kind of disagreement.")] = 3,
    reading: Reading = Reading(),
) -> None:
    """Measure how a column of labels differs from a reference."""
    from newsvane.api import comparing

    result = comparing.compare(
        file,
        labels=labels,
        reference=reference,
        labeler=labeler,
        reference_labeler=reference_labeler,
        dataset=dataset,
        cascade=cascade,
        irrelevant_as_neutral=irrelevant_as_neutral,
        examples=examples,
        reading=reading,
    )
    typer.echo(result.to_json() if as_json else result)


@app.command()
def leakage(
    labeler: options.Labelers = None,
    count: Annotated[int, typer.Option(help="Texts to generate of each kind.")] = 120,
    seed: options.Seed = 0,
    out: Annotated[Path | None, typer.Option(help="Also write every text with its labels to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how often words about something else flip a company's label."""
    from newsvane.api import leakage_study
    from newsvane.core.export import check_writable, write_table

    if out:
        check_writable(out)
    result = leakage_study.leakage(labeler or (), count=count, seed=seed)
    if out:
        write_table(result.rows, out)
    typer.echo(result.to_json() if as_json else result)
    finish(result.failed)


@app.command()
@reads_files(without=["timezone", "date_order", "decimal"])
def annotate(
    file: Annotated[Path, typer.Argument(help="Headlines, with or without labels.")],
    out: Annotated[Path, typer.Option(help="Where the answers go. If it exists, the work continues from it.")],
    sample: Annotated[int, typer.Option(help="How many headlines to draw.")] = 200,
    into: Annotated[str, typer.Option(metavar="COLUMN", help="The column for your answers.")] = "annotation",
    seed: options.Seed = 0,
    universe: options.Universe = None,
    reading: Reading = Reading(),
) -> None:
    """Label a random sample yourself, blind to any model's labels."""
    from newsvane.api import annotation

    result = annotation.annotate(file, out, sample=sample, into=into, seed=seed, universe=universe, reading=reading)
    typer.echo(f"\n{result}", err=True)


@app.command()
def prompt(
    name: Annotated[str, typer.Argument(help="standard, strict, loose, asymmetric or sentiment.")] = "standard",
) -> None:
    """Print a built-in prompt, to copy and edit."""
    from newsvane.labelers.llm.prompt import prompt_text

    typer.echo(prompt_text(name), nl=False)
