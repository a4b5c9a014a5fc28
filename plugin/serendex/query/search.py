"""`search`: run a text or the user's own body, with a few surprises placed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from serendex.query.bodies import searched_fields
from serendex.query.placement import Placed, place, plain_body
from serendex.query.results import (
    Filter,
    Source,
    count_each,
    fetch_all,
    filtered,
    paging,
    these_documents,
    with_source,
)
from serendex.query.rewrite import check_terms, rewrite
from serendex.query.target import Fields, Target, field_names, locate
from serendex.query.understanding import Rescue, Understood, exact_filter, ranked, understand
from serendex.query.widening import searched_terms
from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.fields import PREFIX
from serendex_indexer.matching import Matcher, any_of
from serendex_indexer.multiplier import STRENGTH, Clause
from serendex_models.errors import InputError
from serendex_models.terms.reading.result import Reading

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

_PAGE = 10  # Where fewer documents have all the words, the near ones follow.
_EXACT = "all_words"  # The name of a clause.
# One is far above the score of any hit, and the other puts even that under the score of an exact one.
_TERM_LEAD, _NEAR_WEIGHT = 2_000, 0.0001


@dataclass(frozen=True)
class Matches(Placed):
    """The results of `search`.

    Attributes:
        all_words: Whether every hit holds all the words. The others are `near`. False for a `body`.
        rescue: What found the hits, where the text's own words could not.
        with_all_words: How many documents hold all the words, after a spelling rescue the corrected ones.
        missing: The words that no document holds.
        did_you_mean: A correction that finds more, of words that some document holds as typed.
    """

    all_words: bool
    rescue: Rescue | None = None
    with_all_words: int = 0
    missing: tuple[str, ...] = ()
    did_you_mean: str | None = None


def search(
    client: Client,
    text: str | None = None,
    *,
    body: Any = None,
    index: str | Target,
    fields: Fields = None,
    strength: float = STRENGTH,
    shelf: bool = False,
    size: int | None = None,
    offset: int | None = None,
    filter: Filter = None,
    source: Source | None = None,
    prefix: str | None = None,
    terms: "Suggester | None" = None,
    partial: bool | None = None,
) -> Matches:
    """Search for a text, or run your own body, with a few surprises placed among the first ten hits.

    A text finds the documents that hold all its words. If those are under ten, the near ones follow.

    Args:
        client: An Elasticsearch or OpenSearch client, a connection, or a URL.
        text: Words, never query syntax. Blank text matches everything.
        body: In place of `text`, a search body or an `elasticsearch.dsl` search. It takes one request.
        index: The index or alias to search.
        fields: The text fields; `title^2` weighs one. By default, those that the installed model scores
            or, for a `body`, those that its query names.
        strength: The default places up to three surprises, and a higher one more. 0 is the plain search, and
            below 0 the ordinary hits come first.
        shelf: Leave the hits as the plain search has them, and return the surprises as `surprises`.
        size: How many hits to return. By default, the body's `size` or 10.
        offset: How many hits to skip. By default, the body's `from` or 0.
        filter: A query, or a list of them, that the hits of a `text` must also match.
        source: True for each hit's whole source (the default), False for none, or a list of fields.
        prefix: The prefix of the surprise fields. By default, the installed one or, for a `body`, "surprise".
        terms: A terms model, which adds other spellings, corrections and the terms that the text describes.
        partial: True always lists the near hits, and False only where no document holds all the words.

    Returns:
        A page of hits, and what was searched for.

    Raises:
        InputError: An option is out of range, or the index lacks one of the fields.
        ClusterError: The cluster refused the search, or answered only in part.
    """
    if (text is None) == (body is None) or isinstance(text, Mapping):
        raise InputError("give either `text`, the words to search for, or `body`, your own search body")
    page = {key: value for key, value in {"from": offset, "size": size}.items() if value is not None}
    options = page if source is None else with_source(page, source)
    if terms is not None:
        check_terms(terms)
    if text is None:
        if filter or partial is not None:
            raise InputError("`filter` and `partial` go with `text`; a `body` has its own query")
        body = plain_body(body, prefix or PREFIX) | options
        target = index if isinstance(index, Target) else _target_of(body, index, fields, prefix or PREFIX)
        body = rewrite(body, terms) if terms else body
        placed = place(connect(client), target, body, strength=strength, shelf=shelf)
        return Matches(**vars(placed), all_words=False)
    options |= paging(_PAGE if size is None else size, offset or 0)
    cluster, target = locate(client, index, fields, prefix)
    run = _Search(cluster, target, strength, shelf, options, filter)
    if not text.strip():
        placed = run.place({"match_all": {}}, track_total_hits=True)
        return Matches(**vars(placed), all_words=True, with_all_words=placed.total)
    if target.matcher.semantic:  # Such a field finds its hits by meaning, whichever words they hold.
        among = target.matcher.all_words(text) if target.matcher.lexical else None
        return Matches(**vars(run.place(target.matcher.all_words_first(text), among)), all_words=False)
    return run.words(text, terms, partial)


def _target_of(body: Mapping[str, Any], index: str, fields: Fields, prefix: str) -> Target:
    """A body says what it searches, so no request is spent on the mapping."""
    names = tuple(field_names(fields) if fields else searched_fields(body.get("query")))
    return Target(index, names, prefix, None, Matcher(names))


@dataclass(frozen=True)
class _Search:
    """One call's settings, and the queries that it may run."""

    cluster: Cluster
    target: Target
    strength: float
    shelf: bool
    options: dict[str, Any]
    filter: Filter

    def words(self, text: str, terms: "Suggester | None", partial: bool | None) -> Matches:
        matcher = self.target.matcher
        reading = terms.read(text) if terms else Reading.of(text)

        def query(reading: Reading) -> Clause:
            return ranked(reading, matcher) if terms else matcher.any_word(text)

        def only(exact: Clause, reading: Reading) -> Placed:
            return self.place(filtered(query(reading), exact), exact, track_total_hits=True)

        def is_enough(total: int) -> bool:
            return not partial and total >= (_PAGE if partial is None else 1)

        placed = only(exact_filter(reading, matcher), replace(reading, corrections=(), terms=(), described=0))
        if is_enough(placed.total) and not reading.likely():
            return Matches(**vars(placed), all_words=True, with_all_words=placed.total)
        found = understand(reading, placed.total, matcher, self.count)
        if not is_enough(found.total):
            placed = self._with_near(query(found.reading), found)
        elif found.rescue:
            placed = only(found.exact, found.reading)
        return Matches(
            **vars(placed),
            all_words=0 < placed.total == found.total,
            rescue=found.rescue,
            with_all_words=found.total,
            missing=found.missing,
            did_you_mean=found.did_you_mean,
        )

    def count(self, queries: Sequence[Clause]) -> list[int]:
        return count_each(self.cluster, self.target, queries, self.filter)

    def place(self, query: Clause, among: Clause | None = None, **options: Any) -> Placed:
        body = {"query": filtered(query, self.filter), **self.options, **options}
        return place(self.cluster, self.target, body, strength=self.strength, among=among, shelf=self.shelf)

    def _with_near(self, query: Clause, found: Understood) -> Placed:
        """The exact hits, then the best hit of each described term so that one page shows all the guesses."""
        matcher = self.target.matcher
        of_terms = [
            {"query": filtered(filtered(query, matcher.all_words(one.term)), self.filter), "size": 1}
            for one in searched_terms(found.reading)
        ]
        best = fetch_all(self.cluster, self.target, of_terms, source=False) if of_terms else []
        added = [
            {"constant_score": {"filter": these_documents(own.hits), "boost": _TERM_LEAD / rank}}
            for rank, own in enumerate(best, 1)
            if own.hits
        ]
        added.append({"constant_score": {"filter": found.exact, "boost": 0, "_name": _EXACT}})
        query = {"bool": {"must": [query], "should": [any_of(added)]}}
        if found.total:
            near = {"bool": {"must_not": [found.exact]}}
            query = {"boosting": {"positive": query, "negative": near, "negative_boost": _NEAR_WEIGHT}}
        placed = self.place(query, found.wanted(matcher))
        raw = placed.reply["hits"]["hits"]
        hits = [
            replace(hit, near=_EXACT not in own.get("matched_queries", ()))
            for hit, own in zip(placed.hits, raw, strict=True)
        ]
        return replace(placed, hits=hits)
