"""The engine's own two ways to complete a text, each set up over the titles as its manual advises."""

from collections.abc import Callable, Sequence

from benchmarks.harness import Bench
from serendex_indexer.cluster.connection import path
from serendex_indexer.cluster.reading import search
from serendex_indexer.load import load

_TOP = 5
_MAPPING = {"type": "search_as_you_type", "copy_to": "whole"}
_WHOLE = {"type": "completion", "analyzer": "standard", "max_input_length": 250}


def title_completers(bench: Bench, titles: Sequence[str]) -> dict[str, Callable[[str], list[str]]]:
    cluster, index = bench.cluster, bench.index("titles")
    cluster.request(
        "PUT", path(index), body={"mappings": {"properties": {"title": _MAPPING, "whole": _WHOLE}}}
    )
    load(cluster, ({"title": title} for title in titles), index=index)

    def suggester(text: str) -> list[str]:
        options = {"field": "whole", "size": _TOP, "skip_duplicates": True}
        reply = search(
            cluster, index, {"size": 0, "suggest": {"own": {"prefix": text, "completion": options}}}
        )
        return [option["text"] for option in reply["suggest"]["own"][0]["options"]]

    def as_you_type(text: str) -> list[str]:
        query = {"query": text, "type": "bool_prefix", "fields": ["title", "title._2gram", "title._3gram"]}
        hits = search(cluster, index, {"size": _TOP, "query": {"multi_match": query}})["hits"]["hits"]
        return [hit["_source"]["title"] for hit in hits]

    return {"Completion suggester": suggester, "`search_as_you_type`": as_you_type}
