"""Near-duplicates among hits. Text that ordinary documents have too, such as a delivery note, makes none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from serendex.query.results import Hit

_SAME_TEXT = 0.5  # Jaccard index of two texts' letter trigrams, which suits unspaced scripts too.
_COMPARED_CHARACTERS = 500
_READ_CHARACTERS = 5000  # Boilerplate can come before a document's own text.
# From each word on, 20 characters and the rest of the last word: more than unrelated texts often share.
_PHRASE = re.compile(r"(?<!\S)(?=(\S.{19}\S*))")


def distinct(hits: Iterable[Hit], *, ordinary: Callable[[], list[Hit]]) -> Iterator[Hit]:
    """The hits that do not nearly repeat an earlier one, both as a whole and in each field's own text.

    `ordinary` gives the documents to learn boilerplate from. It is called only if two hits look alike.
    """
    bits: dict[str, int] = {}

    def trigrams(text: str) -> int:
        """As a bit mask, since every pair is compared."""
        words = [f" {word} " for word in text[:_COMPARED_CHARACTERS].split()]
        found = {word[start : start + 3] for word in words for start in range(len(word) - 2)}
        return sum(1 << bits.setdefault(trigram, len(bits)) for trigram in found)

    @cache
    def boilerplate() -> set[str]:
        texts = [_words(text) for hit in ordinary() for text in hit.texts.values()]
        counts = Counter(phrase for text in texts for phrase in set(_PHRASE.findall(text)))
        return {phrase for phrase, count in counts.items() if count > 1}

    @cache
    def own(text: str) -> int:
        return trigrams(" ".join(_without(boilerplate(), _words(text)).split()))

    def repeats(one: dict[str, str], other: dict[str, str]) -> bool:
        for field, text in one.items():
            if field in other and not _alike(own(text), own(other[field])):
                return False
        return True

    kept: list[tuple[int, dict[str, str]]] = []
    for hit in hits:
        whole = trigrams(_words(hit.text[:_COMPARED_CHARACTERS]))
        if not any(_alike(whole, other) and repeats(hit.texts, texts) for other, texts in kept if other):
            kept.append((whole, hit.texts))
            yield hit


def _alike(one: int, other: int) -> bool:
    return one == other or (one & other).bit_count() > _SAME_TEXT * (one | other).bit_count()


def _words(text: str) -> str:
    """Without digits: sizes and model numbers are what tells one listing of a product from the next."""
    text = unicodedata.normalize("NFKC", text[:_READ_CHARACTERS]).casefold()
    return " ".join(re.findall(r"[^\W\d_]+", text))


def _without(phrases: set[str], text: str) -> str:
    kept, end = [], 0
    for found in _PHRASE.finditer(text):
        if found[1] in phrases:
            kept.append(text[end : found.start()])
            end = found.end(1)
    return " ".join([*kept, text[end:]])
