"""`newsvane train reaction` and `newsvane predict`."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from newsvane.cli import options
from newsvane.cli.output import deliver, finish
from newsvane.cli.reading import reads_files
from newsvane.core.reading import Reading
from newsvane.training.reaction.settings import ReactionSettings

app = typer.Typer()
train_app = typer.Typer()

_USUAL = ReactionSettings()
_DAY = ["%Y-%m-%d"]
_Source = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="Headlines or filings; the project's if left out.")
]
_MinuteBars = Annotated[Path | None, typer.Option(help="One-minute bars, for the horizons within a day.")]


@train_app.command()
@reads_files()
def reaction(
    out: Annotated[Path, typer.Option(help="The folder for the model and its evaluation.")],
    source: _Source = None,
    prices: options.Prices = None,
    minute_bars: _MinuteBars = None,
    universe: options.Universe = None,
    on: Annotated[str | None, typer.Option(metavar="news|filings", help="What to train on; FILE shows it.")] = None,
    labeler: Annotated[str | None, typer.Option(help="The labeler that picks the catalysts.")] = None,
    targets_only: Annotated[bool, typer.Option("--targets-only", help="Write the targets; train nothing.")] = False,
    encoder: Annotated[str, typer.Option(help="A Hugging Face text encoder, by name or folder.")] = _USUAL.encoder,
    max_tokens: Annotated[int, typer.Option(help="Tokens in a passage, with its prefix.")] = _USUAL.max_tokens,
    passages: Annotated[int, typer.Option(help="Passages read of a long text.")] = _USUAL.passages,
    epochs: Annotated[int, typer.Option(help="Rounds through the training period.")] = _USUAL.epochs,
    batch_size: Annotated[int, typer.Option(help="Examples in a batch.")] = _USUAL.batch_size,
    accumulation: Annotated[int, typer.Option(help="Batches in an update.")] = _USUAL.accumulation,
    learning_rate: Annotated[float, typer.Option(help="The encoder's peak rate.")] = _USUAL.learning_rate,
    precision: Annotated[str, typer.Option(metavar="auto|fp32|bf16|fp16", help="In training.")] = _USUAL.precision,
    validate_every: Annotated[int, typer.Option(help="Updates between validations.")] = _USUAL.validate_every,
    impact_threshold: Annotated[float, typer.Option(help="Volatilities that make impact.")] = _USUAL.impact_threshold,
    prior_move_limit: Annotated[float, typer.Option(help="Mask after a move this large.")] = _USUAL.prior_move_limit,
    keep_opening: Annotated[bool, typer.Option("--keep-opening", help="Use the first half hour for impact.")] = False,
    validation_from: Annotated[datetime | None, typer.Option(formats=_DAY, help="First validation day.")] = None,
    test_from: Annotated[datetime | None, typer.Option(formats=_DAY, help="First test day.")] = None,
    gap: Annotated[int, typer.Option(help="Trading days left out between periods.")] = _USUAL.gap,
    ablations: Annotated[bool, typer.Option(help="Also train on text alone and on context alone.")] = True,
    benchmark: Annotated[str, typer.Option(help="The ticker whose return is subtracted.")] = "SPY",
    exchange: Annotated[str | None, typer.Option(help="Calendar, by ISO code; XNYS or the project's.")] = None,
    seed: options.Seed = _USUAL.seed,
    reading: Reading = Reading(),
) -> None:
    """Learn which headlines or filings move prices, and test that on later ones."""
    from newsvane.api.reactions import train_reaction

    report = train_reaction(
        source,
        out=out,
        prices=prices,
        minute_bars=minute_bars,
        universe=universe,
        on=on,
        labeler=labeler,
        benchmark=benchmark,
        exchange=exchange,
        targets_only=targets_only,
        reading=reading,
        encoder=encoder,
        max_tokens=max_tokens,
        passages=passages,
        epochs=epochs,
        batch_size=batch_size,
        accumulation=accumulation,
        learning_rate=learning_rate,
        precision=precision,
        validate_every=validate_every,
        impact_threshold=impact_threshold,
        prior_move_limit=prior_move_limit,
        keep_opening=keep_opening,
        validation_from=validation_from,
        test_from=test_from,
        gap=gap,
        ablations=ablations,
        seed=seed,
    )
    if os.environ.get("RANK", "0") == "0":  # one voice among the processes of `accelerate launch`
        typer.echo(report)
    finish(report.funnel.failed)


@app.command()
@reads_files()
def predict(
    source: _Source = None,
    model: Annotated[Path | None, typer.Option(help="A `train reaction` folder; the brief's if left out.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write; CSV on standard output if left out.")] = None,
    prices: options.Prices = None,
    minute_bars: _MinuteBars = None,
    universe: options.Universe = None,
    labeler: Annotated[str | None, typer.Option(help="The labeler that picks the catalysts.")] = None,
    reading: Reading = Reading(),
) -> None:
    """Give each headline or filing its chance of moving the price. Needs the `train` extra."""
    from newsvane.api import reactions
    from newsvane.core.export import check_writable

    if out:
        check_writable(out)
    rows = reactions.predict(
        source, model=model, prices=prices, minute_bars=minute_bars, universe=universe, labeler=labeler, reading=reading
    )
    deliver(rows, out)
    finish("failed" in rows["status"])
