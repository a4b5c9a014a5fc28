"""`search`: run a text or the user's own body with a few surprises placed. A terms model rescues a text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from more_itertools import unique_everseen

from serendex.query.bodies import searched_fields
from serendex.query.placement import Placed, place, plain_body
from serendex.query.rescue import FEW_HITS, SENTENCE_WORDS, Prediction, Rescue, corrected, predicted
from serendex.query.results import Filter, Source, fetch_all, filtered, paging, with_source
from serendex.query.target import Fields, Target, field_names, locate
from serendex_indexer.cluster import reading
from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.fields import PREFIX
from serendex_indexer.matching import Matcher, any_of
from serendex_indexer.multiplier import STRENGTH, Clause
from serendex_models.errors import InputError
from serendex_models.sampling import refuse_lone_string

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

_PAGE = 10  # A sentence should find at least this many documents.


@dataclass(frozen=True)
class Matches(Placed):
    """The results of `search`.

    Attributes:
        all_words: Whether every hit holds all the words of what was searched for. False for a `body`.
        rescue: What was searched for in place of the text, or None if the text itself was.
    """

    all_words: bool
    rescue: Rescue | None = None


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
    partial: bool = False,
) -> Matches:
    """Search for a text, or run your own body, with a few surprises placed among the first ten hits.

    A text finds the documents that hold all its words. If there are none, `terms` rescues the search.
    Failing that, the hits hold some of the words.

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
        terms: A terms model, to correct the spelling or predict the terms that the text describes.
        partial: Also list the documents that hold only some of the words, after those that hold all.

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
    if terms is not None and not hasattr(terms, "predict"):
        raise InputError("`terms` must be a terms model; open its folder with Suggester.load")
    if text is None:
        if filter or partial or terms:
            raise InputError("`filter`, `partial` and `terms` go with `text`; a `body` has its own query")
        body = plain_body(body, prefix or PREFIX) | options
        target = index if isinstance(index, Target) else _target_of(body, index, fields, prefix or PREFIX)
        placed = place(connect(client), target, body, strength=strength, shelf=shelf)
        return Matches(**vars(placed), all_words=False)
    options |= paging(_PAGE if size is None else size, offset or 0)
    cluster, target = locate(client, index, fields, prefix)
    run = _Search(cluster, target, strength, shelf, options, filter)
    if not text.strip():
        return run.everything()
    if target.matcher.semantic:  # Such a field finds its hits by meaning, whichever words they hold.
        return run.any_word(text)
    found = run.all_words(text)
    if terms is not None and found.total < FEW_HITS:
        if correction := corrected(terms, text, found.total, run.count):
            return run.all_words(correction, Rescue("spelling", (correction,)))
        if not found.total and (prediction := predicted(terms, text, run.count)):
            return run.any_term(prediction)
    if not found.total:
        return run.any_word(text, some_have_all=False)
    return run.any_word(text) if partial or run.matched_by_chance(text, found.total) else found


def count(
    client: Client, texts: Sequence[str], *, index: str | Target, fields: Fields = None, filter: Filter = None
) -> list[int]:
    """For each text, how many documents hold all its words: the `total` of its search. It is one request."""
    refuse_lone_string(texts, "texts")
    if not texts:
        return []
    cluster, target = locate(client, index, fields, None)
    # A search for each is faster than one aggregation, as the engine caches each count by itself.
    queries = [filtered(target.matcher.all_words(text), filter) for text in texts]
    bodies = [{"query": query, "size": 0, "track_total_hits": True} for query in queries]
    return [found.total for found in fetch_all(cluster, target, bodies, source=False)]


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

    def everything(self) -> Matches:
        return self._place({"match_all": {}})

    def all_words(self, text: str, rescue: Rescue | None = None) -> Matches:
        return self._place(self.target.matcher.all_words(text), rescue=rescue)

    def any_word(self, text: str, *, some_have_all: bool = True) -> Matches:
        matcher = self.target.matcher
        query = matcher.all_words_first(text) if some_have_all else matcher.any_word(text)
        among = matcher.all_words(text) if matcher.lexical else None
        return self._place(query, among, all_words=False)

    def any_term(self, prediction: Prediction) -> Matches:
        """The documents of the likeliest terms, ranked by all the predicted terms that they hold.

        Each term's best hit comes right after the first, so that one page shows all the model's guesses.
        """
        terms, weights = prediction
        each = {term: self.target.matcher.all_words(term) for term in weights}
        evidence = [{"bool": {"must": [each[term]], "boost": weights[term]}} for term in each]

        def body(among: Sequence[str], size: int) -> dict[str, Any]:
            query = {"bool": {"should": evidence, "filter": [any_of([each[term] for term in among])]}}
            return {"query": filtered(query, self.filter), "size": size}

        start, end = self.options["from"], self.options["from"] + self.options["size"]
        bodies = [{**body(terms, end), "track_total_hits": True}, *(body([term], 1) for term in terms)]
        found, *by_term = fetch_all(self.cluster, self.target, bodies, self.options.get("_source", True))
        order = [*found.hits[:1], *(hit for best in by_term for hit in best.hits), *found.hits]
        hits = list(unique_everseen(order, key=lambda hit: (hit.index, hit.id)))[start:end]
        return Matches(found.total, found.exact, hits, True, Rescue("terms", terms))

    def matched_by_chance(self, text: str, hits: int) -> bool:
        """Whether the text is a sentence whose words a few documents hold, but none as a phrase."""
        if hits >= _PAGE or len(text.split()) < SENTENCE_WORDS:
            return False
        phrase = filtered(self.target.matcher.phrase(text), self.filter)
        return not reading.count(self.cluster, self.target.index, phrase)

    def count(self, texts: Sequence[str]) -> list[int]:
        return count(self.cluster, texts, index=self.target, filter=self.filter)

    def _place(
        self,
        query: Clause,
        among: Clause | None = None,
        *,
        all_words: bool = True,
        rescue: Rescue | None = None,
    ) -> Matches:
        # An exact total equals `count`. For any of the words it would cost a visit to every match.
        exact = {"track_total_hits": True} if all_words else {}
        body = {"query": filtered(query, self.filter), **self.options, **exact}
        placed = place(self.cluster, self.target, body, strength=self.strength, among=among, shelf=self.shelf)
        return Matches(**vars(placed), all_words=all_words, rescue=rescue)
