"""What happened on one shard of a live index, read from its sequence numbers.

Every write takes its shard's next number. So new writes are those above a mark, and the documents below it
can only become fewer: where the shard has fewer than the ledger, one was deleted or replaced.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import Hit, count, scroll, search
from serendex_indexer.reindex.copy.ledger import BLOCK, Document, Ledger

# Each histogram looks only into the runs that the coarser one found short, so the cost follows the changes.
_WIDTHS = (1 << 24, BLOCK * BLOCK, BLOCK, 1)
_MOST_BUCKETS = 1 << 14  # The engines allow 65,535.
_MOST_RANGES = 256  # They allow 1,024 clauses.


def between(after: int, last: int) -> dict[str, Any]:
    return {"range": {"_seq_no": {"gt": after, "lte": last}}}


def document(hit: Hit) -> Document:
    return hit["_id"], hit.get("_routing", "")


def groups(items: Iterable[int], size: int) -> Iterator[list[int]]:
    rest = iter(items)
    while group := list(islice(rest, size)):
        yield group


@dataclass(frozen=True)
class Shard:
    cluster: Cluster
    index: Index
    number: int

    @property
    def _preference(self) -> str:
        # With segment replication a refresh does not reach the replicas at once.
        lagging = self.index.settings.get("index.replication.type") == "SEGMENT"
        return f"_shards:{self.number}" + ("|_primary" if lagging else "")

    def count(self, after: int, last: int) -> int:
        return count(self.cluster, self.index.name, between(after, last), preference=self._preference)

    def written(self, after: int, last: int) -> Iterator[list[tuple[int, str, str]]]:
        """Pages of the live documents in a range: the sequence number, id and routing of each."""
        body = {"query": between(after, last), "_source": False, "seq_no_primary_term": True}
        pages = scroll(
            self.cluster, self.index.name, body, page=self.index.largest_page, preference=self._preference
        )
        for hits in pages:
            yield [(hit["_seq_no"], *document(hit)) for hit in hits]

    def vanished(self, ledger: Ledger, last: int) -> Iterator[int]:
        """The ledger's sequence numbers up to `last` that no live document has any more."""
        starts: Iterable[int] = range(0, last + 1, _WIDTHS[0])
        for width, finer in pairwise(_WIDTHS):
            starts = self._short_runs(ledger, starts, width, finer, last)
        return iter(starts)

    def _short_runs(
        self, ledger: Ledger, starts: Iterable[int], width: int, finer: int, last: int
    ) -> Iterator[int]:
        for group in groups(starts, min(_MOST_RANGES, _MOST_BUCKETS * finer // width)):
            ranges = [between(start - 1, min(start + width - 1, last)) for start in group]
            body = {
                "size": 0,
                "track_total_hits": False,
                "query": {"bool": {"should": ranges}},
                "aggs": {"runs": {"histogram": {"field": "_seq_no", "interval": finer, "min_doc_count": 1}}},
            }
            answer = search(
                self.cluster, self.index.name, body, preference=self._preference, request_cache=False
            )
            live = {int(run["key"]): run["doc_count"] for run in answer["aggregations"]["runs"]["buckets"]}
            for start in group:
                known = ledger.counts(self.number, start, start + width, finer)
                yield from (run for run, size in known.items() if live.get(run, 0) < size)
