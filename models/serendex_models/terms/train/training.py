"""`train_terms`: from all that the user has to one model."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.sampling import as_texts, refuse_lone_string
from serendex_models.terms.design import Design
from serendex_models.terms.sources.glossary import Pairs, checked_pairs, make_glossary, paired, sampled
from serendex_models.terms.sources.log import read_log
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.words import clean, key, words

_MAX_UNLABELLED = 100_000
_WORDS_OF_A_SYNONYM = 4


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
            With no other source, a glossary of descriptions trains as `terms` does.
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

    # These import torch, which the checks above do without.
    from serendex_models.terms.sources.catalogue import read_documents
    from serendex_models.terms.train.from_documents import train_on_documents
    from serendex_models.terms.train.from_glossary import train_on_glossary

    extra = sampled(
        (clean(text) for text in as_texts(unlabelled, "unlabelled") if text), _MAX_UNLABELLED, seed=seed
    )
    described: Iterable[tuple[str, str]] | None
    if terms is None:
        rows = None if glossary is None else list(checked_pairs(glossary, "glossary"))
        queries = [] if log is None else read_log(log)
        documents = read_documents(as_texts(texts), keywords, () if names is None else names, seed=seed)
        has_more = documents.texts or documents.names or queries or for_documents["dictionary"] is not None
        described = rows if rows and not has_more and _has_descriptions(rows) else None
    else:
        described = checked_pairs(paired(terms, as_texts(texts)), "terms")
    if described is None:
        contents = train_on_documents(
            glossary=None if rows is None else make_glossary(rows, alone=False, seed=seed),
            queries=queries,
            documents=documents,
            dictionary_source=dictionary,
            unlabelled=extra,
            encoder=encoder,
            design=design,
            seed=seed,
        )
    else:
        contents = train_on_glossary(described, unlabelled=extra, encoder=encoder, design=design, seed=seed)
    network = contents.network
    counts = {
        "terms": len(network.terms),
        "descriptions": len(network.descriptions),
        "unlabelled": len(extra),
    }
    settings = {**asdict(design), "mined": described is None, "seed": seed, **contents.settings}
    return Suggester(settings, counts | contents.summary, contents.all_files())


def _has_descriptions(rows: Sequence[tuple[str, str]]) -> bool:
    """Whether most texts are more than synonyms, which only a model of documents completes."""
    described = [term for term, text in rows if len(words(text)) > _WORDS_OF_A_SYNONYM]
    return len(set(map(key, described))) > 1 and len(described) > sum(bool(text) for _, text in rows) / 2
