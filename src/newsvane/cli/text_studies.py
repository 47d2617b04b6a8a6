"""`newsvane lexicon` and `newsvane topics`."""

from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.output import finish
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading

app = typer.Typer()

Headlines = Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Dated headlines; else the project's.")]
Out = Annotated[Path, typer.Option(help="The folder for the page, the JSON file and the table.")]
AsPublished = Annotated[
    bool, typer.Option("--as-published", help="The original recipe: no masking or filtering, tuned on train.")
]
Target = Annotated[str, typer.Option(metavar="median|direction", help="Beat the day's median stock, or just rise.")]
MinTickers = Annotated[int, typer.Option(help="Drop days on which fewer tickers have news and a return.")]
Gate = Annotated[bool, typer.Option(help="Drop headlines that do not name their company.")]
ForwardFrom = Annotated[
    str | None, typer.Option(metavar="YYYY-MM-DD", help="Start of the forward period; else the last fifth of the days.")
]
TestDays = Annotated[int | None, typer.Option(help="Days in the test period; else a quarter of those before forward.")]


@app.command()
@reads_files()
def lexicon(
    headlines: Headlines = None,
    prices: options.Prices = None,
    out: Out = Path("lexicon"),
    universe: options.Universe = None,
    labeler: Annotated[
        list[str] | None, typer.Option(help="A benchmark, in place of vader, textblob and impact; repeatable.")
    ] = None,
    loughran_mcdonald: Annotated[
        Path | None,
        typer.Option(envvar="NEWSVANE_LOUGHRAN_MCDONALD_PATH", help="Add your copy of these lists as a benchmark."),
    ] = None,
    alone: Annotated[
        bool, typer.Option("--alone", help="Only the lexicon: no benchmarks, logistic regression or topics.")
    ] = False,
    as_published: AsPublished = False,
    target: Target = "median",
    min_tickers: MinTickers = 20,
    gate: Gate = True,
    forward_from: ForwardFrom = None,
    test_days: TestDays = None,
    topics: Annotated[int | None, typer.Option(help="Use this many topics, 0 for none; else sweep 1 to 15.")] = None,
    seed: options.Seed = 0,
    exchange: options.Exchange = "XNYS",
    reading: Reading = Reading(),
) -> None:
    """Learn which words come before a good next day, and test them on later days."""
    from newsvane.api import text_studies

    study = text_studies.lexicon(
        headlines,
        prices,
        out=out,
        universe=universe,
        labeler=labeler or (),
        loughran_mcdonald=loughran_mcdonald,
        alone=alone,
        as_published=as_published,
        target=target,
        min_tickers=min_tickers,
        gate=gate,
        forward_from=forward_from,
        test_days=test_days,
        topics=topics,
        seed=seed,
        exchange=exchange,
        reading=reading,
    )
    typer.echo(study)
    typer.echo(f"Wrote {out / 'lexicon.html'}, lexicon.json and lexicon.csv.", err=True)
    finish(study.failed)


@app.command()
@reads_files()
def topics(
    headlines: Headlines = None,
    prices: options.Prices = None,
    out: Out = Path("topics"),
    universe: options.Universe = None,
    min_topics: Annotated[int, typer.Option(help="The fewest topics to try.")] = 1,
    max_topics: Annotated[int, typer.Option(help="The most topics to try.")] = 15,
    seeds: Annotated[int, typer.Option(help="Fits for each number of topics; their spread is the seed noise.")] = 2,
    sample_tokens: Annotated[int, typer.Option(help="Fit on this many tokens of train; 0 for all.")] = 400_000,
    as_published: AsPublished = False,
    target: Target = "median",
    min_tickers: MinTickers = 20,
    gate: Gate = True,
    forward_from: ForwardFrom = None,
    test_days: TestDays = None,
    seed: options.Seed = 0,
    exchange: options.Exchange = "XNYS",
    reading: Reading = Reading(),
) -> None:
    """Find what the headlines are about. Prices are optional, and a stopped sweep resumes."""
    from newsvane.api import text_studies

    study = text_studies.topics(
        headlines,
        prices,
        out=out,
        universe=universe,
        min_topics=min_topics,
        max_topics=max_topics,
        seeds=seeds,
        sample_tokens=sample_tokens,
        as_published=as_published,
        target=target,
        min_tickers=min_tickers,
        gate=gate,
        forward_from=forward_from,
        test_days=test_days,
        seed=seed,
        exchange=exchange,
        reading=reading,
    )
    typer.echo(study)
    typer.echo(f"Wrote {out / 'topics.html'}, topics.json and topics.csv.", err=True)
