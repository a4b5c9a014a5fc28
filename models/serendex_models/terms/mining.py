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
from serendex_models.terms.glossary import MAX_TERM_CHARACTERS, Glossary, fair_share, paired, sampled
from serendex_models.terms.japanese_nouns import has_japanese, japanese_pieces
from serendex_models.terms.words import clean, key, singular, words

MIN_DOCUMENTS = 5
MASK = "…"
_DOCUMENTS, _CHARACTERS = 300_000, 20_000_000
_MINED_TERMS, _KEYWORDS = 5_000, 30_000
_CONTEXTS, _CONTEXTS_OF_A_TERM = 30_000, 40
_WINDOW = 10
_LONGEST_TERM = 4
_CONNECTORS = frozenset(("and", "of", "on", "the", "in", "a", "n", "de"))

_ADDRESS = re.compile(r"(?<!\S)\S*?(?:\w@\w|://|www\.)\S*")
# Full stops and apostrophes stay inside a word, as they do in the engines' standard analyser.
_LETTER = r"[^\s\x00-/:-^`{-\xbf×\u2010-\u206f\u20a0-\u2bff\u3000-\u3004\u3008-\u3020\uff01-\uff0f\ufffd\U0001f000-\U0001faff]"
_TOKEN = re.compile(rf"{_LETTER}+(?:['’.]{_LETTER}+)*|[^\s-]")
_WORD = re.compile(_LETTER)
_BREAK = ","

Tokens = tuple[str, ...]


def mine(
    texts: Iterable[str | None], keywords: Iterable[Iterable[str] | str | None] | None, *, seed: int
) -> Glossary:
    """The terms are the documents' `keywords` if there are any, and else their common words and phrases."""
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
            f"{len(documents):,} distinct texts are too few to mine: a term must be in {MIN_DOCUMENTS} or more, "
            "with other words around it; give more text, or name a column of terms"
        )
    log.info("Mined %s terms from %s texts", f"{len(described):,}", f"{len(documents):,}")
    return Glossary(
        list(described), list(described.values()), [weights[term] for term in described], mined=True
    )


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
    return token if len(token) > 1 or _WORD.match(token) else _BREAK


@lru_cache(200_000)
def _may_be_named(token: str) -> bool:
    """Codes and quantities are no terms, though "mp3" and "7up" are."""
    digits = sum(map(str.isdigit, token))
    plain = token not in FUNCTION_WORDS and _WORD.match(token) is not None
    return plain and 1 < len(token) <= 30 and digits <= min(2, len(token) // 3)


def _phrases(documents: Sequence[Tokens]) -> tuple[dict[str, list[Tokens]], Counter[str]]:
    """The documents of each word and phrase, and in how many it ends a run of words, as a thing's name does."""
    runs: dict[Tokens, list[Tokens]] = defaultdict(list)
    for document in documents:
        for wanted, run in groupby(document, lambda token: token in _CONNECTORS or _may_be_named(token)):
            if wanted:
                runs[tuple(run)].append(document)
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
        threshold=0.4,
        scoring="npmi",
        delimiter=" ",
        connector_words=_CONNECTORS,
    )

    found: dict[str, dict[Tokens, None]] = defaultdict(dict)
    endings: Counter[str] = Counter()
    for (run, some), shorter in zip(runs.items(), joined, strict=True):
        longest = longer[shorter]
        for name in dict.fromkeys(chain(run, shorter, longest)):
            found[name].update(dict.fromkeys(some))
        endings.update(dict.fromkeys((run[-1], shorter[-1], longest[-1]), len(some)))
    # Of a singular and its plural, the commoner is the term.
    forms: dict[Tokens, str] = {}
    weights: Counter[str] = Counter()
    for name in sorted(found, key=lambda name: -len(found[name])):
        if name not in _CONNECTORS and name.count(" ") < _LONGEST_TERM:
            form = forms.setdefault(tuple(map(singular, name.split())), name)
            weights[form] += endings[name] + len(found[name]) // 10 + 1
    return {name: list(found[name]) for name in weights}, weights


def _contexts(term: str, documents: Sequence[Tokens], spread: Counter[str]) -> list[str]:
    """Rare words are left out, so that a description cannot show a name or a number that few documents hold."""
    target = [singular(token) for token in _tokens(term) if token != _BREAK]
    contexts: dict[str, None] = {}
    for document in documents:
        masked = [token for token in _masked(document, target) if token == MASK or spread[token] >= 3]
        place = masked.index(MASK) if MASK in masked else 0
        window = masked[max(place - _WINDOW, 0) : max(place, _WINDOW) + _WINDOW + 1]
        if set(window) - {MASK, _BREAK}:
            context = " ".join(token.strip("()") for token, _ in groupby(window))
            contexts[context.replace(f" {_BREAK}", _BREAK).strip(f" {_BREAK}")] = None
    return list(contexts)


def _masked(document: Tokens, target: list[str]) -> Iterator[str]:
    stems, place = [singular(token) for token in document], 0
    while place < len(document):
        hit = bool(target) and stems[place : place + len(target)] == target
        yield MASK if hit else document[place]
        place += len(target) if hit else 1
