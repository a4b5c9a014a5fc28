"""Run a search body and read its hits. `search`, `discover` and `similar` all answer in this form."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

from serendex.query.bodies import Body, as_list
from serendex.query.target import Target, field_names
from serendex_indexer.cluster.connection import Cluster, path, reason, serialise
from serendex_indexer.cluster.reading import require_complete, search
from serendex_indexer.multiplier import Clause
from serendex_models.errors import ClusterError, InputError

MAX_RESULTS = 10_000  # The engines' own default limit on from + size.

Filter = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Source = bool | Sequence[str]


@dataclass(frozen=True)
class Hit:
    """One document that was found.

    Attributes:
        id: The document's `_id`.
        index: The concrete index that holds it.
        score: Its relevance. A lifted hit keeps its own, and a sort by a field gives 0.
        surprise: From 0 to 1, or None for an unscored document.
        texts: The text of each searched field that it has.
        source: The part of its `_source` that was asked for.
        lifted: Whether `search` brought it here for its surprise.
        highlight: The fragments of each field, if the search body asked for them.
        near: Whether it lacks some of the words of a `search` for a text.
    """

    id: str
    index: str
    score: float
    surprise: float | None
    texts: dict[str, str]
    source: dict[str, Any]
    lifted: bool = False
    highlight: dict[str, list[str]] = field(default_factory=dict)
    near: bool = False

    @property
    def text(self) -> str:
        """All of `texts`, one field a line."""
        return "\n".join(self.texts.values())


@dataclass(frozen=True)
class Results:
    """One page of hits.

    Attributes:
        total: How many documents match, on all pages.
        exact: False where there are more than `total`.
        hits: This page's hits, in order.
    """

    total: int
    exact: bool
    hits: list[Hit]


def paging(size: int, offset: int = 0) -> dict[str, int]:
    if not all(isinstance(number, Integral) and number >= 0 for number in (size, offset)):
        raise InputError("`size` and `offset` must be whole numbers, 0 or more")
    if size + offset > MAX_RESULTS:
        raise InputError(f"`size` and `offset` must add up to at most {MAX_RESULTS:,}")
    return {"from": offset, "size": size}


def filtered(query: Clause, filter: Filter) -> Clause:
    return {"bool": {"must": [query], "filter": as_list(filter)}} if filter else query


def these_documents(hits: Sequence[Hit]) -> Clause:
    """A query for exactly these hits. An id alone can repeat across the indices behind an alias."""
    ids: dict[str, list[str]] = {}
    for hit in hits:
        ids.setdefault(hit.index, []).append(hit.id)
    each = [
        {"bool": {"filter": [{"term": {"_index": name}}, {"ids": {"values": ids[name]}}]}} for name in ids
    ]
    return {"bool": {"should": each}}


def with_source(body: Mapping[str, Any], source: Source) -> Body:
    return {**body, "_source": source if isinstance(source, bool | str) else list(source) or False}


def with_hit_fields(target: Target, body: Mapping[str, Any]) -> Body:
    """The body, also asking for what a `Hit` has: the target's texts and the surprise."""
    return {
        **body,
        # Unlike the source, `fields` also resolves multi-fields, aliases and copy_to.
        "fields": [*as_list(body.get("fields")), *_text_fields(target)],
        "docvalue_fields": [*as_list(body.get("docvalue_fields")), f"{target.prefix}.score"],
    }


def fetch(cluster: Cluster, target: Target, body: Mapping[str, Any], source: Source) -> Results:
    """The results of a body, with the target's texts and each hit's surprise. A partial reply is an error."""
    return _results(search(cluster, target.index, with_hit_fields(target, with_source(body, source))), target)


def fetch_all(
    cluster: Cluster, target: Target, bodies: Sequence[Mapping[str, Any]], source: Source
) -> list[Results]:
    """`fetch` for several bodies in one request."""
    sent = [with_hit_fields(target, with_source(body, source)) for body in bodies]
    return [_results(reply, target) for reply in search_all(cluster, target.index, sent)]


def count_each(cluster: Cluster, target: Target, queries: Sequence[Clause], filter: Filter) -> list[int]:
    """In one request. A search for each is faster than one aggregation, as the engine caches each count."""
    bodies = [{"query": filtered(query, filter), "size": 0, "track_total_hits": True} for query in queries]
    return [read_total(reply)[0] for reply in search_all(cluster, target.index, bodies)] if bodies else []


def search_all(
    cluster: Cluster, index: str, bodies: Sequence[Mapping[str, Any]], **options: str
) -> list[Any]:
    """The engine's reply to each body, from one request. `options` go in each search's header."""
    # A point in time has its own indices and shard copies, and the engines refuse to be given others.
    pit = any("pit" in body for body in bodies)
    header = serialise({} if pit else options)
    lines = b"".join(header + b"\n" + serialise(body) + b"\n" for body in bodies)
    replies = cluster.request("POST", "/_msearch" if pit else path(index, "_msearch"), body=lines)[
        "responses"
    ]
    for reply in replies:
        if error := reply.get("error"):
            message = f"{index} could not be searched: {reason(error)}"
            raise ClusterError(message, status=reply.get("status"), kind=error.get("type"))
    return [require_complete(reply, index) for reply in replies]


def read_total(reply: Mapping[str, Any]) -> tuple[int, bool]:
    """How many documents match, and whether that is exact."""
    total = reply["hits"].get("total") or {"value": len(reply["hits"]["hits"]), "relation": "gte"}
    return total["value"], total["relation"] == "eq"


def read_hit(hit: Mapping[str, Any], target: Target) -> Hit:
    values: dict[str, list[Any]] = {}
    for name, value in flattened(hit.get("fields", {})):
        values.setdefault(name, []).append(value)
    surprise = values.get(f"{target.prefix}.score")
    # The engine returns fields in no order, and among them those that the body itself asked for.
    returned = sorted(name for name in values if not name.startswith(f"{target.prefix}."))
    names = [name for pattern in _text_fields(target) for name in returned if fnmatchcase(name, pattern)]
    return Hit(
        id=hit["_id"],
        index=hit["_index"],
        score=hit.get("_score") or 0.0,
        surprise=round(surprise[0], 6) if surprise else None,
        texts={name: "\n".join(map(str, values[name])) for name in names},
        source=hit.get("_source", {}),
        lifted=hit.get("_lifted", False),
        highlight=hit.get("highlight", {}),
    )


def _results(reply: Mapping[str, Any], target: Target) -> Results:
    return Results(*read_total(reply), [read_hit(hit, target) for hit in reply["hits"]["hits"]])


def _text_fields(target: Target) -> list[str]:
    return field_names(target.fields) if target.fields else []


def flattened(fields: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its field's full name. Elasticsearch groups nested fields under their object."""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, Mapping):
                yield from flattened(value, f"{parent}{name}.")
            else:
                yield parent + name, value
