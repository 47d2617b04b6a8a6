"""Commands that work on a project: the folder that `init` makes."""

from pathlib import Path
from typing import Annotated

import typer

from newsvane.api.opening import open_project
from newsvane.cli import options
from newsvane.cli.output import deliver, finish
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading

app = typer.Typer()

Sources = Annotated[
    list[str] | None,
    typer.Option("--source", help="Ask only this news source, or prices, edgar or minute_bars; repeatable."),
]


@app.command()
@reads_files(without=["timezone", "decimal"])
def init(
    tickers: Annotated[list[str] | None, typer.Argument(help="Symbols, such as AAPL MSFT NVDA.")] = None,
    universe: options.Universe = None,
    index: Annotated[str | None, typer.Option(help="Add an index's members, such as sp500 or nasdaq100.")] = None,
    reading: Reading = Reading(),
    folder: options.Folder = Path(),
) -> None:
    """Make the current folder a project."""
    from newsvane.api.projects import Project

    project = Project.init(tickers or (), folder, universe=universe, index=index, reading=reading)
    typer.echo(
        f"Made a project of {len(project.universe.tickers):,} tickers. Its settings are in newsvane.toml and its"
        f" companies in {project.settings.universe}.\nNext, and then every evening: newsvane run"
    )


@app.command()
def run(
    offline: Annotated[bool, typer.Option("--offline", help="Do every step but collection.")] = False,
    labeler: options.Labelers = None,
    source: Sources = None,
    folder: options.Folder = Path(),
) -> None:
    """Collect news and prices, label what is new and write the brief."""
    result = open_project(folder).run(offline=offline, labelers=labeler, sources=source or None)
    typer.echo(result)
    finish(result.failures)


@app.command()
def backfill(
    since: Annotated[str, typer.Option("--since", "--from", metavar="DATE", help="The first day, as YYYY-MM-DD.")],
    until: Annotated[str | None, typer.Option("--until", "--to", metavar="DATE", help="The last day; today.")] = None,
    ticker: Annotated[list[str] | None, typer.Option(help="Only this ticker; repeatable.")] = None,
    source: Sources = None,
    labeler: options.Labelers = None,
    folder: options.Folder = Path(),
) -> None:
    """Collect and label past news, prices and filings. Run it again to resume."""
    result = open_project(folder).backfill(since, until, tickers=ticker, labelers=labeler, sources=source or None)
    typer.echo(result)
    finish(result.failures)


@app.command("import")
@reads_files()
def import_(
    kind: Annotated[str, typer.Argument(help="headlines, prices, filings or minute-bars.")],
    path: Annotated[Path, typer.Argument(help="A file or a folder of files.")],
    reading: Reading = Reading(),
    folder: options.Folder = Path(),
) -> None:
    """Add your own files to the project. Rows that it already holds are skipped."""
    result = open_project(folder).import_(kind, path, reading)
    typer.echo(result)
    finish(result.failures)


@app.command()
def export(
    table: Annotated[str, typer.Argument(help="Such as headlines, articles, labels, prices, filings or runs.")],
    out: Annotated[Path, typer.Option(help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.")],
    folder: options.Folder = Path(),
) -> None:
    """Write one of the project's tables to a file."""
    typer.echo(f"Wrote {open_project(folder).export(table, out):,} rows to {out}", err=True)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A DuckDB query, such as 'select count(*) from articles'.")],
    out: Annotated[Path | None, typer.Option(help="Write the result to this file and not as CSV here.")] = None,
    folder: options.Folder = Path(),
) -> None:
    """Query the project's tables."""
    deliver(open_project(folder).sql(query), out)


@app.command()
def status(folder: options.Folder = Path()) -> None:
    """Show what the project holds, its last run and what was not fetched."""
    typer.echo(open_project(folder).status())


@app.command()
def brief(
    day: Annotated[str | None, typer.Option("--date", metavar="DATE", help="A past day, as YYYY-MM-DD.")] = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write to; the project's briefs/.")] = None,
    folder: options.Folder = Path(),
) -> None:
    """Write the latest brief again, or a past day's as it stood."""
    from newsvane.reports.brief import write_brief

    result = open_project(folder).brief(day)
    typer.echo(write_brief(result, (out or folder / "briefs") / str(result.day)))
