"""Keeps the words of the documents that an index or alias shows, and follows their changes.

Documents are held in blocks, each a range of sequence numbers in one index. A write gives a document a new
number, so any write, delete or change of an alias alters the count or the sum of some block. One aggregation
finds those blocks, and only they are read again.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from serendex.query.results import flattened
from serendex.service.index import Layout, ServedIndex
from serendex_indexer.cluster import reading
from serendex_models.terms.reading.corpus import Segment
from serendex_models.terms.reading.store import Block, Documents, Store

MAX_TOKENS = 6_000_000
"""Words and punctuation marks that are held. Past it, the documents written longest ago are left out."""

_FIRST_WIDTH, _MOST_BLOCKS = 32, 8192
_BLOCKS_OF_A_READ, _TOKENS_OF_A_READ = 250, 500_000
_TOKENS_OF_A_DOCUMENT = 200  # Assumed until some have been read.
_PAGE = 2000
# Shards number their writes apart, so changes in two can cancel out. Old blocks are read again, one a turn.
_RECHECK_SECONDS = 300.0
_SAME_COPIES = "serendex-words"  # Replicas refresh at different moments.


class _Key(NamedTuple):
    first: int
    index_name: str


class _Signature(NamedTuple):
    documents: int
    total: int
    """Of their sequence numbers."""


class _Held(NamedTuple):
    block: Block
    signature: _Signature
    read_at: float


class Follower:
    def __init__(self, index: ServedIndex, segment: Segment) -> None:
        self._index = index
        self._store = Store(segment)
        self.forget()

    def forget(self) -> None:
        self.complete = True
        """False while some documents are left out for lack of room."""
        self._layout: Layout | None = None
        self._version: dict[_Key, _Signature] | None = None
        self._width = _FIRST_WIDTH
        self._held: dict[_Key, _Held] = {}
        self._doubted_before = 0.0

    def changes(self, layout: Layout) -> Documents | None:
        """The documents as they are now, or None if they are as before."""
        self._take(layout)
        version = self._signatures(layout, None)
        recheck = self._recheck(layout)
        if version == self._version and not recheck:
            return None
        self._version = None
        while len(wanted := self._signatures(layout, self._width)) > _MOST_BLOCKS:
            self._width, self._held = self._width * 4, {}
        held = self._up_to_date(layout, wanted)
        blocks, documents = self._store.keep({key: held[key].block for key in sorted(held)})
        self._held = {key: held[key]._replace(block=block) for key, block in blocks.items()}
        self._version = version
        return documents

    def _take(self, layout: Layout) -> None:
        """With a new index or filter, the blocks that differ are read first, and a turn later the others."""
        if any(each.read_at < self._doubted_before for each in self._held.values()):
            self._held = {
                key: each for key, each in self._held.items() if each.read_at >= self._doubted_before
            }
            self._version = None
        if self._layout and self._layout._replace(identity=layout.identity) != layout:
            self.forget()
        elif layout != self._layout:
            self._doubted_before, self._version = time.monotonic(), None
        self._layout = layout

    def _recheck(self, layout: Layout) -> bool:
        """Read the block that was read longest ago, if it is due. True if it has changed."""
        key = min(self._held, key=lambda key: self._held[key].read_at, default=None)
        if key is None or time.monotonic() - self._held[key].read_at < _RECHECK_SECONDS:
            return False
        before, now = self._held[key].block, self._read(layout, [key]).get(key)
        if not now:
            del self._held[key]
            return True
        self._held[key] = now
        same_words = np.array_equal(np.sort(before.tokens), np.sort(now.block.tokens))
        return not (same_words and set(before.labels) == set(now.block.labels))

    def _signatures(self, layout: Layout, width: int | None) -> dict[_Key, _Signature]:
        """Of each block or, with no `width`, of each index. The engine caches them until a write."""
        sources: list[Any] = [{"index": {"terms": {"field": "_index"}}}]
        if width and layout.numbered:
            sources.append({"first": {"histogram": {"field": "_seq_no", "interval": width}}})
        blocks = {
            "composite": {"size": _MOST_BLOCKS + 1, "sources": sources},
            "aggs": {"total": {"sum": {"field": "_seq_no"}}} if layout.numbered else {},
        }
        body = {"size": 0, "aggs": {"blocks": blocks}}
        reply = reading.search(self._index.cluster, self._index.name, body, preference=_SAME_COPIES)
        return {
            _Key(int(found["key"].get("first", 0)), found["key"]["index"]): _Signature(
                found["doc_count"], int(found.get("total", {}).get("value", 0))
            )
            for found in reply.get("aggregations", {}).get("blocks", {}).get("buckets", ())
        }

    def _up_to_date(self, layout: Layout, wanted: Mapping[_Key, _Signature]) -> dict[_Key, _Held]:
        """The newest blocks that there is room for, of which those that have changed are read."""
        held: dict[_Key, _Held] = {}
        stale: list[_Key] = []
        tokens = documents = awaited = 0
        self.complete = True
        for key in sorted(wanted, reverse=True):
            if tokens >= MAX_TOKENS:
                self.complete = False
                break
            found = {}
            if key in self._held and self._held[key].signature == wanted[key]:
                found = {key: self._held[key]}
            else:
                stale.append(key)
                awaited += wanted[key].documents
            expected = awaited * (tokens / documents if documents else _TOKENS_OF_A_DOCUMENT)
            if stale and (
                len(stale) == _BLOCKS_OF_A_READ or expected >= min(_TOKENS_OF_A_READ, MAX_TOKENS - tokens)
            ):
                found |= self._read(layout, stale)
                stale, awaited = [], 0
            held |= found
            tokens += sum(len(each.block.tokens) for each in found.values())
            documents += sum(len(each.block.labels) for each in found.values())
        return held | (self._read(layout, stale) if stale else {})

    def _read(self, layout: Layout, keys: list[_Key]) -> dict[_Key, _Held]:
        parts: dict[_Key, list[Block]] = defaultdict(list)
        numbers: dict[_Key, list[int]] = defaultdict(list)
        room = MAX_TOKENS
        for hits in self._pages(layout, keys):
            by_block = defaultdict(list)
            for hit in hits:
                number = hit.get("_seq_no", 0)
                key = _Key(number - number % self._width, hit["_index"])
                numbers[key].append(number)
                by_block[key].append(_contents(hit, layout))
            for key, documents in by_block.items():
                parts[key].append(self._store.block(documents))
                room -= len(parts[key][-1].tokens)
            if room < 0:  # One block can be a whole index, where there are no sequence numbers.
                self.complete = False
                break
        return {
            key: _Held(
                Block(np.concatenate([one.tokens for one in some]), [x for one in some for x in one.labels]),
                _Signature(len(numbers[key]), sum(numbers[key])),
                time.monotonic(),
            )
            for key, some in parts.items()
        }

    def _pages(self, layout: Layout, keys: list[_Key]) -> Iterator[list[reading.Hit]]:
        spans: dict[str, list[dict[str, int]]] = defaultdict(list)
        for first, index in sorted(keys):
            if not spans[index] or spans[index][-1]["lt"] != first:
                spans[index].append({"gte": first})
            spans[index][-1]["lt"] = first + self._width
        each = []
        for index, some in spans.items():
            ranges = {"bool": {"should": [{"range": {"_seq_no": span}} for span in some]}}
            each.append({"bool": {"filter": [{"term": {"_index": index}}, *[ranges] * layout.numbered]}})
        body = {
            "query": {"bool": {"should": each}},
            "_source": False,
            "fields": [*layout.fields, *layout.facets.values()],
            "seq_no_primary_term": layout.numbered,
        }
        cluster, name = self._index.cluster, self._index.name
        return reading.scroll(cluster, name, body, page=_PAGE, often_short=True, preference=_SAME_COPIES)


def _contents(hit: reading.Hit, layout: Layout) -> tuple[list[str], set[tuple[str, str]]]:
    """A document's texts, in the order of the searched fields, and its values in the facets."""
    values = [pair for pair in flattened(hit.get("fields", {})) if isinstance(pair[1], str)]
    texts = [text for field in layout.fields for name, text in values if field == name or "*" in field]
    labels = {
        (facet, value) for facet, field in layout.facets.items() for name, value in values if name == field
    }
    return list(dict.fromkeys(texts)), labels
