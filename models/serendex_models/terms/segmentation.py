"""Cuts Japanese and Chinese, which have no spaces, into words."""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from serendex_models.japanese import new_tagger

_KANA = re.compile("[\u3041-\u30fa]")
_HAN = re.compile("[\u4e00-\u9fff]")
# Chinese catalogues quote the odd Japanese name, and Japanese ones have some titles without kana.
_LEAST_JAPANESE_SHARE = 0.2
# The first letters of jieba's tags for particles, prepositions, conjunctions, adverbs, pronouns and the like.
_CHINESE_FUNCTION_TAGS = "upcdrye"
_taggers = threading.local()  # a tagger reuses its memory, so threads cannot share one


class Segmenter:
    """Cuts runs of kana and Han in the language of `texts`, and notes which of the words name nothing."""

    def __init__(self, texts: Sequence[str]) -> None:
        unspaced = [
            text for text in texts if not text.isascii() and (has_japanese(text) or _HAN.search(text))
        ]
        japanese = sum(map(has_japanese, unspaced)) > _LEAST_JAPANESE_SHARE * len(unspaced)
        self._pieces = japanese_pieces if japanese else _chinese_pieces
        self._votes: Counter[str] = Counter()

    def __call__(self, run: str) -> Iterator[str]:
        for word, is_content in self._pieces(run):
            self._votes[word] += 1 if is_content else -1
            yield word

    def function_words(self) -> set[str]:
        return {word for word, votes in self._votes.items() if votes < 0}


def has_japanese(text: str) -> bool:
    return _KANA.search(text) is not None


def japanese_pieces(text: str) -> Iterator[tuple[str, bool]]:
    """The text in order, as runs of adjacent nouns (True) and what lies between them (False)."""
    if not hasattr(_taggers, "tagger"):
        _taggers.tagger = new_tagger("finding nouns in Japanese")
    tagged = [
        (word.white_space + word.surface, _is_noun(word)) for word in _taggers.tagger(text.replace("\0", " "))
    ]
    for is_noun, run in groupby(tagged, lambda pair: pair[1]):
        yield "".join(surface for surface, _ in run).strip(), is_noun


def _chinese_pieces(text: str) -> Iterator[tuple[str, bool]]:
    import rjieba

    return ((word, tag[0] not in _CHINESE_FUNCTION_TAGS) for word, tag in rjieba.tag(text))


def _is_noun(word: Any) -> bool:
    """General, proper and verbal nouns, and their suffixes. The analyser calls unknown signs nouns too."""
    kind, detail, _ = word.feature_raw.split(",", 2)
    named = (kind == "名詞" and detail in ("普通名詞", "固有名詞")) or (kind, detail) == ("接尾辞", "名詞的")
    return bool(named and word.surface[0].isalnum())
