"""Labels a large file a part at a time, through a folder of Parquet files beside the output."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from newsvane.api.label_job import LabelJob, LabelSummary
from newsvane.api.label_spool import Spool, load, save, scan
from newsvane.core.errors import InputError
from newsvane.core.export import check_writable, write_parts
from newsvane.core.progress import progress
from newsvane.core.schemas import HEADLINES
from newsvane.gate.repeats import find_repeats
from newsvane.labelers.protocol import fingerprint

INPUT_FOLDER = "input"


@contextmanager
def working_folder(out: str | PathLike[str]) -> Iterator[Path]:
    """The folder of an output's parts, held by one process. It outlives only a stopped run that has labels in it."""
    folder = Path(out).resolve().with_name(f".{Path(out).name}.parts")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"Another newsvane process is writing {out}. Wait for it, or choose another file.") from None
    with held:
        try:
            yield folder
        finally:
            shutil.rmtree(folder / INPUT_FOLDER, ignore_errors=True)
            if not any(folder.glob("*.parquet")):
                shutil.rmtree(folder)
        shutil.rmtree(folder, ignore_errors=True)


def label_spooled(job: LabelJob, spool: Spool, folder: Path, out: str | PathLike[str], ray: str | None) -> LabelSummary:
    """Label the parts that no earlier run finished, find repeats across them all, and write."""
    check_writable(out, spool.rows)
    judged = [folder / f"{fingerprint(job.digest, path.read_bytes())}.parquet" for path in spool.headlines]
    done = list(filter(_is_done, judged))
    _judge(job, [part for part in zip(spool.headlines, judged, strict=True) if part[1] not in done], ray)
    repeats, schema = find_repeats(scan(judged)), scan(judged).collect_schema()
    pairs = zip(spool.given, judged, strict=True)
    write_parts((job.output_rows(load(given, spool.schema), load(ours, schema), repeats) for given, ours in pairs), out)
    resumed = sum(scan([path]).select(pl.len()).collect().item() for path in done)
    return LabelSummary(spool.rows, repeats.height, job.outcomes(scan([path]) for path in judged), resumed)


def judge_part(job: LabelJob, headlines: Path, judged: Path) -> None:
    save(job.judge(load(headlines, HEADLINES)), judged)


def _is_done(judged: Path) -> bool:
    failed = pl.any_horizontal(pl.col(r"^\d+\.status$") == "failed").any()
    return judged.exists() and not scan([judged]).select(failed).collect().item()


def _judge(job: LabelJob, parts: list[tuple[Path, Path]], ray: str | None) -> None:
    if ray:
        from newsvane.api.label_cluster import judge_on_cluster

        judge_on_cluster(ray, job, parts)
        return
    with progress("Parts", len(parts)) as advance:
        for part in parts:
            judge_part(job, *part)
            advance(1)
