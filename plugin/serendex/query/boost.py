"""`boost`: rewrite a search body so that surprising documents rise.

`_add_boost` picks the cheapest form that the body allows: a rescore step, a wrapper around the query, or
either of those inside a retriever. The clauses themselves come from `serendex_indexer.multiplier`.
"""

from collections.abc import Mapping
from typing import Any, cast

from serendex.query.bodies import (
    PINNING_QUERIES,
    Body,
    aggregations_reading_scores,
    all_words_filter,
    as_list,
    ranks_matches,
    scores_zero,
    scoring_queries,
    sorts_by_score,
    sorts_by_score_alone,
)
from serendex.query.editing import Search, edited
from serendex_indexer.fields import PREFIX
from serendex_indexer.multiplier import STRENGTH, Boost, Clause, Form, boosted_query, is_boost_step
from serendex_models.errors import InputError

# Each of these is an error beside `rescore`, or pages by a cursor that a rescore would invalidate.
_NO_RESCORE = ("sort", "search_after", "collapse", "pit", "slice")
# These retrievers rank by their children's scores. A reranker replaces those, so a boost inside it is lost.
_FOLLOW_CHILDREN = ("rrf", "linear", "diversify")
_DEFAULT_WINDOW = 10  # The engines' default for `window_size` and `rank_window_size`.


def boost(
    body: Search,
    *,
    strength: float = STRENGTH,
    form: Form = "multiply",
    exhaustive: bool = False,
    prefix: str = PREFIX,
) -> Search:
    """Rewrite a search so that surprising documents rank higher. No request is sent.

    Only hits that hold every word of the query and are surprising rise. The others keep their order.

    Args:
        body: A search body, or an `elasticsearch.dsl` search. An earlier boost in it is replaced.
        strength: The most surprising hit's score is multiplied by `1 + 1.5 × strength`. At the default, hits
            rise from a surprise of 0.97, and at 2/3 or more from 0.9. 0 is the plain search, and below 0
            ordinary documents rise instead.
        form: Any form but "multiply" adds a `rank_feature` query's score, with `strength` as its boost.
        exhaustive: Boost every match, and not only each shard's best. A scroll needs this.
        prefix: The prefix that the model was installed with.

    Returns:
        A new body or search. One that is not sorted by relevance comes back as it was.

    Raises:
        InputError: An option is out of range, the body is malformed, or boosting would change an aggregation.
    """
    settings = Boost(strength, prefix, form)
    return edited(body, lambda copy: _boosted(copy, settings, exhaustive))


def _boosted(body: Body, boost: Boost, exhaustive: bool) -> Body:
    body = dict(_unboosted(body, boost.prefix))
    if "rank" in body:
        raise InputError('a top-level "rank" cannot be boosted; write the same search with an rrf retriever')
    if boost.strength != 0 and body.get("size") != 0 and sorts_by_score(body.get("sort")):
        _add_boost(body, boost, exhaustive)
    return body


def _unboosted(value: Any, prefix: str) -> Any:
    """Without any earlier boost."""
    if isinstance(value, list):
        return [_unboosted(item, prefix) for item in value]
    if not isinstance(value, Mapping):
        return value
    copy = dict(value)
    steps = as_list(copy.get("rescore"))
    if (kept := [step for step in steps if not is_boost_step(step, prefix)]) != steps:
        del copy["rescore"]
        if kept:
            copy["rescore"] = kept if len(kept) > 1 else kept[0]
    copy = {key: _unboosted(item, prefix) for key, item in copy.items()}
    match copy:
        case {"rescorer": {"retriever": retriever, **others}} if "rescore" not in others:
            return retriever
    return boosted_query(copy, prefix) or copy


def _add_boost(body: Body, boost: Boost, exhaustive: bool) -> None:
    if list(body.get("retriever") or ()) == ["knn"] and not body.get("collapse"):
        # A lone knn retriever is the top-level `knn` by another name, and that one can be rescored.
        body["knn"] = body.pop("retriever")["knn"]
        if "min_score" in body["knn"]:
            body["min_score"] = body["knn"].pop("min_score")
    if retriever := body.get("retriever"):
        if sorts_by_score(retriever.get("standard", {}).get("sort")):
            _protect_aggregations(body, by_rescore=False)
            body["retriever"] = _boosted_retriever(
                retriever, boost, can_rescore=not body.get("collapse"), least=body.get("size", 0)
            )
    elif _can_rescore(body, boost, exhaustive):
        _protect_aggregations(body, by_rescore=True)
        _add_rescore(body, boost)
    elif body.get("query") or not body.get("knn"):  # Adding a query to a lone `knn` would add matches.
        _protect_aggregations(body, by_rescore=False)
        _wrap_query(body, boost)


def _can_rescore(body: Body, boost: Boost, exhaustive: bool) -> bool:
    if _pinning_queries(body.get("query")):
        return False
    if body.get("knn"):  # Its hits lie outside `query`, where only a rescore reaches.
        if len(as_list(body.get("sort"))) > 1 or "search_after" in body:
            raise InputError(
                'a top-level "knn" can be boosted only by a rescore, which allows no sort or search_after; '
                'drop those, or write it as a knn query inside "query"'
            )
        # Rescoring collapsed hits is an error before Elasticsearch 8.15.
        return bool(body.get("rescore") or not body.get("collapse"))
    if exhaustive:
        return False
    if body.get("rescore"):
        return True  # Ours must come last, or the user's own step could undo the boost.
    return (
        boost.form == "multiply"  # A rank_feature query skips weak matches by itself.
        and not any(body.get(key) for key in _NO_RESCORE)
        and ranks_matches(body.get("query"))
    )


def _add_rescore(holder: Body, boost: Boost) -> None:
    """Add the last rescore step of a body or of a `rescorer` retriever."""
    query, steps = _query_of(holder), as_list(holder.get("rescore"))
    if steps:
        # A wider window would collect hits that skip the user's steps, and overtake those that they lowered.
        # Elasticsearch also refuses a window wider than that of a learned ranker before it.
        limiting = [step for step in steps if "learning_to_rank" in step] or steps
        window = max(step.get("window_size", _DEFAULT_WINDOW) for step in limiting)
    else:
        window = max([boost.window, *(knn.get("k", 0) for knn in as_list(holder.get("knn")))])
    ours = _rescore(boost, query, window)
    holder["rescore"] = [*steps, ours] if steps else ours


def _rescore(boost: Boost, query: Clause | None, window: int) -> Clause:
    among = all_words_filter(query)
    return (boost if among else boost.gentle).rescore(among, window=window)


def _wrap_query(holder: Body, boost: Boost) -> None:
    """Boost every match of the query in a body or in a `standard` retriever."""
    holder["query"] = _wrapped(holder.get("query") or {"match_all": {}}, boost, holder.get("min_score"))


def _wrapped(query: Clause, boost: Boost, min_score: float | None) -> Clause:
    if pinning := _pinning_queries(query):
        for settings in pinning:
            settings["organic"] = _wrapped(settings["organic"], boost, min_score)
        return query
    if hybrid := query.get("hybrid"):  # OpenSearch wants it outermost.
        return {"hybrid": {**hybrid, "queries": [_wrapped(part, boost, None) for part in hybrid["queries"]]}}
    among = all_words_filter(query)
    if min_score is not None:
        # Applied before the boost, or the boost would let more documents in.
        if query.get("function_score", {}).get("min_score") != min_score:
            query = {"function_score": {"query": query, "min_score": min_score}}
    elif boost.form == "multiply" and scores_zero(query):
        query = {"constant_score": {"filter": query}}
    return (boost if among else boost.gentle).around(query, among)


def _pinning_queries(query: Clause | None) -> list[Body]:
    return [settings for kind, settings in scoring_queries(query) if kind in PINNING_QUERIES]


def _boosted_retriever(retriever: Body, boost: Boost, *, can_rescore: bool, least: int) -> Body:
    """Boost the tree where relevance is first scored or, failing that, by a `rescorer` retriever on top.

    That one needs Elasticsearch 8.18, and a window of at `least` its parent's window or the page's size.
    """
    kind, settings = next(iter(retriever.items()))
    window = max(least, settings.get("rank_window_size") or settings.get("k") or _DEFAULT_WINDOW)
    if kind in PINNING_QUERIES:
        child = _boosted_retriever(settings["retriever"], boost, can_rescore=can_rescore, least=window)
        return {kind: {**settings, "retriever": child}}
    if _boost_within(retriever, boost) or kind == "standard" or not can_rescore:
        return retriever
    return {"rescorer": {"retriever": retriever, "rescore": _rescore(boost, _query_of(settings), window)}}


def _boost_within(retriever: Body, boost: Boost) -> bool:
    """Boost in place, and say whether anything could be. A knn child keeps its own order."""
    kind, settings = next(iter(retriever.items()))
    if kind == "standard" and sorts_by_score(settings.get("sort")):
        _wrap_query(settings, boost)
        return True
    if kind == "rescorer":
        _add_rescore(settings, boost)
        return True
    if kind not in _FOLLOW_CHILDREN + PINNING_QUERIES:
        return False
    boosted = [_boost_within(child, boost) for child in _children(settings)]
    return any(boosted)


def _children(settings: Body) -> list[Body]:
    # A weighted child is wrapped in {"retriever": ..., "weight": ...}.
    children = as_list(settings.get("retrievers") or settings.get("retriever"))
    return [child.get("retriever", child) for child in children]


def _query_of(holder: Body) -> Clause | None:
    """The query of a body or a retriever, or else the first one in the retrievers below it."""
    if isinstance(holder.get("query"), Mapping):
        return cast(Clause, holder["query"])
    below = (_query_of(settings) for child in _children(holder) for settings in child.values())
    return next(filter(None, below), None)


def _protect_aggregations(body: Body, *, by_rescore: bool) -> None:
    """Keep the boost out of the aggregations, or refuse where that cannot be done.

    A wrapped query reaches all that read scores. A rescore reaches only `top_hits` in order of relevance,
    which an explicit sort shields from every step, the user's own included.
    """
    for name, kind, settings in aggregations_reading_scores(body):
        rescored = kind == "top_hits" and sorts_by_score_alone(settings.get("sort"))
        if not by_rescore or (rescored and body.get("rescore")):
            raise InputError(
                f'the aggregation "{name}" reads scores, which boosting this search would change; '
                "ask for it in a request of its own, or sort it by a field"
            )
        if rescored:
            settings.update(sort=["_score", "_doc"], track_scores=True)
