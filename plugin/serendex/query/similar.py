"""`similar`: the documents that share a given one's words, ranked by its words and its topics together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from serendex.query.bodies import as_list
from serendex.query.results import Filter, Hit, Results, Source, fetch, paging, these_documents
from serendex.query.target import Fields, Target, locate
from serendex_indexer.cluster.connection import Client, Cluster
from serendex_indexer.fields import values_of
from serendex_indexer.matching import any_of
from serendex_indexer.multiplier import Boost, Clause, rescore_step
from serendex_models.errors import InputError

# An equal mixture of topics triples a score. Weights from 1 to 3 did equally well on three catalogues.
_TOPIC_WEIGHT = 2
_WINDOW = 100  # How many of each shard's nearest by words are ranked by topics too.
# With fewer neighbours by words than a page, those that share only topics follow, far behind.
_FEW_NEIGHBOURS = 10
_TOPICS_ONLY_WEIGHT = 0.001


class NoSuchDocumentError(InputError):
    """The document to start from is not in the index."""


@dataclass(frozen=True)
class Neighbours(Results):
    """The results of `similar`.

    Attributes:
        origin: The document that the hits resemble, without its source.
    """

    origin: Hit


def similar(
    client: Client,
    id: str,
    *,
    index: str | Target,
    within: str | None = None,
    fields: Fields = None,
    strength: float = 0,
    size: int = 10,
    offset: int = 0,
    filter: Filter = None,
    source: Source = True,
    prefix: str | None = None,
) -> Neighbours:
    """Find the documents most like a given one, in words and in topics.

    Topics are compared only between documents that the same model scored.

    Args:
        client: An Elasticsearch or OpenSearch client, a connection, or a URL.
        id: The `_id` of the document to start from.
        index: The index or alias to search.
        within: The document's own index (a hit's `index`), where several behind an alias have its id.
        fields: The text fields; `title^2` weighs one. By default, those that the installed model scores.
        strength: Above 0, the most surprising neighbour's score is multiplied by `1 + strength`.
        size: How many hits to return.
        offset: How many hits to skip.
        filter: A query, or a list of them, that the hits must also match.
        source: True for each hit's whole source, False for none, or a list of fields.
        prefix: The prefix of the surprise fields. By default, the installed one.

    Returns:
        A page of neighbours, and the document itself as `origin`.

    Raises:
        NoSuchDocumentError: No document has that id.
        InputError: An option is out of range, the index lacks one of the fields, or the id is ambiguous.
        ClusterError: The cluster refused the search, or answered only in part.
    """
    page = paging(size, offset)
    cluster, target = locate(client, index, fields, prefix)
    boost = Boost(strength, target.prefix).gentle
    origin = _find_origin(cluster, target, str(id), within)
    words, steps = target.matcher.like(origin.texts), []
    if topics := _shared_topics(origin.source, target, _TOPIC_WEIGHT):
        steps.append(rescore_step({"bool": {"should": [{"match_all": {}}, topics]}}, window=_WINDOW))
    if strength:
        steps.append(boost.rescore(window=_WINDOW))

    def neighbours(query: Clause) -> Results:
        others = {"must": [query], "filter": as_list(filter), "must_not": [these_documents([origin])]}
        body = {"query": {"bool": others}, **page, **({"rescore": steps} if steps else {})}
        return fetch(cluster, target, body, source)

    near = neighbours(words)
    if near.total < _FEW_NEIGHBOURS and (faint := _shared_topics(origin.source, target, _TOPICS_ONLY_WEIGHT)):
        near = neighbours(any_of([words, faint]))
    return Neighbours(near.total, near.exact, near.hits, replace(origin, source={}))


def _find_origin(cluster: Cluster, target: Target, id: str, within: str | None) -> Hit:
    """A search, unlike a GET, also finds it behind an alias of many indices and under custom routing."""
    there = [{"term": {"_index": within}}] if within else []
    lookup = {"query": {"bool": {"filter": {"ids": {"values": [id]}}, "should": there}}, "size": 2}
    hits = fetch(cluster, target, lookup, [f"{target.prefix}.topics", f"{target.prefix}.model"]).hits
    if hits and hits[0].index == within:
        return hits[0]
    if hits and within:
        # Once a copy has replaced that index behind the alias, the id alone names the document.
        others = fetch(cluster, target, {"query": there[0], "size": 1}, source=False).hits
        hits = [] if others and others[0].index == within else hits
    if not hits:
        raise NoSuchDocumentError(
            f"{target.index} has no document with the id {id!r}; take one from a search's hits"
        )
    if hits[0].index != hits[-1].index:
        raise InputError(
            f"{hits[0].index} and {hits[-1].index} both have a document with the id {id!r}; "
            "name its index in `within`"
        )
    return hits[0]


def topics_of(source: Mapping[str, Any], prefix: str) -> dict[str, float]:
    """A document's sparse mixture vector."""
    stored = filter(None, values_of(source, f"{prefix}.topics"))
    return {topic: weight for topics in stored for topic, weight in topics.items() if weight}


def _shared_topics(source: Mapping[str, Any], target: Target, scale: float) -> Clause | None:
    """A query whose score is `scale` times the share of this document's mixture that a hit has too.

    Each topic counts for the smaller of its two weights. A dot product would rate a document of one pure
    topic above the exact twin of a mixed one.
    """
    topics, model = topics_of(source, target.prefix), f"{target.prefix}.model"
    if not topics:
        return None
    total = sum(topics.values())  # Under 1, since only the strongest topics are stored.
    shares = [
        {
            "function_score": {
                "query": _stored_weight(target, topic, factor=scale / total),
                "functions": [{"weight": scale * weight / total}],
                "boost_mode": "min",
            }
        }
        for topic, weight in topics.items()
    ]
    same_model = {"terms": {model: values_of(source, model)}}
    return {"bool": {"should": shares, "minimum_should_match": 1, "filter": [same_model]}}


def _stored_weight(target: Target, topic: str, *, factor: float) -> Clause:
    """A query for the documents that have a topic, scored by its weight in each."""
    field = f"{target.prefix}.topics.{topic}"
    if target.rank_features:
        return {"rank_feature": {"field": field, "linear": {}, "boost": factor}}
    weight = {"field_value_factor": {"field": field, "factor": factor, "missing": 0}}
    return {"function_score": {"query": {"exists": {"field": field}}, "functions": [weight]}}
