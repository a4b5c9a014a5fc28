"""What to search for in place of a text that finds too little: its correction, or the terms it describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggester

Count = Callable[[Sequence[str]], list[int]]

# A text with fewer hits than this may be a misspelling that a few documents share. It is corrected only if
# the model is this sure and the correction finds this many times more. Less sure corrections of the demo's
# rare words were mostly wrong ("eight" to "light").
FEW_HITS = 3
_SURE_CORRECTION = 0.95
_CORRECTION_FACTOR = 20

# A text of this many words is a sentence rather than keywords.
SENTENCE_WORDS = 7

# Chosen on the descriptions in benchmarks/ranking/products.csv, and on titles' words with a random one added.
_PREDICTED_TERMS = 10
_SEARCHED_TERMS = 5
_LEAST_CONFIDENCE_SHARE = 0.03  # Of the likeliest term's confidence.
_SHORTER_CONFIDENCES = (0.3, 0.15)  # For the two most specific texts that lack one of the words.


@dataclass(frozen=True)
class Rescue:
    """What was searched for in place of the text.

    Attributes:
        kind: "spelling" for the corrected text, "terms" for the terms that the text describes.
        terms: The corrected text, or the terms with the likeliest first. Each finds documents.
    """

    kind: Literal["spelling", "terms"]
    terms: tuple[str, ...]


class Prediction(NamedTuple):
    terms: tuple[str, ...]
    """The terms to search for, likeliest first."""
    weights: dict[str, float]
    """For the scores of those, and of less likely terms that only help to rank the hits."""


def corrected(model: "Suggester", text: str, own_hits: int, count: Count) -> str | None:
    """The text with its spelling corrected, if that finds far more than the text's `own_hits`."""
    correction = model.correct(text)
    if not correction or (own_hits and correction.confidence < _SURE_CORRECTION):
        return None
    return correction.term if count([correction.term])[0] > _CORRECTION_FACTOR * own_hits else None


def predicted(model: "Suggester", text: str, count: Count) -> Prediction | None:
    """The terms that the text describes and that find documents."""
    guesses = {guess.term: guess.confidence for guess in model.predict(text, top=_PREDICTED_TERMS)}
    if not guesses:
        return None
    # The text may be no description, but keywords with one too many: "vegan bacon ice cream".
    shorter = _without_one_word(text)
    hits = dict(zip([*guesses, *shorter], count([*guesses, *shorter]), strict=True))
    confidences = {term: confidence for term, confidence in guesses.items() if hits[term]}
    if not confidences:
        return None
    most_specific = sorted((each for each in shorter if hits[each]), key=hits.__getitem__)
    for each, confidence in zip(most_specific, _SHORTER_CONFIDENCES, strict=False):
        confidences[each] = confidences.get(each, 0) + confidence
    likeliest = sorted(confidences, key=confidences.__getitem__, reverse=True)[:_SEARCHED_TERMS]
    least = _LEAST_CONFIDENCE_SHARE * confidences[likeliest[0]]
    # The square root lets two fair guesses outweigh one good one. A score is a sum over the term's words,
    # so without the division a long term would win however unlikely it is.
    weights = {term: sqrt(confidence) / len(term.split()) for term, confidence in confidences.items()}
    return Prediction(tuple(term for term in likeliest if confidences[term] >= least), weights)


def _without_one_word(text: str) -> list[str]:
    words = text.split()
    if not 1 < len(words) < SENTENCE_WORDS:
        return []
    return list(dict.fromkeys(" ".join(words[:at] + words[at + 1 :]) for at in range(len(words))))
