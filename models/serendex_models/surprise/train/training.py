"""Train a surprise model."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.progress import bar, log
from serendex_models.sampling import as_texts
from serendex_models.surprise.corpus import Corpus
from serendex_models.surprise.divergence import Representations
from serendex_models.surprise.fingerprints import build_filter, fingerprints
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.scoring import Scorer
from serendex_models.surprise.tables import Calibration, ClashTables, Tables, Topics
from serendex_models.surprise.train.blend import fit_blend
from serendex_models.surprise.train.calibration import allow_for_new_texts, fit_calibration
from serendex_models.surprise.train.dataset import TrainingData, prepare
from serendex_models.surprise.train.default_method import clash_tables
from serendex_models.surprise.train.examples import UNLABELLED, Example, read_examples, sample_examples
from serendex_models.surprise.train.groups import NO_GROUP, Groups, fill_groups
from serendex_models.surprise.train.supervised import check_labels, fit_svm
from serendex_models.surprise.train.topics import FULL, LIGHT, learn_topics
from serendex_models.surprise.train.traits import Encode, learn_traits
from serendex_models.surprise.train.vectors import learn_links, learn_subjects

MAX_TEXTS = 500_000
MAX_TOTAL_CHARACTERS = 60_000_000
_CALIBRATION_TEXTS, _CALIBRATION_WORDS = 60_000, 1_500_000
_FEW_UNGROUPED = 0.02  # so few texts without a group are pooled together, not clustered


def train_surprise(
    texts: Iterable[str | None],
    *,
    groups: Iterable[object] | None = None,
    labels: Iterable[object] | None = None,
    method: Literal["default", "paper"] = "default",
    encoder: str | None = "auto",
    ignore: Iterable[str] = (),
    fields: Sequence[str] = ("title",),
    seed: int = 0,
) -> SurpriseModel:
    """Learn which words go together. The iterables are read once, and a large corpus is sampled.

    Args:
        texts: The corpus. None and NaN count as empty texts.
        groups: Each text's category, or None where it has none.
        labels: For each text 1 (or a higher grade), 0 or None. The model then learns these labels, with an
            SVM, in place of surprise.
        method: "paper" gives the paper's divergence alone.
        encoder: The pretrained encoder that tells the default method which words name things: a model on
            Hugging Face, a folder, or None (or "none") to train offline. "auto" chooses by the texts'
            language. The trained model does not need it.
        ignore: Words and phrases that are never a surprise, such as brands. They are left out of every text.
        fields: The fields in which an index's documents hold the text.
        seed: The same texts, seed and library versions give the same model on one kind of processor.

    Returns:
        The model, not yet saved.

    Raises:
        InputError: The corpus is too small, an argument cannot be used, or the encoder cannot be fetched.
        MissingExtraError: The `train` extra, or for Japanese the `ja` extra, is not installed.
    """
    if method not in ("default", "paper"):
        raise InputError(f"there is no method {method!r}; choose default or paper")
    if labels is not None and method == "paper":
        raise InputError(
            "labels train an SVM in place of the paper's score; leave out the labels or `method`"
        )
    kind = "svm" if labels is not None else method
    if kind != "default" and encoder not in (None, "none", "auto"):
        raise InputError("only the default method uses an encoder; leave out `encoder`")
    ignore, fields = list(as_texts(ignore, "ignore")), list(as_texts(fields, "fields"))
    require("train", "Training a surprise model")
    from threadpoolctl import threadpool_limits

    stream = bar("Reading", read_examples(texts, groups, labels), unit="texts")
    examples, read = sample_examples(stream, texts=MAX_TEXTS, characters=MAX_TOTAL_CHARACTERS, seed=seed)
    if read > len(examples):
        log.info("Training on a random %s of %s texts", f"{len(examples):,}", f"{read:,}")
    # The matrices are small: more threads only spin, and would make sums depend on the number of cores.
    with threadpool_limits(1):
        data = prepare(examples, ignore, is_default=kind == "default")
        encoder = _encoder_name(encoder, examples) if kind == "default" else None
        tables = _learn(data, kind, encoder, np.random.default_rng(abs(seed)))
    summary = {
        "texts_read": read,
        "texts": data.usable,
        "groups": len(np.unique(data.groups[data.groups != NO_GROUP])),
        "words": len(tables.words),
        "topics": len(tables.topics.prior),
        "coverage": round(data.coverage, 4),
        "encoder": encoder,
        "seed": seed,
    }
    return SurpriseModel(tables, fields=fields, summary=summary)


def _encoder_name(given: str | None, examples: list[Example]) -> str | None:
    if given == "auto":
        from serendex_models.pretrained import choose_encoder

        return choose_encoder([example.text for example in examples])
    return None if given in (None, "none") else str(given)


def _open_encoder(name: str) -> Encode:
    from serendex_models.surprise.train.word_encoder import WordEncoder  # torch takes seconds to import.

    return WordEncoder(name).encode


def _learn(data: TrainingData, method: str, encoder: str | None, rng: np.random.Generator) -> Tables:
    words, corpus = data.word_list.words, data.corpus
    clash = svm = None
    if method == "default":
        topics, clash = _learn_default(data, encoder, rng)
    else:
        if method == "svm":
            check_labels(data.labels)
        groups = data.groups
        if np.mean(groups == NO_GROUP) > _FEW_UNGROUPED:
            groups = fill_groups(groups, corpus, learn_subjects(corpus, Groups(groups), words, rng), rng)
        topics = learn_topics(corpus, groups, len(words), FULL, rng)
    if method == "svm":
        labelled = np.flatnonzero(data.labels != UNLABELLED)
        mixtures = corpus.take(labelled).measure(Representations.of(topics).mixture, len(topics.prior))
        svm = fit_svm(mixtures, data.labels[labelled])
    calibration = _calibrate(data, Scorer(topics, clash, svm))
    chosen = data.word_list
    return Tables(
        words,
        chosen.forms,
        chosen.ignored,
        data.window,
        build_filter(corpus),
        topics,
        calibration,
        clash,
        svm,
    )


def _learn_default(
    data: TrainingData, encoder: str | None, rng: np.random.Generator
) -> tuple[Topics, ClashTables]:
    words, corpus = data.word_list.words, data.corpus
    # First, so that a wrong name or a missing network fails early.
    encode = _open_encoder(encoder) if encoder else None
    with ThreadPoolExecutor(1) as aside:
        traits = aside.submit(learn_traits, corpus, words, encode)
        links = aside.submit(learn_links, corpus, words, *rng.spawn(1))
        subjects = learn_subjects(corpus, Groups(data.groups), words, rng)
        groups = np.concatenate([data.groups, data.held_groups])
        if np.mean(groups == NO_GROUP) > _FEW_UNGROUPED:
            groups = fill_groups(groups, corpus.plus(data.held), subjects, rng)
        topics = learn_topics(corpus, groups[: len(corpus)], len(words), LIGHT, rng)
    clash = fit_blend(
        clash_tables(corpus, words, traits.result(), subjects, links.result()),
        Representations.of(topics),
        typical=_first_texts(corpus),
        held=data.held,
        groups=Groups(groups[len(corpus) :]),
        window=data.window,
        rng=rng,
    )
    return topics, clash


def _first_texts(corpus: Corpus) -> Corpus:
    """The texts are in random order, so the first ones are a fair sample."""
    return corpus.take(np.flatnonzero(corpus.offsets[1:] <= _CALIBRATION_WORDS)[:_CALIBRATION_TEXTS])


def _calibrate(data: TrainingData, scorer: Scorer) -> Calibration:
    """Only the default is adjusted for length and new texts: other methods keep their raw scores' order."""
    sample = _first_texts(data.everything)
    raw, is_judged = sample.measure(scorer.raw), sample.is_varied()
    word_counts = data.word_list.vocabulary().word_counts
    lengths = word_counts(sample)
    calibration = fit_calibration(raw, lengths * is_judged, by_length=scorer.signals is not None)
    if not scorer.signals:
        return calibration
    # A new text that differs from all training texts is the counterpart of a training text that is unique.
    hashes, copies = np.unique(fingerprints(data.everything), return_counts=True)
    is_unique = is_judged & np.isin(fingerprints(sample), hashes[copies == 1])
    new = data.held.take(np.flatnonzero(~np.isin(fingerprints(data.held), hashes)))
    return allow_for_new_texts(
        calibration, (raw[is_unique], lengths[is_unique]), (new.measure(scorer.raw), word_counts(new))
    )
