"""Trains a model on documents, with whatever names, glossary and log come with them."""

from collections.abc import Sequence
from dataclasses import replace

from serendex_models.errors import InputError, SerendexError
from serendex_models.progress import log
from serendex_models.terms.design import Design
from serendex_models.terms.paper.training import MAX_TERMS, train_paper
from serendex_models.terms.sources.catalogue import Catalogue, Documents
from serendex_models.terms.sources.completions import spelling_words, stored_vocabulary, table_entries
from serendex_models.terms.sources.dictionary import Dictionary, own_dictionary, wordnet
from serendex_models.terms.sources.glossary import Glossary, Pairs, checked_pairs, make_glossary
from serendex_models.terms.sources.log import Query, may_be_street_address
from serendex_models.terms.sources.mining import Term, choose_terms, contexts
from serendex_models.terms.stored import LICENCE, Contents, checksums
from serendex_models.terms.train.network import seeded
from serendex_models.terms.train.sda import MINED, learn_mined
from serendex_models.terms.train.silence import calibrate_on_unrelated

_CONTEXTS_FOR_THE_PAPER = 20
_SAMPLED_ROWS = 1_000


def train_on_documents(
    *,
    documents: Documents,
    glossary: Glossary | None,
    queries: list[Query],
    dictionary_source: Pairs | str | None,
    unlabelled: list[str],
    encoder: str | None,
    design: Design,
    seed: int,
) -> Contents:
    pinned = glossary.terms if glossary else []
    texts = documents.texts or [*(query.text for query in queries), *pinned, *documents.names]
    encoder = MINED.encoder_for(encoder, texts) if design.method == "default" else None
    dictionary = _dictionary(dictionary_source, texts, encoder)
    log.info("Finding phrases")
    clicked = [text for query in queries for text in query.clicked]
    catalogue = Catalogue(documents.texts or clicked, dictionary)
    # A query that finds nothing is a misspelling, or private, unless someone found what to click.
    queries = [
        query
        for query in queries
        if len(catalogue.holding(query.text))
        or ((query.clicked or not documents.texts) and not may_be_street_address(query.text))
    ]
    terms = choose_terms(catalogue, documents, dictionary, glossary, queries)
    log.info("Chose %s terms from %s texts", f"{len(terms):,}", f"{catalogue.size:,}")
    with seeded(seed):
        if design.method == "default":
            contents = learn_mined(terms, catalogue, unlabelled, encoder, design=design, seed=seed)
            calibrate_on_unrelated(contents, set(pinned))
        else:
            contents = train_paper(_in_context(terms, catalogue, seed), unlabelled, design=design, seed=seed)

    entries = table_entries(documents, glossary, queries)
    words = list(dict.fromkeys(spelling_words(catalogue, entries) + contents.network.words))
    counts = {"documents": catalogue.size, "queries": len(queries), "names": len(documents.names)}
    described = [text for _, text in glossary.rows()] if glossary else []
    defined = [sense.definition for term in terms for sense, _ in term.senses]
    typed = [*(query.text for query in queries), *documents.names]
    return replace(
        contents,
        summary=contents.summary | counts,
        network=replace(contents.network, words=words),
        files=contents.files | ({LICENCE: dictionary.licence.encode()} if dictionary.licence else {}),
        vocabulary=stored_vocabulary(catalogue, entries, pinned, dictionary.noun_shares),
        trained=checksums([*documents.texts, *described, *clicked, *defined, *typed, *unlabelled]),
    )


def _in_context(terms: Sequence[Term], catalogue: Catalogue, seed: int) -> Glossary:
    """The paper's training rows: the commonest terms, each with its meanings and the text around it."""
    rows = (
        (term.name, text)
        for term in sorted(terms, key=lambda term: -len(term.documents))[:MAX_TERMS]
        for text in [
            *(text for text, _ in term.meanings()),
            *contexts(catalogue, term, _CONTEXTS_FOR_THE_PAPER),
        ]
    )
    return make_glossary(rows, seed=seed)


def _dictionary(source: Pairs | str | None, texts: Sequence[str], encoder: str | None) -> Dictionary:
    if not isinstance(source, str):
        return Dictionary() if source is None else own_dictionary(checked_pairs(source, "dictionary"))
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
        log.warning("Training without WordNet, so descriptions will find less: %s", error)
        return Dictionary()
    return found if is_english(texts, found) else Dictionary()
