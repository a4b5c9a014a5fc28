"""Scoring in place for an index installed with `--client-side`: read here, scored here, and sent back."""

import time
from typing import TYPE_CHECKING

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, batch_size
from serendex_indexer.cluster.reading import Hit, count, refresh, scroll
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import Installation, is_current
from serendex_indexer.reindex.in_place import PASSES
from serendex_indexer.reindex.summary import Rescored
from serendex_models.progress import bar

if TYPE_CHECKING:
    from serendex_indexer.processor import Processor
    from serendex_models.surprise.model import SurpriseModel

_CONFLICT = 409
_GONE = 404


def rescore_here(
    cluster: Cluster,
    index: Index,
    installed: Installation,
    model: "SurpriseModel",
    result: Rescored,
    *,
    rate: float | None,
) -> None:
    from serendex_indexer.processor import Processor  # It brings numpy, which no other job needs.

    processor = Processor(model, fields=installed.fields, prefix=installed.prefix, dense=installed.dense)
    body = {"_source": [*installed.fields, installed.prefix], "seq_no_primary_term": True}

    def one_pass() -> int:
        refresh(cluster, index.name)
        contended = 0
        with bar(f"Scoring {index.name}", total=count(cluster, index.name), unit="documents") as progress:
            for hits in scroll(cluster, index.name, body, page=batch_size(cluster, index, rate)):
                start = time.monotonic()
                stale = [hit for hit in hits if not is_current(hit.get("_source", {}), installed)]
                contended += _update(cluster, index.name, stale, processor, result)
                progress.update(len(hits))
                if rate:
                    time.sleep(max(0, start + len(stale) / rate - time.monotonic()))
        return contended

    for _ in range(PASSES):
        if not (contended := with_retries(one_pass)):
            return
    result.contended += contended


def _update(cluster: Cluster, index: str, hits: list[Hit], processor: "Processor", result: Rescored) -> int:
    """Partial updates leave the user's fields alone and skip the user's pipelines. Returns the conflicts."""
    actions = [
        bulk.action(
            "update",
            hit["_id"],
            {"doc": {processor.prefix: processor.replacement(found)}},
            if_seq_no=hit["_seq_no"],
            if_primary_term=hit["_primary_term"],
            **({"routing": hit["_routing"]} if "_routing" in hit else {}),
        )
        for hit, found in zip(hits, processor.annotate(hit.get("_source", {}) for hit in hits), strict=True)
    ]
    verdicts = bulk.send(cluster, index, actions)
    for hit, verdict in zip(hits, verdicts, strict=True):
        if verdict.error is None:
            result.scored += 1
        elif verdict.status not in (_CONFLICT, _GONE):
            result.refused[hit["_id"]] = verdict.error
    return sum(verdict.status == _CONFLICT for verdict in verdicts)
