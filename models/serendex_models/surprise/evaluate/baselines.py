"""The paper's variants of its score, and the measures that it compares them with (its Figure 3)."""

from collections.abc import Callable

import numpy as np

from serendex_models.surprise.corpus import Floats, Ints, dot
from serendex_models.surprise.divergence import Representations, jensen_shannon
from serendex_models.surprise.train.topics import topic_prior

Measure = Callable[[Ints], Floats]

_INFERENCE_STEPS = 20
_DOCUMENT_PRIOR = 0.1


def represent(counts: Floats, similarity: Floats, alphas: Ints | Floats, beta: float) -> Representations:
    diffused = counts @ similarity.T
    return Representations(diffused, alphas, topic_prior(diffused), beta)


def variants(counts: Floats, similarity: Floats, alphas: Ints | Floats, beta: float) -> dict[str, Measure]:
    """Sim: with topic similarity. Con: context-aware. unif: every word weighs the same."""
    plain = represent(counts, np.eye(len(similarity)), alphas, beta)
    similar = represent(counts, similarity, alphas, beta)
    return {
        "JSD-Sim-Con": similar.divergence,
        "JSD-Sim": lambda ids: jensen_shannon(similar.static[ids], similar.importance[ids]),
        "JSD-Con": plain.divergence,
        "JSD": lambda ids: jensen_shannon(plain.static[ids], plain.importance[ids]),
        "JSD-Sim-unif": lambda ids: jensen_shannon(similar.static[ids], np.ones(ids.shape)),
    }


def other_measures(
    counts: Floats, similarity: Floats, alphas: Ints | Floats, beta: float
) -> dict[str, Measure]:
    """The paper's baselines."""
    emissions = (counts + 0.01) / (counts + 0.01).sum(axis=0)
    words = represent(counts, similarity, alphas, beta)

    def rao(ids: Ints) -> Floats:
        topics = _infer(emissions[ids])
        return dot(topics @ (1 - similarity), topics)

    return {
        "Entropy": lambda ids: _entropy(_infer(emissions[ids])),
        "Entropy-Sim": lambda ids: _entropy(_infer(emissions[ids]) @ similarity.T),
        "Rao": rao,
        "DPP": lambda ids: _spread(words.static[ids], words.importance[ids]),
    }


def _infer(emissions: Floats) -> Floats:
    """Each text's LDA topic distribution, by expectation-maximisation with the topics held fixed."""
    topics = np.ones(emissions.shape[1:], dtype=emissions.dtype)
    for _ in range(_INFERENCE_STEPS):
        topics = _DOCUMENT_PRIOR + topics * np.einsum("wtk,wt->tk", emissions, 1 / dot(emissions, topics))
    shares: Floats = topics / topics.sum(axis=1, keepdims=True)
    return shares


def _entropy(weights: Floats) -> Floats:
    shares = weights / weights.sum(axis=1, keepdims=True)
    return -dot(shares, np.log(shares))


def _spread(rows: Floats, importance: Floats) -> Floats:
    """log det(I + L) of a determinantal point process, with importance as quality and a cosine kernel."""
    scaled = rows * np.sqrt(importance / importance.sum(axis=0) / dot(rows, rows))[..., None]
    # Both Gram matrices give the same determinant; take the smaller.
    scaled = scaled.transpose(1, 0, 2) if len(rows) < rows.shape[2] else scaled.transpose(1, 2, 0)
    volume: Floats = np.linalg.slogdet(np.eye(scaled.shape[1]) + scaled @ scaled.transpose(0, 2, 1)).logabsdet
    return volume
