"""Why a text scored as it did."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from serendex_models.surprise.corpus import Corpus, Floats, Ints, dot
from serendex_models.surprise.divergence import word_topic_counts
from serendex_models.surprise.scoring import Scorer, Signals
from serendex_models.surprise.tables import Tables
from serendex_models.surprise.vocabulary import Vocabulary
from serendex_models.text import locate

CLASH_SCORE = 0.97
"""From this score on, an explanation names a clash. Below it, most judged texts are ordinary."""

WORDS_PER_TOPIC = 6
_HELD_DOWN_SCORE = 0.5  # a text is reported as stuffed only if that has put it in the lower half
_TOP_WORDS = 100
_TOPICS_PER_SIDE = 3
_MINOR_TOPIC = 0.25  # of the first topic's merit; a topic below this is not listed
_WORDS_PER_SIDE = 3
_SUBJECT_ANCHOR = 1.5  # of the other word's anchor
# Set by reading explanations: a neighbour is part of the thing's name if it has this share of its
# prominence, and its vector has at least this cosine with the thing's.
_NAME_PROMINENCE, _NAME_COSINE = 0.5, 0.55


@dataclass(frozen=True)
class Word:
    """A known word or fixed phrase of an explained text.

    Attributes:
        word: The word as the text has it, in lower case and without accents.
        start: With `end`, its place in the text: `text[start:end]`.
        end: See `start`.
        weight: Its part in the text's topics. The weights of a text sum to 1.
        side: Its side's place in `Explanation.sides`, or None.
    """

    word: str
    start: int
    end: int
    weight: float
    side: int | None


@dataclass(frozen=True)
class Topic:
    """A topic's number, its weight on one side of a clash, and the words that name it."""

    topic: int
    weight: float
    words: list[str]


@dataclass(frozen=True)
class Side:
    """One of two things that clash: its `name`, the `words` that make up the name, and its `topics`."""

    name: str
    words: list[str]
    topics: list[Topic]


@dataclass(frozen=True)
class Explanation:
    """What `SurpriseModel.explain` returns.

    Attributes:
        text: The text.
        score: Its score.
        words: The words and phrases that were scored, in order.
        unknown: The words that the model does not know.
        sides: The intruder and what it clashes with. Empty where there is no clash.
        stuffed: The score was held down because the text reads as a list of unrelated keywords.
    """

    text: str
    score: float
    words: list[Word]
    unknown: list[str]
    sides: list[Side]
    stuffed: bool


class Explainer:
    def __init__(self, tables: Tables, vocabulary: Vocabulary, scorer: Scorer) -> None:
        self._tables, self._vocabulary, self._scorer = tables, vocabulary, scorer

    @cached_property
    def tops(self) -> list[Ints]:
        """Each topic's words that are both frequent in it and particular to it, best first."""
        counts = word_topic_counts(self._tables.topics)
        merit = counts**2 / (counts.sum(axis=1) + self._tables.topics.alphas)[:, None]
        found = [np.flatnonzero(column) for column in counts.T]
        return [
            ids[np.argsort(-merit[ids, topic], kind="stable")[:_TOP_WORDS]] for topic, ids in enumerate(found)
        ]

    def explain(self, text: str, score: float) -> Explanation:
        pieces = self._vocabulary.pieces([text])[:-1]
        numbers, spelled = self._vocabulary.number(pieces), [piece.decode() for piece in pieces]
        ids, places = self._scored(numbers)
        names = [" ".join(spelled[place] for place in own) for own in places]
        members, stuffed = self._verdict(ids, score)
        side_of = {member: side for side, own in enumerate(members) for member in own}
        importance, spans = self._scorer.paper.importance[ids], locate(text, spelled)
        weights = (importance / importance.sum()).tolist()
        words = [
            Word(names[at], spans[own[0]][0], spans[own[-1]][1], round(weights[at], 4), side_of.get(at))
            for at, own in enumerate(places)
        ]
        unknown = list(dict.fromkeys(spelled[place] for place in np.flatnonzero(numbers < 0)))
        sides = [self._side(ids[own], [names[member] for member in own]) for own in members]
        return Explanation(text, score, words, unknown, sides, stuffed)

    def _scored(self, numbers: Ints) -> tuple[Ints, list[Ints]]:
        """The words and phrases that count, and for each the places of its words among `numbers`."""
        known = np.flatnonzero(numbers >= 0)
        marked = self._vocabulary.phrases.mark(_one_text(numbers[known]))
        starts = np.flatnonzero(marked >= 0)
        ids, places = marked[starts], np.split(known, starts[1:])
        counted = np.flatnonzero(self._vocabulary.is_scored[ids])
        counted = counted[~_one_text(ids[counted]).repeats(self._tables.window)]
        return ids[counted], [places[at] for at in counted]

    def _verdict(self, ids: Ints, score: float) -> tuple[list[list[int]], bool]:
        """The places in `ids` of the two things that clash, if any do; and whether the text is stuffed."""
        signals = self._scorer.signals
        # An SVM's score is the user's own measure, and says nothing of clashes.
        if self._scorer.svm or len(set(ids.tolist())) < 2:
            return [], False
        if not signals:
            return self._clash_of_topics(ids) if score >= CLASH_SCORE else [], False
        split, odd, stuffed = (float(values[0]) for values in signals.blended(ids[:, None]))
        if score < CLASH_SCORE:
            return [], stuffed > 0 and score < _HELD_DOWN_SCORE
        return self._clash_of_vectors(signals, ids, is_split=split > odd), False

    def _clash_of_vectors(self, signals: Signals, ids: Ints, *, is_split: bool) -> list[list[int]]:
        contrast, rows = signals.contrast(ids[:, None]), signals.vectors[ids]
        oddness, anchors = contrast.oddness[:, 0], signals.anchors[ids]
        prominence = signals.gains[ids] ** 2 * np.sqrt(
            signals.squares[ids] * self._scorer.paper.importance[ids]
        )
        if is_split:
            left = np.arange(len(ids)) <= contrast.cuts.argmax()
            first = _best(prominence, left)
            second = _best(prominence, ~left & (ids != ids[first]))
            first, second = sorted((first, second), key=lambda word: -oddness[word])
        else:
            first = int(oddness.argmax())
            directions = _directions(rows)
            apart = (1 - directions @ directions[first]) ** 2 / (1 + signals.together(ids, ids[[first]]))
            second = _best(prominence * np.sqrt(anchors) * apart, ids != ids[first])
        # What the text describes is not the intruder, however odd it is among the other words.
        if anchors[first] > _SUBJECT_ANCHOR * anchors[second]:
            first, second = second, first
        return _names(rows, prominence, first, second)

    def _clash_of_topics(self, ids: Ints) -> list[list[int]]:
        """The word that adds most to the divergence, and the important word that is farthest from it."""
        paper = self._scorer.paper
        static, importance = paper.static[ids], paper.importance[ids]
        mixture = importance @ static / importance.sum()
        first = int(np.argmax(importance * dot(static, np.log(static / mixture))))
        second = _best(importance * (1 - np.sqrt(static) @ np.sqrt(static[first])), ids != ids[first])
        return _names(np.sqrt(static) - np.sqrt(paper.prior), importance, first, second)

    def _side(self, ids: Ints, words: list[str]) -> Side:
        paper = self._scorer.paper
        mixture: Floats = paper.importance[ids] @ paper.static[ids] / paper.importance[ids].sum()
        # Ranked by their part in the divergence from the prior, or the largest topics would be on every side.
        merit = mixture * np.log(mixture / paper.prior)
        first, *others = np.argsort(-merit)[:_TOPICS_PER_SIDE].tolist()
        topics = [
            Topic(topic, round(float(mixture[topic]), 4), self._topic_words(topic, ids))
            for topic in [first, *(other for other in others if merit[other] >= _MINOR_TOPIC * merit[first])]
        ]
        return Side(" ".join(words), words, topics)

    def _topic_words(self, topic: int, side: Ints) -> list[str]:
        """A broad topic holds both pancakes and coffee, so name it by its top words nearest to the side."""
        top, signals = self.tops[topic], self._scorer.signals
        if signals:
            nearness = signals.vectors[top] @ signals.vectors[side].sum(axis=0)
            top = top[np.argsort(-nearness / np.sqrt(signals.squares[top] + 1), kind="stable")]
        return [self._tables.words[word] for word in top[:WORDS_PER_TOPIC]]


def _one_text(ids: Ints) -> Corpus:
    return Corpus(ids, np.array([0, len(ids)]))


def _best(values: Floats, allowed: NDArray[np.bool_]) -> int:
    return int(np.where(allowed, values, -np.inf).argmax())


def _directions(rows: Floats) -> Floats:
    directions: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
    return directions


def _names(rows: Floats, prominence: Floats, first: int, second: int) -> list[list[int]]:
    """Each of the two words with those of its neighbours that are part of the same name."""
    directions, taken, names = _directions(rows), {first, second}, []
    for core, other in ((first, second), (second, first)):
        near = directions @ directions[core] > np.maximum(_NAME_COSINE, directions @ directions[other])
        fitting = set(np.flatnonzero(near & (prominence >= _NAME_PROMINENCE * prominence[core])).tolist())
        name = [core]
        for step in (1, -1):
            place = core + step
            while place in fitting - taken and len(name) < _WORDS_PER_SIDE:
                name.append(place)
                place += step
        taken.update(name)
        names.append(sorted(name))
    return names
