"""`search`: a boosted full-text search in one call, which a terms model rescues when it finds too little."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from more_itertools import interleave_longest, unique_everseen

from serendex.query.results import Filter, Results, Source, fetch, fetch_all, filtered, paging
from serendex.query.target import Fields, Target, locate
from serendex_indexer.cluster import reading
from serendex_indexer.cluster.connection import Client, Cluster
from serendex_indexer.matching import any_of
from serendex_indexer.multiplier import STRENGTH, Boost, Clause
from serendex_models.errors import InputError

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

# A text with fewer hits than this may be a misspelling that a few documents share. It is corrected only if
# the correction finds this many times more. Both are judgement, not measured.
_FEW_HITS = 3
_CORRECTION_FACTOR = 20
# Chosen on the descriptions in benchmarks/ranking/products.csv.
_PREDICTED_TERMS = 10
_SEARCHED_TERMS = 5
# A text of this many words is a sentence rather than keywords, and wants at least a page of hits.
_SENTENCE_WORDS = 7
_PAGE = 10


@dataclass(frozen=True)
class Rescue:
    """What was searched for in place of the text.

    Attributes:
        kind: "spelling" for the corrected text, "terms" for the terms that the text describes.
        terms: The corrected text, or the terms with the likeliest first. Each finds documents.
    """

    kind: Literal["spelling", "terms"]
    terms: tuple[str, ...]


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
    if terms is not None and found.total < _FEW_HITS and (rescued := _rescued(run, text, terms, found.total)):
        return rescued
    if not found.total:
        return run.any_word(text, some_have_all=False)
    return run.any_word(text) if partial or run.matched_by_chance(text, found.total) else found


def count(
    client: Client, texts: Sequence[str], *, index: str | Target, fields: Fields = None, filter: Filter = None
) -> list[int]:
    """For each text, how many documents hold all its words: the `total` of its search. It is one request."""
    if isinstance(texts, str):
        raise InputError("`texts` must be a list of texts, not one string")
    if not texts:
        return []
    cluster, target = locate(client, index, fields, None)
    # A search for each is faster than one aggregation, as the engine caches each count by itself.
    bodies = [_counting(filtered(target.matcher.all_words(text), filter)) for text in texts]
    return [found.total for found in fetch_all(cluster, target, bodies, source=False)]


def _counting(query: Clause) -> dict[str, Any]:
    return {"query": query, "size": 0, "track_total_hits": True}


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
        # All hits tie, so the boost is the whole ranking and no rescore window would do.
        query = filtered({"match_all": {}}, self.filter)
        return self._fetch({"query": self.boost.around(query) if self.boost.strength else query})

    def all_words(self, text: str, rescue: Rescue | None = None) -> Matches:
        return self._fetch(self._body(self.target.matcher.all_words(text)), rescue=rescue)

    def any_word(self, text: str, *, some_have_all: bool = True) -> Matches:
        matcher = self.target.matcher
        query = matcher.all_words_first(text) if some_have_all else matcher.any_word(text)
        boost = self.boost if matcher.lexical else self.boost.gentle
        body = self._body(query, boost, among=matcher.all_words(text) if matcher.lexical else None)
        return self._fetch(body, all_words=False)

    def predicted(self, confidences: Mapping[str, float]) -> Matches:
        """The likeliest terms take turns, so that the first hits show each of the model's guesses.

        Within one term, a document that also holds other likely terms comes first.
        """
        each = {term: self.target.matcher.all_words(term) for term in confidences}
        related = [{"bool": {"must": [each[term]], "boost": confidences[term] ** 0.5}} for term in each]
        terms, start = list(each)[:_SEARCHED_TERMS], self.page["from"]
        end = start + self.page["size"]
        bodies = [
            {**self._body({"bool": {"must": related[at], "should": related}}), "size": end}
            for at in range(len(terms))
        ]
        union = filtered(any_of([each[term] for term in terms]), self.filter)
        bodies.append(_counting(union))
        *found, whole = fetch_all(self.cluster, self.target, bodies, self.source)
        turns = interleave_longest(*(results.hits for results in found))
        hits = list(unique_everseen(turns, key=lambda hit: (hit.index, hit.id)))[start:end]
        return Matches(whole.total, whole.exact, hits, True, Rescue("terms", tuple(terms)))

    def matched_by_chance(self, text: str, hits: int) -> bool:
        """Whether the text is a sentence whose words a few documents hold, but none as a phrase."""
        if hits >= _PAGE or len(text.split()) < _SENTENCE_WORDS:
            return False
        phrase = filtered(self.target.matcher.phrase(text), self.filter)
        return not reading.count(self.cluster, self.target.index, phrase)

    def count(self, texts: Sequence[str]) -> list[int]:
        return count(self.cluster, texts, index=self.target, filter=self.filter)

    def _body(self, query: Clause, boost: Boost | None = None, among: Clause | None = None) -> dict[str, Any]:
        rescore = {"rescore": (boost or self.boost).rescore(among)} if self.boost.strength else {}
        return {"query": filtered(query, self.filter), **rescore}

    def _fetch(
        self, body: dict[str, Any], *, all_words: bool = True, rescue: Rescue | None = None
    ) -> Matches:
        # An exact total equals `count`. For any of the words it would cost a visit to every match.
        exact = {"track_total_hits": True} if all_words else {}
        found = fetch(self.cluster, self.target, {**body, **self.page, **exact}, self.source)
        return Matches(found.total, found.exact, found.hits, all_words, rescue)


def _rescued(run: _Search, text: str, model: "Suggester", own_hits: int) -> Matches | None:
    """The results for the corrected text or else, if the text finds nothing, for the terms it describes."""
    if correction := model.correct(text):
        found = run.all_words(correction.term, Rescue("spelling", (correction.term,)))
        if found.total > _CORRECTION_FACTOR * own_hits:
            return found
    if own_hits:
        return None
    likely = model.predict(text, top=_PREDICTED_TERMS)
    counts = run.count([guess.term for guess in likely])
    confidences = {guess.term: guess.confidence for guess, hits in zip(likely, counts, strict=True) if hits}
    return run.predicted(confidences) if confidences else None
