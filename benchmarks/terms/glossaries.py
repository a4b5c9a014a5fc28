"""Models of glossaries: accuracy, typing, silence, and what each part of the network contributes."""

from collections.abc import Sequence
from random import Random
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.terms.suites import Suites, show
from serendex_models.terms.design import Design
from serendex_models.terms.evaluate.common import OURS, guesses, ranks_among, terms_of
from serendex_models.terms.evaluate.descriptions import evaluate_descriptions
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train import autoencoder
from serendex_models.terms.train.examples import with_typo


def accuracy(suites: Suites, names: Sequence[str], encoder: str) -> None:
    show("Suite", "Top 1", "Top 5", "Top 10", "BM25 top 1", "BM25 top 10", "Calibration error", "Answered")
    for suite in names:
        results = evaluate_descriptions(
            suites.model(suite, encoder, encoder=encoder), suites.pairs(f"{suite}.test"), quick=True
        )
        ours, bm25 = results.accuracy[OURS], results.accuracy["BM25"]
        show(
            suite, *ours.values(), bm25["top_1"], bm25["top_10"], results.calibration_error, results.answered
        )
        if suite == "computing_en":
            show("Characters typed", *results.typing[f"{OURS}, top 5"])
            for name, curve in results.typing.items():
                show(name, *curve.values())


def typos(suites: Suites, encoder: str) -> None:
    """Top 5 on the first 12 words of computing_en."""
    model, random = suites.model("computing_en", encoder, encoder=encoder), Random(0)
    terms, whole = zip(*suites.pairs("computing_en.test"), strict=True)
    texts = [" ".join(text.split()[:12]) for text in whole]
    real = {row["correct"]: row["typed"] for row in suites.rows("misspellings")}

    def changed(text: str, choices: dict[int, str]) -> str:
        place = random.choice(list(choices)) if choices else -1
        return " ".join(choices[at] if at == place else word for at, word in enumerate(text.split()))

    def swapped(word: str) -> str:
        at = random.randrange(len(word) - 1)
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]

    kinds = {
        "No typo": texts,
        "Two letters swapped": [
            changed(text, {at: swapped(word) for at, word in enumerate(text.split()) if len(word) > 3})
            for text in texts
        ],
        "Any one slip": [with_typo(text, random) for text in texts],
        "A real misspelling, where the list has one": [
            changed(text, {at: real[word] for at, word in enumerate(text.split()) if word in real})
            for text in texts
        ],
    }
    for kind, typed in kinds.items():
        show(kind, _share(model, terms, typed, 5))


def silence(suites: Suites, encoder: str) -> None:
    model = suites.model("clinc150", encoder, encoder=encoder)
    inside, outside = suites.texts("clinc150.test"), suites.texts("clinc150.out_of_scope")
    kept, let_in = (
        np.mean([bool(found) for found in model.suggest_all(texts)]) for texts in (inside, outside)
    )
    show("Rule", "In scope, kept", "Out of scope, turned away")
    show("The default", kept, 1 - let_in)
    sure, unsure = (
        np.array([found[0].confidence if found else 0 for found in guesses(model, texts)])
        for texts in (inside, outside)
    )
    least = np.quantile(sure, 0.05)
    show(f"--min-confidence {least:.2f}", (sure >= least).mean(), (unsure < least).mean())


def ablation(suites: Suites, names: Sequence[str]) -> None:
    """Top 1 on whole descriptions, and on their first 25 characters with a typo."""

    def no_words(self: WordFeatures, text: str) -> Any:
        return np.zeros(1, np.int64), np.full(1, 1e-3, np.float32)

    def measure(suite: str, variant: str, **options: Any) -> str:
        model, random = suites.model(suite, variant, **options), Random(0)
        terms, texts = zip(
            *suites.pairs(f"{suite}.test")[:: 3 if suite != "computing_en" else 1], strict=True
        )
        typed = [with_typo(text[:25], random) for text in texts]
        return f"{_share(model, terms, texts, 1):.3f} / {_share(model, terms, typed, 1):.3f}"

    show("Model", *names)
    show("The default", *(measure(suite, "auto") for suite in names))
    untaught = Design(pretrain=False)
    show("No pre-training", *(measure(suite, "no-pretraining", design=untaught) for suite in names))
    with patch.object(autoencoder, "fine_tune"):
        show("No fine-tuning", *(measure(suite, "no-tuning") for suite in names))
        show("Neither", *(measure(suite, "neither", design=untaught) for suite in names))
    with patch.object(WordFeatures, "vector", no_words):
        show("No word features", *(measure(suite, "no-words") for suite in names))
    show("No encoder", *(measure(suite, "none", encoder=None) for suite in names))


def _share(model: Suggester, terms: Sequence[str], texts: Sequence[str], top: int) -> float:
    return float((ranks_among(terms_of(guesses(model, texts)), terms) < top).mean())
