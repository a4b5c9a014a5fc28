"""What happened on one shard of a live index, read from its sequence numbers.

New writes are those above a mark. The documents below the mark can only become fewer: where the shard has
fewer than the ledger, one was deleted or replaced.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from more_itertools import chunked

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import Hit, scroll, search
from serendex_indexer.reindex.copy.ledger import BUCKET, Document, Entry, Ledger
from serendex_indexer.reindex.shards import between, preference

DELETE_BATCH = 2000  # A delete is a line of about 50 bytes, so the request stays small.

# Each histogram covers only the buckets that the coarser one found short, so the cost follows the changes.
_WIDTHS = (1 << 24, BUCKET * BUCKET, BUCKET, 1)
_MOST_BUCKETS = 1 << 14  # The engines allow 65,535.
_MOST_RANGES = 256  # They allow 1,024 clauses.


def document(hit: Hit) -> Document:
    return hit["_id"], hit.get("_routing", "")


@dataclass(frozen=True)
class Shard:
    cluster: Cluster
    index: Index
    number: int

    def entries(self, query: dict[str, Any]) -> Iterator[list[Entry]]:
        """Pages of the live documents that match."""
        body = {"query": query, "_source": False, "seq_no_primary_term": True}
        for hits in scroll(
            self.cluster,
            self.index.name,
            body,
            page=self.index.largest_page,
            often_short=True,
            preference=preference(self.index, self.number),
        ):
            yield [(hit["_seq_no"], *document(hit)) for hit in hits]

    def vanished(self, ledger: Ledger, last: int) -> Iterator[list[Entry]]:
        """Batches of the ledger's entries, up to `last`, whose documents have been deleted or replaced."""
        starts: Iterable[int] = range(0, last + 1, _WIDTHS[0])
        for width, finer in pairwise(_WIDTHS):
            starts = self._short_buckets(ledger, starts, width, finer, last)
        for seq_nos in chunked(starts, DELETE_BATCH):
            entries = ledger.entries(self.number, seq_nos)
            if len(entries) > len(seq_nos):  # Documents share a number, and some of them may still be there.
                live = {entry for page in self.entries({"terms": {"_seq_no": seq_nos}}) for entry in page}
                entries = [entry for entry in entries if entry not in live]
            yield entries

    def _short_buckets(
        self, ledger: Ledger, starts: Iterable[int], width: int, finer: int, last: int
    ) -> Iterator[int]:
        """Split buckets of `width` into `finer` ones, and yield the starts of those that lack a document."""
        for group in chunked(starts, min(_MOST_RANGES, _MOST_BUCKETS * finer // width)):
            ranges = [between(start - 1, min(start + width - 1, last)) for start in group]
            body = {
                "size": 0,
                "track_total_hits": False,
                "query": {"bool": {"should": ranges}},
                "aggs": {"runs": {"histogram": {"field": "_seq_no", "interval": finer, "min_doc_count": 1}}},
            }
            place = preference(self.index, self.number)
            answer = search(self.cluster, self.index.name, body, preference=place, request_cache=False)
            live = {int(each["key"]): each["doc_count"] for each in answer["aggregations"]["runs"]["buckets"]}
            for start in group:
                known = ledger.counts(self.number, start, start + width, finer)
                yield from (bucket for bucket, size in known.items() if live.get(bucket, 0) < size)
