"""Keep a search's best hits where they are, and give a few places among the first ten to surprises.

One multi-search fetches the plain hits and a pool of surprising matches. The choice among those depends only
on the plain top ten and the pool, never on `from` or `size`, so every page is a slice of one list.
"""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from more_itertools import peekable

from serendex.query.bodies import Body, all_words_filter, as_list, ranks_matches, sorts_by_score_first
from serendex.query.boost import boost
from serendex.query.duplicates import distinct
from serendex.query.results import (
    MAX_RESULTS,
    Hit,
    Results,
    paging,
    read_hit,
    read_total,
    search_all,
    with_hit_fields,
)
from serendex.query.target import Target
from serendex_indexer.cluster.connection import Cluster, serialise
from serendex_indexer.multiplier import STRENGTH, THRESHOLD, Boost, Clause
from serendex_models.errors import InputError

RawHit = dict[str, Any]

HEAD = 10  # Surprises are placed among this many hits, and judged by them.

# These were chosen on the foods and on hardware.train; benchmarks/ranking/placement.py measures them.
_MIN_SURPRISE = 0.99  # At the default strength. A higher one accepts less, down to the boost's THRESHOLD.
_MIN_LIKENESS = 0.7  # The cosine of a hit's topic mixture and the sum of the plain top ten's.
_LIKENESS_WEIGHT = 0.1  # The best of a broad query hardly differ in surprise, so likeness decides among them.
_MIN_RELEVANCE = 0.5  # As a share of the score of the hit whose place a surprise takes.
_POOL = 20

_WORD = re.compile(r"\w+")

# These describe the whole result, so only the search for the page itself has them.
_OF_THE_RESULT = ("aggs", "aggregations", "suggest", "profile", "from", "size", "search_after")
# These only add to what each hit returns.
_OF_EACH_HIT = ("highlight", "fields", "docvalue_fields", "script_fields", "stored_fields", "explain")


@dataclass(frozen=True)
class Placed(Results):
    """A page of hits, of which a few may be lifted.

    Attributes:
        surprises: The surprises for a shelf, if one was asked for.
        reply: The engine's reply, with this page as its hits. A lifted one has `"_lifted": true`.
    """

    surprises: list[Hit] = field(default_factory=list, kw_only=True)
    reply: dict[str, Any] = field(default_factory=dict, kw_only=True, repr=False, compare=False)

    @property
    def aggregations(self) -> dict[str, Any]:
        """The results of the body's aggregations, by name."""
        return dict(self.reply.get("aggregations", {}))


def plain_body(body: Any, prefix: str) -> Body:
    """A checked copy of a user's body or dsl search, without any boost in it."""
    plain: Body = boost(body.to_dict() if hasattr(body, "to_dict") else body, strength=0, prefix=prefix)
    return plain


def place(
    cluster: Cluster,
    target: Target,
    body: Mapping[str, Any],
    *,
    strength: float = STRENGTH,
    among: Clause | None = None,
    shelf: bool = False,
) -> Placed:
    """Run a search body in one request. The surprises are placed on its page, or kept apart for a `shelf`.

    Only documents that match the filter `among` are lifted; by default, those with all the query's words.
    A `strength` of 0 is the plain search, and one below 0 is `boost`'s.
    """
    Boost(strength, target.prefix)  # Checks the range.
    body = boost(dict(body), strength=strength, prefix=target.prefix) if strength < 0 else dict(body)
    body = with_hit_fields(target, body | paging(body.get("size", 10), body.get("from", 0)))
    if strength <= 0 or not (shelf or (body["size"] and sorts_by_score_first(body.get("sort")))):
        return _placed(target, *_send(cluster, target, body))
    if "retriever" in body or "hybrid" in (body.get("query") or ()):
        raise InputError(
            "a retriever or a hybrid query ranks within a window of its own, so no hit can be fetched from "
            "outside it; use boost for this body"
        )
    run = _with_shelf if shelf else _after_cursor if body.get("search_after") else _with_lifted
    return run(cluster, target, body, strength, among)


def _with_lifted(
    cluster: Cluster, target: Target, body: Body, strength: float, among: Clause | None
) -> Placed:
    start, end, places = body["from"], body["from"] + body["size"], _places(strength)
    pool = _pool(body, target, strength, among)
    # Each lifted hit can push one plain hit from an earlier page onto this one.
    skipped = start - len(places)
    if skipped <= HEAD:
        page = _with_topics(body, target) | {"from": 0, "size": max(end, HEAD)}
        reply, found = _send(cluster, target, page, pool)
        plain = head = _hits(reply)
    else:
        # Scores tie too often to tell whether a lifted hit came from an earlier page, so those are listed.
        page = body | {"from": skipped, "size": end - skipped}
        reply, found, first, earlier = _send(
            cluster, target, page, pool, _head(body, target, HEAD), _ids_only(body, skipped)
        )
        plain, head = _hits(earlier) + _hits(reply), _hits(first)
    finds = _choose(body, target, head[:HEAD], _hits(found), places)
    hits = _except(plain, finds.values(), body)
    for position, hit in finds.items():
        if position <= len(hits):
            # A cursor taken from a lifted hit must go on from the plain hit before it.
            cursor = {"sort": hits[position - 1]["sort"]} if body.get("sort") else {}
            hits.insert(position, hit | cursor)
    return _placed(target, _with_hits(reply, hits[start:end]))


def _after_cursor(
    cluster: Cluster, target: Target, body: Body, strength: float, among: Clause | None
) -> Placed:
    """A page after the first, which leaves out the hits that the first one lifted."""
    if body["size"] < HEAD:
        raise InputError(
            f"with search_after, pages need {HEAD} or more hits, so that the first has all the lifted ones; "
            'raise "size", or page with "from"'
        )
    places = _places(strength)
    page = body | {"size": min(body["size"] + len(places), MAX_RESULTS)}
    reply, first, found = _send(
        cluster, target, page, _head(body, target, HEAD), _pool(body, target, strength, among)
    )
    finds = _choose(body, target, _hits(first), _hits(found), places)
    return _placed(target, _with_hits(reply, _except(_hits(reply), finds.values(), body)[: body["size"]]))


def _with_shelf(
    cluster: Cluster, target: Target, body: Body, strength: float, among: Clause | None
) -> Placed:
    """The shelf is the same on every page and under any sort. It repeats no hit of the most relevant page."""
    ranked = body if sorts_by_score_first(body.get("sort")) else _without(body, "sort")
    head, pool = _head(ranked, target, max(body["size"], HEAD)), _pool(ranked, target, strength, among)
    reply, first, found = _send(cluster, target, body, head, pool)
    finds = _choose(body, target, _hits(first), _hits(found), _places(strength))
    return _placed(target, reply, list(finds.values()))


def _places(strength: float) -> list[int]:
    """Positions from 0, evenly spread, and never the first. The default strength gives 3, 6 and 9."""
    count = min(math.ceil(HEAD * strength / (strength + 0.5)), HEAD - 1)
    return [round((HEAD - 1) * (number + 1) / count) for number in range(count)]


def _pool(body: Body, target: Target, strength: float, among: Clause | None) -> Body:
    """A search for the surprising matches, each returned and scored just as the body would."""
    score = f"{target.prefix}.score"
    lowest = max(1 - (1 - _MIN_SURPRISE) * max(strength / STRENGTH, 1), THRESHOLD)
    filters = [{"range": {score: {"gte": lowest}}}, *as_list(among or all_words_filter(body.get("query")))]
    pool = _with_topics(_without(body, *_OF_THE_RESULT), target) | {"size": _POOL, "track_total_hits": False}
    query = body.get("query") or {"match_all": {}}
    if "knn" in body:  # Its hits lie outside `query`, and a filter inside it would find other neighbours.
        return pool | {"post_filter": {"bool": {"filter": [*filters, *as_list(body.get("post_filter"))]}}}
    pool["query"] = {"bool": {"must": [query], "filter": filters}}
    if body.get("rescore"):  # It allows no sort, so the pool has the most relevant of the surprising matches.
        return pool
    return pool | {"sort": [{score: {"order": "desc", "unmapped_type": "float"}}], "track_scores": True}


def _head(body: Body, target: Target, size: int) -> Body:
    return _with_topics(with_hit_fields(target, _ids_only(body, size)), target)


def _ids_only(body: Body, size: int) -> Body:
    bare = _without(body, *_OF_THE_RESULT, *_OF_EACH_HIT)
    if collapse := bare.get("collapse"):
        bare["collapse"] = _without(collapse, "inner_hits")
    return bare | {"size": size, "_source": False, "track_total_hits": False}


def _with_topics(body: Body, target: Target) -> Body:
    # The wildcard is for an index that has mapped each topic as a number of its own.
    names = [f"{target.prefix}.{name}" for name in ("model", "topics", "topics.*")]
    return body | {"fields": [*body["fields"], *names], "track_scores": True}


def _choose(
    body: Body, target: Target, head: Sequence[RawHit], pool: Sequence[RawHit], places: Sequence[int]
) -> dict[int, RawHit]:
    """For each place, the best surprise that is relevant enough and repeats no other hit, if there is one."""
    if len(head) < HEAD:
        return {}
    top = head[:HEAD]
    least = [_MIN_RELEVANCE * hit["_score"] for hit in top]
    new = [hit for hit in _except(pool, head, body) if hit["_score"] >= least[-1]]
    candidates = peekable(_unlike(target, top, _best_first(body, target, top, new)) if new else ())
    finds: dict[int, RawHit] = {}
    for position in places:
        # A hit that scores far above the rest, such as a pinned one, keeps its place.
        if candidates and candidates.peek()["_score"] >= least[position - len(finds)]:
            finds[position] = _without(next(candidates), "sort") | {"_lifted": True}
    return finds


def _best_first(body: Body, target: Target, head: Sequence[RawHit], pool: Sequence[RawHit]) -> list[RawHit]:
    """The hits of the pool that are the kind of thing that the plain top hits are."""
    kind: dict[Hashable, float] = defaultdict(float)
    for hit in head:
        for topic, weight in _mixture(hit, target.prefix).items():
            kind[topic] += weight
    # Where all hits tie, the first are arbitrary and say nothing about what was asked for.
    has_kind = "knn" in body or ranks_matches(body.get("query"))
    rated = []
    for hit in pool:
        likeness = _cosine(_mixture(hit, target.prefix), kind) if has_kind else 1
        if likeness >= _MIN_LIKENESS:
            value = hit["fields"][f"{target.prefix}.score"][0] + _LIKENESS_WEIGHT * likeness
            rated.append(((-value, -hit["_score"], hit["_index"], hit["_id"]), hit))
    return [hit for _, hit in sorted(rated, key=itemgetter(0))]


def _mixture(hit: RawHit, prefix: str) -> dict[Hashable, float]:
    """A hit's topics, adding up to 1. Each is named with its model, as two models share no topic."""
    fields, start = hit.get("fields", {}), f"{prefix}.topics."
    weights = {
        name.removeprefix(start): values[0] for name, values in fields.items() if name.startswith(start)
    }
    for stored in fields.get(f"{prefix}.topics", ()):
        weights |= stored
    model, total = tuple(fields.get(f"{prefix}.model", ())), sum(filter(None, weights.values()))
    return {(model, topic): weight / total for topic, weight in weights.items() if weight}


def _cosine(first: Mapping[Hashable, float], second: Mapping[Hashable, float]) -> float:
    product = sum(weight * second.get(topic, 0) for topic, weight in first.items())
    return product and product / math.hypot(*first.values()) / math.hypot(*second.values())


def _unlike(target: Target, head: Sequence[RawHit], candidates: Sequence[RawHit]) -> Iterator[RawHit]:
    """The candidates that nearly repeat neither a top hit nor each other."""
    hits = [read_hit(hit, target) for hit in (*head, *candidates)]
    # The query's own words are in every hit, and would make all short titles look alike.
    counts = Counter(word for hit in hits[:HEAD] for word in set(_WORD.findall(hit.text.casefold())))

    def own(text: str) -> str:
        return " ".join(word for word in _WORD.findall(text.casefold()) if counts[word] <= HEAD / 2)

    hits = [replace(hit, texts={name: own(text) for name, text in hit.texts.items()}) for hit in hits]
    raw = {(hit["_index"], hit["_id"]): hit for hit in candidates}
    kept = distinct(hits, ordinary=lambda: hits[:HEAD])
    return (raw[hit.index, hit.id] for hit in kept if (hit.index, hit.id) in raw)


def _identity(hit: RawHit, body: Body) -> Hashable:
    """What may be listed only once: a document or, under `collapse`, its group."""
    if collapse := body.get("collapse"):
        return tuple(hit.get("fields", {}).get(collapse["field"], ())[:1])
    return hit["_index"], hit["_id"]


def _except(hits: Iterable[RawHit], others: Iterable[RawHit], body: Body) -> list[RawHit]:
    taken = {_identity(hit, body) for hit in others}
    return [hit for hit in hits if _identity(hit, body) not in taken]


def _send(cluster: Cluster, target: Target, *bodies: Body) -> list[Any]:
    # Replicas order tied hits differently, so all pages of one query go to the same copies.
    preference = f"serendex-{zlib.crc32(serialise(bodies[0].get('query') or {}))}"
    return search_all(cluster, target.index, bodies, preference=preference)


def _placed(target: Target, reply: dict[str, Any], shelf: Sequence[RawHit] = ()) -> Placed:
    hits, surprises = ([read_hit(hit, target) for hit in some] for some in (_hits(reply), shelf))
    return Placed(*read_total(reply), hits, surprises=surprises, reply=reply)


def _hits(reply: Mapping[str, Any]) -> list[RawHit]:
    return list(reply["hits"]["hits"])


def _with_hits(reply: dict[str, Any], hits: list[RawHit]) -> dict[str, Any]:
    return reply | {"hits": reply["hits"] | {"hits": hits}}


def _without(body: Body, *keys: str) -> Body:
    return {key: value for key, value in body.items() if key not in keys}
