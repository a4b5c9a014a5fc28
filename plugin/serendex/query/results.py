"""Run a search body and read its hits. `search`, `discover` and `similar` all answer in this form."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from serendex.query.bodies import as_list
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
        score: Its relevance, boost included.
        surprise: From 0 to 1, or None for an unscored document.
        texts: The text of each searched field that it has.
        source: The part of its `_source` that was asked for.
    """

    id: str
    index: str
    score: float
    surprise: float | None
    texts: dict[str, str]
    source: dict[str, Any]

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
        hits: This page's hits, best first.
    """

    total: int
    exact: bool
    hits: list[Hit]


def paging(size: int, offset: int = 0) -> dict[str, int]:
    if size < 0 or offset < 0 or size + offset > MAX_RESULTS:
        raise InputError(f"`size` and `offset` must be 0 or more, and add up to at most {MAX_RESULTS:,}")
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


def fetch(cluster: Cluster, target: Target, body: Mapping[str, Any], source: Source) -> Results:
    """The results of a body, with the target's texts and each hit's surprise. A partial reply is an error."""
    return _results(search(cluster, target.index, {**body, **_wanted(target, source)}), target)


def fetch_all(
    cluster: Cluster, target: Target, bodies: Sequence[Mapping[str, Any]], source: Source
) -> list[Results]:
    """`fetch` for several bodies in one request."""
    lines = b"".join(b"{}\n" + serialise({**body, **_wanted(target, source)}) + b"\n" for body in bodies)
    replies = cluster.request("POST", path(target.index, "_msearch"), body=lines)["responses"]
    for reply in replies:
        if error := reply.get("error"):
            message = f"{target.index} could not be searched: {reason(error)}"
            raise ClusterError(message, status=reply.get("status"), kind=error.get("type"))
    return [_results(require_complete(reply, target.index), target) for reply in replies]


def _wanted(target: Target, source: Source) -> dict[str, Any]:
    return {
        # Unlike the source, `fields` also resolves multi-fields, aliases and copy_to.
        "fields": field_names(target.fields),
        "docvalue_fields": [f"{target.prefix}.score"],
        "_source": source if isinstance(source, bool | str) else list(source) or False,
    }


def _results(reply: Mapping[str, Any], target: Target) -> Results:
    found, names = reply["hits"], field_names(target.fields)
    total = found.get("total") or {"value": len(found["hits"]), "relation": "gte"}
    hits = [_hit(hit, names, f"{target.prefix}.score") for hit in found["hits"]]
    return Results(total["value"], total["relation"] == "eq", hits)


def _hit(hit: Mapping[str, Any], fields: Sequence[str], score: str) -> Hit:
    values: dict[str, list[Any]] = {}
    for name, value in _flattened(hit.get("fields", {})):
        values.setdefault(name, []).append(value)
    surprise = values.pop(score, None)
    # The engine returns fields in no order; those left over are a wildcard's.
    names = dict.fromkeys([*(field for field in fields if field in values), *sorted(values)])
    return Hit(
        id=hit["_id"],
        index=hit["_index"],
        score=hit["_score"],
        surprise=round(surprise[0], 6) if surprise else None,
        texts={name: "\n".join(map(str, values[name])) for name in names},
        source=hit.get("_source", {}),
    )


def _flattened(fields: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its field's full name. Elasticsearch groups nested fields under their object."""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, Mapping):
                yield from _flattened(value, f"{parent}{name}.")
            else:
                yield parent + name, value
