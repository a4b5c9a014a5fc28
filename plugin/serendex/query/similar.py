"""`similar`: the documents whose mixture of topics is nearest to a given one's, with no vector index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from serendex.query.bodies import as_list
from serendex.query.boost import boost
from serendex.query.results import Filter, Hit, Results, Source, fetch, field_names, paging
from serendex_indexer.cluster.connection import Client, connect
from serendex_indexer.fields import PREFIX, values_of
from serendex_models.errors import InputError


class NoSuchDocumentError(InputError):
    """The document to start from is not in the index."""


@dataclass(frozen=True)
class Neighbours(Results):
    origin: Hit


def similar(
    client: Client,
    id: str,
    *,
    index: str,
    fields: str | Sequence[str],
    strength: float = 0,
    size: int = 10,
    offset: int = 0,
    filter: Filter = None,
    source: Source = True,
    prefix: str = PREFIX,
) -> Neighbours:
    """The documents nearest to document `id`; a `strength` above 0 favours the surprising ones among them.

    A document that is unscored, or has nothing to judge, has no topics and so no neighbours.
    """
    cluster, names, page = connect(client), field_names(fields), paging(size, offset)
    itself = {"ids": {"values": [str(id)]}}
    # A search, unlike a GET, also finds it behind an alias of many indices and under custom routing.
    lookup = {"query": itself, "size": 1}
    found = fetch(
        cluster, index, lookup, fields=names, source=[f"{prefix}.topics", f"{prefix}.model"], prefix=prefix
    )
    if not found.hits:
        raise NoSuchDocumentError(
            f"{index} has no document with the id {id!r}; take one from a search's hits"
        )
    stored, origin = found.hits[0].source, replace(found.hits[0], source={})
    topics = topics_of(stored, prefix)
    if not topics:
        return Neighbours(0, True, [], origin)
    # Each model numbers its topics afresh.
    same_model = {"terms": {f"{prefix}.model": values_of(stored, f"{prefix}.model")}}
    total = sum(topics.values())  # Under 1, since only the strongest topics are stored.
    nearness = {
        "should": [_shared(f"{prefix}.topics.{topic}", weight, total) for topic, weight in topics.items()],
        "minimum_should_match": 1,
        "filter": [same_model, *as_list(filter)],
        "must_not": [itself],
    }
    body = boost({"query": {"bool": nearness}, **page}, strength=strength, prefix=prefix)
    near = fetch(cluster, index, body, fields=names, source=source, prefix=prefix)
    return Neighbours(near.total, near.exact, near.hits, origin)


def topics_of(source: Mapping[str, Any], prefix: str) -> dict[str, float]:
    """A document's sparse mixture vector."""
    stored = filter(None, values_of(source, f"{prefix}.topics"))
    return {topic: weight for topics in stored for topic, weight in topics.items() if weight}


def _shared(feature: str, weight: float, total: float) -> dict[str, Any]:
    """The smaller of `weight` and a document's own, as a share of `total`. No mixture outscores a twin.

    A dot product would rate a document of one pure topic above the exact twin of a mixed one.
    """
    theirs = {"rank_feature": {"field": feature, "linear": {}, "boost": 1 / total}}
    return {
        "function_score": {"query": theirs, "functions": [{"weight": weight / total}], "boost_mode": "min"}
    }
