"""Reading a phrase such as "potato chips" as one word. `withPhrases` in lookup.painless is the twin."""

from collections.abc import Sequence

import numpy as np

from serendex_models.surprise.corpus import Corpus, Ints
from serendex_models.surprise.integer_map import IntegerMap

JOINED = -1
"""Replaces each word of a phrase but the first."""


class Phrases:
    """The entries of a vocabulary that hold spaces. Where two overlap in a text, the earlier entry wins."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = len(words)
        numbers = {word: number for number, word in enumerate(words)}
        # A trie. A word is its own first node, and each longer beginning of a phrase gets a further node.
        steps: dict[int, int] = {}
        completed: dict[int, int] = {}
        for phrase in (word for word in words if " " in word):
            node, *rest = (numbers[word] for word in phrase.split())
            for word in rest:
                node = steps.setdefault(node * len(words) + word, len(words) + len(steps))
            completed[node] = numbers[phrase]
        self._steps = IntegerMap(np.fromiter(steps, np.int64), np.fromiter(steps.values(), np.int64))
        self._phrase_at = np.full(len(words) + len(steps), -1)
        self._phrase_at[list(completed)] = list(completed.values())
        self._continues = np.zeros(len(self._phrase_at), bool)
        self._continues[[key // len(words) for key in steps]] = True

    def mark(self, corpus: Corpus) -> Ints:
        """The corpus's ids, with each phrase's number in place of its first word and JOINED for the rest."""
        ids = corpus.ids.copy()
        matches = self._matches(corpus)
        # The lowest claim on a word wins it: that of the earlier entry, and then of the earlier place.
        lowest = np.full(len(ids), np.iinfo(np.int64).max)
        claims = [phrases << 32 | starts for _, starts, phrases in matches]
        for (length, starts, _), claim in zip(matches, claims, strict=True):
            for step in range(length):
                lowest[starts + step] = np.minimum(lowest[starts + step], claim)
        for (length, starts, phrases), claim in zip(matches, claims, strict=True):
            covered = starts + np.arange(length)[:, None]
            won = (lowest[covered] == claim).all(axis=0)
            ids[covered[1:, won]] = JOINED
            ids[starts[won]] = phrases[won]
        return ids

    def _matches(self, corpus: Corpus) -> list[tuple[int, Ints, Ints]]:
        """For each length: where phrases of that length start, and which they are."""
        ends_text = np.zeros(len(corpus.ids) + 1, bool)
        ends_text[corpus.offsets] = True
        matches: list[tuple[int, Ints, Ints]] = []
        starts, nodes, length = np.arange(len(corpus.ids)), corpus.ids, 1
        while len(open_ := np.flatnonzero(self._continues[nodes] & ~ends_text[starts + length])):
            starts = starts[open_]
            nodes = self._steps.get(nodes[open_].astype(np.int64) * self._words + corpus.ids[starts + length])
            starts, nodes = starts[nodes > 0], nodes[nodes > 0]
            length += 1
            phrases = self._phrase_at[nodes]
            matches.append((length, starts[phrases >= 0], phrases[phrases >= 0]))
        return matches
