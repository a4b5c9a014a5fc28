"""Finds the words and phrases that recur in a corpus, by counting runs of one to four words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from serendex_models.terms.reading.corpus import FIRST_WORD, GAPS, TokenisedTexts, count_documents
from serendex_models.terms.reading.tokens import join_keys
from serendex_models.terms.runtime import Flags, Ints
from serendex_models.terms.sources.lexicon import MIN_DOCUMENTS_OF_A_WORD, Lexicon

_LONGEST = 4
_CONNECTORS = frozenset(("and", "of", "on", "the", "in", "a", "n", "de", "&"))
_MOST_OF_A_LENGTH = 30_000


class Phrase(NamedTuple):
    key: str
    text: str
    words: tuple[int, ...]
    places: Ints
    """Where it starts among the corpus's tokens."""
    documents: int
    endings: float
    """The share of its occurrences that end a run of content words, as the name of a thing does."""
    cohesion: float
    """The normalised pointwise mutual information of its two halves, at its weakest cut."""


def find_phrases(corpus: TokenisedTexts, lexicon: Lexicon) -> Iterator[Phrase]:
    """Single words first. A longer phrase starts with a content word, or a letter as in "t-shirt"."""
    tokens = corpus.tokens
    content = lexicon.content & ~lexicon.damaged
    first = (content | lexicon.shown & corpus.where(lambda key: len(key) == 1 and key.isalpha()))[tokens]
    inside = first | corpus.where(_CONNECTORS.__contains__)[tokens]
    ends_a_run = ~np.roll(lexicon.content[tokens], -1)
    # For each length, how often the run of that length that starts at each place occurs.
    frequency = {1: np.bincount(tokens)[tokens]}
    places = np.flatnonzero(lexicon.shown[tokens] & (tokens >= FIRST_WORD))
    codes = tokens[places]
    for length in range(1, _LONGEST + 1):
        order = np.argsort(codes, kind="stable")
        places, runs = places[order], np.cumsum(np.diff(codes[order], prepend=-1) > 0) - 1
        if not len(places):
            return
        sizes = np.bincount(runs)
        starts = sizes.cumsum() - sizes
        documents = count_documents(runs, corpus.documents[places], len(sizes))
        frequency[length] = np.ones(len(tokens), np.int64)
        frequency[length][places] = sizes[runs]
        heads = places[starts]
        wanted = documents >= MIN_DOCUMENTS_OF_A_WORD
        if length > 1:
            hyphenated = np.bincount(runs, corpus.gaps[places + 1] == GAPS.index("-")) > sizes / 2
            wanted &= content[tokens[heads + length - 1]] & (content[tokens[heads]] | hyphenated)
        endings = np.bincount(runs, ends_a_run[places + length - 1]) / sizes
        cohesion = _cohesion(frequency, heads, length, len(tokens))
        gaps = _usual_gaps(corpus, places, runs, length)
        for run in _commonest(wanted, documents, None if length == 1 else _MOST_OF_A_LENGTH):
            words = tokens[heads[run] : heads[run] + length].tolist()
            yield Phrase(
                join_keys([corpus.keys[word] for word in words]),
                "".join(GAPS[gap] + corpus.forms[word] for gap, word in zip(gaps[run], words, strict=True)),
                tuple(words),
                places[starts[run] : starts[run] + sizes[run]],
                int(documents[run]),
                float(endings[run]),
                float(cohesion[run]),
            )
        longer = (documents[runs] >= MIN_DOCUMENTS_OF_A_WORD) & first[places] & inside[places + length]
        places = places[longer]
        codes = runs[longer] * len(corpus.keys) + tokens[places + length]


def _cohesion(frequency: dict[int, Ints], heads: Ints, length: int, total: int) -> np.ndarray:
    together = frequency[length][heads] / total
    cohesion = np.ones(len(heads))
    for cut in range(1, length):
        apart = (
            frequency[cut][heads] / total * np.maximum(frequency[length - cut][heads + cut] / total, together)
        )
        cohesion = np.minimum(cohesion, np.log(together / apart) / -np.log(together))
    return cohesion


def _usual_gaps(corpus: TokenisedTexts, places: Ints, runs: Ints, length: int) -> list[list[int]]:
    """For each run, the commonest gap before each of its words."""
    count = int(runs[-1]) + 1
    columns = [np.full(count, GAPS.index(""))]
    for offset in range(1, length):
        votes = np.bincount(runs * len(GAPS) + corpus.gaps[places + offset], minlength=count * len(GAPS))
        columns.append(votes.reshape(count, len(GAPS)).argmax(1))
    gaps: list[list[int]] = np.column_stack(columns).tolist()
    return gaps


def _commonest(wanted: Flags, documents: Ints, most: int | None) -> list[int]:
    runs = np.flatnonzero(wanted)
    chosen: list[int] = runs[np.argsort(-documents[runs], kind="stable")][:most].tolist()
    return chosen
