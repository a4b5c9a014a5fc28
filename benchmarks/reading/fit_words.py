"""Fits the weights by which a typed word is kept, completed or corrected: one conditional logit a stage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from random import Random

import numpy as np
from scipy.optimize import minimize

from benchmarks.reading.shops import Query, Shop
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.choices import SIGNALS, Choices
from serendex_models.terms.reading.compounds import compounds
from serendex_models.terms.reading.corpus import read_corpus
from serendex_models.terms.reading.index import WordIndex
from serendex_models.terms.reading.language import Language
from serendex_models.terms.reading.near import TYPO_SIGNALS, typo_signals
from serendex_models.terms.reading.reader import Reader
from serendex_models.terms.reading.synonyms import Synonyms
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.reading.weights import weights
from serendex_models.terms.train.examples import with_typo
from serendex_models.text import strip_markup

_DECAY = 0.15
_MISSED_CORRECTION = 2
"""Beside a needless one. The typed word stays in the search, and the labels miss some misspellings."""
_CANDIDATES = 60
_FIRST_WORDS = 500
"""The queries of one shop whose first word is used, so that no shop outweighs the others."""
_TITLES, _FOREIGN, _SMALL_SHOP = 600, 100, 2_000

Trial = tuple[Choices, list[bool]]


def fit(shops: Sequence[Shop]) -> dict[str, dict[str, float]]:
    random, stages = Random(0), defaultdict(list)
    for shop in shops:
        reader, own = shop.model.lookup.reader, shop.queries
        made_up = [
            Query(_mistyped(one.text, reader.index, random), one.text) for one in own if not one.corrected
        ][-300:]
        # Another shop's queries name things that this one does not sell, and those are no misspellings.
        others = [one for other in shops if other is not shop for one in other.queries if not one.corrected]
        foreign = random.sample(others, _FOREIGN)
        titles = [strip_markup(row["title"]) for row in random.sample(shop.documents, _TITLES)]
        # A word typed alone is mostly the name of a thing, and a longer query ends with one.
        things = [Query(one.text.split()[-1]) for one in own if not one.corrected][-_FIRST_WORDS:]
        starts = [Query(title[: random.randint(1, len(title))].rpartition(" ")[0]) for title in titles]
        few = random.sample([*own, *made_up], 150)
        for choices, right in (
            *_finished(reader, [*own, *made_up, *foreign]),
            *_unfinished(reader, [*own[-_FIRST_WORDS:], *made_up, *things], random),
            *(
                trial
                for trial in _unfinished(reader, own[:-_FIRST_WORDS] + starts, random)
                if trial[0].stage != "first_word"
            ),
            *_unfinished(reader, foreign, random, cut=False),
            *_finished(small := _small_reader(shop, random), few),
            *_unfinished(small, few, random),
        ):
            if any(right) and not all(right):
                stages[choices.stage].append((choices, right))
    return {stage: _fitted(trials) for stage, trials in stages.items()}


def _mistyped(text: str, index: WordIndex, random: Random) -> str:
    """Mostly with a typo. Otherwise a word becomes another real one, or a space is missed or added."""
    words = text.split()
    word, kind = random.choice(words), random.random()
    halves = [
        f"{word[:cut]} {word[cut:]}"
        for cut in range(1, len(word) - 2)
        if index.lemma(word[:cut]) and index.lemma(word[cut:])
    ]
    if (
        kind < 0.1
        and len(words) > 1
        and (others := [one for one in index.near.within(word, 1) if singular(one) != singular(word)])
    ):
        return text.replace(
            word, max(others, key=lambda one: weights("finished", TYPO_SIGNALS) @ typo_signals(one, word)), 1
        )
    if 0.1 <= kind < 0.15 and len(words) > 1:
        return text.replace(" ", random.choice(["", "", *"bv"]), 1)
    if 0.15 <= kind < 0.25 and halves:
        return text.replace(word, random.choice(halves), 1)
    return with_typo(text, random)


def _small_reader(shop: Shop, random: Random) -> Reader:
    """As for a small catalogue in a language that has no dictionary."""
    corpus = read_corpus(row["title"] for row in random.sample(shop.documents, _SMALL_SHOP))
    index = WordIndex(corpus.keys, corpus.forms, corpus.tokens, np.full(len(corpus.keys), 0.7, np.float32))
    common = [key for key, count in zip(corpus.keys, corpus.counts, strict=True) if count > 2]
    return Reader(index, Language(common), Synonyms())


def _meant(query: Query) -> tuple[list[str], dict[int, list[str]]]:
    """The typed words, and for each place whose correction is clear the words that it stands for."""
    typed, right = phrase_key(query.text).split(), phrase_key(query.corrected or query.text).split()
    meant = {}
    for _, start, stop, first, last in SequenceMatcher(None, typed, right).get_opcodes():
        if stop - start == last - first:
            meant |= {start + step: [right[first + step]] for step in range(stop - start)}
        elif stop - start == 1 or "".join(typed[start:stop]) == "".join(right[first:last]):
            meant[stop - 1] = right[first:last]
    return typed, meant


def _is_unlabelled(reader: Reader, key: str, meant: list[str]) -> bool:
    """The labels often leave two words run together, though the documents only ever have them apart."""
    return meant == [key] and any(one.chance == 1 for one in compounds(reader.words(key), reader.index))


def _finished(reader: Reader, queries: Iterable[Query]) -> Iterator[Trial]:
    for query in queries:
        typed, meant = _meant(query)
        for place, choices in reader.steps(typed):
            if place in meant and not _is_unlabelled(reader, typed[place], meant[place]):
                yield choices, [list(choice.keys) == meant[place] for choice in choices.each]


def _unfinished(
    reader: Reader, queries: Iterable[Query], random: Random, *, cut: bool = True
) -> Iterator[Trial]:
    """The last word in full, and cut short; and the first word cut short. Either number is right."""
    for query in queries:
        typed, meant = _meant(query)
        for place in {0, len(typed) - 1} & meant.keys():
            if _is_unlabelled(reader, typed[place], meant[place]):
                continue
            before = [meant.get(at, [key])[-1] for at, key in enumerate(typed[:place])]
            word, wanted = typed[place], list(map(singular, meant[place]))
            lengths = (
                {len(word), random.randint(1, len(word)), min(2 + (not place), len(word))}
                if cut
                else {len(word)}
            )
            for length in lengths:
                choices = reader.chooser.unfinished([*before, word[:length]], _CANDIDATES)
                yield choices, [list(map(singular, choice.keys)) == wanted for choice in choices.each]


def _fitted(trials: Sequence[Trial]) -> dict[str, float]:
    signals = np.concatenate([choices.signals for choices, _ in trials]).astype(np.float64)
    right = np.concatenate([right for _, right in trials])
    sizes = np.array([len(right) for _, right in trials])
    starts = sizes.cumsum() - sizes
    corrected = [choices.each[right.index(True)].is_correction for choices, right in trials]
    costs = np.where(corrected, _MISSED_CORRECTION, 1)

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        scores = signals @ values
        shares = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes)) + 1e-30
        every, good = np.add.reduceat(shares, starts), np.add.reduceat(shares * right, starts)
        slope = shares * ((costs / every).repeat(sizes) - right * (costs / good).repeat(sizes))
        return costs @ np.log(every / good) + _DECAY * values @ values, slope @ signals + 2 * _DECAY * values

    best = minimize(cost, np.zeros(len(SIGNALS)), jac=True, method="L-BFGS-B", options={"maxiter": 400})
    print(f"{trials[0][0].stage}: {len(trials):,} trials, mean loss {best.fun / len(trials):.4f}")
    return {
        name: round(weight, 2)
        for name, weight in zip(SIGNALS, best.x.tolist(), strict=True)
        if round(weight, 2)
    }
