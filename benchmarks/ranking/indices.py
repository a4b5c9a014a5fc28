"""Indices for the ranking benchmarks."""

from collections.abc import Iterable
from typing import Any

from benchmarks.harness import Bench
from serendex_indexer.cluster.connection import path
from serendex_indexer.install import install
from serendex_indexer.load import load
from serendex_indexer.processor import Processor
from serendex_models.surprise.model import SurpriseModel


def indexed(
    bench: Bench, rows: Iterable[dict[str, Any]], model: SurpriseModel | None, *, field: str = "title"
) -> str:
    """One shard with the `english` analyser on `field`. `query` is the judged foods' filter."""
    index, rows = bench.index("ranking"), list(rows)
    properties = {field: {"type": "text", "analyzer": "english"}, "query": {"type": "keyword"}}
    settings = {"number_of_shards": 1, "number_of_replicas": 0}
    body = {"settings": settings, "mappings": {"dynamic": False, "properties": properties}}
    bench.cluster.request("PUT", path(index), body=body)
    if model:
        install(bench.cluster, model, index=index, client_side=True)
        scored = zip(rows, Processor(model).annotate(rows), strict=True)
        rows = [{**row, "surprise": fields} for row, fields in scored]
    load(bench.cluster, rows, index=index)
    return index
