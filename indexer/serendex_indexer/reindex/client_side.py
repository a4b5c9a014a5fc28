"""Scoring in place without a pipeline: documents are read, scored in this process, and updated."""

import time
from typing import TYPE_CHECKING, Any

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, describe_again
from serendex_indexer.cluster.reading import Hit, refresh, scroll
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import Installation, is_current, source_fields
from serendex_indexer.reindex.safety.checks import without_altered
from serendex_indexer.reindex.shards import batch_size, routing
from serendex_indexer.reindex.summary import Rescored
from serendex_models.progress import bar

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

_CONFLICT = 409
_DELETED = 404


class ClientScorer:
    """Adds what it does to `result`. It has the methods of `EngineScorer`."""

    def __init__(
        self,
        cluster: Cluster,
        index: Index,
        installed: Installation,
        model: "SurpriseModel",
        rate: float | None,
        result: Rescored,
    ) -> None:
        from serendex_indexer.processor import Processor  # It imports numpy, which a copy does without.

        self._cluster, self._index, self._installed = cluster, index, installed
        self._rate, self._result = rate, result
        self._processor = Processor(
            model, fields=installed.fields, prefix=installed.prefix, dense=installed.dense
        )

    def score_stale(self, among: dict[str, Any]) -> int:
        return with_retries(lambda: self._one_pass(among))

    def score_hits(self, hits: list[Hit], shard: int) -> int:
        return sum(verdict.error is None for verdict in self._update(hits))

    def _one_pass(self, among: dict[str, Any]) -> int:
        cluster, name = self._cluster, self._index.name
        body = {"query": among, "_source": source_fields(self._installed), "seq_no_primary_term": True}
        refresh(cluster, name)
        conflicts = 0
        with bar(f"Scoring {name}", unit="documents") as progress:
            for hits in scroll(cluster, name, body, page=batch_size(cluster, self._index, self._rate)):
                start = time.monotonic()
                stale = [hit for hit in hits if not is_current(hit.get("_source", {}), self._installed)]
                if stale:  # Without a pipeline, a write made since the job's first check can hold any value.
                    index = describe_again(cluster, self._index)
                    stale = without_altered(cluster, index, stale, self._result, by_pipeline=False)
                conflicts += sum(verdict.status == _CONFLICT for verdict in self._update(stale))
                progress.update(len(hits))
                if self._rate:
                    time.sleep(max(0, start + len(stale) / self._rate - time.monotonic()))
        return conflicts

    def _update(self, hits: list[Hit]) -> list[bulk.Verdict]:
        """Partial updates leave the user's fields alone, and skip the user's pipelines."""
        objects = self._processor.annotate(hit.get("_source", {}) for hit in hits)
        actions = [
            bulk.action(
                "update",
                hit["_id"],
                {"doc": {self._installed.prefix: self._processor.replacement(found)}},
                if_seq_no=hit["_seq_no"],
                if_primary_term=hit["_primary_term"],
                **routing(hit.get("_routing")),
            )
            for hit, found in zip(hits, objects, strict=True)
        ]
        verdicts = bulk.send(self._cluster, self._index.name, actions)
        for hit, verdict in zip(hits, verdicts, strict=True):
            if verdict.error is None:
                self._result.scored += 1
            elif verdict.status not in (_CONFLICT, _DELETED):
                self._result.refused[hit["_id"]] = verdict.error
        return verdicts
