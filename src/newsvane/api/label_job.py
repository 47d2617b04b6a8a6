"""What `label` does to any batch of rows: the gate, the labelers, the output's columns and the counts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from newsvane.core.schemas import LABELS
from newsvane.core.universe import Universe
from newsvane.gate.relevance import GATE_VERSION, run_gate
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.pipeline import NOT_RELEVANT, label_mentions
from newsvane.labelers.protocol import Labeler, fingerprint

_GATE_COLUMNS = ("row", "ticker", "headline", "masked", "published", "passed", "rerouted_to")


@dataclass(frozen=True)
class LabelSummary:
    """What became of a file's rows."""

    rows: int
    repeats: int
    outcomes: dict[str, dict[str, int]]
    """For each labeler, rows by label, by the reason they were dropped, or as "failed"."""
    resumed: int = 0
    """Rows whose labels were left by an earlier, unfinished run."""

    @property
    def failed(self) -> int:
        return sum(counts.get("failed", 0) for counts in self.outcomes.values())

    def __str__(self) -> str:
        resumed = f", {self.resumed:,} kept from an unfinished run" if self.resumed else ""
        lines = [f"{self.rows:,} rows, {self.repeats:,} of them repeats{resumed}"]
        for name, counts in self.outcomes.items():
            lines += [name, *(f"{count:>12,}  {outcome}" for outcome, count in counts.items())]
        return "\n".join(lines)


@dataclass(frozen=True)
class LabelJob:
    """The gate and labelers that every row goes through, on this machine or another."""

    universe: Universe
    choices: tuple[str | Labeler, ...]

    @cached_property
    def labelers(self) -> list[Labeler]:
        return list({labeler.info.name: labeler for labeler in map(make_labeler, self.choices)}.values())

    @property
    def names(self) -> list[str]:
        return [labeler.info.name for labeler in self.labelers]

    @cached_property
    def digest(self) -> str:
        infos = (f"{labeler.info.name} {labeler.info.fingerprint}" for labeler in self.labelers)
        return fingerprint(GATE_VERSION, repr(self.universe), *infos)

    def judge(self, headlines: pl.DataFrame) -> pl.DataFrame:
        """The gate's columns, then each labeler's as `POSITION.column`."""
        mentions = run_gate(headlines, self.universe).filter(~pl.col("added"))
        labels = [
            label_mentions(mentions, labeler).select(pl.all().name.prefix(f"{position}."))
            for position, labeler in enumerate(self.labelers)
        ]
        return pl.concat([mentions.select(*_GATE_COLUMNS, position="row"), *labels], how="horizontal")

    def output_rows(self, given: pl.DataFrame, judged: pl.DataFrame, repeats: pl.DataFrame) -> pl.DataFrame:
        """The input's columns, then ours. One of ours that would overwrite the input's takes its labeler's prefix."""
        names = self.names
        standard: list[tuple[str, str, pl.Series]] = []
        own: list[tuple[str, str, pl.Series]] = []
        for column in judged.drop(*_GATE_COLUMNS, "position"):
            position, field = column.name.split(".", 1)
            name = names[int(position)]
            entry = (name, f"{name}.{field}" if len(names) > 1 else field, column)
            (standard if field in LABELS else own).append(entry)
        marked = judged.select("position", "rerouted_to").join(repeats, "position", "left", maintain_order="left")
        gate = [(names[0], column.name, column) for column in marked.drop("position")]
        for prefix, field, column in (*standard, *gate, *own):
            free = field
            while free in given.columns:
                free = f"{prefix}.{free}"
            given = given.with_columns(column.alias(free))
        return given

    def outcomes(self, judged: Iterable[pl.LazyFrame]) -> dict[str, dict[str, int]]:
        """`LabelSummary.outcomes` of some batches, commonest first."""
        counts = {name: Counter[str]() for name in self.names}
        for batch in judged:
            for position, counted in enumerate(counts.values()):
                counted.update(dict(batch.group_by(_outcome(position)).len().collect().iter_rows()))
        return {name: dict(counted.most_common()) for name, counted in counts.items()}


def _outcome(position: int) -> pl.Expr:
    status, label, reason = (pl.col(f"{position}.{field}") for field in ("status", "label", "reason"))
    by_gate = pl.when(~pl.col("passed")).then("dropped: " + reason)
    by_labeler = pl.when(status == "dropped").then(pl.lit(f"dropped: {NOT_RELEVANT}"))
    return pl.coalesce(label, by_gate, by_labeler, status).alias("outcome")
