"""What a user could have without Serendex. Each baseline gives a matrix of texts by terms."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from serendex_models.progress import log
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.runtime import Floats
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.words import stem, words

Scores = Callable[[Sequence[str]], Floats]

_K1, _B = 1.2, 0.75  # Lucene's.
# Beyond these, a baseline would take many minutes.
_ENCODED_TEXTS, _PAPER_TERMS, _PAPER_ROWS, _RBF_TERMS = 30_000, 3_000, 20_000, 500


def bm25(terms: Sequence[str], rows: Iterable[tuple[int, str]]) -> Scores:
    """A term's document is its name and its descriptions. One that shares no word scores minus infinity."""
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets its own level to DEBUG.

    documents = [_stems(term) for term in terms]
    for term, text in rows:
        documents[term] += _stems(text)
    index = bm25s.BM25(k1=_K1, b=_B, method="lucene")
    index.index(documents, show_progress=False)

    def scores(texts: Sequence[str]) -> Floats:
        found = np.array([index.get_scores_from_ids(index.get_tokens_ids(_stems(text))) for text in texts])
        return np.where(found > 0, found, -np.inf)

    return scores


def untrained_encoder(encoder: Encoder, terms: Sequence[str], rows: Sequence[tuple[int, str]]) -> Scores:
    """The cosine with a term's name or its nearest description."""
    owners, texts = zip(*sorted([*enumerate(terms), *rows]), strict=True)
    vectors, starts = encoder.encode_all(texts), np.searchsorted(owners, np.arange(len(terms)))
    return lambda queries: np.maximum.reduceat(encoder.encode_all(queries) @ vectors.T, starts, axis=1)


def slow_baselines(suggester: Suggester) -> Iterator[tuple[str, Scores]]:
    """Those that must encode or train first. With mined terms, the encoder has only their names."""
    rows = [] if suggester.settings["mined"] else suggester.descriptions()
    if suggester.encoder and len(suggester.terms) + len(rows) <= _ENCODED_TEXTS:
        yield "Untrained encoder", untrained_encoder(suggester.encoder, suggester.terms, rows)
    if rows and len(suggester.terms) <= _PAPER_TERMS and len(rows) <= _PAPER_ROWS:
        yield from _paper_baselines(len(suggester.terms), rows)


def _paper_baselines(count: int, rows: list[tuple[int, str]]) -> Iterator[tuple[str, Scores]]:
    """On the paper's features, each with a setting from the middle of its grid."""
    from serendex_models.terms.design import Design
    from serendex_models.terms.paper import baselines
    from serendex_models.terms.paper.networks import Setting, Trainer
    from serendex_models.terms.paper.training import Task
    from serendex_models.terms.train.network import seeded

    log.info("Training the paper's baselines")
    task = Task(rows)
    with seeded(0):
        mlp = Trainer(task.features, count).fit(Setting(Design(pretrain=False)), task.features, task.terms)
    fitted = {
        "Naive Bayes": baselines.naive_bayes((0.01, False), task.features, task.terms),
        "MLP": mlp.scores,
        "Linear SVM": baselines.linear_svm(0.1, task.features, task.terms),
    }
    if count <= _RBF_TERMS:
        fitted["RBF SVM"] = baselines.rbf_svm((100, 0.01), task.features, task.terms)
    for name, scores in fitted.items():
        yield name, lambda texts, scores=scores: scores(task.matrix(texts))  # type: ignore[misc]


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]
