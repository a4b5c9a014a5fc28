"""Facts about a search body that decide how it can be boosted. Nothing here changes a body."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from serendex_indexer.matching import any_of
from serendex_indexer.multiplier import Clause

Body = dict[str, Any]

# For each full-text query, the option that makes it require every word. A phrase requires them already.
_OPERATOR_OPTIONS = {
    "combined_fields": "operator",
    "intervals": None,
    "match": "operator",
    "match_bool_prefix": "operator",
    "match_phrase": None,
    "match_phrase_prefix": None,
    "multi_match": "operator",
    "query_string": "default_operator",
    "simple_query_string": "default_operator",
}
_KEYED_BY_FIELD = ("match", "match_bool_prefix")
_NAMING_FIELDS = ("combined_fields", "multi_match", "query_string", "simple_query_string")
_OTHER_RANKING_QUERIES = (
    "knn",
    "more_like_this",
    "neural",
    "neural_sparse",
    "rank_feature",
    "semantic",
    "sparse_vector",
)
# For each compound query, the parts whose scores it passes on.
SCORING_PARTS = {
    "bool": ("must", "should"),
    "boosting": ("positive",),
    "dis_max": ("queries",),
    "function_score": ("query",),
    "nested": ("query",),
    "script_score": ("query",),
}
# These place chosen documents first by giving them huge scores. The rest come from their `organic` query.
PINNING_QUERIES = ("pinned", "rule")
_SAMPLERS = ("sampler", "diversified_sampler")


def as_list(value: Any) -> list[Any]:
    """The engines take one clause or a list of them in most places."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value] if value else []


def scoring_queries(query: Mapping[str, Any] | None) -> Iterator[tuple[str, Any]]:
    """The kind and settings of a query, and of each query inside it that adds to the score."""
    for kind, settings in (query or {}).items():
        yield kind, settings
        for key in SCORING_PARTS.get(kind, ()):
            for part in as_list(settings.get(key)):
                yield from scoring_queries(part)


def ranks_matches(query: Mapping[str, Any] | None) -> bool:
    """Whether some matches score above others. If all tie, a rescore window holds arbitrary ones."""
    return any(
        kind in _OTHER_RANKING_QUERIES or _is_full_text(kind, settings)
        for kind, settings in scoring_queries(query)
    )


def scores_zero(query: Mapping[str, Any]) -> bool:
    """Whether this is a bool query of filters alone, whose score no multiplier can raise."""
    return all(kind == "bool" for kind, _ in scoring_queries(query))


def all_words_filter(query: Mapping[str, Any] | None) -> Clause | None:
    """A filter for the hits that hold every word of the query. None if it has no full-text part."""
    if not query:
        return None
    kind, settings = next(iter(query.items()))
    if _is_full_text(kind, settings):
        return _requiring_all_words(kind, settings)
    for key in SCORING_PARTS.get(kind, ()):  # A bool query's `should` counts only if `must` has no words.
        parts = [found for part in as_list(settings.get(key)) if (found := all_words_filter(part))]
        if not parts:
            continue
        if kind == "nested":
            return {kind: {"path": settings["path"], "query": parts[0], "ignore_unmapped": True}}
        return {"bool": {"filter": parts}} if key == "must" and len(parts) > 1 else any_of(parts)
    return None


def searched_fields(query: Mapping[str, Any] | None) -> list[str]:
    """The fields that a query's full-text parts name."""
    names: list[str] = []
    for kind, settings in scoring_queries(query):
        if kind in _NAMING_FIELDS:
            names += as_list(settings.get("fields") or settings.get("default_field"))
        elif kind in _OPERATOR_OPTIONS:
            names += settings
    return list(dict.fromkeys(name.partition("^")[0] for name in names))


def sorts_by_score(sort: Any) -> bool:
    """Whether a higher score moves a hit up. With no sort it does."""
    return not sort or any(_score_order(key) == "desc" for key in as_list(sort))


def sorts_by_score_first(sort: Any) -> bool:
    """Whether any other sort keys only break ties."""
    return sorts_by_score_alone(as_list(sort)[:1])


def sorts_by_score_alone(sort: Any) -> bool:
    return [_score_order(key) for key in as_list(sort)] in ([], ["desc"])


def aggregations_reading_scores(parent: Mapping[str, Any]) -> Iterator[tuple[str, str, Body]]:
    """The name, kind and settings of each, at any depth."""
    for name, aggregation in (parent.get("aggs") or parent.get("aggregations") or {}).items():
        for kind, settings in aggregation.items():
            if kind not in ("aggs", "aggregations", "meta") and _reads_scores(kind, settings):
                yield name, kind, settings
        yield from aggregations_reading_scores(aggregation)


def _is_full_text(kind: str, settings: Mapping[str, Any]) -> bool:
    matches_all = kind.endswith("query_string") and settings.get("query") in ("*", "*:*")
    return kind in _OPERATOR_OPTIONS and not matches_all


def _requiring_all_words(kind: str, settings: Mapping[str, Any]) -> Clause:
    option = _OPERATOR_OPTIONS[kind]
    if option is None:
        return {kind: settings}

    def strict(options: Any) -> Clause:
        options = options if isinstance(options, Mapping) else {"query": options}
        # `_name` would replace the user's own named query in `matched_queries`.
        kept = {key: value for key, value in options.items() if key not in ("minimum_should_match", "_name")}
        return {**kept, option: "and"}

    if kind in _KEYED_BY_FIELD:
        return {kind: {field: strict(options) for field, options in settings.items()}}
    changed = strict(settings)
    # cross_fields lets the words lie in different fields. It does not allow fuzziness.
    by_field = settings.get("type", "best_fields") in ("best_fields", "most_fields")
    if kind == "multi_match" and by_field and "fuzziness" not in settings:
        changed["type"] = "cross_fields"
    return {kind: changed}


def _score_order(key: Any) -> str | None:
    if not isinstance(key, Mapping):
        return "desc" if key == "_score" else None
    order = key.get("_score")
    order = order.get("order", "desc") if isinstance(order, Mapping) else order
    return order and str(order).lower()


def _reads_scores(kind: str, settings: Mapping[str, Any]) -> bool:
    return (
        kind in _SAMPLERS
        or (kind == "top_hits" and not settings.get("sort"))
        or any(_score_order(key) for key in as_list(settings.get("sort")))
        or "_score" in json.dumps([value for key, value in settings.items() if key.endswith("script")])
    )
