"""A sample of examples as word numbers, divided into texts to train on and texts to hold out."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from serendex_models.errors import InputError
from serendex_models.progress import log
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.fingerprints import fingerprints
from serendex_models.surprise.train.examples import UNLABELLED, Example
from serendex_models.surprise.train.groups import number_groups
from serendex_models.surprise.train.words import WordList, add_phrases, choose_words

MIN_TEXTS = 100
_MIN_WORDS = 20
_FEW_TEXTS = 2_000  # fewer get a warning
# Enough to measure the share of new texts over 0.9 to within a point, on a corpus of 20,000.
_HELD_OUT_SHARE, _MIN_HELD_OUT, _MAX_HELD_OUT = 0.08, 20, 5_000
_SAMPLE_TEXTS, _SAMPLE_WORDS = 60_000, 1_500_000
_WINDOW = 64  # see Tables.window


class GradedTexts(NamedTuple):
    corpus: Corpus
    grades: Ints


@dataclass(frozen=True)
class TrainingData:
    """The examples as word numbers. `corpus` and `held` have only texts of two different words or more."""

    word_list: WordList
    window: int
    corpus: Corpus  # what is trained on
    groups: Ints
    labels: Floats
    held: Corpus  # what is held out, to see how the model treats new texts
    held_groups: Ints
    everything: Corpus  # all texts that are not held out, with repeats and those too short to judge
    usable: int
    coverage: float

    def encode(self, texts: Sequence[str]) -> Corpus:
        """The scored words of any texts."""
        vocabulary = self.word_list.vocabulary()
        return vocabulary.with_phrases(vocabulary.encode(texts)[0]).without_repeats(self.window)

    def graded(self, grades: Mapping[str, int]) -> GradedTexts | None:
        """The graded texts that can be scored, or None without grades."""
        if not grades:
            return None
        corpus = self.encode(list(grades))
        if not len(usable := np.flatnonzero(corpus.is_varied())):
            raise InputError(
                "no text in `grades` has two words that this corpus knows; give the grades of this catalogue"
            )
        return GradedTexts(corpus.take(usable), np.array(list(grades.values()))[usable])


def prepare(examples: list[Example], ignore: list[str], *, is_default: bool) -> TrainingData:
    """Only the default method merges plurals, reads phrases and drops repeats."""
    is_held = _held_out(examples)
    texts = [example.text for example in examples]
    word_list = choose_words([texts[at] for at in np.flatnonzero(~is_held)], ignore, merge_plurals=is_default)
    known, totals = word_list.vocabulary().encode(texts)
    _check_size(known, is_held, len(word_list.words))
    if is_default:
        word_list = add_phrases(word_list, known.take(_distinct(known, np.flatnonzero(~is_held))))
    window = _WINDOW if is_default else 0
    scored = word_list.vocabulary().with_phrases(known).without_repeats(window)
    _check_size(scored, is_held, len(word_list.words))
    is_usable = scored.is_varied()
    if is_usable.sum() < _FEW_TEXTS:
        log.warning("Only %s texts to learn from: scores will be rough below some thousands", is_usable.sum())
    trained: Ints = np.flatnonzero(is_usable & ~is_held)
    held = np.flatnonzero(is_usable & is_held)
    if is_default:
        # A product that is listed in five sizes is no better evidence than one that is listed once.
        trained = _distinct(scored, trained)
    groups = number_groups(example.group for example in examples)
    worded = np.flatnonzero(is_held & (totals > 0))
    return TrainingData(
        word_list,
        window,
        corpus=scored.take(trained),
        groups=groups[trained],
        labels=np.array([examples[at].label for at in trained]),
        held=scored.take(held),
        held_groups=groups[held],
        everything=scored.take(np.flatnonzero(~is_held)),
        usable=int(is_usable.sum()),
        coverage=float(np.mean(known.lengths[worded] / totals[worded])),
    )


def first_texts(corpus: Corpus) -> Corpus:
    """The texts are in random order, so the first ones are a fair sample."""
    return corpus.take(np.flatnonzero(corpus.offsets[1:] <= _SAMPLE_WORDS)[:_SAMPLE_TEXTS])


def _held_out(examples: list[Example]) -> NDArray[np.bool_]:
    """Different texts, chosen by their hashes so that every seed learns from the same ones.

    Labelled texts are scarce, and are held out only where there are too few others.
    """
    hashes = [zlib.crc32(example.text.encode(errors="replace")) for example in examples]
    by_hash = np.unique(hashes, return_index=True)[1]
    count = int(np.clip(_HELD_OUT_SHARE * len(by_hash), _MIN_HELD_OUT, _MAX_HELD_OUT))
    unlabelled = [at for at in by_hash.tolist() if examples[at].label == UNLABELLED]
    is_held = np.zeros(len(examples), bool)
    is_held[unlabelled[:count] if len(unlabelled) >= _MIN_HELD_OUT else by_hash[:_MIN_HELD_OUT]] = True
    return is_held


def _distinct(corpus: Corpus, texts: Ints) -> Ints:
    """The first of these texts for each set of words."""
    return texts[np.sort(np.unique(fingerprints(corpus)[texts], return_index=True)[1])]


def _check_size(corpus: Corpus, is_held: NDArray[np.bool_], words: int) -> None:
    is_usable = corpus.is_varied()
    if is_usable.sum() < MIN_TEXTS or is_usable[is_held].sum() < 2 or words < _MIN_WORDS:
        raise InputError(
            f"the corpus is too small to learn from: {is_usable.sum():,} of its {len(corpus):,} texts have "
            f"two words that recur, and {words:,} words recur; give at least {MIN_TEXTS} such texts and "
            f"{_MIN_WORDS} such words, and some thousands for good scores"
        )
