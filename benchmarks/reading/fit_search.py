"""Fits the weight of each kind of evidence in a search, beside the score of the typed text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.reading.shops import Shop
from serendex.query.understanding import ranked
from serendex.query.widening import evidence, mode
from serendex_indexer.cluster.connection import path
from serendex_indexer.matching import Matcher
from serendex_models.terms.reading.result import Reading

SIGNALS = ("typed", "terms", "words", "equivalents", "pairs")
_CANDIDATES = 50
_MATCHER = Matcher(("title",))

Gain = Callable[[dict[str, Any]], float]
Trial = tuple[np.ndarray, np.ndarray]
"""Each candidate's score for each signal, and its share of the gain."""


def fit(shops: Sequence[Shop]) -> dict[str, dict[str, float]]:
    """The candidates come from the current weights. The engine must be OpenSearch 2.13 or later."""
    trials = defaultdict(list)
    for shop in shops:
        for text, gain in _judged(shop):
            reading = shop.model.read(text)
            if trial := _trial(shop, text, reading, gain):
                trials[mode(reading)].append(trial)
    return {name: _fitted(some) for name, some in trials.items()}


def _fitted(trials: Sequence[Trial]) -> dict[str, float]:
    signals, gains = (np.array(part) for part in zip(*trials, strict=True))

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(signals @ weights, axis=1)
        return -(gains * logs).sum(), np.einsum("qh,qhs->s", np.exp(logs) - gains, signals)

    best = minimize(cost, np.ones(len(SIGNALS)), jac=True, bounds=[(1e-3, None)] * len(SIGNALS)).x
    return dict(zip(SIGNALS[1:], np.round(best[1:] / best[0], 2).tolist(), strict=True))


def holds_wanted(title: str, wanted: Sequence[str]) -> bool:
    return bool(re.search(rf"\b({'|'.join(map(re.escape, wanted))})(e?s)?\b", title, re.IGNORECASE))


def _judged(shop: Shop) -> Iterator[tuple[str, Gain]]:
    for query in shop.queries:
        if query.judged:
            yield query.text, lambda hit, judged=query.judged: judged.get(hit["_source"]["id"], 1) - 1
    for row in shop.descriptions_of("train"):
        yield row["text"], lambda hit, wanted=row["wanted"]: holds_wanted(hit["_source"]["title"], wanted)


def _trial(shop: Shop, text: str, reading: Reading, gain: Gain) -> Trial | None:
    signals = {"typed": [_MATCHER.any_word(text)], **evidence(reading, _MATCHER)}
    named = [{"bool": {"should": clauses, "_name": name}} for name, clauses in signals.items()]
    query = {
        "bool": {
            "must": [ranked(reading, _MATCHER)],
            "should": [{"bool": {"should": named, "boost": 1e-6}}],
        }
    }
    hits = shop.bench.cluster.request(
        "POST",
        path(shop.index, "_search"),
        params={"include_named_queries_score": True},
        body={"query": query, "size": _CANDIDATES, "track_total_hits": False},
    )["hits"]["hits"]
    gains = np.array(list(map(gain, hits)), float)
    if len(hits) < _CANDIDATES or not gains.any():
        return None
    scores = [[hit.get("matched_queries", {}).get(name, 0) for name in SIGNALS] for hit in hits]
    return np.array(scores), gains / gains.sum()
