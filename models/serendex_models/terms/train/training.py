"""`train_terms`: from all that the user has to one model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from serendex_models import progress
from serendex_models.errors import InputError, SerendexError
from serendex_models.extras import require
from serendex_models.sampling import as_texts, is_missing, refuse_lone_string
from serendex_models.terms.design import Design
from serendex_models.terms.sources.dictionary import Dictionary, own_dictionary, wordnet
from serendex_models.terms.sources.glossary import Glossary, make_glossary, paired, sampled
from serendex_models.terms.sources.log import Query, is_contact, may_be_street_address, read_log
from serendex_models.terms.stored import LICENCE, Contents, checksums
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.silence import calibrate_on_unrelated
from serendex_models.terms.words import clean, singulars

if TYPE_CHECKING:
    from serendex_models.terms.sources.catalogue import Documents

_MAX_UNLABELLED = 100_000
_CONTEXTS_FOR_THE_PAPER = 20
_SAMPLED_ROWS = 1_000

Pairs = Iterable[tuple[str | None, str | None]]


def train_terms(
    texts: Iterable[str | None] = (),
    *,
    terms: Iterable[str | None] | None = None,
    keywords: Iterable[Iterable[str] | str | None] | None = None,
    names: Iterable[Iterable[str] | str | None] | None = None,
    glossary: Pairs | None = None,
    log: Iterable[str | Sequence[Any] | None] | None = None,
    dictionary: Pairs | str | None = "auto",
    unlabelled: Iterable[str | None] = (),
    encoder: str | None = "auto",
    design: Design = Design(),  # noqa: B008 (it is frozen)
    seed: int = 0,
) -> Suggester:
    """Learn to suggest searches, from documents or from descriptions of terms. None and NaN count as empty.

    Args:
        texts: Documents, with a line for each field, or with `terms` the descriptions of those terms.
        terms: The term that each text describes. The model then suggests these alone.
        keywords: Each document's keywords, to predict in place of the terms that are otherwise mined.
        names: Product or brand names, which are completed even if only one document has them.
        glossary: Pairs of a term and a synonym or description. These terms come before others.
        log: Queries that people typed: each a string, or a tuple of the query, its count and, optionally,
            the text that was clicked. Rare queries, addresses and numbers are left out.
        dictionary: Pairs of a word and its definition, "wordnet", or None. "auto" is WordNet for English
            documents, if there is an encoder.
        unlabelled: More text on the subject.
        encoder: A model on Hugging Face, a folder, "auto" to choose by language, or None for words alone.
        design: The method and the shape of the network.
        seed: The same seed and input give the same model.

    Returns:
        The model, not yet saved.

    Raises:
        InputError: The arguments conflict, a list is one string, or there is too little to learn from.
        MissingExtraError: `serendex[train]` is not installed, or `serendex[ja]` for Japanese documents.
        SerendexError: WordNet was asked for and cannot be downloaded, or the cache cannot be written.
    """
    require("train", "training a terms model")
    for_documents = {"keywords": keywords, "names": names, "glossary": glossary, "log": log}
    for name, values in {"texts": texts, "terms": terms, "unlabelled": unlabelled, **for_documents}.items():
        refuse_lone_string(values, name)
    for_documents["dictionary"] = (
        None if isinstance(dictionary, str) and dictionary in ("auto", "none") else dictionary
    )
    if terms is not None and (
        given := [name for name, values in for_documents.items() if values is not None]
    ):
        raise InputError(
            f"give `terms`, which the texts describe, or `{given[0]}`, for texts that are documents; not both"
        )
    encoder = None if encoder == "none" else encoder
    if design.method != "default" and encoder not in ("auto", None):
        raise InputError("the paper's methods use words alone; leave out `encoder` or the method")

    from serendex_models.terms.sources.catalogue import read_documents
    from serendex_models.terms.train.network import seeded

    if terms is None:
        pinned = (
            None if glossary is None else make_glossary(_pairs(glossary, "glossary"), alone=False, seed=seed)
        )
        queries = [] if log is None else read_log(log)
        documents = read_documents(as_texts(texts), keywords, () if names is None else names, seed=seed)
    else:
        described = make_glossary(
            _without_contacts(_pairs(paired(terms, as_texts(texts)), "terms")), seed=seed
        )
    extra = sampled(
        (clean(text) for text in as_texts(unlabelled, "unlabelled") if text), _MAX_UNLABELLED, seed=seed
    )
    with seeded(seed):
        if terms is None:
            contents = _from_documents(documents, pinned, queries, dictionary, extra, encoder, design, seed)
            contents.arrays["trained"] = checksums(documents.texts)
        else:
            contents = _from_glossary(described, extra, encoder, design, seed)
            contents.arrays["trained"] = checksums(text for _, text in described.rows())
    counts = {name: len(contents.strings[name]) for name in ("terms", "descriptions")} | {
        "unlabelled": len(extra)
    }
    settings = {**asdict(design), "mined": terms is None, "seed": seed, **contents.settings}
    return Suggester(settings, counts | contents.summary, contents.all_files())


def _from_glossary(
    glossary: Glossary, unlabelled: list[str], encoder: str | None, design: Design, seed: int
) -> Contents:
    from serendex_models.terms.paper.training import train_paper
    from serendex_models.terms.train.sda import GLOSSARY, learn_glossary

    if design.method != "default":
        return train_paper(glossary, unlabelled, design=design, seed=seed)
    rows = glossary.rows()
    encoder = _chosen(encoder, [text for _, text in rows], GLOSSARY.english_encoder)
    # Texts that name their terms, as clicked titles do, are far easier than what people type.
    some = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    naming = (
        sum(set(singulars(glossary.terms[term])) < set(singulars(text)) for term, text in some)
        > len(some) / 2
    )
    contents = learn_glossary(glossary, unlabelled, encoder, hold_out=not naming, design=design, seed=seed)
    if naming:
        calibrate_on_unrelated(contents)
    return contents


def _from_documents(
    documents: "Documents",
    glossary: Glossary | None,
    queries: list[Query],
    source: Pairs | str | None,
    unlabelled: list[str],
    encoder: str | None,
    design: Design,
    seed: int,
) -> Contents:
    from serendex_models.terms.paper.training import MAX_TERMS, train_paper
    from serendex_models.terms.sources.catalogue import Catalogue
    from serendex_models.terms.sources.completions import add_completions
    from serendex_models.terms.sources.mining import choose_terms, contexts
    from serendex_models.terms.train.sda import MINED, learn_mined

    own = [*(query.text for query in queries), *(glossary.terms if glossary else ()), *documents.names]
    encoder = (
        _chosen(encoder, documents.texts or own, MINED.english_encoder)
        if design.method == "default"
        else None
    )
    dictionary = _dictionary(source, documents.texts or own, encoder)
    progress.log.info("Finding phrases")
    catalogue = Catalogue(
        documents.texts or [text for query in queries for text in query.clicked], dictionary
    )
    # A query that finds nothing is a misspelling, or private, unless someone found what to click.
    queries = [
        query
        for query in queries
        if len(catalogue.holding(query.text))
        or ((query.clicked or not documents.texts) and not may_be_street_address(query.text))
    ]
    terms = choose_terms(catalogue, documents, dictionary, glossary, queries)
    progress.log.info("Chose %s terms from %s texts", f"{len(terms):,}", f"{catalogue.size:,}")
    if design.method == "default":
        contents = learn_mined(terms, catalogue, unlabelled, encoder, design=design, seed=seed)
        calibrate_on_unrelated(contents)
    else:
        terms = sorted(terms, key=lambda term: -len(term.documents))[:MAX_TERMS]
        rows = (
            (term.name, text)
            for term in terms
            for text in [
                *(text for text, _ in term.meanings()),
                *contexts(catalogue, term, _CONTEXTS_FOR_THE_PAPER),
            ]
        )
        contents = train_paper(make_glossary(rows, seed=seed), unlabelled, design=design, seed=seed)
    add_completions(contents, catalogue, documents, glossary, queries)
    contents.strings["valid_words"] = sorted(dictionary.noun_shares)
    contents.summary.update(documents=catalogue.size, queries=len(queries), names=len(documents.names))
    if dictionary.licence:
        contents.files[LICENCE] = dictionary.licence.encode()
    return contents


def _chosen(encoder: str | None, texts: Sequence[str], english: str) -> str | None:
    if encoder != "auto":
        return encoder
    from serendex_models.pretrained import choose_encoder  # It imports transformers, which takes seconds.

    return choose_encoder(texts, english)


def _dictionary(source: Pairs | str | None, texts: Sequence[str], encoder: str | None) -> Dictionary:
    if not isinstance(source, str):
        return Dictionary() if source is None else own_dictionary(_pairs(source, "dictionary"))
    if source == "wordnet":
        return wordnet()
    if source not in ("auto", "none"):
        raise InputError(
            '`dictionary` must be "auto", "wordnet", "none", or pairs of a word and its definition'
        )
    if source == "none" or encoder is None:
        return Dictionary()
    from serendex_models.pretrained import MULTILINGUAL, is_english

    if encoder == MULTILINGUAL and not all(map(str.isascii, texts[:_SAMPLED_ROWS])):
        return Dictionary()
    try:
        found = wordnet()
    except SerendexError as error:
        progress.log.warning("Training without WordNet, so descriptions will find less: %s", error)
        return Dictionary()
    return found if is_english(texts, found) else Dictionary()


def _pairs(rows: Iterable[Any], name: str) -> Iterator[tuple[str, str]]:
    for row in rows.items() if isinstance(rows, dict) else rows:
        if isinstance(row, str) or len(row) != 2:
            raise InputError(f"each row of {name} must be a pair of a term and a text")
        term, text = ("" if is_missing(value) else str(value) for value in row)
        yield term, text


def _without_contacts(rows: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The terms may be the queries of a log."""
    dropped = 0
    for term, text in rows:
        if is_contact(term):
            dropped += 1
        else:
            yield term, text
    if dropped:
        progress.log.warning("Left out %s rows whose term is an address or a long number", f"{dropped:,}")
