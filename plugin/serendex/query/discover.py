"""`discover`: the most surprising documents, spread across topics and free of near-duplicates."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot
from typing import Any

from serendex.query.bodies import as_list
from serendex.query.results import Filter, Hit, Results, Source, fetch, field_names
from serendex.query.similar import topics_of
from serendex_indexer.cluster.connection import Client, connect
from serendex_indexer.fields import PREFIX
from serendex_indexer.multiplier import rescorer
from serendex_models.errors import InputError

MAX_SIZE = 100

_POOL = 1000  # The most surprising documents of each shard, from which all picks come.
_CANDIDATES_PER_PICK = 6
_JITTER = 0.05  # How much surprise a seed may trade for variety.
_REPEAT_COST = 0.25  # How much surprise it is worth to avoid the topics of an earlier pick.
_SAME_TOPICS = 0.9  # Cosine of two mixtures.
_SAME_TEXT = 0.5  # Jaccard index of two texts' letter triples, which suits unspaced scripts too.
_COMPARED_CHARACTERS = 500


@dataclass
class _Candidate:
    hit: Hit
    topics: dict[str, float]
    overlap: float = 0

    @cached_property
    def triples(self) -> set[str]:
        text = unicodedata.normalize("NFKC", self.hit.text[:_COMPARED_CHARACTERS]).casefold()
        # Digits are left out: sizes and model numbers are what tells one listing of a product from the next.
        words = [f" {word} " for word in re.findall(r"[^\W\d_]+", text)]
        return {word[start : start + 3] for word in words for start in range(len(word) - 2)}

    def repeats(self, other: "_Candidate") -> bool:
        return len(self.triples & other.triples) > _SAME_TEXT * len(self.triples | other.triples)


def discover(
    client: Client,
    *,
    index: str,
    fields: str | Sequence[str],
    filter: Filter = None,
    size: int = 10,
    seed: int | None = None,
    source: Source = True,
    prefix: str = PREFIX,
) -> Results:
    """Surprising documents under `filter`, unlike each other in topics and in the text of `fields`.

    With no seed they are the most surprising. Each seed draws another selection from near the top, the same
    one for as long as the index is unchanged.
    """
    if not 1 <= size <= MAX_SIZE:
        raise InputError(f"size must be from 1 to {MAX_SIZE}; for more, call again with other seeds")
    cluster, names, body = connect(client), field_names(fields), _pool(filter, seed, prefix)
    # A few candidates are nearly always enough; the whole pool is read when they are too much alike.
    for count in (size * _CANDIDATES_PER_PICK, _POOL):
        pool = fetch(
            cluster, index, {**body, "size": count}, fields=names, source=[f"{prefix}.topics"], prefix=prefix
        )
        picks = _spread([_Candidate(hit, _unit(topics_of(hit.source, prefix))) for hit in pool.hits], size)
        if len(pool.hits) < count or sum(pick.overlap < _SAME_TOPICS for pick in picks) == size:
            break
    hits = [replace(pick.hit, source={}) for pick in picks]
    if source and hits:
        chosen = {"query": _these(hits), "size": len(hits)}
        whole = fetch(cluster, index, chosen, fields=names, source=source, prefix=prefix)
        sources = {(hit.index, hit.id): hit.source for hit in whole.hits}
        hits = [replace(hit, source=sources.get((hit.index, hit.id), {})) for hit in hits]
    return Results(len(hits), True, hits)


def _pool(filter: Filter, seed: int | None, prefix: str) -> dict[str, Any]:
    """The rank feature finds the top without visiting every match; the rescore restores precision."""
    top = {"rank_feature": {"field": f"{prefix}.rank", "linear": {}}}
    functions: list[dict[str, Any]] = [{"field_value_factor": {"field": f"{prefix}.score", "missing": 0}}]
    if seed is not None:
        functions.append({"random_score": {"seed": seed % 2**31, "field": "_seq_no"}, "weight": _JITTER})
    rescore = rescorer(
        {"function_score": {"functions": functions, "score_mode": "sum"}}, window=_POOL, mode="total"
    )
    rescore["query"]["query_weight"] = 0
    query = {"bool": {"must": [top], "filter": as_list(filter)}}
    return {"query": query, "rescore": rescore, "track_total_hits": False}


def _spread(candidates: list[_Candidate], size: int) -> list[_Candidate]:
    """Maximal marginal relevance: take the best, mark down what resembles it, and go on."""
    picks: list[_Candidate] = []
    while candidates and len(picks) < size:
        candidates.sort(key=lambda candidate: candidate.hit.score - _REPEAT_COST * candidate.overlap)
        while candidates and any(candidates[-1].repeats(pick) for pick in picks):
            candidates.pop()
        if candidates:
            picks.append(best := candidates.pop())
            for other in candidates:
                shared = best.topics.keys() & other.topics.keys()
                other.overlap = max(
                    other.overlap, sum(best.topics[key] * other.topics[key] for key in shared)
                )
    return picks


def _unit(topics: dict[str, float]) -> dict[str, float]:
    length = hypot(*topics.values())
    return {topic: weight / length for topic, weight in topics.items()}


def _these(hits: list[Hit]) -> dict[str, Any]:
    """Ids repeat across the indices behind an alias."""
    ids: dict[str, list[str]] = {}
    for hit in hits:
        ids.setdefault(hit.index, []).append(hit.id)
    each = [
        {"bool": {"filter": [{"term": {"_index": name}}, {"ids": {"values": ids[name]}}]}} for name in ids
    ]
    return {"bool": {"should": each}}
