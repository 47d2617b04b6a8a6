"""`newsvane audit`, `demo`, `claim` and `trial`."""

from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.output import finish
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading

app = typer.Typer()
claim = typer.Typer(help="Register predictions that later audits grade.", no_args_is_help=True)
trial = typer.Typer(help="Choose a challenger on a few tickers, then follow it on the rest.", no_args_is_help=True)

File = Annotated[Path | None, typer.Argument(help="Headlines or a signal. Without it, the current folder's project.")]
Signals = Annotated[
    list[str] | None, typer.Option("--signal", metavar="COLUMN", help="Labels or numbers, taken as given; repeatable.")
]
Neutral = Annotated[float | None, typer.Option(help="The value of a numeric signal that means no view, such as 50.")]
Ledger = Annotated[Path | None, typer.Option(help="The file of claims and trials; ledger.jsonl here if left out.")]


@app.command()
def demo(out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("newsvane-demo")) -> None:
    """Run everything on a simulated market."""
    from newsvane.api import demonstration

    typer.echo(demonstration.demo(out).summary())
    typer.echo(f"\nOpen {out / 'audit.html'} and {out / 'brief.html'}.")


@app.command()
@reads_files()
def audit(
    file: File = None,
    prices: options.Prices = None,
    out: Annotated[Path, typer.Option(help="The folder for audit.html and audit.json.")] = Path("audit"),
    universe: options.Universe = None,
    labeler: options.Labelers = None,
    signal: Signals = None,
    neutral: Neutral = None,
    window: Annotated[
        list[str] | None, typer.Option(metavar="NAME=START:END", help="Dates to show side by side; repeatable.")
    ] = None,
    cutoff: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last training date of the model behind the signal.")
    ] = None,
    row_bootstrap: Annotated[
        bool, typer.Option("--row-bootstrap", help="Also give intervals that treat rows as independent.")
    ] = False,
    ungated: Annotated[
        bool, typer.Option("--ungated", help="Label every row that the gate dropped, for the verdict without it.")
    ] = False,
    ledger: Ledger = None,
    exchange: options.Exchange = "XNYS",
    seed: options.Seed = 0,
    reading: Reading = Reading(),
) -> None:
    """Test whether a news signal predicts, coincides with or follows returns."""
    from newsvane.api import auditing

    result = auditing.audit(
        file,
        prices,
        universe=universe,
        labeler=labeler or (),
        signal=signal or (),
        out=out,
        neutral=neutral,
        windows=window or (),
        cutoff=cutoff,
        row_bootstrap=row_bootstrap,
        ungated=ungated,
        ledger=ledger,
        exchange=exchange,
        seed=seed,
        reading=reading,
    )
    typer.echo(f"{result.summary()}\n\nOpen {out / 'audit.html'}.")
    finish(result.failed)


@claim.command("add")
def add_claim(
    name: Annotated[str, typer.Argument(help="A name that no other claim has.")],
    direction: Annotated[str, typer.Option(metavar="positive|negative", help="The side of zero predicted.")],
    start: Annotated[str, typer.Option(metavar="DATE", help="The window's first day, after today.")],
    end: Annotated[str, typer.Option(metavar="DATE", help="The window's last day.")],
    signal: Annotated[str, typer.Option(help="A labeler or column, as named in the audit.")] = "impact",
    statistic: Annotated[
        str, typer.Option(help="spread, conviction, correlation or signal-only-correlation.")
    ] = "spread",
    horizon: Annotated[str, typer.Option(help="previous, same, next, second or tradable.")] = "tradable",
    cell: Annotated[str | None, typer.Option(help="A cell of the slice grid, such as momentum=highest.")] = None,
    ledger: Ledger = None,
) -> None:
    """Register a prediction. It is dated and cannot be edited."""
    from newsvane.api.commitments import register_claim

    made = register_claim(
        name,
        direction=direction,
        start=start,
        end=end,
        signal=signal,
        statistic=statistic,
        horizon=horizon,
        cell=cell,
        ledger=ledger,
    )
    typer.echo(f"Registered {made.name}: {made}. Audits will grade it.")


@claim.command("list")
def list_claims(ledger: Ledger = None) -> None:
    """Show the registered claims."""
    from newsvane.api import commitments

    lines = [f"{each.name} ({each.registered:%Y-%m-%d}): {each}" for each in commitments.list_claims(ledger=ledger)]
    typer.echo("\n".join(lines) or "No claims are registered.")


@trial.command()
@reads_files()
def sweep(
    file: File = None,
    prices: options.Prices = None,
    universe: options.Universe = None,
    labeler: options.Labelers = None,
    signal: Signals = None,
    panel: Annotated[
        list[str] | None,
        typer.Option(metavar="TICKER", help="A calibration ticker; repeatable. Default: the busiest 8."),
    ] = None,
    neutral: Neutral = None,
    ledger: Ledger = None,
    exchange: options.Exchange = "XNYS",
    reading: Reading = Reading(),
) -> None:
    """Score variants on a panel of tickers, which later comparisons leave out for good."""
    from newsvane.api import commitments

    result = commitments.sweep(
        file,
        prices,
        universe=universe,
        labeler=labeler or (),
        signal=signal or (),
        panel=panel or (),
        neutral=neutral,
        ledger=ledger,
        exchange=exchange,
        reading=reading,
    )
    typer.echo(result)
    finish(result.failed)


@trial.command()
def start(
    champion: Annotated[str, typer.Argument(help="The labeler or column in use.")],
    challenger: Annotated[str, typer.Argument(help="The one that would replace it.")],
    start: Annotated[str | None, typer.Option(metavar="DATE", help="Count only from this day.")] = None,
    ledger: Ledger = None,
) -> None:
    """Have every later audit follow a champion against a challenger."""
    from newsvane.api.commitments import start_trial

    start_trial(champion, challenger, start=start, ledger=ledger)
    typer.echo(f"Started. Every audit of both {champion} and {challenger} now reports where the trial stands.")


app.add_typer(claim, name="claim")
app.add_typer(trial, name="trial")
