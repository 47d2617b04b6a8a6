"""Labels a file a part at a time, through a folder of Parquet files beside the output."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.export import check_writable, replacing, write_parts
from newsvane.core.formats import PART_ROWS
from newsvane.core.headlines import precision_column, read_pairs, read_published, time_columns
from newsvane.core.progress import progress
from newsvane.core.reading import Reading
from newsvane.core.schemas import HEADLINES, LABELS, conform
from newsvane.core.tables import Source, Table, joined, table_parts
from newsvane.core.universe import Universe, universe_for
from newsvane.gate.relevance import GATE_VERSION, run_gate
from newsvane.gate.repeats import find_repeats
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler, fingerprint

_GATE_COLUMNS = ("row", "ticker", "headline", "masked", "published", "passed", "rerouted_to")


@dataclass(frozen=True)
class LabelSummary:
    """What became of a file's rows."""

    rows: int
    repeats: int
    outcomes: dict[str, dict[str, int]]
    """For each labeler, rows by label, by the reason they were dropped, or as "failed"."""
    resumed: int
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
class PartJob:
    """The gate and labelers that every part goes through, on this machine or another."""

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

    def judge_file(self, headlines: Path, judged: Path) -> None:
        _save(self.judge(pl.read_parquet(headlines, glob=False)), judged)


@dataclass(frozen=True)
class _Part:
    given: Path
    headlines: Path
    judged: Path


def label_in_parts(
    source: str | PathLike[str],
    out: str | PathLike[str],
    universe: Source | Universe | None,
    choices: tuple[str | Labeler, ...],
    reading: Reading,
    ray: str | None,
) -> LabelSummary:
    """Check the whole file, label the parts that no earlier run finished, find repeats, and write."""
    from filelock import FileLock, Timeout

    check_writable(out)
    if Path(source).expanduser().resolve() in (Path(out).resolve(), Path(out).resolve().parent):
        raise InputError(f"{out} is the input, or would become part of it. Write the labels elsewhere.")
    folder = Path(out).resolve().with_name(f".{Path(out).name}.parts")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=0):
            try:
                summary = _run(source, out, folder, universe, choices, reading, ray)
            finally:
                # Labels are worth keeping for a rerun; copies of the input are not.
                shutil.rmtree(folder / "input", ignore_errors=True)
                if not any(folder.glob("*.parquet")):
                    shutil.rmtree(folder)
            shutil.rmtree(folder, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another newsvane process is writing {out}. Wait for it, or choose another file.") from None
    return summary


def _run(
    source: str | PathLike[str],
    out: str | PathLike[str],
    folder: Path,
    universe: Source | Universe | None,
    choices: tuple[str | Labeler, ...],
    reading: Reading,
    ray: str | None,
) -> LabelSummary:
    sized = _even_parts(source, reading, PART_ROWS // 4 if ray else PART_ROWS)
    given = [_save(part, folder / "input" / f"{at}.given") for at, part in enumerate(sized)]
    whole = Table(_scan(given).head(200).collect(), str(source), reading)
    dating = filter(None, [*time_columns(whole), precision_column(whole)])
    times = read_published(replace(whole, frame=_scan(given).select(dating).collect()), need_times=False)
    spooled, targets, rows = [], [], 0
    for path in given:
        pairs = read_pairs(replace(whole, frame=_aligned(path, whole), first_row=rows))
        headlines = conform(pairs if times is None else pairs.hstack(times.slice(rows, pairs.height)), HEADLINES)
        spooled.append(_save(headlines, path.with_suffix(".headlines")))
        targets.append(headlines.select("ticker", "name").unique())
        rows += pairs.height
    del times
    check_writable(out, rows)
    job = PartJob(universe_for(pl.concat(targets), universe, reading), choices)
    parts = [
        _Part(raw, path, folder / f"{fingerprint(job.digest, path.read_bytes())}.parquet")
        for raw, path in zip(given, spooled, strict=True)
    ]
    resumed = _judge_missing(job, parts, ray)
    judged = _scan([part.judged for part in parts])
    repeats, empty = find_repeats(judged), judged.head(0).collect()
    write_parts(
        (
            output_rows(_aligned(part.given, whole), conform(_load(part.judged), empty.schema), repeats, job.names)
            for part in parts
        ),
        out,
    )
    return LabelSummary(rows, repeats.height, _outcomes(parts, job.names), resumed)


def _judge_missing(job: PartJob, parts: Sequence[_Part], ray: str | None) -> int:
    """Label each part that is absent or holds failures. Returns the number of rows that needed no work."""
    failed = pl.any_horizontal(pl.col(r"^\d+\.status$") == "failed").any()
    done = [part for part in parts if part.judged.exists() and not _scan([part.judged]).select(failed).collect().item()]
    missing = [(part.headlines, part.judged) for part in parts if part not in done]
    if ray:
        from newsvane.api.label_cluster import judge_on_cluster

        judge_on_cluster(ray, job, missing)
    else:
        with progress("Parts", len(missing)) as advance:
            for headlines, judged in missing:
                job.judge_file(headlines, judged)
                advance(1)
    return sum(_scan([part.judged]).select(pl.len()).collect().item() for part in done)


def output_rows(given: pl.DataFrame, judged: pl.DataFrame, repeats: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The input's columns, then ours. One of ours that would overwrite the input's takes its labeler's prefix."""
    repeat_of = judged.select("position").join(repeats, on="position", how="left", maintain_order="left")["repeat_of"]
    standard: list[tuple[str, str, pl.Series]] = []
    own: list[tuple[str, str, pl.Series]] = []
    for column in judged.drop(*_GATE_COLUMNS, "position"):
        position, field = column.name.split(".", 1)
        name = names[int(position)]
        (standard if field in LABELS else own).append((name, f"{name}.{field}" if len(names) > 1 else field, column))
    gate = [(names[0], "rerouted_to", judged["rerouted_to"]), (names[0], "repeat_of", repeat_of)]
    for prefix, field, column in (*standard, *gate, *own):
        free = field
        while free in given.columns:
            free = f"{prefix}.{free}"
        given = given.with_columns(column.alias(free))
    return given


def _outcomes(parts: Iterable[_Part], names: list[str]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {name: Counter() for name in names}
    for part in parts:
        for position, name in enumerate(names):
            status, label, reason = (pl.col(f"{position}.{field}") for field in ("status", "label", "reason"))
            by_gate = pl.when(~pl.col("passed")).then("dropped: " + reason)
            by_labeler = pl.when(status == "dropped").then(pl.lit("dropped: not about the company, says the labeler"))
            outcome = pl.coalesce(label, by_gate, by_labeler, status).alias("outcome")
            counts[name].update(dict(_scan([part.judged]).group_by(outcome).len().collect().iter_rows()))
    return {name: dict(counted.most_common()) for name, counted in counts.items()}


def _even_parts(source: str | PathLike[str], reading: Reading, size: int) -> Iterator[pl.DataFrame]:
    """The file's rows in parts of one size, whatever sizes its format gives."""
    waiting, started = pl.DataFrame(), False
    for table in table_parts(source, reading):
        waiting = joined([waiting, table.frame], table.origin)
        while waiting.height >= size:
            yield waiting.head(size)
            waiting, started = waiting.slice(size), True
    if waiting.height or not started:
        yield waiting


def _aligned(path: Path, whole: Table) -> pl.DataFrame:
    return conform(_load(path), whole.frame.schema)


def _save(frame: pl.DataFrame, path: Path) -> Path:
    with replacing(path) as scratch:
        frame.rechunk().write_parquet(scratch, compression="lz4", statistics=False)
    return path


def _load(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False)


def _scan(paths: Sequence[Path]) -> pl.LazyFrame:
    return pl.concat([pl.scan_parquet(path, glob=False) for path in paths], how="diagonal_relaxed")
