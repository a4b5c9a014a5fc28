"""Fits what tells a description from keywords, and a description of a catalogue's things from other talk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.reading.shops import Shop
from benchmarks.terms.mined import holds
from serendex_models.terms.ranking import Description
from serendex_models.terms.reading.intent import Signals
from serendex_models.terms.suggester import Suggester

_KEYWORDS, _FOREIGN, _REQUESTS, _HEADLINES, _CODES = 500, 80, 250, 100, 30
_OFF_TOPIC_ANSWER = 2
"""Its cost beside an unanswered description. Elsewhere both kinds count alike, however many each has."""

Examples = tuple[list[Signals], list[Signals]]
"""The signals of the positive texts, and of the negative ones."""


def fit(shops: Sequence[Shop]) -> dict[str, dict[str, float]]:
    random, bench = Random(0), shops[0].bench
    requests = [
        row["text"] for name in ("clinc150", "banking77") for row in bench.rows(f"terms/{name}.train")
    ]
    headlines = [row["title"] for row in islice(bench.rows("surprise/headlines.corpus"), 5_000)]
    found: dict[str, list[Examples]] = defaultdict(list)
    for shop in shops:
        descriptions = [row["text"] for row in shop.descriptions_of("train")]
        foreign = [query.text for other in shops if other is not shop for query in other.queries]
        own = [query.text for query in shop.queries if " " in query.text][-_KEYWORDS:]
        keywords = own + random.sample([text for text in foreign if " " in text], _FOREIGN)
        unrelated = random.sample(requests, _REQUESTS) + random.sample(headlines, _HEADLINES)
        # A name with a model number describes nothing either.
        names = (text.split()[0] for text in random.sample(keywords, _CODES))
        codes = [f"{name} {random.choice(['', 'x', 'hg'])}{random.randrange(500)}" for name in names]
        typing = [text[: text.rindex(" ") + 3] for text in own]
        found["keywords"].append(
            (_wording(shop.model, keywords + typing), _wording(shop.model, descriptions + unrelated))
        )
        for suffix, encoder in {"": "auto", "_by_words": "none"}.items():
            right, like_keywords, off_topic = [], [], []
            for model, share in ((shop.trained(encoder), 1), (shop.trained(encoder, small=True), 3)):
                rows = shop.descriptions_of("train")
                answerable = [
                    row["text"] for row in rows if any(holds(term, row["wanted"]) for term in model.terms)
                ]
                right += _signals(model, answerable)
                like_keywords += _signals(model, keywords[::share])
                off_topic += _signals(model, (unrelated + codes)[::share])
            found["described" + suffix].append((right, like_keywords))
            found["on_topic" + suffix].append((right, off_topic))
    return {name: _reported(name, shops, some) for name, some in found.items()}


def _read(model: Suggester, texts: Iterable[str]) -> Iterator[Description]:
    return filter(None, (model.ranker.read(text + " ", model.lookup.reader, guess=False) for text in texts))


def _wording(model: Suggester, texts: Iterable[str]) -> list[Signals]:
    return [description.wording for description in _read(model, texts)]


def _signals(model: Suggester, texts: Iterable[str]) -> list[Signals]:
    read = list(_read(model, texts))
    scored = model.ranker.predictor.score([description.corrected for description in read])
    return [model.ranker.signals(one, scores) for one, (scores, _) in zip(read, scored, strict=True)]


def _reported(name: str, shops: Sequence[Shop], examples: list[Examples]) -> dict[str, float]:
    for shop, own in zip(shops, examples, strict=True):
        model = _fitted(name, [other for other in examples if other is not own])
        shares = [model.predict(_matrix(some)).mean() for some in own]
        print(f"{name}, fitted without {shop.name}: accepts {shares[0]:.2f}, wrongly {shares[1]:.2f}")
    model = _fitted(name, examples)
    weights = dict(zip(examples[0][0][0], model.coef_[0], strict=True)) | {"bias": model.intercept_[0]}
    return {signal: round(float(weight), 2) for signal, weight in weights.items()}


def _fitted(name: str, examples: Sequence[Examples]) -> LogisticRegression:
    right, wrong = ([signals for each in examples for signals in each[side]] for side in (0, 1))
    labels = [1] * len(right) + [0] * len(wrong)
    costs = {1: 1, 0: len(right) / len(wrong) * (_OFF_TOPIC_ANSWER if name == "on_topic" else 1)}
    return LogisticRegression(class_weight=costs, max_iter=1000).fit(_matrix(right + wrong), labels)


def _matrix(rows: list[Signals]) -> np.ndarray:
    return np.array([list(row.values()) for row in rows], float)
