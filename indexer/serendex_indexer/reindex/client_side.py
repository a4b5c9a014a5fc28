"""Scoring in place without the scoring pipeline: documents are read, scored in this process, and written."""

from typing import Any

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import Hit, require_complete
from serendex_indexer.fields import Installation, source_fields
from serendex_indexer.pipeline import versions
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.shards import preference, routing, unchanged
from serendex_indexer.reindex.summary import Rescored

_CONFLICT = 409
_DELETED = 404


class ClientScorer:
    """Adds what it does to `result`. It scores hits as `EngineScorer` does."""

    workers = 1

    def __init__(
        self, cluster: Cluster, index: Index, installed: Installation, options: JobOptions, result: Rescored
    ) -> None:
        from serendex_indexer.processor import Processor  # It imports numpy, which a copy does without.

        assert options.model
        self._cluster, self._index, self._installed, self._result = cluster, index, installed, result
        self._partial = options.sends_partial_updates
        self._processor = Processor(
            options.model, fields=installed.fields, prefix=installed.prefix, dense=installed.dense
        )

    def score_hits(self, hits: list[Hit], shard: int | None) -> int:
        hits = self._read(hits, shard)
        objects = self._processor.annotate(hit.get("_source", {}) for hit in hits)
        actions = [self._action(hit, found) for hit, found in zip(hits, objects, strict=True)]
        # Naming a pipeline displaces the default one, and a partial update runs none.
        pipeline = None if self._partial else versions.NAME
        verdicts = bulk.send(self._cluster, self._index.name, actions, pipeline=pipeline)
        for hit, verdict in zip(hits, verdicts, strict=True):
            if verdict.error is None:
                self._result.scored += 1
            elif verdict.status not in (_CONFLICT, _DELETED):
                self._result.refused[hit["_id"]] = verdict.error
        return sum(verdict.error is None for verdict in verdicts)

    def _read(self, hits: list[Hit], shard: int | None) -> list[Hit]:
        body = {
            "query": unchanged(hits),
            "size": len(hits),
            "_source": source_fields(self._installed) if self._partial else True,
            "version": True,
            "seq_no_primary_term": True,
        }
        name, params = self._index.name, {"preference": preference(self._index, shard)}
        reply = self._cluster.request(
            "POST", path(name, "_search"), params=params, body=body, exact_numbers=True
        )
        return list(require_complete(reply, name)["hits"]["hits"])

    def _action(self, hit: Hit, found: dict[str, Any]) -> bulk.Action:
        """An update cannot keep the version, so for that the whole document is sent again."""
        prefix = self._installed.prefix
        if self._partial:
            verb, body = "update", {"doc": {prefix: self._processor.replacement(found)}}
        else:
            own = {key: value for key, value in hit["_source"].items() if key.partition(".")[0] != prefix}
            verb, body = "index", own | {prefix: found, versions.FIELD: hit["_version"]}
        return bulk.action(
            verb,
            hit["_id"],
            body,
            if_seq_no=hit["_seq_no"],
            if_primary_term=hit["_primary_term"],
            **routing(hit.get("_routing")),
        )
