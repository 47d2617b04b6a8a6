"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Prices = Annotated[Path | None, typer.Option(help="Daily prices: long, one column per ticker, or a folder of files.")]
Universe = Annotated[Path | None, typer.Option(help="Companies: ticker and name, with optional synonyms and sector.")]
Labelers = Annotated[list[str] | None, typer.Option("--labeler", help="A labeler by name; repeat for several.")]
Folder = Annotated[Path, typer.Option("--project", envvar="NEWSVANE_PROJECT", help="The project's folder.")]
Exchange = Annotated[str, typer.Option(help="The exchange whose calendar applies, by ISO code.")]
Seed = Annotated[int, typer.Option(help="Seed of every random draw.")]
