"""Models mined from titles alone: completion, correction, descriptions and silence, with baselines."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from benchmarks.terms.suites import Suites, show
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.type_ahead import search_as_you_type
from serendex_models.terms.evaluate.baselines import bm25, untrained_encoder
from serendex_models.terms.evaluate.common import ENGINE, OURS, Engine, ranks_among, terms_of
from serendex_models.terms.evaluate.descriptions import best_terms
from serendex_models.terms.sources.mentions import Mentions
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.examples import with_typo
from serendex_models.terms.words import singulars

_LEAST_TITLES = 5

Rows = list[dict[str, Any]]


def descriptions(corpus: str, split: str) -> Rows:
    return [row | {"wanted": row["wanted"].split("|")} for row in _read(corpus) if row["split"] == split]


def holds(text: str, wanted: Sequence[str]) -> bool:
    """A suggestion is right if it holds one of the wanted names, as "diet soda" holds "soda"."""
    return any(f" {' '.join(singulars(name))} " in f" {' '.join(singulars(text))} " for name in wanted)


def mined(
    suites: Suites, catalogues: dict[str, list[str]], cluster: Cluster, split: str, encoder: str
) -> None:
    """The `test` split is shop.typed, shop.described and the foods' 50. Settings are chosen on `tune`."""
    for corpus, titles in catalogues.items():
        model = suites.mined(corpus, titles, encoder)
        shop = (corpus, split) == ("products", "test")
        typed = suites.rows("shop.typed") if shop else _typed(corpus, titles) if split == "tune" else []
        described = suites.rows("shop.described") if shop else descriptions(corpus, split)
        with search_as_you_type(cluster, model.phrases()) as engine:
            if typed:
                _typing(corpus, model, engine, typed)
            if described:
                _describing(corpus, model, engine, titles, described)
        # Requests to an assistant, of which few are about anything in a catalogue.
        unrelated = suites.texts("clinc150.out_of_scope" if split == "test" else "banking77.train")[:300]
        answered = (
            [bool(found) for found in model.suggest_all(texts)]
            for texts in ([row["text"] for row in described], unrelated)
        )
        show(
            f"{corpus}, answered: descriptions, unrelated texts",
            *(np.mean(some) if some else "" for some in answered),
        )


def _read(name: str) -> Rows:
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _typed(corpus: str, titles: list[str]) -> Rows:
    """Our own queries, kept, cut and misspelt as those of shop.typed are."""
    rows, random, holding = [], Random(0), defaultdict(set)
    for number, title in enumerate(titles):
        for word in singulars(title):
            holding[word].add(number)
    for query in (row["query"] for row in _read("queries") if row["corpus"] == corpus):
        if len(set.intersection(*(holding[word] for word in singulars(query)))) < _LEAST_TITLES:
            continue
        kind, typed = ("phrase", query[: query.rindex(" ") + 3]) if " " in query else ("word", query[:3])
        rows += [
            {"kind": kind, "typed": typed, "query": query},
            {"kind": "typo", "typed": with_typo(query, random), "query": query},
        ]
    return rows


def _typing(corpus: str, model: Suggester, engine: Engine, rows: Rows) -> None:
    kinds, typed = np.array([row["kind"] for row in rows]), [row["typed"] for row in rows]
    show(f"{corpus}, within five", "Word", "Phrase", "Typo")
    for name, answers in {OURS: terms_of(model.suggest_all(typed)), ENGINE: engine(typed)}.items():
        right = ranks_among(answers, [row["query"] for row in rows]) < 5
        show(name, *(right[kinds == kind].mean() for kind in ("word", "phrase", "typo")))
    show("Without the encoder", np.mean([model.complete(text) is not None for text in typed]))


def _describing(corpus: str, model: Suggester, engine: Engine, titles: list[str], rows: Rows) -> None:
    texts, mentions = [row["text"] for row in rows], Mentions(model.terms)
    in_titles = bm25(model.terms, ((term, title) for title in titles for term in mentions.within(title)))
    ranked = {
        OURS: terms_of(model.suggest_all(texts)),
        "BM25 on a term's definitions": best_terms(model, bm25(model.terms, model.descriptions()), texts),
        "BM25 on a term's titles": best_terms(model, in_titles, texts),
        ENGINE: engine(texts),
    }
    if model.encoder:
        ranked["Untrained encoder"] = best_terms(
            model, untrained_encoder(model.encoder, model.terms, []), texts
        )
    show(f"{corpus}, descriptions", "Top 1", "Top 5")
    for name, answers in ranked.items():
        hits = [
            [holds(term, row["wanted"]) for term in found] for row, found in zip(rows, answers, strict=True)
        ]
        show(name, *(np.mean([any(some[:top]) for some in hits]) for top in (1, 5)))
