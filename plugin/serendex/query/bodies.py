"""What a search body does with scores: whether it grades its matches, sorts by them or aggregates on them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from serendex_models.errors import InputError

Body = dict[str, Any]

_GRADED = {
    "combined_fields",
    "intervals",
    "knn",
    "match",
    "match_bool_prefix",
    "match_phrase",
    "match_phrase_prefix",
    "more_like_this",
    "multi_match",
    "neural",
    "neural_sparse",
    "query_string",
    "rank_feature",
    "semantic",
    "simple_query_string",
    "sparse_vector",
}
# For each compound query, the parts whose scores it passes on.
_SCORING_PARTS = {
    "bool": ("must", "should"),
    "boosting": ("positive",),
    "dis_max": ("queries",),
    "function_score": ("query",),
    "nested": ("query",),
    "script_score": ("query",),
}
_SAMPLERS = ("sampler", "diversified_sampler")


def as_list(value: Any) -> list[Any]:
    """The engines take one clause or a list of them in most places."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value] if value else []


def grades_matches(query: Mapping[str, Any] | None) -> bool:
    """Whether some matches score above others. If all tie, the best hundred are an arbitrary hundred."""
    for kind, settings in (query or {}).items():
        if kind.endswith("query_string") and settings.get("query") in ("*", "*:*"):
            return False
        if kind in _GRADED or any(grades_matches(part) for part in _scoring_parts(kind, settings)):
            return True
    return False


def scores_zero(query: Mapping[str, Any]) -> bool:
    """Whether this is a bool query of filters alone, whose score no multiplier can raise."""
    if "bool" not in query:
        return False
    return all(scores_zero(part) for part in _scoring_parts("bool", query["bool"]))


def sorts_by_score(sort: Any) -> bool:
    return any(_score_order(key) == "desc" for key in as_list(sort))


def pin_aggregations(body: Body, *, scores_change: bool) -> None:
    """Keep the boost out of the aggregations, in place, or refuse where that cannot be done.

    A rescore reaches only `top_hits`, which an explicit sort shields. A boosted query reaches them all.
    """
    for name, kind, settings in _aggregations(body):
        by_relevance = kind == "top_hits" and _by_relevance_alone(settings.get("sort"))
        if by_relevance and not scores_change and not body.get("rescore"):
            settings.update(sort=["_score", "_doc"], track_scores=True)
        elif by_relevance or (scores_change and _reads_scores(kind, settings)):
            raise InputError(
                f'the aggregation "{name}" reads scores, which boosting this search would change; '
                "ask for it in a request of its own, or sort it by a field"
            )


def _scoring_parts(kind: str, settings: Mapping[str, Any]) -> list[Any]:
    return [part for key in _SCORING_PARTS.get(kind, ()) for part in as_list(settings.get(key))]


def _score_order(key: Any) -> str | None:
    if not isinstance(key, Mapping):
        return "desc" if key == "_score" else None
    order = key.get("_score")
    order = order.get("order", "desc") if isinstance(order, Mapping) else order
    return order and str(order).lower()


def _by_relevance_alone(sort: Any) -> bool:
    return [_score_order(key) for key in as_list(sort)] in ([], ["desc"])


def _reads_scores(kind: str, settings: Mapping[str, Any]) -> bool:
    return (
        kind in _SAMPLERS
        or any(_score_order(key) for key in as_list(settings.get("sort")))
        or "_score" in json.dumps([value for key, value in settings.items() if key.endswith("script")])
    )


def _aggregations(parent: Mapping[str, Any]) -> Iterator[tuple[str, str, Body]]:
    for name, aggregation in (parent.get("aggs") or parent.get("aggregations") or {}).items():
        for kind, settings in aggregation.items():
            if kind not in ("aggs", "aggregations", "meta"):
                yield name, kind, settings
        yield from _aggregations(aggregation)
