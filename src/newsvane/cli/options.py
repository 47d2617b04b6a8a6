"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Prices = Annotated[Path | None, typer.Option(help="Daily prices: long, one column per ticker, or a folder of files.")]
Universe = Annotated[Path | None, typer.Option(help="Companies: ticker and name, with optional synonyms and sector.")]
Labelers = Annotated[list[str] | None, typer.Option("--labeler", help="A labeler by name; repeat for several.")]
Timezone = Annotated[str | None, typer.Option(help="Zone of times that carry none, such as UTC or America/New_York.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column yourself, such as headline=Text; repeatable."),
]
DateOrder = Annotated[str | None, typer.Option(metavar="dmy|mdy|ymd", help="How to read dates such as 03/04/2024.")]
Decimal = Annotated[str | None, typer.Option(metavar="point|comma", help="The decimal mark in numbers such as 1,234.")]
Encoding = Annotated[str, typer.Option(help="Encoding of text files, such as cp1252 or utf-16.")]
Exchange = Annotated[str, typer.Option(help="The exchange whose calendar applies, by ISO code.")]
Seed = Annotated[int, typer.Option(help="Seed of every random draw.")]
