"""Fits the weights of the evidence for mined terms to the `tune` descriptions of several catalogues."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from benchmarks.terms.mined import descriptions, holds
from benchmarks.terms.suites import show
from serendex_models.terms.design import Design
from serendex_models.terms.sources.catalogue import Catalogue, read_documents
from serendex_models.terms.sources.dictionary import Dictionary, wordnet
from serendex_models.terms.sources.mining import choose_terms
from serendex_models.terms.train.mined_evidence import WITHOUT_ENCODER, MinedWeights
from serendex_models.terms.train.network import seeded
from serendex_models.terms.train.sda import MINED, mined_network

_CANDIDATE_UNITS = 600
_DECAY = 2e-4

Trials = tuple[Any, Any, Any]
"""For each description and candidate unit: the evidence, the unit's term, and whether that term is right."""


def fit_weights(catalogues: dict[str, list[str]], encoder: str) -> None:
    """Each catalogue is also scored with the weights that the others give."""
    name = {"auto": MINED.english_encoder, "none": None}.get(encoder, encoder)
    trials = {corpus: _trials(corpus, titles, name) for corpus, titles in catalogues.items()}
    weights = _fitted(list(trials.values()))
    show("Catalogue", "Top 1", "Top 5", "Top 1, left out of the fit", "Top 5")
    for corpus, own in trials.items():
        others = [some for some in trials.values() if some is not own] or [own]
        show(corpus, *_accuracy(own, weights), *_accuracy(own, _fitted(others)))
    print(MinedWeights(*(round(weight, 2) for weight in weights.tolist())))


def _trials(corpus: str, titles: list[str], encoder: str | None) -> Trials:
    dictionary = wordnet() if encoder else Dictionary()
    documents = read_documents(titles, None, (), seed=0)
    catalogue = Catalogue(documents.texts, dictionary)
    terms = choose_terms(catalogue, documents, dictionary, None, [])
    with seeded(0):
        sda, stack, evidence = mined_network(terms, catalogue, (), encoder, design=Design(), seed=0)
    rows = descriptions(corpus, "tune")
    dense, sparse = sda.inputs_of([row["text"] for row in rows])
    with torch.no_grad():
        codes = torch.nn.functional.normalize(stack(torch.from_numpy(dense))).numpy()
    owners = evidence.units.terms
    kinds = [codes @ table.T for table in evidence.dense]
    kinds += [(sparse @ table).toarray()[:, owners] for table in evidence.sparse]
    kinds += [np.broadcast_to(prior, kinds[0].shape) for prior in evidence.priors]
    every = np.stack(kinds, axis=2, dtype=np.float32)
    best = np.argsort(-(every @ np.float32(MinedWeights() if encoder else WITHOUT_ENCODER)))[
        :, :_CANDIDATE_UNITS
    ]
    right = [
        [holds(terms[term].name, row["wanted"]) for term in some]
        for row, some in zip(rows, owners[best], strict=True)
    ]
    return (
        torch.tensor(np.take_along_axis(every, best[..., None], 1)),
        torch.tensor(owners[best]),
        torch.tensor(right),
    )


def _term_scores(trials: Trials, weights: Any) -> Any:
    """The score of each term's best unit. Its other units are ruled out."""
    evidence, owners, _ = trials
    scores = evidence @ weights
    best = torch.full((len(scores), int(owners.max()) + 1), -torch.inf).scatter_reduce(
        1, owners, scores.detach(), "amax"
    )
    return scores.masked_fill(scores < best.gather(1, owners), -1e4)


def _fitted(some: Sequence[Trials]) -> Any:
    weights = torch.tensor(MinedWeights(), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def cost() -> Any:
        optimiser.zero_grad()
        losses = []
        for trials in some:
            scores, right = _term_scores(trials, weights), trials[2]
            losses.append((scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1))[right.any(1)])
        total = torch.cat(losses).mean() + _DECAY * weights.square().sum()
        total.backward()
        return total

    optimiser.step(cost)
    return weights.detach()


def _accuracy(trials: Trials, weights: Any) -> list[float]:
    hits = trials[2].gather(1, _term_scores(trials, weights).argsort(1, descending=True))
    return [float(hits[:, :top].any(1).float().mean()) for top in (1, 5)]
