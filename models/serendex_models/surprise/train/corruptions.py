"""Made-up surprises and keyword stuffing, which stand in for labels."""

import numpy as np

from serendex_models.surprise.corpus import Corpus, Floats, Ints

# A guess at how sellers stuff titles.
_KEYWORD_RANGE, _SHARE_IN_FRONT, _STUFFED_PHRASES = (6, 14), 0.25, 10


def splice(first: Corpus, second: Corpus) -> Corpus:
    """The first half of each text, then the second half of the other's."""
    head = first.spans(first.offsets[:-1], (first.lengths + 1) // 2)
    return head.followed_by(
        second.spans(second.offsets[:-1] + second.lengths // 2, (second.lengths + 1) // 2)
    )


def swap(corpus: Corpus, weights: Floats, rng: np.random.Generator) -> Corpus:
    """Each text with one word replaced. `weights` gives each word's chances of leaving and of entering."""
    ids = corpus.ids.copy()
    ids[corpus.draw(weights, rng)] = _words(weights, len(corpus), rng)
    return Corpus(ids, corpus.offsets)


def stuff_words(corpus: Corpus, keywords: Floats, rng: np.random.Generator) -> Corpus:
    """Each text with about ten unrelated keywords before or after it."""
    counts = rng.integers(*_KEYWORD_RANGE, len(corpus))
    before = counts * (rng.random(len(corpus)) < _SHARE_IN_FRONT)
    head, tail = (
        Corpus.of_lengths(_words(keywords, int(n.sum()), rng), n) for n in (before, counts - before)
    )
    return head.followed_by(corpus, tail)


def stuff_phrases(corpus: Corpus, source: Corpus, rng: np.random.Generator) -> Corpus:
    """Each text followed by one or two words from each of ten other texts."""
    phrases = []
    for _ in range(_STUFFED_PHRASES):
        texts, lengths = rng.integers(len(source), size=len(corpus)), rng.integers(1, 3, len(corpus))
        phrases.append(source.spans(source.offsets[texts] + rng.integers(source.lengths[texts] - 1), lengths))
    return corpus.followed_by(*phrases)


def _words(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    return rng.choice(len(weights), count, p=weights / weights.sum(dtype=np.float64)).astype(np.int32)
