"""`search`: a boosted full-text search in one call, which a terms model rescues when it finds too little."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from more_itertools import unique_everseen

from serendex.query.rescue import FEW_HITS, SENTENCE_WORDS, Prediction, Rescue, corrected, predicted
from serendex.query.results import Filter, Results, Source, fetch, fetch_all, filtered, paging
from serendex.query.target import Fields, Target, locate
from serendex_indexer.cluster import reading
from serendex_indexer.cluster.connection import Client, Cluster
from serendex_indexer.matching import any_of
from serendex_indexer.multiplier import STRENGTH, Boost, Clause
from serendex_models.errors import InputError
from serendex_models.sampling import refuse_lone_string

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

_PAGE = 10  # A sentence should find at least this many documents.


@dataclass(frozen=True)
class Matches(Results):
    """The results of `search`.

    Attributes:
        all_words: Whether every hit holds all the words of what was searched for.
        rescue: What was searched for in place of the text, or None if the text itself was.
    """

    all_words: bool
    rescue: Rescue | None = None


def search(
    client: Client,
    text: str,
    *,
    index: str | Target,
    fields: Fields = None,
    strength: float = STRENGTH,
    size: int = 10,
    offset: int = 0,
    filter: Filter = None,
    source: Source = True,
    prefix: str | None = None,
    terms: "Suggester | None" = None,
    partial: bool = False,
) -> Matches:
    """Find the documents that hold all the words of a text, with the surprising ones lifted.

    If there are none, `terms` rescues the search. Failing that, the hits hold some of the words.

    Args:
        client: An Elasticsearch or OpenSearch client, a connection, or a URL.
        text: Words, never query syntax. Blank text matches everything.
        index: The index or alias to search.
        fields: The text fields; `title^2` weighs one. By default, those that the installed model scores.
        strength: As in `boost`. 0 is the plain search.
        size: How many hits to return.
        offset: How many hits to skip.
        filter: A query, or a list of them, that the hits must also match.
        source: True for each hit's whole source, False for none, or a list of fields.
        prefix: The prefix of the surprise fields. By default, the installed one.
        terms: A terms model, to correct the spelling or predict the terms that the text describes.
        partial: Also list the documents that hold only some of the words, after those that hold all.

    Returns:
        A page of hits, and what was searched for.

    Raises:
        InputError: An option is out of range, or the index lacks one of the fields.
        ClusterError: The cluster refused the search, or answered only in part.
    """
    page = paging(size, offset)
    if terms is not None and not hasattr(terms, "predict"):
        raise InputError("`terms` must be a terms model; open its folder with Suggester.load")
    cluster, target = locate(client, index, fields, prefix)
    run = _Search(cluster, target, Boost(strength, target.prefix), page, filter, source)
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


@dataclass(frozen=True)
class _Search:
    """One call's settings, and the queries that it may run."""

    cluster: Cluster
    target: Target
    boost: Boost
    page: dict[str, int]
    filter: Filter
    source: Source

    def everything(self) -> Matches:
        return self._fetch(self._body({"match_all": {}}))

    def all_words(self, text: str, rescue: Rescue | None = None) -> Matches:
        return self._fetch(self._body(self.target.matcher.all_words(text)), rescue=rescue)

    def any_word(self, text: str, *, some_have_all: bool = True) -> Matches:
        matcher = self.target.matcher
        query = matcher.all_words_first(text) if some_have_all else matcher.any_word(text)
        boost = self.boost if matcher.lexical else self.boost.gentle
        # Most of an index can hold one of the words, so only the best hits are boosted.
        among = matcher.all_words(text) if matcher.lexical else None
        rescore = {"rescore": boost.rescore(among)} if boost.strength else {}
        return self._fetch({"query": filtered(query, self.filter), **rescore}, all_words=False)

    def any_term(self, prediction: Prediction) -> Matches:
        """The documents of the likeliest terms, ranked by all the predicted terms that they hold.

        Each term's best hit comes right after the first, so that one page shows all the model's guesses.
        """
        terms, weights = prediction
        each = {term: self.target.matcher.all_words(term) for term in weights}
        evidence = [{"bool": {"must": [each[term]], "boost": weights[term]}} for term in each]

        def body(among: Sequence[str], size: int) -> dict[str, Any]:
            query = {"bool": {"should": evidence, "filter": [any_of([each[term] for term in among])]}}
            return {**self._body(query), "size": size}

        start, end = self.page["from"], self.page["from"] + self.page["size"]
        bodies = [{**body(terms, end), "track_total_hits": True}, *(body([term], 1) for term in terms)]
        found, *by_term = fetch_all(self.cluster, self.target, bodies, self.source)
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

    def _body(self, query: Clause) -> dict[str, Any]:
        """Boosts every match. Titles tie by the hundred, and a rescore window would hold arbitrary ones."""
        query = filtered(query, self.filter)
        return {"query": self.boost.around(query) if self.boost.strength else query}

    def _fetch(
        self, body: dict[str, Any], *, all_words: bool = True, rescue: Rescue | None = None
    ) -> Matches:
        # An exact total equals `count`. For any of the words it would cost a visit to every match.
        exact = {"track_total_hits": True} if all_words else {}
        found = fetch(self.cluster, self.target, {**body, **self.page, **exact}, self.source)
        return Matches(found.total, found.exact, found.hits, all_words, rescue)
