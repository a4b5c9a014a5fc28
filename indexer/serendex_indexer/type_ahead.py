"""The engine's own `search_as_you_type` over a list of phrases: the baseline for completion."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.gather import search_each
from serendex_indexer.load import load

_SUGGESTIONS, _MOST_WORDS = 10, 30
_INDEX = {
    "mappings": {"properties": {"text": {"type": "search_as_you_type"}, "weight": {"type": "float"}}},
}


@contextmanager
def search_as_you_type(
    cluster: Cluster, phrases: Mapping[str, float]
) -> Iterator[Callable[[Sequence[str]], list[list[str]]]]:
    """A function from texts to their suggestions. The weighted phrases are indexed meanwhile."""
    index = f"serendex-evaluate-{uuid.uuid4().hex[:8]}"

    def suggest(texts: Sequence[str]) -> list[list[str]]:
        found = search_each(cluster, index, map(_search, texts), doing="completing")
        return [[hit["_source"]["text"] for hit in hits] for hits in found]

    cluster.request("PUT", path(index), body=_INDEX)
    try:
        load(cluster, ({"text": text, "weight": weight} for text, weight in phrases.items()), index=index)
        cluster.request("POST", path(index, "_refresh"))
        yield suggest
    finally:
        cluster.request("DELETE", path(index), missing_ok=True)


def _search(text: str) -> dict[str, Any]:
    """The manuals' query, with every word required, typos allowed and popular phrases first."""
    text = " ".join(text.split()[:_MOST_WORDS])
    fields = ["text", "text._2gram", "text._3gram"]
    prefix = {"query": text, "type": "bool_prefix", "fields": fields, "operator": "and"}
    fuzzy = {"query": text, "fuzziness": "AUTO", "operator": "and", "boost": 0.1, "max_expansions": 10}
    either = {"bool": {"should": [{"multi_match": prefix}, {"match": {"text": fuzzy}}]}}
    popular = {"query": either, "field_value_factor": {"field": "weight", "modifier": "log2p"}}
    return {"query": {"function_score": popular}, "size": _SUGGESTIONS, "track_total_hits": False}
