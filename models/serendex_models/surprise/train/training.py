"""Train a surprise model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.progress import bar, log
from serendex_models.sampling import as_texts
from serendex_models.surprise.divergence import Representations
from serendex_models.surprise.evaluate.verdict import MAY_NOT_SUIT, training_verdict
from serendex_models.surprise.fingerprints import build_filter, fingerprints
from serendex_models.surprise.grades import check_grades, record_grades
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.scoring import Scorer
from serendex_models.surprise.tables import Calibration, ClashTables, LinearSvm, Tables, Topics
from serendex_models.surprise.train.calibration import allow_for_new_texts, fit_calibration
from serendex_models.surprise.train.dataset import GradedTexts, TrainingData, first_texts, prepare
from serendex_models.surprise.train.default_method import clash_tables, learn_statistics
from serendex_models.surprise.train.examples import UNLABELLED, Example, read_examples, sample_examples
from serendex_models.surprise.train.groups import FEW_UNGROUPED, NO_GROUP, Groups, fill_groups
from serendex_models.surprise.train.supervised import check_labels, fit_svm
from serendex_models.surprise.train.topics import FULL, learn_topics
from serendex_models.surprise.train.traits import Encode
from serendex_models.surprise.train.vectors import learn_subjects
from serendex_models.surprise.train.weights import default_weights

MAX_TEXTS = 500_000
MAX_TOTAL_CHARACTERS = 60_000_000


def train_surprise(
    texts: Iterable[str | None],
    *,
    groups: Iterable[object] | None = None,
    labels: Iterable[object] | None = None,
    grades: Mapping[str, int] | None = None,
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
        grades: From texts to their grades: 0 (ordinary), 1 (unusual) or 2 (surprising). The default method
            learns from them, and a text that was graded 0 scores 0.
        method: "paper" gives the paper's divergence alone.
        encoder: The pretrained encoder that tells the default method which words name things: a model on
            Hugging Face, a folder, or None (or "none") to train offline. "auto" chooses by the texts'
            language. The trained model does not need it.
        ignore: Words and phrases that are never a surprise, such as brands. They are left out of every text.
        fields: The fields in which an index's documents hold the text.
        seed: The same texts, seed and library versions give the same model on one kind of processor.

    Returns:
        The model, not yet saved. Its `summary["verdict"]` says whether the corpus suits surprise scoring.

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
    grades = _checked_grades(grades, kind)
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
        graded = data.graded(grades)
        encoder = _encoder_name(encoder, examples) if kind == "default" else None
        tables = _learn(data, kind, encoder, graded, np.random.default_rng(abs(seed)))
    summary = {
        "texts_read": read,
        "texts": data.usable,
        "groups": len(np.unique(data.groups[data.groups != NO_GROUP])),
        "words": len(tables.words),
        "topics": len(tables.topics.prior),
        "coverage": round(data.coverage, 4),
        "encoder": encoder,
        "grades": len(graded.grades) if graded else 0,
        "seed": seed,
    }
    model = SurpriseModel(tables, fields=fields, summary=summary)
    model.summary["verdict"] = training_verdict(model, examples, seed)
    if model.summary["verdict"][0] == MAY_NOT_SUIT:
        log.warning(MAY_NOT_SUIT)
    return model


def _checked_grades(grades: Mapping[str, int] | None, method: str) -> dict[str, int]:
    if grades is None:
        return {}
    if method != "default":
        raise InputError("only the default method learns from `grades`; leave out the labels and `method`")
    if not hasattr(grades, "items"):
        raise InputError(
            f"`grades` is a {type(grades).__name__}; give a dict from each graded text to its grade"
        )
    if not (checked := check_grades(grades.items())):
        raise InputError("`grades` holds no grade; grade some texts with `serendex review`, or leave it out")
    return checked


def _encoder_name(given: str | None, examples: list[Example]) -> str | None:
    if given == "auto":
        from serendex_models.pretrained import choose_encoder

        return choose_encoder([example.text for example in examples])
    return None if given in (None, "none") else str(given)


def open_encoder(name: str) -> Encode:
    from serendex_models.surprise.train.word_encoder import WordEncoder  # torch takes seconds to import.

    return WordEncoder(name).encode


def _learn(
    data: TrainingData, method: str, encoder: str | None, graded: GradedTexts | None, rng: np.random.Generator
) -> Tables:
    if method == "default":
        # The encoder comes first, so that a wrong name or a missing network fails early.
        learnt = learn_statistics(data, open_encoder(encoder) if encoder else None, rng)
        tables = assemble(data, learnt.topics, clash_tables(data, learnt, default_weights(), graded, rng))
        return replace(tables, graded=record_grades(*graded)) if graded else tables
    words, corpus, groups = data.word_list.words, data.corpus, data.groups
    if method == "svm":
        check_labels(data.labels)
    if np.mean(groups == NO_GROUP) > FEW_UNGROUPED:
        groups = fill_groups(groups, corpus, learn_subjects(corpus, Groups(groups), words, rng), rng)
    topics = learn_topics(corpus, groups, len(words), FULL, rng)
    if method == "paper":
        return assemble(data, topics)
    labelled = np.flatnonzero(data.labels != UNLABELLED)
    mixtures = corpus.take(labelled).measure(Representations.of(topics).mixture, len(topics.prior))
    return assemble(data, topics, svm=fit_svm(mixtures, data.labels[labelled]))


def assemble(
    data: TrainingData, topics: Topics, clash: ClashTables | None = None, svm: LinearSvm | None = None
) -> Tables:
    """A whole model's tables, calibrated."""
    chosen = data.word_list
    return Tables(
        chosen.words,
        chosen.forms,
        chosen.ignored,
        data.window,
        build_filter(data.corpus),
        topics,
        _calibrate(data, Scorer(topics, clash, svm)),
        clash,
        svm,
    )


def _calibrate(data: TrainingData, scorer: Scorer) -> Calibration:
    """Only the default is adjusted for length and new texts: other methods keep their raw scores' order."""
    sample = first_texts(data.everything)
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
