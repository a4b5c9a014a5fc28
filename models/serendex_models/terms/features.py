"""A text as a sparse vector: the default model's word features, and the paper's nouns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby, pairwise
from typing import Self

import numpy as np

from serendex_models.errors import InputError
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.plurals import singular
from serendex_models.terms.runtime import Floats, Ints
from serendex_models.terms.segmentation import has_japanese, japanese_pieces
from serendex_models.terms.words import stem, words
from serendex_models.text import is_unspaced

_MOST_FEATURES = 200_000
_LONGEST_WORD = 40
_LETTERS = "#"
# A word has several runs of letters and takes part in two pairs, which would outweigh the word itself.
_LETTERS_WEIGHT, _PAIR_WEIGHT = 0.5, 0.5
_TOP_OF_A_TERM, _MOST_TERMS = 30, 20
_CLAUSE_END = re.compile(r"[.,;:!?()\[\]\"…]")


class WordFeatures:
    """TF-IDF of unit length over stems, pairs of stems, and runs of letters, which survive a typo.

    Features are numbered from the commonest.
    """

    def __init__(self, names: Sequence[str], weights: Floats, stem: Callable[[str], str] = stem) -> None:
        self.numbers = {name: number for number, name in enumerate(names)}
        self.weights, self._stem = weights, stem
        self._of_word = lru_cache(50_000)(self._look_up)

    @classmethod
    def fit(cls, texts: Sequence[str], unlabelled: Sequence[str] = ()) -> Self:
        """Unlabelled text says how rare a feature is, and adds only those that it repeats."""
        counts = _count(texts)
        counts.update({name: n for name, n in _count(unlabelled).items() if n > 2 or name in counts})
        if not counts:
            raise InputError("the texts hold no words; check that the right column is named")
        # Stems are kept longest: a rare one may be all that tells two terms apart.
        kept = sorted(counts, key=lambda name: -counts[name] * (4 if _share(name) == 1 else 1))[
            :_MOST_FEATURES
        ]
        names = sorted(kept, key=lambda name: -counts[name])
        rarity = np.log((len(texts) + len(unlabelled) + 1) / np.array([counts[name] for name in names]))
        return cls(names, (rarity * [_share(name) for name in names]).astype(np.float32))

    def vector(self, text: str) -> tuple[Ints, Floats]:
        """The numbers of the text's features, and their values."""
        known = [self._of_word(word) for word in words(text)]
        counts = Counter(chain.from_iterable(numbers for _, numbers in known))
        pairs = (self.numbers.get(f"{first} {second}") for (first, _), (second, _) in pairwise(known))
        counts.update(number for number in pairs if number is not None)
        numbers = np.fromiter(counts, np.int64, len(counts))
        values = np.sqrt(np.fromiter(counts.values(), np.float32, len(counts))) * self.weights[numbers]
        return numbers, values / np.float32(max(float(values @ values) ** 0.5, 1e-6))

    def presence(self, text: str) -> tuple[Ints, Floats]:
        """The same for its whole words alone, function words aside, each with the value 1."""
        found = {
            self.numbers.get(self._stem(word), -1) for word in words(text) if word not in FUNCTION_WORDS
        } - {-1}
        return np.fromiter(found, np.int64, len(found)), np.ones(len(found), np.float32)

    def _look_up(self, word: str) -> tuple[str, tuple[int, ...]]:
        names = _features_of(word, self._stem)
        return self._stem(word), tuple(self.numbers[name] for name in names if name in self.numbers)


def _features_of(word: str, stem: Callable[[str], str]) -> Iterator[str]:
    if len(word) > _LONGEST_WORD:
        return
    yield stem(word)
    if is_unspaced(word):
        yield from (_LETTERS + character for character in word)
        return
    framed = f"<{word}>"
    for length in (3, 4):
        yield from (_LETTERS + framed[start : start + length] for start in range(len(framed) - length + 1))


def _count(texts: Iterable[str]) -> Counter[str]:
    """In how many texts each feature is found. Dictionaries, unlike sets, keep one order from run to run."""
    spell = lru_cache(200_000)(lambda word: tuple(_features_of(word, stem)))
    counts: Counter[str] = Counter()
    for text in texts:
        spelt = [names for word in words(text) if (names := spell(word))]
        pairs = (f"{first[0]} {second[0]}" for first, second in pairwise(spelt))
        counts.update(iter(dict.fromkeys(chain(*spelt, pairs))))
    return counts


def _share(name: str) -> float:
    return _LETTERS_WEIGHT if name.startswith(_LETTERS) else _PAIR_WEIGHT if " " in name else 1


class NounFeatures:
    """The paper's features (its section 2.3): a binary vector of the nouns that are typical of some term."""

    def __init__(self, names: Sequence[str], stem: Callable[[str], str] = singular) -> None:
        self._stem = stem
        self.numbers = {name: number for number, name in enumerate(names)}

    @classmethod
    def fit(cls, rows: Iterable[tuple[int, str]]) -> Self:
        """Each term's 30 commonest nouns, less those found under more than 20 terms."""
        by_term: dict[int, Counter[str]] = defaultdict(Counter)
        for term, text in rows:
            by_term[term].update(nouns(text))
        spread = Counter(noun for counts in by_term.values() for noun in counts)
        top = {noun for counts in by_term.values() for noun, _ in counts.most_common(_TOP_OF_A_TERM)}
        return cls(sorted(noun for noun in top if spread[noun] <= _MOST_TERMS))

    def vector(self, text: str) -> tuple[Ints, Floats]:
        numbers = sorted({self.numbers[noun] for noun in nouns(text, self._stem) if noun in self.numbers})
        return np.array(numbers, np.int64), np.ones(len(numbers), np.float32)


def nouns(text: str, stem: Callable[[str], str] = singular) -> Iterator[str]:
    """Japanese nouns come from morphological analysis, and adjacent ones are joined.

    English has no analyser here. Its nouns are the words that are not function words, adverbs in -ly or
    participles in -ed. Adjacent ones are joined in pairs and also kept apart, as spaces already part them.
    """
    if has_japanese(text):
        yield from (piece.casefold() for piece, is_noun in japanese_pieces(text) if is_noun)
        return
    for clause in _CLAUSE_END.split(text):
        for is_noun, run in groupby(words(clause), _may_be_noun):
            if is_noun:
                found = [stem(word) for word in run]
                yield from found
                yield from map(" ".join, pairwise(found))


def _may_be_noun(word: str) -> bool:
    inflected = len(word) > 5 and word.endswith(("ly", "ed"))
    return not (inflected or word in FUNCTION_WORDS or word.isdigit())
