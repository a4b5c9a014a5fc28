"""Which document each sequence number of the source stood for. The engine forgets that when one is deleted.

It is a temporary SQLite file, so memory stays flat and nothing is left behind by a crash.
"""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Document = tuple[str, str]
"""An id and its routing, empty where it has none."""

BLOCK = 32
"""Counts are kept for runs of this many sequence numbers."""

_SCHEMA = f"""
PRAGMA journal_mode = OFF;
CREATE TABLE entries (shard, seq_no, id, routing, PRIMARY KEY (shard, seq_no)) WITHOUT ROWID;
CREATE TABLE blocks (shard, start, size, PRIMARY KEY (shard, start)) WITHOUT ROWID;
CREATE TABLE present (id, routing, PRIMARY KEY (id, routing)) WITHOUT ROWID;
CREATE TRIGGER added AFTER INSERT ON entries BEGIN
    INSERT INTO blocks VALUES (new.shard, new.seq_no / {BLOCK} * {BLOCK}, 1)
    ON CONFLICT (shard, start) DO UPDATE SET size = size + 1;
END;
CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
    UPDATE blocks SET size = size - 1 WHERE shard = old.shard AND start = old.seq_no / {BLOCK} * {BLOCK};
END;
"""


class Ledger:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._turn = threading.Lock()

    def close(self) -> None:
        self._database.close()

    def add(self, shard: int, entries: Iterable[tuple[int, str, str]]) -> None:
        self._each("INSERT INTO entries VALUES (?, ?, ?, ?)", [(shard, *entry) for entry in entries])

    def remove(self, shard: int, seq_nos: Sequence[int]) -> None:
        self._each(
            "DELETE FROM entries WHERE shard = ? AND seq_no = ?", [(shard, seq_no) for seq_no in seq_nos]
        )

    def remove_above(self, shard: int, seq_no: int) -> None:
        self._rows("DELETE FROM entries WHERE shard = ? AND seq_no > ?", shard, seq_no)

    def documents(self, shard: int, seq_nos: Sequence[int]) -> list[Document]:
        query = "SELECT id, routing FROM entries WHERE shard = ? AND seq_no = ?"
        return [row for seq_no in seq_nos for row in self._rows(query, shard, seq_no)]

    def counts(self, shard: int, start: int, end: int, width: int) -> dict[int, int]:
        """A histogram from `start` to before `end`. `width` is 1 or a multiple of BLOCK."""
        if width == 1:
            query = "SELECT seq_no, 1 FROM entries WHERE shard = ? AND seq_no >= ? AND seq_no < ?"
            return dict(self._rows(query, shard, start, end))
        query = (
            "SELECT start / ? * ?, sum(size) FROM blocks WHERE shard = ? AND start >= ? AND start < ? "
            "GROUP BY 1"
        )
        return dict(self._rows(query, width, width, shard, start, end))

    def following(self, shard: int, seq_no: int, limit: int = -1) -> tuple[int, int]:
        """How many entries follow `seq_no`, up to `limit`, and the sequence number of the last of those."""
        query = "SELECT seq_no FROM entries WHERE shard = ? AND seq_no > ? ORDER BY seq_no LIMIT ?"
        size, last = self._rows(f"SELECT count(*), max(seq_no) FROM ({query})", shard, seq_no, limit)[0]
        return size, last

    def size(self) -> int:
        return int(self._rows("SELECT total(size) FROM blocks")[0][0])

    def note_present(self, documents: Iterable[Document]) -> None:
        """Note what the target holds, for `first_absent` and `take_strays`."""
        self._each("INSERT OR IGNORE INTO present VALUES (?, ?)", list(documents))

    def first_absent(self, shard: int) -> int | None:
        """The first entry whose document the target lacks."""
        held = "SELECT 1 FROM present WHERE present.id = entries.id AND present.routing = entries.routing"
        seq_no: int | None = self._rows(
            f"SELECT min(seq_no) FROM entries WHERE shard = ? AND NOT EXISTS ({held})", shard
        )[0][0]
        return seq_no

    def take_strays(self, page: int) -> Iterator[list[Document]]:
        """The target's documents that have no entry. What was noted is used up."""
        self._rows("DELETE FROM present WHERE (id, routing) IN (SELECT id, routing FROM entries)")
        while strays := self._rows("SELECT id, routing FROM present LIMIT ?", page):
            self._each("DELETE FROM present WHERE id = ? AND routing = ?", strays)
            yield strays

    def clear(self) -> None:
        for table in ("entries", "blocks", "present"):
            self._rows(f"DELETE FROM {table}")

    def _rows(self, statement: str, *values: Any) -> list[Any]:
        with self._turn, self._database:
            return self._database.execute(statement, values).fetchall()

    def _each(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._turn, self._database:
            self._database.executemany(statement, rows)
