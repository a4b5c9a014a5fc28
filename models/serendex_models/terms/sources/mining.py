"""Makes a glossary from documents alone: a term is described by the text around it, with the term masked."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from random import Random

from gensim.models.phrases import Phrases

from serendex_models.errors import InputError
from serendex_models.progress import bar, log
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.sources.glossary import (
    MASK,
    MAX_TERM_CHARACTERS,
    Glossary,
    fair_share,
    paired,
    sampled,
)
from serendex_models.terms.sources.japanese_nouns import has_japanese, japanese_pieces
from serendex_models.terms.words import clean, key, singular, words

MIN_DOCUMENTS = 5
_DOCUMENTS, _CHARACTERS = 300_000, 20_000_000
_MINED_TERMS, _KEYWORDS = 5_000, 30_000
_CONTEXTS, _CONTEXTS_OF_A_TERM = 100_000, 40
_WINDOW = 10
_LONGEST_TERM = 4
_ALONE, _INSIDE = 0.2, 0.1
_CONNECTORS = frozenset(("and", "of", "on", "the", "in", "a", "n", "de", "&"))

_ADDRESS = re.compile(r"(?<!\S)\S*?(?:\w@\w|://|www\.)\S*")
# Full stops and apostrophes stay inside a word, as they do in the engines' standard analyser.
_ASCII_SIGNS = r"\s\x00-/:-^`{-\xbf×"
_OTHER_SIGNS = r"\u2010-\u206f\u20a0-\u2bff\u3000-\u3004\u3008-\u3020\uff01-\uff0f\U0001f000-\U0001faff"
_LETTER = f"[^{_ASCII_SIGNS}{_OTHER_SIGNS}]"
_TOKEN = re.compile(rf"{_LETTER}+(?:['’.]{_LETTER}+)*|[^\s-]")
_WORD = re.compile(_LETTER)
_BREAK = ","

Tokens = tuple[str, ...]


def mine(
    texts: Iterable[str | None], keywords: Iterable[Iterable[str] | str | None] | None, *, seed: int
) -> tuple[Glossary, list[str]]:
    """A glossary, and the documents. Its terms are the `keywords`, or else common words and phrases."""
    if keywords is None:
        documents = _documents(((None, text) for text in texts), seed)
        found, weights = _phrases(list(documents))
    else:
        documents = _documents(paired(keywords, texts), seed)
        found = defaultdict(list)
        for document, names in documents.items():
            for name in names:
                found[name].append(document)
        weights = Counter({name: len(some) for name, some in found.items()})
    common = (name for name, _ in weights.most_common() if len(found[name]) >= MIN_DOCUMENTS)
    terms = sorted(
        {
            key(name): name for name in islice(common, _KEYWORDS if keywords is not None else _MINED_TERMS)
        }.items()
    )
    most = fair_share([len(found[term]) for _, term in terms], _CONTEXTS, _CONTEXTS_OF_A_TERM)
    spread = Counter(chain.from_iterable(map(set, documents)))
    random = Random(seed)
    described = {
        term: contexts
        for _, term in terms
        if (
            contexts := _contexts(term, random.sample(found[term], min(len(found[term]), 2 * most)), spread)[
                :most
            ]
        )
    }
    if len(described) < 2:
        raise InputError(
            f"{len(documents):,} distinct texts are too few to mine: a term must be in {MIN_DOCUMENTS}, "
            "with other words around it; give more text, or name a column of terms"
        )
    log.info("Mined %s terms from %s texts", f"{len(described):,}", f"{len(documents):,}")
    glossary = Glossary(
        list(described), list(described.values()), [weights[term] for term in described], mined=True
    )
    return glossary, [_written(document) for document in documents]


def _documents(
    rows: Iterable[tuple[Iterable[str] | str | None, str | None]], seed: int
) -> dict[Tokens, list[str]]:
    """A sample of distinct texts with their keywords. Copies of one text count as one document."""
    some = sampled(((names, clean(text)) for names, text in rows if text), _DOCUMENTS, seed=seed)
    Random(seed).shuffle(some)
    documents: dict[Tokens, list[str]] = {}
    spellings: dict[str, str] = {}
    characters = 0
    for given, text in bar("Reading documents", some, unit="texts"):
        names = (
            " ".join(clean(name).split()) for name in ([given] if isinstance(given, str) else given or ())
        )
        kept = (
            spellings.setdefault(key(name), name) for name in names if 0 < len(name) <= MAX_TERM_CHARACTERS
        )
        known = documents.setdefault(_tokens(text), [])
        known[:] = dict.fromkeys([*known, *kept])
        if (characters := characters + len(text)) > _CHARACTERS:
            break
    return documents


def _tokens(text: str) -> Tokens:
    """Words as they are written, so that a term finds its documents. Punctuation becomes a break."""
    if "@" in text or "/" in text or "www." in text:
        text = _ADDRESS.sub(_BREAK, text)
    visible = set(words(text)) if "<" in text or ";" in text else None
    if has_japanese(text):
        # In brackets, what lies between the nouns stays in the context and can be no part of a term.
        pieces = (
            _TOKEN.findall(piece) if noun else [f"({piece})"] for piece, noun in japanese_pieces(text.lower())
        )
        found = list(chain.from_iterable(pieces))
    else:
        found = _TOKEN.findall(text.lower())
    if visible is not None:
        found = [token if visible.issuperset(words(token)) else _BREAK for token in found]
    return tuple(map(_shared, found))


@lru_cache(200_000)
def _shared(token: str) -> str:
    """One string for all the uses of a word."""
    return token if len(token) > 1 or token == "&" or _WORD.match(token) else _BREAK


@lru_cache(200_000)
def _may_be_named(token: str) -> bool:
    """Codes and quantities are no terms, though "mp3" is."""
    digits = sum(map(str.isdigit, token))
    plain = token not in FUNCTION_WORDS and token[0].isalpha()
    return plain and 1 < len(token) <= 30 and digits <= min(2, len(token) // 3)


def _phrases(documents: Sequence[Tokens]) -> tuple[dict[str, list[Tokens]], Counter[str]]:
    """The documents of each word and phrase, and a count of the runs of words that it ends, as nouns do."""
    runs: dict[Tokens, list[Tokens]] = defaultdict(list)
    for document in documents:
        for wanted, tokens in groupby(document, lambda token: token in _CONNECTORS or _may_be_named(token)):
            if wanted:
                runs[tuple(tokens)].append(document)
    log.info("Finding phrases")
    pairs = Phrases(
        runs,
        min_count=MIN_DOCUMENTS,
        threshold=0.3,
        scoring="npmi",
        delimiter=" ",
        connector_words=_CONNECTORS,
    )
    joined = [pairs[run] for run in runs]
    longer = Phrases(
        joined,
        min_count=MIN_DOCUMENTS,
        threshold=0.3,
        scoring="npmi",
        delimiter=" ",
        connector_words=_CONNECTORS,
    )

    found: dict[str, dict[Tokens, None]] = defaultdict(dict)
    endings: dict[str, float] = defaultdict(float)
    for (run, some), shorter in zip(runs.items(), joined, strict=True):
        longest = longer[shorter]
        for name in dict.fromkeys(chain(run, shorter, longest)):
            found[name].update(dict.fromkeys(some))
        for name in {run[-1], shorter[-1], longest[-1]}:
            # What stands alone between commas is as often a brand or a flavour.
            endings[name] += len(some) * (_ALONE if name.count(" ") + 1 == len(run) else 1)
    # Of a singular and its plural, the commoner is the term.
    forms: dict[Tokens, str] = {}
    weights: Counter[str] = Counter()
    for name in sorted(found, key=lambda name: -len(found[name])):
        if name not in _CONNECTORS and name.count(" ") < _LONGEST_TERM:
            form = forms.setdefault(tuple(map(singular, name.split())), name)
            weights[form] += int(endings[name] + _INSIDE * len(found[name])) + 1
    return {name: list(found[name]) for name in weights}, weights


def _contexts(term: str, documents: Sequence[Tokens], spread: Counter[str]) -> list[str]:
    """Rare words are left out, so that a description cannot show a name or number from few documents."""
    target = [singular(token) for token in _tokens(term) if token != _BREAK]
    contexts: dict[str, None] = {}
    for document in documents:
        masked = [token for token in _masked(document, target) if token == MASK or spread[token] >= 3]
        place = masked.index(MASK) if MASK in masked else 0
        window = masked[max(place - _WINDOW, 0) : max(place, _WINDOW) + _WINDOW + 1]
        if set(window) - {MASK, _BREAK}:
            contexts[_written(window)] = None
    return list(contexts)


def _masked(document: Tokens, target: list[str]) -> Iterator[str]:
    stems, place = [singular(token) for token in document], 0
    while place < len(document):
        hit = bool(target) and stems[place : place + len(target)] == target
        yield MASK if hit else document[place]
        place += len(target) if hit else 1


def _written(tokens: Iterable[str]) -> str:
    text = " ".join(token.strip("()") for token, _ in groupby(tokens))
    return text.replace(f" {_BREAK}", _BREAK).strip(f" {_BREAK}")
