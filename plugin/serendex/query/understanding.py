"""Decides what a text searches for, when few documents hold all its words or it may be misspelt.

A model proposes alternatives, and the index decides: a word that finds a document is never replaced, and an
alternative that finds none is never named.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from serendex.query.widening import searched_terms, spellings, widened
from serendex_indexer.matching import Matcher, any_of
from serendex_indexer.multiplier import Clause
from serendex_models.terms.reading.result import Reading

Count = Callable[[Sequence[Clause]], list[int]]
"""How many of the documents that the caller may see match each query."""


@dataclass(frozen=True)
class Rescue:
    """What found the documents, where the text's own words could not.

    Attributes:
        kind: "spelling" for the corrected text, "terms" for the terms that the text describes.
        terms: The corrected text, or the terms with the likeliest first. Each finds documents.
    """

    kind: Literal["spelling", "terms"]
    terms: tuple[str, ...]


@dataclass(frozen=True)
class Understood:
    reading: Reading
    """Without the alternatives that find nothing."""
    exact: Clause
    """The documents with all the words, after a spelling rescue the corrected ones."""
    total: int
    """How many those are."""
    missing: tuple[str, ...] = ()
    rescue: Rescue | None = None
    did_you_mean: str | None = None

    def wanted(self, matcher: Matcher) -> Clause:
        """The documents that are what was asked for."""
        terms = self.rescue.terms if self.rescue and self.rescue.kind == "terms" else ()
        return with_all_words(terms, matcher) if terms else self.exact


def ranked(reading: Reading, matcher: Matcher) -> Clause:
    """The documents with any of the words."""
    return widened(reading, matcher.any_word(reading.typed), matcher.any_word, matcher)


def with_all_words(texts: Sequence[str], matcher: Matcher) -> Clause:
    return any_of([matcher.all_words(text) for text in texts])


def exact_filter(reading: Reading, matcher: Matcher) -> Clause:
    """The documents with all the words, in any spelling that means the same."""
    return with_all_words(
        [reading.typed, *(text for text in reading.spelt() if not reading.is_typed(text))], matcher
    )


def understand(reading: Reading, total: int, matcher: Matcher, count: Count) -> Understood:
    """`total` documents match `exact_filter`. It takes one request, and another to try a correction."""
    alternatives = list({one.text: 0 for one in reading.corrections} | {one.term: 0 for one in reading.terms})
    words = () if total else reading.words
    own = [any_of([matcher.holding(each) for each in spellings(reading, word)]) for word in words]
    counts = count([*own, *map(matcher.all_words, alternatives)])
    missing = [word for word, found in zip(words, counts, strict=False) if not found]
    reading = reading.keeping(dict(zip(alternatives, map(bool, counts[len(own) :]), strict=True)).__getitem__)

    likely = reading.likely()
    needed = [one for one in likely if any(map(one.overlaps, missing))]
    exact, rescue, hint = exact_filter(reading, matcher), None, None
    if likely:
        tried = [with_all_words(reading.spelt(some), matcher) for some in (needed, likely)]
        with_needed, with_likely = count(tried)
        if needed:
            exact, total, rescue = tried[0], with_needed, Rescue("spelling", (reading.written(needed),))
        hint = reading.written(likely) if with_likely > total else None
    if not total and (terms := searched_terms(reading)):
        rescue = Rescue("terms", tuple(one.term for one in terms))
    return Understood(
        reading, exact, total, tuple(dict.fromkeys(word.text for word in missing)), rescue, hint
    )
