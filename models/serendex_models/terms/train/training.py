"""`train_terms`: from rows, labelled or not, to a model."""

from collections.abc import Iterable
from dataclasses import asdict

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.terms.design import Design
from serendex_models.terms.sources.glossary import Glossary, make_glossary, paired, sampled
from serendex_models.terms.stored import Contents
from serendex_models.terms.suggester import TrainedSuggester
from serendex_models.terms.words import clean

_MAX_UNLABELLED = 100_000


def train_terms(
    texts: Iterable[str | None],
    *,
    terms: Iterable[str | None] | None = None,
    keywords: Iterable[Iterable[str] | str | None] | None = None,
    unlabelled: Iterable[str | None] = (),
    encoder: str | None = "auto",
    design: Design = Design(),  # noqa: B008 (it is frozen)
    seed: int = 0,
) -> TrainedSuggester:
    """Learn to suggest `terms`, given one for each of `texts`, which describe them.

    Without `terms`, the texts are documents, and the terms are their `keywords` or else are mined from them.
    `encoder` is a model on Hugging Face, a folder, "auto" to choose by language, or None for words alone.
    """
    require("train", "training a terms model")
    if isinstance(texts, str) or isinstance(terms, str) or isinstance(unlabelled, str):
        raise InputError("texts, terms and unlabelled are each a list of strings, not one string")
    if terms is not None and keywords is not None:
        raise InputError("give terms, which the texts describe, or keywords, which documents have; not both")
    if design.method != "default" and encoder not in ("auto", "none", None):
        raise InputError("the paper's methods use words alone; leave out the encoder or the method")
    documents: list[str] = []
    if terms is None:
        from serendex_models.terms.sources.mining import mine

        glossary, documents = mine(texts, keywords, seed=seed)
    else:
        glossary = make_glossary(((term or "", text or "") for term, text in paired(terms, texts)), seed=seed)
    extra = documents + sampled((clean(text) for text in unlabelled if text), _MAX_UNLABELLED, seed=seed)
    learnt = _learn(glossary, extra, None if encoder == "none" else encoder, design, seed)
    counts = {
        "terms": len(glossary.terms),
        "descriptions": sum(map(len, glossary.descriptions)),
        "unlabelled": len(extra),
    }
    settings = {**asdict(design), "mined": terms is None, "seed": seed, **learnt.settings}
    return TrainedSuggester(Contents(settings, counts | learnt.summary, learnt.files))


def _learn(
    glossary: Glossary, unlabelled: list[str], encoder: str | None, design: Design, seed: int
) -> Contents:
    from serendex_models.terms.train.network import seeded

    with seeded(seed):
        if design.method != "default":
            from serendex_models.terms.paper.training import train_paper

            return train_paper(glossary, unlabelled, design=design, seed=seed)
        from serendex_models.terms.train.sda import train_default

        return train_default(glossary, unlabelled, encoder, design=design, seed=seed)
