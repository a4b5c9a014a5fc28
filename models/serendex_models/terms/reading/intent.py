"""Whether a text is a description or keywords, and whether a description is about the catalogue."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from serendex_models.terms.english import FUNCTION_WORDS, PERSONAL_WORDS
from serendex_models.terms.reading.index import CONTEXT_WORDS, WORD_SIGNALS, WordIndex
from serendex_models.terms.reading.language import Language
from serendex_models.terms.reading.weights import table

# The weights are fitted on titles. These limits were chosen on half of the Cranfield queries.
_WORDS_OF_A_TITLE, _WORDS_OF_KEYWORDS, _WORDS_FOUND = 25, 3, 2.5

Signals = dict[str, float]


def searches_prose(keys: Sequence[str], index: WordIndex) -> bool:
    """Whether these content words are a sentence, and long texts hold several of them together.

    The plain ranking suits such a search. A long text has many words in passing, so their number says little.
    """
    if index.words_of_a_line <= _WORDS_OF_A_TITLE or len(keys) <= _WORDS_OF_KEYWORDS:
        return False
    lemmas = tuple(map(index.lemma, keys[:CONTEXT_WORDS]))
    return index.coverage(lemmas) * len(lemmas) >= _WORDS_FOUND


def wording(keys: Sequence[str], index: WordIndex, language: Language) -> Signals:
    """How the words of a text compare with the language and with the documents."""
    content = [key for key in keys if key not in FUNCTION_WORDS] or keys
    lemmas = [index.lemma(key) for key in content]
    pairs = [index.pairs(*pair) > 0 for pair in pairwise(map(index.lemma, keys))]
    own = dict(zip(WORD_SIGNALS, index.word_signals[lemmas].T, strict=True))
    return {
        "words": math.log(len(keys)),
        "function_words": math.log1p(len(keys) - len(content)),
        "personal_words": math.log1p(sum(key in PERSONAL_WORDS for key in keys)),
        "has_number": any(character.isdigit() for key in keys for character in key),
        "has_name": bool(language.valid) and not all(map(language.in_dictionary, content)),
        "absent_share": lemmas.count(0) / len(lemmas),
        "rarity": float(np.mean(index.rarity(lemmas)) / math.log(index.size + 2)),
        "coverage": index.coverage(tuple(lemmas[:CONTEXT_WORDS])),
        "in_documents": math.log1p(index.count(keys)),
        "adjacent_share": float(np.mean(pairs or [True])),
        "starts_a_line": float(own["starts_a_line"].max()),
    }


def chance(name: str, signals: Mapping[str, float]) -> float:
    """A logistic regression, with the weights of one table."""
    weights = table(name)
    score = weights["bias"] + sum(weights.get(signal, 0) * value for signal, value in signals.items())
    return 0.5 + 0.5 * math.tanh(score / 2)
