"""One judge's stored answers, open batches and token use. Each write is a SQLite commit, so a kill loses nothing."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from newsvane.core.errors import NewsvaneError
from newsvane.labelers.llm.answers import Answer

_TABLES = """
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, label TEXT NOT NULL, reason TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY, sent TEXT NOT NULL, id TEXT, requests TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS usage (
    time TEXT, model TEXT, receipt TEXT UNIQUE, headlines INTEGER,
    input_tokens INTEGER, cache_write_tokens INTEGER, cache_read_tokens INTEGER, output_tokens INTEGER, dollars REAL
);
"""


@dataclass(frozen=True)
class Usage:
    """Tokens as the provider counted them. `input_tokens` leaves out those written to or read from its cache."""

    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class OpenBatch:
    number: int
    sent: datetime
    id: str | None
    """None until the provider has confirmed it."""
    requests: Mapping[str, list[str]]
    """The keys asked in each request, by the request's id."""


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def answers(self, keys: Iterable[str]) -> dict[str, Answer]:
        query = "SELECT key, label, reason FROM answers WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, [json.dumps(list(keys))])
        return {key: Answer(label, reason) for key, label, reason in rows}

    def record(self, answers: Mapping[str, Answer], model: str, usage: Usage, receipt: str | None) -> None:
        """Store a reply's valid answers and its cost. The first answer stands, and a receipt counts once."""
        valid = [(key, *answer) for key, answer in answers.items() if answer.label]
        with self._database as database:
            database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", valid)
            if usage != Usage():
                row = (_now(), model, receipt, len(answers), *astuple(usage))
                database.execute("INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def open_batch(self, requests: Mapping[str, Iterable[str]]) -> int:
        with self._database as database:
            query = "INSERT INTO batches (sent, requests) VALUES (?, ?) RETURNING number"
            return int(database.execute(query, [_now(), json.dumps(requests)]).fetchall()[0][0])

    def confirm_batch(self, number: int, batch_id: str) -> None:
        with self._database as database:
            database.execute("UPDATE batches SET id = ? WHERE number = ?", [batch_id, number])

    def close_batch(self, number: int) -> None:
        with self._database as database:
            database.execute("DELETE FROM batches WHERE number = ?", [number])

    def open_batches(self) -> list[OpenBatch]:
        rows = self._database.execute("SELECT number, sent, id, requests FROM batches ORDER BY number")
        return [
            OpenBatch(number, datetime.fromisoformat(sent), id, json.loads(keys)) for number, sent, id, keys in rows
        ]


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    """Hold the ledger alone, so that two runs at once do not buy the same answers."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path.with_suffix(".lock")), closing(sqlite3.connect(path)) as database:
            database.executescript(f"PRAGMA journal_mode = WAL; {_TABLES}")
            yield Ledger(database)
    except sqlite3.DatabaseError as error:
        raise NewsvaneError(f"Cannot use the stored answers in {path}: {error}. Restore or move that file.") from None


def _now() -> str:
    return datetime.now(UTC).isoformat()
