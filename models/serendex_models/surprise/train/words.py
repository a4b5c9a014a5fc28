"""Choosing a model's vocabulary: its words, their plurals, the fixed phrases and what the owner ignores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from more_itertools import sliced, split_at

from serendex_models.errors import InputError
from serendex_models.japanese import count_morphemes
from serendex_models.surprise.corpus import Corpus, Ints
from serendex_models.surprise.vocabulary import SPLIT_BATCH, Vocabulary, is_wordlike
from serendex_models.text import END, is_unspaced, split

MAX_WORDS = 32_000
"""Single words and phrases together. More would not fit in a cluster's pipelines."""

MAX_IGNORED = 10_000
_MAX_PHRASES = 5_000
_MIN_COUNT = 2
_ANALYSED_CHARACTERS = 4_000_000
# Below this share of the letters, a few foreign names do not make training ask for the analyser.
_UNSPACED_SHARE = 0.05

# Two neighbours form a phrase if they occur this often, with this normalised pointwise mutual information,
# and this many times more often than in the other order. Chosen by reading the phrases of food names.
_PHRASE_COUNT = 8
_PHRASE_NPMI = 0.42
_PHRASE_ORDER = 3
_PHRASE_ROUNDS = 2  # so a phrase has up to four words

# Plural endings, each with the ending of its singular.
_ENDINGS = [("s", ""), ("ies", "y"), ("ies", "i"), ("ves", "f"), ("ves", "fe")]
_ENDINGS += [(f"{ending}es", ending) for ending in ("s", "x", "z", "ch", "sh", "o")]
_IRREGULAR = {"men": "man", "women": "woman", "children": "child", "feet": "foot", "teeth": "tooth"}
_IRREGULAR |= {"mice": "mouse", "geese": "goose", "news": "news"}
_SHORTEST_SINGULAR = 3


@dataclass(frozen=True)
class WordList:
    """The fields of the same names in `Tables`."""

    words: list[str]
    forms: dict[str, int] = field(default_factory=dict)
    ignored: Ints = field(default_factory=lambda: np.zeros(0, np.int32))

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words, self.forms, self.ignored)


def choose_words(texts: Sequence[str], ignore: Sequence[str], *, merge_plurals: bool) -> WordList:
    """The commonest single words, commonest first, followed by the phrases to ignore."""
    counts = _count_words(texts)
    entries = _split_entries(ignore, counts)
    needed = {word for entry in entries for word in entry}
    if len(needed) + sum(len(entry) > 1 for entry in entries) > MAX_IGNORED:
        raise InputError(f"`ignore` holds over {MAX_IGNORED:,} words and phrases; keep the commonest")
    counts.update(dict.fromkeys(needed, 0))
    families = _families(counts, merge_plurals)
    # Words to ignore are kept however rare they are. Spelling breaks ties, so that the seed does not.
    totals = {family: sum(counts[word] for word in family) for family in families}
    kept = sorted(
        (family for family in families if totals[family] >= _MIN_COUNT or not needed.isdisjoint(family)),
        key=lambda family: (needed.isdisjoint(family), -totals[family], family),
    )[: MAX_WORDS - _MAX_PHRASES * merge_plurals - sum(len(entry) > 1 for entry in entries)]
    kept.sort(key=lambda family: -totals[family])
    words = [family[0] for family in kept]
    numbers = {word: number for number, family in enumerate(kept) for word in family}
    if merge_plurals:
        for word, number in list(numbers.items()):
            for form in _other_forms(word) if len(kept[number]) == 1 else ():
                numbers.setdefault(form, number)
    ignored = {" ".join(words[numbers[word]] for word in entry) for entry in entries}
    forms = {form: number for form, number in numbers.items() if form != words[number]}
    words += sorted((phrase for phrase in ignored if " " in phrase), key=lambda p: (-p.count(" "), p))
    return WordList(words, forms, np.flatnonzero([word in ignored for word in words]).astype(np.int32))


def add_phrases(chosen: WordList, known: Corpus) -> WordList:
    """`chosen` with the fixed phrases of the texts that it encoded."""
    strengths: dict[str, float] = {}
    extended = chosen
    for _ in range(_PHRASE_ROUNDS):
        vocabulary = extended.vocabulary()
        marked = vocabulary.phrases.mark(known)
        corpus = Corpus(marked, known.offsets).keep(marked >= 0)
        for first, second, strength in _collocations(corpus, vocabulary):
            strengths.setdefault(f"{extended.words[first]} {extended.words[second]}", strength)
        strongest = sorted(strengths.keys() - set(chosen.words), key=lambda p: (-strengths[p], p))[
            :_MAX_PHRASES
        ]
        # Where phrases overlap the earlier one wins, so a longer one has to come before its parts.
        extended = replace(chosen, words=chosen.words + sorted(strongest, key=lambda p: -p.count(" ")))
    return extended


def _collocations(corpus: Corpus, vocabulary: Vocabulary) -> Iterator[tuple[int, int, float]]:
    """Neighbours that belong together, with their normalised pointwise mutual information."""
    size, total = len(vocabulary.words), len(corpus.ids)
    places = np.flatnonzero(np.diff(corpus.owners) == 0)
    keys = corpus.ids[places].astype(np.int64) * size + corpus.ids[places + 1]
    # Once a text, because many titles repeat their last words.
    once = np.unique(corpus.owners[places].astype(np.int64) * size**2 + keys) % size**2
    keys, counts = np.unique(once, return_counts=True)
    firsts, seconds = np.divmod(keys, size)
    reverse = np.searchsorted(keys, seconds * size + firsts).clip(max=len(keys) - 1)
    reversed_counts = np.where(keys[reverse] == seconds * size + firsts, counts[reverse], 0)
    singles = np.bincount(corpus.ids, minlength=size)
    npmi = np.log(counts * total / singles[firsts] / singles[seconds]) / np.log(total / counts)
    found = (counts >= _PHRASE_COUNT) & (npmi > _PHRASE_NPMI) & (counts >= _PHRASE_ORDER * reversed_counts)
    found &= vocabulary.is_scored[firsts] & vocabulary.is_scored[seconds]
    return zip(firsts[found].tolist(), seconds[found].tolist(), npmi[found].tolist(), strict=True)


def _count_words(texts: Sequence[str]) -> Counter[str]:
    runs: Counter[bytes] = Counter()
    for batch in sliced(texts, SPLIT_BATCH):
        runs.update(split(batch))
    del runs[END]
    counts: Counter[str] = Counter()
    unspaced: Counter[str] = Counter()
    for run, count in runs.items():
        word = run.decode()
        if is_unspaced(word):
            unspaced[word] = count
        elif is_wordlike(word):
            counts[word] = count
    if _letters(unspaced) > _UNSPACED_SHARE * _letters(counts):
        # An even selection of the runs, short enough to analyse in seconds.
        counts.update(
            count_morphemes(list(unspaced.elements())[:: 1 + _letters(unspaced) // _ANALYSED_CHARACTERS])
        )
    return counts


def _letters(counts: Counter[str]) -> int:
    return sum(len(word) * count for word, count in counts.items())


def _split_entries(entries: Sequence[str], counts: Counter[str]) -> list[list[str]]:
    """The words of each entry that a model could know, as they would be found in a text."""
    recurring = [word for word, count in counts.items() if count >= _MIN_COUNT and is_unspaced(word)]
    found = []
    for pieces in split_at(Vocabulary(recurring).pieces(entries), END.__eq__):
        if words := [word for piece in pieces if is_wordlike(word := piece.decode()) or word in counts]:
            found.append(words)
    return found


def _families(counts: Counter[str], merge_plurals: bool) -> list[tuple[str, ...]]:
    """The words, each plural together with its singular, and the commonest spelling first."""
    families: dict[str, list[str]] = {}
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        root = word
        # More than once for "lenses", "lens" and "len".
        while merge_plurals and (singulars := [form for form in _singulars(root) if form in counts]):
            root = max(singulars, key=counts.__getitem__)
        families.setdefault(root, []).append(word)
    return [tuple(family) for family in families.values()]


def _singulars(word: str) -> list[str]:
    """What the singular could be, if the word is a plural."""
    if word in _IRREGULAR or word.endswith("ss"):
        return [_IRREGULAR[word]] if _IRREGULAR.get(word, word) != word else []
    forms = (word.removesuffix(plural) + singular for plural, singular in _ENDINGS if word.endswith(plural))
    return [form for form in forms if len(form) >= _SHORTEST_SINGULAR]


def _other_forms(word: str) -> Iterable[str]:
    """The singular or the plural of a word that the texts hold in one form only."""
    if not word.isascii() or len(word) < _SHORTEST_SINGULAR or word.endswith(("ed", "ly")):
        return []
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return [*_singulars(word), *[f"{word}es"] * (word[-1] != "s" or word[-2] in "su")]
    if word[-1] == "y" and word[-2] not in "aeiou":
        return [f"{word[:-1]}ies"]
    return [f"{word}s", *[f"{word}es"] * (word[-1] == "o")]
