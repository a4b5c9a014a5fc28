"""The paper's Figure 2 and Tables 3 and 4, on a grid of 12 settings a method where it had 243 or 2,187."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from random import Random
from typing import Any

import numpy as np

from benchmarks.terms.suites import Suites, show
from serendex_models.terms.design import Design
from serendex_models.terms.paper import baselines
from serendex_models.terms.paper.networks import Setting, Trainer
from serendex_models.terms.paper.search import Scores, ranked, top_averages
from serendex_models.terms.paper.training import Task, grid
from serendex_models.terms.sources.glossary import make_glossary
from serendex_models.terms.train.network import seeded
from serendex_models.terms.words import key

_TERMS = 100
_UNLABELLED = (0, 13_000, 25_000)
_TOPS = (1, 5, 10)
_NETWORKS = {
    "MLP": Design(method="paper", pretrain=False),
    "DBN": Design(method="paper-dbn"),
    "SdA": Design(method="paper"),
}
_STRENGTHS = {"l1": (1e-6, 1e-5), "l2": (1e-5, 1e-4), "dropout": (0.2, 0.5)}


class Study:
    """Like the paper's, it has 100 terms: of those that have a test row, the most described."""

    def __init__(self, suites: Suites, suite: str) -> None:
        train, test = suites.pairs(f"{suite}.train"), suites.pairs(f"{suite}.test")
        tested = {key(term) for term, _ in test}
        whole = make_glossary(row for row in train if key(row[0]) in tested)
        chosen = sorted(range(len(whole.terms)), key=lambda term: -whole.uses[term])[:_TERMS]
        places = {key(whole.terms[term]): place for place, term in enumerate(chosen)}
        rows = [(place, text) for place, term in enumerate(chosen) for text in whole.descriptions[term]]
        self.task = Task(rows)
        test = [(term, text) for term, text in test if key(term) in places]
        self.queries = self.task.matrix([text for _, text in test])
        self.truths = np.array([places[key(term)] for term, _ in test])
        extra = suites.unlabelled(suite)
        Random(0).shuffle(extra)
        texts = self.task.matrix([*(text for _, text in rows), *extra[: max(_UNLABELLED)]])
        self.trainers = {count: Trainer(texts[: len(rows) + count], _TERMS) for count in _UNLABELLED}
        print(f"{suite}: {len(rows)} rows, {texts.shape[1]} features, {len(test)} test rows")

    def measure(self, name: str, settings: Sequence[Any], fit: Callable[..., Scores]) -> None:
        features, terms = self.task.features, self.task.terms
        with seeded(0):
            best = [setting for setting, _ in ranked(settings, fit, features, terms)][: max(_TOPS)]
            found = [
                (fit(setting, features, terms)(self.queries).argmax(1) == self.truths).mean()
                for setting in best
            ]
        show(name, *(top_averages(found)[top - 1] for top in _TOPS))

    def network(self, name: str, settings: Sequence[Setting], unlabelled: int = max(_UNLABELLED)) -> None:
        self.measure(name, settings, lambda *given: self.trainers[unlabelled].fit(*given).scores)


def figure_2(study: Study) -> None:
    """Its last amount of unlabelled text is in Table 3."""
    for name, count in product(("DBN", "SdA"), _UNLABELLED[:-1]):
        study.network(f"{name}, {count:,} unlabelled", grid(_NETWORKS[name]), count)


def table_3(study: Study) -> None:
    study.measure("Naive Bayes", list(product(np.logspace(-6, 0, 6), (True, False))), baselines.naive_bayes)
    study.measure("Linear SVM", list(np.logspace(-3, 3, 12)), baselines.linear_svm)
    study.measure("RBF SVM", list(product((1, 100, 10_000), np.logspace(-4, -1, 4))), baselines.rbf_svm)
    for name, design in _NETWORKS.items():
        study.network(name, grid(design))


def table_4(study: Study) -> None:
    """Half of each grid, at two strengths. The rows without regularisation are Table 3's."""
    for (name, design), (kind, strengths) in product(_NETWORKS.items(), _STRENGTHS.items()):
        half = grid(design)[-6:]
        settings = [
            replace(one, design=replace(one.design, **{kind: value}))
            for one, value in product(half, strengths)
        ]
        study.network(f"{name} with {kind}", settings)
