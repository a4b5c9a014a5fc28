"""Train a surprise model."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, Literal

import numpy as np

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.progress import bar, log
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.model import SurpriseModel, as_texts
from serendex_models.surprise.scoring import Representations, Scorer, each_text
from serendex_models.surprise.tables import (
    LEVELS,
    VECTOR_ONE,
    Calibration,
    Clash,
    LinearSvm,
    Tables,
    Topics,
    quantise,
)
from serendex_models.surprise.train.blend import fit_blend
from serendex_models.surprise.train.calibration import fit_calibration
from serendex_models.surprise.train.groups import NO_GROUP, Groups, fill_groups, number_groups
from serendex_models.surprise.train.sampling import Example, draw, example
from serendex_models.surprise.train.supervised import UNLABELLED, check_labels, fit_taste
from serendex_models.surprise.train.topics import FULL, LIGHT, learn_topics
from serendex_models.surprise.train.vectors import learn_links, learn_subjects
from serendex_models.surprise.vocabulary import Vocabulary, choose_words

MAX_TEXTS = 500_000
MAX_TOTAL_CHARACTERS = 60_000_000
MIN_TEXTS = 100
_MIN_WORDS = 20
_FEW_TEXTS = 2_000
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.05, 4_000
_CALIBRATION_TEXTS, _CALIBRATION_TOKENS = 60_000, 1_500_000
_WINDOW = 64
_FEW_UNGROUPED = 0.02  # so few are pooled together, not clustered


def train_surprise(
    texts: Iterable[str | None],
    *,
    groups: Iterable[object] | None = None,
    labels: Iterable[object] | None = None,
    method: Literal["default", "paper"] = "default",
    fields: Sequence[str] = ("title",),
    seed: int = 0,
) -> SurpriseModel:
    """Learn which words go together. The iterables are read once, and a large corpus is sampled.

    `groups` gives each text's category, where it has one. With `labels` (1, 0 or None for each text) the
    model learns those instead of surprise. `fields` names where an index's documents hold the text.
    """
    if method not in ("default", "paper"):
        raise InputError(f"there is no method {method!r}; choose default or paper")
    if labels is not None and method == "paper":
        raise InputError(
            "labels train an SVM in place of the paper's score; leave out the labels or the method"
        )
    require("train", "Training a surprise model")
    from threadpoolctl import threadpool_limits

    stream = bar("Reading", _examples(texts, groups, labels), unit="texts")
    examples, read = draw(stream, texts=MAX_TEXTS, characters=MAX_TOTAL_CHARACTERS, seed=seed)
    if read > len(examples):
        log.info("Training on a random %s of %s texts", f"{len(examples):,}", f"{read:,}")
    # The matrices are small: more threads only spin, and would make sums depend on the number of cores.
    with threadpool_limits(1):
        tables, summary = _learn(
            examples, "svm" if labels is not None else method, np.random.default_rng(abs(seed))
        )
    names = [fields] if isinstance(fields, str) else fields
    return SurpriseModel(tables, fields=names, summary={"texts_read": read, **summary, "seed": seed})


def _examples(
    texts: Iterable[str | None], groups: Iterable[object] | None, labels: Iterable[object] | None
) -> Iterator[Example]:
    ended = object()
    group_stream = repeat(None) if groups is None else iter(groups)
    label_stream = repeat(None) if labels is None else iter(labels)
    mismatch = InputError("texts, groups and labels differ in length; give one of each for every text")
    for text in as_texts(texts):
        group, label = next(group_stream, ended), next(label_stream, ended)
        if group is ended or label is ended:
            raise mismatch
        if text:
            yield example(text, group, label)
    for given, stream in ((groups, group_stream), (labels, label_stream)):
        if given is not None and next(stream, ended) is not ended:
            raise mismatch


def _learn(examples: list[Example], method: str, rng: np.random.Generator) -> tuple[Tables, dict[str, Any]]:
    texts = [one.text for one in examples]
    # The examples are in random order, so the first ones are a fair part to hold out.
    reserved = int(min(_MAX_HELD_OUT, max(_HELD_OUT_SHARE * len(texts), MIN_TEXTS / 5)))
    words = choose_words(texts[reserved:])
    known, totals = Vocabulary(words).encode(texts)
    usable = np.flatnonzero(known.is_varied())
    held = int(np.searchsorted(usable, reserved))
    _check_size(len(texts), len(usable), held, len(words))
    labels = np.array([examples[text].label for text in usable])
    if method == "svm":
        check_labels(labels)
    window = _WINDOW if method == "default" else 0
    corpus = known.take(usable).without_repeats(window)
    given = number_groups(examples[text].group for text in usable)
    topics, clash, taste = _learn_method(method, corpus, given, labels, held, words, rng)
    calibration = _calibrate(known, window, Scorer(topics, clash, taste), rng)
    worded = np.flatnonzero(totals[:reserved])
    summary = {
        "texts": len(usable),
        "groups": len(np.unique(given[given != NO_GROUP])),
        "words": len(words),
        "topics": len(topics.prior),
        "coverage": round(float(np.mean(known.lengths[worded] / totals[worded])), 4),
    }
    return Tables(words, window, topics, calibration, clash, taste), summary


def _check_size(texts: int, usable: int, held: int, words: int) -> None:
    if usable < MIN_TEXTS or held < 2 or words < _MIN_WORDS:
        raise InputError(
            f"the corpus is too small to learn from: {usable:,} of its {texts:,} texts have two words "
            f"that recur, and {words:,} words recur; give at least {MIN_TEXTS} such texts and {_MIN_WORDS} "
            "such words, and some thousands for good scores"
        )
    if usable < _FEW_TEXTS:
        log.warning("Only %s texts to learn from: scores will be rough below some thousands", f"{usable:,}")


def _learn_method(
    method: str,
    corpus: Corpus,
    given: Ints,
    labels: Ints,
    held: int,
    words: list[str],
    rng: np.random.Generator,
) -> tuple[Topics, Clash | None, LinearSvm | None]:
    # Vectors fit their own texts too well, so they never see the texts that the blend is fitted on.
    seen, unseen = corpus.take(np.arange(held, len(corpus))), corpus.take(np.arange(held))
    groups, loose = given, np.mean(given == NO_GROUP) > _FEW_UNGROUPED
    with ThreadPoolExecutor(1) as aside:
        if method == "default":
            links = aside.submit(learn_links, seen, words, *rng.spawn(1))
        if method == "default" or loose:
            subjects = learn_subjects(seen, Groups(given[held:]), words, rng)
    if loose:
        groups = fill_groups(given, corpus, subjects, rng)
    topics = learn_topics(corpus, groups, len(words), LIGHT if method == "default" else FULL, rng)
    clash = taste = None
    if method == "default":
        counts = np.bincount(seen.ids, minlength=len(words))
        clash = fit_blend(
            _unweighted(subjects, *links.result()),
            Representations.of(topics),
            words=words,
            counts=counts,
            held=unseen,
            groups=Groups(groups[:held]),
            window=_WINDOW,
            rng=rng,
        )
    elif method == "svm":
        labelled = np.flatnonzero(labels != UNLABELLED)
        mixtures = each_text(corpus.take(labelled), Representations.of(topics).mixture, len(topics.prior))
        taste = fit_taste(mixtures, labels[labelled])
    return topics, clash, taste


def _unweighted(subjects: Floats, leads: Floats, follows: Floats) -> Clash:
    return Clash(
        vectors=quantise(subjects, VECTOR_ONE),
        leads=quantise(leads, LEVELS),
        follows=quantise(follows, LEVELS),
        biases=np.zeros(len(subjects), dtype=np.int8),
        odd_weights=np.zeros(3),
        blend=np.zeros(0),
    )


def _calibrate(known: Corpus, window: int, scorer: Scorer, rng: np.random.Generator) -> Calibration:
    """Only the default is evened out by length: the other methods keep the order of their raw scores."""
    some = rng.permutation(len(known))[:_CALIBRATION_TEXTS]
    sample = known.take(some[np.cumsum(known.lengths[some]) <= _CALIBRATION_TOKENS]).without_repeats(window)
    raw = each_text(sample, scorer.raw)
    return fit_calibration(raw, sample.lengths * sample.is_varied(), by_length=scorer.vectors is not None)
