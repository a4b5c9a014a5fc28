"""Which document each sequence number of the source stood for. The engine forgets that when one is deleted.

It is a temporary SQLite file, so memory stays flat and nothing is left behind by a crash. In a shard that was
made by shrinking several, a sequence number can stand for several documents.
"""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Document = tuple[str, str]
"""An id and its routing, empty where it has none."""

Entry = tuple[int, str, str]
"""A sequence number, an id and its routing."""

BUCKET = 32
"""Counts are kept for buckets of this many sequence numbers."""

_SCHEMA = f"""
PRAGMA journal_mode = OFF;
CREATE TABLE entries (shard, seq_no, id, routing, PRIMARY KEY (shard, seq_no, id)) WITHOUT ROWID;
CREATE TABLE buckets (shard, start, size, PRIMARY KEY (shard, start)) WITHOUT ROWID;
CREATE TABLE present (id, routing, PRIMARY KEY (id, routing)) WITHOUT ROWID;
CREATE TRIGGER added AFTER INSERT ON entries BEGIN
    INSERT INTO buckets VALUES (new.shard, new.seq_no / {BUCKET} * {BUCKET}, 1)
    ON CONFLICT (shard, start) DO UPDATE SET size = size + 1;
END;
CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
    UPDATE buckets SET size = size - 1 WHERE shard = old.shard AND start = old.seq_no / {BUCKET} * {BUCKET};
END;
"""
_RANGE = "entries WHERE shard = ? AND seq_no > ? AND seq_no <= ?"


class Ledger:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = threading.Lock()

    def close(self) -> None:
        self._database.close()

    def add(self, shard: int, entries: Iterable[Entry]) -> None:
        self._each("INSERT INTO entries VALUES (?, ?, ?, ?)", [(shard, *entry) for entry in entries])

    def remove(self, shard: int, entries: Iterable[Entry]) -> None:
        statement = "DELETE FROM entries WHERE shard = ? AND seq_no = ? AND id = ? AND routing = ?"
        self._each(statement, [(shard, *entry) for entry in entries])

    def remove_above(self, shard: int, seq_no: int) -> None:
        self._rows("DELETE FROM entries WHERE shard = ? AND seq_no > ?", shard, seq_no)

    def entries(self, shard: int, seq_nos: Sequence[int]) -> list[Entry]:
        query = "SELECT seq_no, id, routing FROM entries WHERE shard = ? AND seq_no = ?"
        return [row for seq_no in seq_nos for row in self._rows(query, shard, seq_no)]

    def counts(self, shard: int, start: int, end: int, width: int) -> dict[int, int]:
        """A histogram from `start` to before `end`. `width` is 1 or a multiple of BUCKET."""
        if width == 1:
            query = f"SELECT seq_no, count(*) FROM {_RANGE} GROUP BY 1"
            return dict(self._rows(query, shard, start - 1, end - 1))
        query = (
            "SELECT start / ? * ?, sum(size) FROM buckets WHERE shard = ? AND start >= ? AND start < ? "
            "GROUP BY 1"
        )
        return dict(self._rows(query, width, width, shard, start, end))

    def count(self, shard: int, after: int, last: int) -> int:
        return int(self._rows(f"SELECT count(*) FROM {_RANGE}", shard, after, last)[0][0])

    def ids(self, shard: int, after: int, last: int) -> list[str]:
        return [name for (name,) in self._rows(f"SELECT id FROM {_RANGE}", shard, after, last)]

    def end_of_first(self, size: int, shard: int, after: int, last: int) -> int:
        """The sequence number at which the first `size` entries of a range end, or `last` if it has fewer."""
        query = f"SELECT seq_no FROM {_RANGE} ORDER BY seq_no LIMIT 1 OFFSET ?"
        rows = self._rows(query, shard, after, last, size - 1)
        return int(rows[0][0]) if rows else last

    def size(self) -> int:
        return int(self._rows("SELECT total(size) FROM buckets")[0][0])

    def note_present(self, documents: Iterable[Document]) -> None:
        """Note what the target holds, for `first_absent` and `take_unlisted`."""
        self._each("INSERT OR IGNORE INTO present VALUES (?, ?)", list(documents))

    def first_absent(self, shard: int) -> int | None:
        """The first entry whose document the target lacks."""
        held = "SELECT 1 FROM present WHERE present.id = entries.id AND present.routing = entries.routing"
        seq_no: int | None = self._rows(
            f"SELECT min(seq_no) FROM entries WHERE shard = ? AND NOT EXISTS ({held})", shard
        )[0][0]
        return seq_no

    def take_unlisted(self, page: int) -> Iterator[list[Document]]:
        """The target's documents that have no entry. What was noted is used up."""
        self._rows("DELETE FROM present WHERE (id, routing) IN (SELECT id, routing FROM entries)")
        while unlisted := self._rows("SELECT id, routing FROM present LIMIT ?", page):
            self._each("DELETE FROM present WHERE id = ? AND routing = ?", unlisted)
            yield unlisted

    def clear(self) -> None:
        for table in ("entries", "buckets", "present"):
            self._rows(f"DELETE FROM {table}")

    def _rows(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._database:
            return self._database.execute(statement, values).fetchall()

    def _each(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._lock, self._database:
            self._database.executemany(statement, rows)
