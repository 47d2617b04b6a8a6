"""Oversized input must be refused quickly, here under a cap of 4 GB of memory and a minute of processor time."""

import gzip
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import harness

HEADER = b"ticker,name,headline\n"
CAPPED = (
    "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (4 << 30,) * 2);"
    "resource.setrlimit(resource.RLIMIT_CPU, (60, 60)); from newsvane.cli import main; main()"
)


def packed(path: Path, start: bytes, unit: bytes, megabytes: int) -> Path:
    """Gzip members can be joined, so a huge file is one packed megabyte many times over."""
    path.write_bytes(gzip.compress(start) + gzip.compress(unit * ((1 << 20) // len(unit))) * megabytes)
    return path


def oversized(folder: Path) -> Iterator[tuple[str, list[object]]]:
    def label(path: Path) -> list[object]:
        return ["label", path, "--out", folder / "out.csv"]

    yield "10 GB of rows in a 20 MB gzip", label(packed(folder / "a.csv.gz", HEADER, b"A,Acme,Acme up\n", 10_000))
    yield "a 10 GB line of CSV", label(packed(folder / "b.csv.gz", HEADER + b"A,Acme,", b"x", 10_000))
    yield "a 10 GB line of JSON", label(packed(folder / "c.jsonl.gz", b'{"headline": "', b"x", 10_000))
    yield "10 GB gzipped as Parquet", label(packed(folder / "d.parquet.gz", b"PAR1", b"x", 10_000))
    (folder / "e.csv").write_bytes(HEADER + b"A,Acme," + b"x " * 500_000)
    yield "a headline of a million characters", label(folder / "e.csv")
    with zipfile.ZipFile(folder / "f.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/worksheets/sheet1.xml", b" " * (1100 << 20))
    yield "a workbook that unpacks to 1.1 GB", label(folder / "f.xlsx")
    subprocess.run([sys.executable, "-m", "newsvane", "init", "AAPL"], cwd=folder, capture_output=True, check=True)
    yield "a 10 GB filing", ["import", "filings", packed(folder / "g.txt.gz", b"<SEC-DOCUMENT>\n", b"x", 10_000)]


def run(shared: Path) -> dict[str, Any]:
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for case, arguments in oversized(Path(folder)):
            start = time.perf_counter()
            command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            message = (done.stderr or done.stdout).strip().replace(folder, "")[-200:]
            figures[case] = {"exit": done.returncode, "seconds": round(time.perf_counter() - start, 1), "says": message}
    return figures


if __name__ == "__main__":
    harness.main(run)
