"""Japanese nouns, by morphological analysis."""

import re
import threading
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from serendex_models.japanese import new_tagger

_KANA = re.compile("[\u3041-\u30fa]")
_taggers = threading.local()  # a tagger reuses its memory, so threads cannot share one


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


def _is_noun(word: Any) -> bool:
    """General, proper and verbal nouns, and their suffixes. The analyser calls unknown signs nouns too."""
    kind, detail, _ = word.feature_raw.split(",", 2)
    named = (kind == "名詞" and detail in ("普通名詞", "固有名詞")) or (kind, detail) == ("接尾辞", "名詞的")
    return bool(named and word.surface[0].isalnum())
