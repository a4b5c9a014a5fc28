"""Why a text scored as it did."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.scoring import Representations, Scorer, Vectors, dot, signals, word_topic_counts
from serendex_models.surprise.tables import Tables, Topics
from serendex_models.surprise.vocabulary import Vocabulary
from serendex_models.text import locate

WORDS_PER_TOPIC = 6
_TOP_WORDS = 100
_TOPICS_PER_SIDE = 3
_WORDS_PER_SIDE = 5
# A word with under this share of the heaviest weight on its side ("with", "new") takes no side.
_BYSTANDER = 0.25
_ALLIED = 0.1


@dataclass(frozen=True)
class Word:
    """A known word. `text[start:end]` is how it was written."""

    word: str
    start: int
    end: int
    weight: float  # Definition 2: the weights of a text sum to 1
    side: int | None  # its place in `Explanation.sides`, if it takes one


@dataclass(frozen=True)
class Topic:
    topic: int
    weight: float
    words: list[str]


@dataclass(frozen=True)
class Side:
    words: list[str]
    topics: list[Topic]


@dataclass(frozen=True)
class Explanation:
    """`sides` is the text's sharpest division, the intruder first. It is a clash only if `score` is high."""

    text: str
    score: float
    words: list[Word]
    unknown: list[str]
    sides: list[Side]
    stuffed: bool  # the score was held down because the text reads as a list of unrelated keywords


def top_words(topics: Topics) -> list[Ints]:
    """Each topic's words that are both frequent in it and particular to it, best first."""
    counts = word_topic_counts(topics)
    merit = counts**2 / (counts.sum(axis=1) + topics.alphas)[:, None]
    found = [np.flatnonzero(column) for column in counts.T]
    return [
        ids[np.argsort(-merit[ids, topic], kind="stable")[:_TOP_WORDS]] for topic, ids in enumerate(found)
    ]


def explain(
    text: str, score: float, vocabulary: Vocabulary, tables: Tables, scorer: Scorer, tops: list[Ints]
) -> Explanation:
    pieces = vocabulary.pieces([text])[:-1]
    numbers, spelled = vocabulary.number(pieces), [piece.decode() for piece in pieces]
    known = np.flatnonzero(numbers >= 0)
    corpus = Corpus(numbers[known], np.array([0, len(known)]))
    counted = ~corpus.repeats(tables.window)
    places, ids = known[counted], corpus.ids[counted]
    importance = scorer.paper.importance[ids]
    sides: list[Side] = []
    side_of: dict[int, int] = {}
    stuffed = False
    if corpus.is_varied()[0]:
        if scorer.vectors:
            intruders, stuffed = _divide_by_vectors(scorer.paper, scorer.vectors, ids)
        else:
            intruders = _divide_by_topics(scorer.paper, ids)
        for side, mask in enumerate((intruders, ~intruders)):
            members = np.flatnonzero(mask & (importance >= _BYSTANDER * importance[mask].max()))
            side_of |= dict.fromkeys(members.tolist(), side)
            sides.append(_side(ids[members], tables.words, scorer, tops))
    spans, weights = locate(text, spelled), (importance / importance.sum()).tolist()
    words = [
        Word(spelled[place], spans[place][0], spans[place][1], round(weights[at], 4), side_of.get(at))
        for at, place in enumerate(places)
    ]
    unknown = list(dict.fromkeys(spelled[place] for place in np.flatnonzero(numbers < 0)))
    return Explanation(text, score, words, unknown, sides, stuffed)


def _divide_by_vectors(paper: Representations, vectors: Vectors, ids: Ints) -> tuple[NDArray[np.bool_], bool]:
    """The odd word or the best cut's lighter part, whichever is likelier; and whether the text is stuffed."""
    block = ids[:, None]
    spliced, swapped, stuffed = vectors.clash.blend @ signals(paper, vectors, block)[0]
    contrast = vectors.contrast(block)
    if swapped > spliced:
        intruders = _with_allies(vectors.vectors[ids], int(vectors.oddness(block, contrast).argmax()))
    else:
        intruders = np.arange(len(ids)) <= contrast.cuts.argmax()
        masses = np.sqrt(vectors.squares[ids])
        intruders ^= masses[intruders].sum() > masses.sum() / 2
    return intruders, bool(stuffed > 0)


def _with_allies(rows: Floats, intruder: int) -> NDArray[np.bool_]:
    """Marks the intruder, and the rows nearer to it than to the remaining rows; never all of them."""
    rests = rows.sum(axis=0) - rows[intruder] - rows
    nearness = rows @ rows[intruder] / np.linalg.norm(rows[intruder]).clip(1e-9)
    nearness -= np.maximum(dot(rows, rests) / np.linalg.norm(rests, axis=1).clip(1e-9), 0)
    nearness[intruder] = np.inf
    marked: NDArray[np.bool_] = nearness > max(_ALLIED * np.linalg.norm(rows, axis=1).mean(), nearness.min())
    return marked


def _divide_by_topics(paper: Representations, ids: Ints) -> NDArray[np.bool_]:
    """The word that adds most to the divergence, and its allies."""
    static, importance = paper.static[ids], paper.importance[ids]
    mixture = importance @ static / importance.sum()
    intruder = np.argmax(importance * dot(static, np.log(static / mixture)))
    return _with_allies(np.sqrt(static) - np.sqrt(paper.prior), int(intruder))


def _side(ids: Ints, words: list[str], scorer: Scorer, tops: list[Ints]) -> Side:
    paper = scorer.paper
    mixture: Floats = paper.importance[ids] @ paper.static[ids] / paper.importance[ids].sum()
    # Ranked by their part in the divergence from the prior, or the largest topics would be on every side.
    telling = mixture * np.log(mixture / paper.prior)
    first, *others = np.argsort(-telling)[:_TOPICS_PER_SIDE].tolist()
    topics = [
        Topic(
            topic, round(float(mixture[topic]), 4), [words[word] for word in _name(tops[topic], ids, scorer)]
        )
        for topic in [first, *(other for other in others if telling[other] >= _BYSTANDER * telling[first])]
    ]
    distinct = list(dict.fromkeys(ids.tolist()))
    heaviest = set(sorted(distinct, key=lambda word: -paper.importance[word])[:_WORDS_PER_SIDE])
    return Side([words[word] for word in distinct if word in heaviest], topics)


def _name(top: Ints, side: Ints, scorer: Scorer) -> Ints:
    """A broad topic holds both pancakes and coffee, so name it by its top words nearest to the side."""
    if scorer.vectors:
        rows, squares = scorer.vectors.vectors, scorer.vectors.squares
        top = top[
            np.argsort(-(rows[top] @ rows[side].sum(axis=0)) / np.sqrt(squares[top] + 1), kind="stable")
        ]
    return top[:WORDS_PER_TOPIC]
