"""`discover`: the most surprising documents, spread across topics and free of near-duplicates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import hypot
from typing import TYPE_CHECKING

from serendex.query.bodies import Body, as_list
from serendex.query.duplicates import distinct
from serendex.query.results import Filter, Hit, Results, Source, count_each, fetch, paging, these_documents
from serendex.query.rewrite import check_terms
from serendex.query.similar import topics_of
from serendex.query.target import Fields, Target, locate
from serendex.query.understanding import exact_filter, understand
from serendex_indexer.cluster.connection import Client, Cluster
from serendex_indexer.cluster.reading import has_sequence_numbers
from serendex_indexer.fields import source_fields, text_matches, values_of
from serendex_indexer.multiplier import Clause, rescore_step
from serendex_models.errors import ClusterError, InputError

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

MAX_SIZE = 100
# The top twentieth of a catalogue. Just below it, about a quarter of the judged foods are real surprises.
MIN_SURPRISE = 0.95

# These were set by reading results on the demo's foods.
_POOL = 1000  # All picks come from this many of the most surprising documents.
_CANDIDATES_PER_PICK = 6  # Nearly always enough; the rest of the pool is read when they are too much alike.
_JITTER = 0.05  # How much surprise a seed may trade for variety.
_SAME_TOPICS = 0.9  # Cosine of two mixtures.
# Boilerplate is learnt from this many documents, whose scores are too low for copies of a pick.
_ORDINARY_SAMPLE = 100
_MAX_ORDINARY = 0.9


@dataclass(frozen=True)
class Discoveries(Results):
    """The results of `discover`. `total` counts the picks up to the end of this page.

    Attributes:
        more: Whether a higher `offset` gives more.
    """

    more: bool


def discover(
    client: Client,
    *,
    index: str | Target,
    fields: Fields = None,
    text: str = "",
    filter: Filter = None,
    size: int = 10,
    offset: int = 0,
    seed: int | None = None,
    source: Source = True,
    prefix: str | None = None,
    terms: "Suggester | None" = None,
) -> Discoveries:
    """Pick documents with a surprise of 0.95 or more that are unlike each other in topics and in text.

    A document whose text has changed since it was scored is skipped.

    Args:
        client: An Elasticsearch or OpenSearch client, a connection, or a URL.
        index: The index or alias to search.
        fields: The text fields to compare and return. By default, those that the installed model scores.
        text: Words that the documents must all hold.
        filter: A query, or a list of them, that the documents must match.
        size: How many to return, at most 100.
        offset: How many picks to skip.
        seed: Each seed gives another selection, the same one while the index is unchanged. With none, the
            most surprising come first.
        source: True for each hit's whole source, False for none, or a list of fields.
        prefix: The prefix of the surprise fields. By default, the installed one.
        terms: A terms model, with which `text` is understood as in `search`.

    Returns:
        A page of picks, which is short or empty where too few documents qualify.

    Raises:
        InputError: An option is out of range, or the index lacks one of the fields.
        ClusterError: The cluster refused the search, or answered only in part.
    """
    if not 1 <= size <= MAX_SIZE:
        raise InputError(f"`size` must be from 1 to {MAX_SIZE}; for more, call again with `offset`")
    paging(size, offset)
    cluster, target = locate(client, index, fields, prefix)
    filters = [{"range": {f"{target.prefix}.score": {"gte": MIN_SURPRISE}}}, *as_list(filter)]
    if text.strip():
        filters.append(_about(cluster, target, text, terms, filter))
    end = offset + size
    candidates = _candidates(cluster, target, filters, seed, first=end * _CANDIDATES_PER_PICK)
    current = (hit for hit in candidates if _score_is_current(hit, target))
    different = distinct(current, ordinary=lambda: _ordinary(cluster, target, filter))
    picks = list(islice(_spread(different, target.prefix), end + 1))
    more = len(picks) > end
    return Discoveries(
        len(picks[:end]), not more, _with_sources(cluster, target, picks[offset:end], source), more
    )


def _about(cluster: Cluster, target: Target, text: str, terms: "Suggester | None", filter: Filter) -> Clause:
    """The documents that `search` takes for what the text asks for."""
    matcher = target.matcher
    if not (terms and matcher.lexical):
        return matcher.all_words(text) if matcher.lexical else matcher.any_word(text)
    check_terms(terms)
    reading, count = terms.read(text), partial(count_each, cluster, target, filter=filter)
    [total] = count([exact := exact_filter(reading, matcher)])
    return exact if total else understand(reading, total, matcher, count).wanted(matcher)


def _candidates(
    cluster: Cluster, target: Target, filters: list[Clause], seed: int | None, *, first: int
) -> Iterator[Hit]:
    """The pool, best first. What lies beyond its `first` hits is read only on demand."""
    source = source_fields(target.installation) if target.installation else [f"{target.prefix}.topics"]
    first = min(first, _POOL)
    body = _pool(target, filters, seed, "_seq_no")
    try:
        hits = fetch(cluster, target, {**body, "size": first}, source).hits
    except ClusterError:
        if seed is None or has_sequence_numbers(cluster, target.index):
            raise
        body = _pool(target, filters, seed, f"{target.prefix}.score")
        hits = fetch(cluster, target, {**body, "size": first}, source).hits
    yield from hits
    if len(hits) == first < _POOL:
        yield from fetch(cluster, target, {**body, "from": first, "size": _POOL - first}, source).hits


def _ordinary(cluster: Cluster, target: Target, filter: Filter) -> list[Hit]:
    """A sample of unsurprising documents. It is taken by score, as index order may follow seller or date."""
    filters = [{"range": {f"{target.prefix}.score": {"lt": _MAX_ORDINARY}}}, *as_list(filter)]
    query = {"bool": {"should": [_by_surprise(target)], "filter": filters}}
    body = {"query": query, "size": _ORDINARY_SAMPLE, "track_total_hits": False}
    return fetch(cluster, target, body, source=False).hits


def _by_surprise(target: Target) -> Clause:
    if target.rank_features:
        return {"rank_feature": {"field": f"{target.prefix}.rank", "linear": {}}}
    return {"function_score": {"functions": [_exact_score(target)]}}


def _exact_score(target: Target) -> Clause:
    return {"field_value_factor": {"field": f"{target.prefix}.score", "missing": 0}}


def _pool(target: Target, filters: list[Clause], seed: int | None, random_by: str) -> Body:
    """The rank feature finds the top without visiting every match, and the rescore restores precision."""
    functions = [_exact_score(target)]
    if seed is not None:
        functions.append({"random_score": {"seed": seed % 2**31, "field": random_by}, "weight": _JITTER})
    exact = {"function_score": {"functions": functions, "score_mode": "sum"}}
    rescore = rescore_step(exact, window=_POOL, mode="total")
    rescore["query"]["query_weight"] = 0
    query = {"bool": {"must": [_by_surprise(target)], "filter": filters}}
    return {"query": query, "rescore": rescore, "track_total_hits": False}


def _score_is_current(hit: Hit, target: Target) -> bool:
    """True also where `_source` leaves out the digest or the text, so that nothing can be told."""
    installed = target.installation
    if not installed or not any(values_of(hit.source, f"{installed.prefix}.digest")):
        return True
    has_text = any(values_of(hit.source, field) for field in installed.fields)
    return not has_text or text_matches(hit.source, installed)


def _spread(hits: Iterable[Hit], prefix: str) -> Iterator[Hit]:
    """The hits in rounds. One with the topics of an earlier hit of its round waits for the next round.

    The order of the first picks does not depend on how many are taken, so pages fit together.
    """
    rounds: list[list[tuple[Hit, dict[str, float]]]] = [[]]
    for hit in hits:
        topics = _unit_length(topics_of(hit.source, prefix))
        free = next(
            picks for picks in rounds if all(_cosine(topics, other) < _SAME_TOPICS for _, other in picks)
        )
        free.append((hit, topics))
        if rounds[-1]:
            rounds.append([])
        if free is rounds[0]:
            yield hit
    yield from (hit for picks in rounds[1:] for hit, _ in picks)


def _unit_length(topics: dict[str, float]) -> dict[str, float]:
    length = hypot(*topics.values())
    return {topic: weight / length for topic, weight in topics.items()}


def _cosine(first: dict[str, float], second: dict[str, float]) -> float:
    return sum(first[topic] * second[topic] for topic in first.keys() & second.keys())


def _with_sources(cluster: Cluster, target: Target, hits: list[Hit], source: Source) -> list[Hit]:
    """The hits with the source that the caller asked for, which is too large to read for every candidate."""
    sources = {}
    if source and hits:
        found = fetch(cluster, target, {"query": these_documents(hits), "size": len(hits)}, source)
        sources = {(hit.index, hit.id): hit.source for hit in found.hits}
    return [replace(hit, source=sources.get((hit.index, hit.id), {})) for hit in hits]
