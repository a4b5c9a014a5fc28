"""Run a search body and read its hits. `search`, `discover` and `similar` all answer in this form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path, reason
from serendex_models.errors import ClusterError, InputError

MAX_RESULTS = 10_000  # The engines' own default limit on from + size.

Filter = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Source = bool | Sequence[str]


@dataclass(frozen=True)
class Hit:
    """`surprise` is None for an unscored document. `texts` holds the text of each field that was named."""

    id: str
    index: str
    score: float
    surprise: float | None
    texts: dict[str, str]
    source: dict[str, Any]

    @property
    def text(self) -> str:
        return "\n".join(self.texts.values())


@dataclass(frozen=True)
class Results:
    """`total` counts the matches; where it is not `exact`, there are more."""

    total: int
    exact: bool
    hits: list[Hit]


def field_names(fields: str | Sequence[str]) -> list[str]:
    """The fields without their weights: `title^2` is `title`."""
    names = [field.partition("^")[0] for field in ([fields] if isinstance(fields, str) else fields)]
    if not names or not all(names):
        raise InputError("no text field is named; give one or more, such as title")
    return names


def paging(size: int, offset: int = 0) -> dict[str, int]:
    if size < 0 or offset < 0 or size + offset > MAX_RESULTS:
        raise InputError(f"size and offset must be 0 or more, and add up to at most {MAX_RESULTS:,}")
    return {"from": offset, "size": size}


def fetch(
    cluster: Cluster,
    index: str,
    body: Mapping[str, Any],
    *,
    fields: Sequence[str],
    source: Source,
    prefix: str,
) -> Results:
    """The results of a body, with the named fields' text and each hit's surprise."""
    score = f"{prefix}.score"
    wanted = {
        # Unlike the source, `fields` also resolves multi-fields, aliases and copy_to.
        "fields": list(fields),
        "docvalue_fields": [score],
        "_source": source if isinstance(source, bool | str) else list(source) or False,
    }
    found = ask(cluster, index, {**body, **wanted})["hits"]
    total = found.get("total") or {"value": len(found["hits"]), "relation": "gte"}
    hits = [_hit(hit, fields, score) for hit in found["hits"]]
    return Results(total["value"], total["relation"] == "eq", hits)


def ask(cluster: Cluster, index: str, body: Mapping[str, Any]) -> Any:
    """The engine's reply, unless a shard failed: it then answers 200 with hits missing."""
    reply = cluster.request("POST", path(index, "_search"), body=body)
    if failures := reply.get("_shards", {}).get("failures"):
        cause = failures[0].get("reason") or {}
        raise ClusterError(f"part of {index} could not be searched: {reason(cause)}", kind=cause.get("type"))
    return reply


def _hit(hit: Mapping[str, Any], fields: Sequence[str], score: str) -> Hit:
    values = hit.get("fields", {})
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
