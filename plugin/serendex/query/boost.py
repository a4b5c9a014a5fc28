"""`boost`: rewrite a search body so that surprising documents rise, in the cheapest valid form."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from serendex.query.bodies import Body, as_list, grades_matches, pin_aggregations, sorts_by_score
from serendex.query.lift import Lift
from serendex.query.retrievers import lift_retriever
from serendex_indexer.fields import PREFIX
from serendex_indexer.multiplier import STRENGTH, Form, window_for
from serendex_models.errors import InputError

Search = TypeVar("Search")

# Each of these is an error beside `rescore`, or pages by a cursor that a rescore would invalidate.
_NO_RESCORE = ("sort", "search_after", "collapse", "pit", "slice")


def boost(
    body: Search,
    *,
    strength: float = STRENGTH,
    form: Form = "multiply",
    exhaustive: bool = False,
    prefix: str = PREFIX,
) -> Search:
    """A new search body (a dict, or an `elasticsearch.dsl` search) in which surprising documents rank higher.

    By default each score is multiplied by `1 + strength × surprise`; a negative strength lifts the ordinary
    documents instead. The other forms add a `rank_feature` query's score, with `strength` as its boost.

    Where it can, the multiplier is applied to each shard's best hits only. `exhaustive` applies it to every
    match, which a scroll needs.
    """
    lift = Lift(strength, form, prefix)
    if isinstance(body, Mapping):
        return cast(Search, _boosted(body, lift, exhaustive))
    if not hasattr(body, "update_from_dict"):
        raise InputError(
            f'a search body is a dict such as {{"query": ...}} or a dsl Search, not {type(body).__name__}'
        )
    return cast(Search, _boosted_dsl(body, lift, exhaustive))


def _boosted_dsl(search: Any, lift: Lift, exhaustive: bool) -> Any:
    before = search.to_dict()
    after = _boosted(before, lift, exhaustive)
    clone = search.extra()
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    # The dsl lays its extras over everything else, and has no public way to drop one.
    for key in changed.keys() | (before.keys() - after.keys()):
        clone._extra.pop(key, None)
    return clone.update_from_dict(changed)


def _boosted(body: Mapping[str, Any], lift: Lift, exhaustive: bool) -> Body:
    try:
        return _rewritten(_plain_copy(body), lift, exhaustive)
    except (AttributeError, KeyError, StopIteration, TypeError) as error:
        raise InputError(
            f"the search body is malformed ({error!r}); send it unboosted, and the engine will say where"
        ) from error


def _plain_copy(value: Any) -> Any:
    """A deep copy, in which dsl objects such as `Q(...)` have become dicts, as in the clients."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(value, Mapping):
        return {key: _plain_copy(item) for key, item in value.items()}
    return [_plain_copy(item) for item in value] if isinstance(value, list | tuple) else value


def _rewritten(body: Body, lift: Lift, exhaustive: bool) -> Body:
    _check_shape(body)
    if lift.strength == 0 or body.get("size") == 0:
        return body
    if body.get("sort") and not sorts_by_score(body["sort"]):
        raise InputError(
            "this search is sorted by something other than relevance, so a boost would change nothing; "
            "put _score in the sort, or send it without boosting"
        )
    if list(body.get("retriever") or ()) == ["knn"]:
        _unwrap_knn(body)
    if body.get("retriever"):
        pin_aggregations(body, scores_change=True)
        body["retriever"] = lift_retriever(body["retriever"], lift)
    elif _can_rescore(body, lift, exhaustive):
        pin_aggregations(body, scores_change=False)
        _add_rescorer(body, lift)
    else:
        pin_aggregations(body, scores_change=True)
        lift.apply_to_query(body)
    return body


def _check_shape(body: Body) -> None:
    if not isinstance(body.get("query") or {}, Mapping):
        raise InputError('"query" must be an object such as {"match": {"title": "chips"}}')
    if clause := next((key for key in ("bool", "match", "match_all", "multi_match") if key in body), None):
        raise InputError(f'boost takes a whole search body; put the {clause} query inside {{"query": ...}}')
    if "rank" in body:
        raise InputError('a top-level "rank" cannot be boosted; write the same search with an rrf retriever')


def _unwrap_knn(body: Body) -> None:
    """A lone knn retriever is the top-level `knn` by another name, and that one can be rescored."""
    body["knn"] = body.pop("retriever")["knn"]
    if "min_score" in body["knn"]:
        body["min_score"] = body["knn"].pop("min_score")


def _can_rescore(body: Body, lift: Lift, exhaustive: bool) -> bool:
    if body.get("knn"):
        # Its hits lie outside `query`, where only a rescore reaches. Elasticsearch allows `collapse` here.
        if len(as_list(body.get("sort"))) > 1 or "search_after" in body:
            raise InputError(
                'a top-level "knn" can be boosted only by a rescore, which allows no sort or search_after; '
                'drop those, or write it as a knn query inside "query"'
            )
        return True
    if exhaustive or lift.keeps_order_of(body.get("query")):
        return False
    if body.get("rescore"):
        return True  # Last in line, or the user's own rescore could undo the boost.
    return (
        lift.form == "multiply"  # A rank_feature query skips weak matches by itself.
        and not any(body.get(key) for key in _NO_RESCORE)
        and grades_matches(body.get("query"))
    )


def _add_rescorer(body: Body, lift: Lift) -> None:
    theirs = as_list(body.get("rescore"))
    window = max([window_for(lift.strength), *(knn.get("k", 0) for knn in as_list(body.get("knn")))])
    # Elasticsearch refuses a window wider than that of a learned ranker before it.
    window = min(
        [window, *(step.get("window_size", window) for step in theirs if "learning_to_rank" in step)]
    )
    ours = lift.rescorer(window)
    body["rescore"] = [*theirs, ours] if theirs else ours
