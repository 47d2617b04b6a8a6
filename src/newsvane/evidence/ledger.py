"""An append-only record of what was decided before the data came: claims, calibration panels and trials.

Each line of the file carries a digest of itself and of the line before, so an edit anywhere shows on the next reading.
"""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from newsvane.core.errors import InputError
from newsvane.core.export import write_text

LEDGER_FILE = "ledger.jsonl"


@dataclass(frozen=True)
class Entry:
    kind: str
    registered: datetime
    fields: dict[str, Any]
    digest: str


@dataclass(frozen=True)
class Ledger:
    path: Path

    def entries(self, kind: str | None = None) -> list[Entry]:
        """The entries in order, after checking that none was changed. A file that does not exist has none."""
        found: list[Entry] = []
        for number, line in enumerate(self._lines(), 1):
            entry = _parsed(line, found[-1].digest if found else "")
            if entry is None:
                raise InputError(
                    f"{self.path}, line {number}: the ledger was edited, so nothing in it can be trusted. "
                    "Restore it from version control or a backup, or start another with --ledger."
                )
            found.append(entry)
        return [entry for entry in found if kind in (None, entry.kind)]

    def append(self, kind: str, fields: dict[str, Any]) -> Entry:
        """Add an entry dated now. One whose `name` is taken by another of its kind is refused."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            entries = self.entries()
            if "name" in fields and any((e.kind, e.fields.get("name")) == (kind, fields["name"]) for e in entries):
                raise InputError(f"The {kind} {fields['name']!r} is already in {self.path}, and cannot be changed.")
            body = json.loads(json.dumps({"kind": kind, "registered": now().isoformat(), **fields}, default=str))
            line = json.dumps(body | {"digest": _digest(body, entries[-1].digest if entries else "")})
            write_text("".join(f"{text}\n" for text in [*self._lines(), line]), self.path)
            return self.entries()[-1]

    def _lines(self) -> list[str]:
        text = self.path.read_text(encoding="utf-8-sig", errors="replace") if self.path.exists() else ""
        return [line for line in text.splitlines() if line.strip()]


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _digest(body: dict[str, Any], previous: str) -> str:
    return hashlib.sha256((previous + json.dumps(body, sort_keys=True)).encode()).hexdigest()


def _parsed(line: str, previous: str) -> Entry | None:
    try:
        body = dict(json.loads(line))
        digest = body.pop("digest")
        if digest != _digest(body, previous):
            return None
        return Entry(body.pop("kind"), datetime.fromisoformat(body.pop("registered")), body, digest)
    except ValueError, TypeError, KeyError:
        return None
