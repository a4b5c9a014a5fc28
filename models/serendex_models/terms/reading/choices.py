"""What one typed word may stand for, and the chance of each: a softmax over weighted signals."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.index import (
    CONTEXT_SIGNALS,
    CONTEXT_WORDS,
    WORD_SIGNALS,
    Context,
    WordIndex,
)
from serendex_models.terms.reading.language import Language
from serendex_models.terms.reading.near import TYPO_SIGNALS, is_spelt, typo_signals
from serendex_models.terms.reading.weights import weights
from serendex_models.terms.runtime import Floats, Ints

Kind = Literal["kept", "completed", "inside", "respelt", "split", "joined"]
Stage = Literal["finished", "first_word", "later_word"]
"""A word that is over, or the one being typed. Each stage has its own weights."""

_KIND_SIGNALS = (
    *("kept", "completed", "inside", "respelt", "respelt_start", "split", "joined"),
    *("kept_letters", "kept_absent", "kept_in_dictionary", "kept_known", "kept_strange", "kept_unchecked"),
    *(
        "kept_unheard_of",
        "kept_common",
        "in_dictionary",
        "known",
        "letter_for_space",
        "letters_added",
        "form_share",
        "repeated",
    ),
    *(
        "halves_adjacent",
        "halves_never_adjacent",
        "whole_count",
        "shorter_half",
        "joined_count",
        "parts_adjacent",
        "part_absent",
        "joined_start",
    ),
)
_SHARED = (*WORD_SIGNALS, *CONTEXT_SIGNALS)
SIGNALS = (*_SHARED, *TYPO_SIGNALS, *_KIND_SIGNALS)
_COLUMN = {name: place for place, name in enumerate(SIGNALS)}
_TYPOS = slice(len(_SHARED), len(_SHARED) + len(TYPO_SIGNALS))

_NO_ROWS = np.zeros((0, len(_SHARED)), np.float32)

# These only limit the work.
_MOST_OF_A_KIND, _MOST_SPLITS, _SHORTEST_INSIDE = 8, 3, 4


class Choice(NamedTuple):
    kind: Kind
    keys: tuple[str, ...]
    """The word, or the two that it is split into. A joined word also stands for the one before it."""
    start: str = ""
    """For a longer word, the part of it that was typed, rightly or not."""

    @property
    def is_correction(self) -> bool:
        return self.kind in ("respelt", "split", "joined")


class Choices(NamedTuple):
    """The first is always the word as it was typed."""

    each: list[Choice]
    signals: Floats
    """Of shape (len(each), len(SIGNALS))."""
    stage: Stage

    def chances(self) -> list[float]:
        scores = self.signals @ weights(self.stage, SIGNALS)
        shares = np.exp(scores - scores.max())
        found: list[float] = (shares / shares.sum()).tolist()
        return found


class Chooser:
    def __init__(self, index: WordIndex, language: Language) -> None:
        self._index, self._language = index, language
        self._corrections = lru_cache(20_000)(
            lambda key, before, unfinished: list(self._find_corrections(key, before, unfinished))
        )

    def finished(self, keys: Sequence[str], place: int, before: str) -> Choices:
        """For the word at one place of a text. `before` is the previous word as typed, which it may join."""
        found = self._corrections(keys[place], before, unfinished=False)
        return self._weighed(keys, place, found, "finished")

    def unfinished(self, keys: Sequence[str], most: int) -> Choices:
        """For the last word, which may go on. Only the `most` likeliest longer words are among them."""
        index, place, typed = self._index, len(keys) - 1, keys[-1]
        stage: Stage = "later_word" if place else "first_word"
        numbers = index.starting_with(typed)
        numbers = numbers[numbers != index.number(typed)]
        shared = self._shared(index.lemmas[numbers], self._context(keys, place))
        best = np.argsort(-(shared @ weights(stage, _SHARED)))[:most]
        longer = [Choice("completed", (index.keys[number],), typed) for number in numbers[best].tolist()]
        corrections = self._corrections(typed, keys[-2] if place else "", unfinished=True)
        return self._weighed(keys, place, corrections + longer, stage, shared[best])

    def _find_corrections(self, key: str, before: str, unfinished: bool) -> Iterator[Choice]:
        """Numbers and codes get none, since they are values."""
        index = self._index
        if before and is_spelt(joined := before + key):
            longer = map(index.keys.__getitem__, index.starting_with(joined).tolist() if unfinished else ())
            words = [joined] if self._is_shown(joined) else self._commonest(list(longer))
            yield from (Choice("joined", (word,), joined) for word in words)
        if not is_spelt(key) or key in FUNCTION_WORDS:
            return
        near = index.near.like(key)
        if key.endswith("s"):  # The documents may have only the singular.
            near = near + [
                f"{word}s"
                for word in index.near.like(key[:-1])
                if not (index.number(f"{word}s") or word.endswith(("s", "x", "h", "y")))
            ]
        near = [word for word in near if index.lemma(word) and singular(word) != singular(key)]
        typos = weights("finished", TYPO_SIGNALS)
        near.sort(
            key=lambda word: -typos @ typo_signals(key, word) - math.log(index.counts[index.lemma(word)]) / 2
        )
        going_on = (word for word in near if not (unfinished and word.startswith(key)))
        yield from (Choice("respelt", (word,)) for word in islice(going_on, _MOST_OF_A_KIND))
        for cut in range(1, len(key)):
            if self._is_shown(first := key[:cut]):
                seconds = list(filter(self._is_shown, (key[cut:], key[cut + 1 :])))
                if unfinished and not seconds and not len(index.starting_with(key)):
                    following = map(index.keys.__getitem__, index.followers([first])[0].tolist())
                    seconds = self._commonest([word for word in following if word.startswith(key[cut:])])
                yield from (Choice("split", (first, second)) for second in seconds[:_MOST_SPLITS])
        if unfinished and len(key) >= _SHORTEST_INSIDE:
            yield from (
                Choice("inside", (word,), key) for word in self._commonest(index.near.containing(key))
            )
        if unfinished and not len(index.starting_with(key)):
            starts = index.near.starting_like(key)
            for word in self._commonest([word for word in starts if word not in near]):
                yield Choice("respelt", (word,), starts[word])

    def _weighed(
        self, keys: Sequence[str], place: int, found: list[Choice], stage: Stage, ready: Floats = _NO_ROWS
    ) -> Choices:
        """`ready` has the signals that the last few choices share with all kinds."""
        index, key = self._index, keys[place]
        each = [Choice("kept", (key,)), *found]
        signals = np.zeros((len(each), len(SIGNALS)), np.float32)
        if not found and stage == "finished":
            return Choices(each, signals, stage)
        context = self._context(keys, place)
        lemmas = np.array([index.lemma(choice.keys[-1]) for choice in each[: len(each) - len(ready)]])
        signals[:, : len(_SHARED)] = np.concatenate([self._shared(lemmas, context), ready])
        if splits := [row for row, choice in enumerate(each) if choice.kind == "split"]:
            firsts = np.array([index.lemma(each[row].keys[0]) for row in splits])
            signals[splits, : len(_SHARED)] = (
                signals[splits, : len(_SHARED)] + self._shared(firsts, context)
            ) / 2
        if joins := [row for row, choice in enumerate(each) if choice.kind == "joined"]:
            without = self._context([*keys[: place - 1], *keys[place:]], place - 1)
            signals[joins, : len(_SHARED)] = self._shared(lemmas[joins], without)
        for row, choice in zip(signals, each, strict=True):
            if choice.kind == "respelt":
                row[_TYPOS] = typo_signals(key, choice.start or choice.keys[0])
            for name, value in self._own_signals(choice, keys, place, context):
                row[_COLUMN[name]] = value
        return Choices(each, signals, stage)

    def _own_signals(
        self, choice: Choice, keys: Sequence[str], place: int, context: Context
    ) -> Iterator[tuple[str, float]]:
        index, language, word = self._index, self._language, choice.keys[-1]
        lemma = index.lemma(word)
        yield choice.kind, 1
        yield "repeated", lemma in context.others
        yield "form_share", math.log((index.word_counts[index.number(word)] + 1) / (index.counts[lemma] + 1))
        yield "letters_added", math.log1p(max(len(word) - len(choice.start or word), 0))
        if choice.kind == "kept":
            yield "kept_letters", math.log(len(word) or 1)
            yield "kept_absent", not lemma
            yield "kept_in_dictionary", language.in_dictionary(word)
            yield "kept_known", language.knows(word)
            yield "kept_common", language.commonness(word)
            yield "kept_unheard_of", not (lemma or language.knows(word))
            yield "kept_unchecked", not (language.valid or language.knows(word))
            yield "kept_strange", 0 if language.knows(word) else language.strangeness(word)
        elif choice.kind == "respelt":
            yield "respelt_start", bool(choice.start)
            yield "in_dictionary", language.in_dictionary(word)
            yield "known", language.knows(word)
        elif choice.kind == "split":
            pairs = index.pairs(index.lemma(choice.keys[0]), lemma)
            yield "halves_adjacent", math.log1p(pairs)
            yield "halves_never_adjacent", not pairs
            yield "whole_count", math.log1p(index.counts[index.lemma(keys[place])])
            yield "letter_for_space", not "".join(choice.keys).startswith(keys[place])
            yield "shorter_half", math.log(min(map(len, choice.keys)))
        elif choice.kind == "joined":
            parts = index.lemma(choice.start.removesuffix(keys[place])), index.lemma(keys[place])
            yield "parts_adjacent", math.log1p(index.pairs(*parts))
            yield "joined_count", math.log1p(index.counts[lemma])
            yield "part_absent", not all(parts)
            yield "joined_start", word != choice.start

    def _shared(self, lemmas: Ints, context: Context) -> Floats:
        return np.hstack([self._index.word_signals[lemmas], self._index.context_signals(lemmas, context)])

    def _context(self, keys: Sequence[str], place: int) -> Context:
        lemmas = [self._index.lemma(key) for key in keys]
        nearest = sorted((at for at in range(len(keys)) if at != place), key=lambda at: abs(at - place))
        others = list(dict.fromkeys(lemmas[at] for at in nearest if lemmas[at]))[:CONTEXT_WORDS]
        after = lemmas[place + 1] if place + 1 < len(keys) else 0
        return Context(tuple(sorted(others)), lemmas[place - 1] if place else 0, after)

    def _is_shown(self, key: str) -> bool:
        return bool(self._index.usual_form(key))

    def _commonest(self, keys: list[str]) -> list[str]:
        return sorted(keys, key=lambda key: -self._index.counts[self._index.lemma(key)])[:_MOST_OF_A_KIND]
