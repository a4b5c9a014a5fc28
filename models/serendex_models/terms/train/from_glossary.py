"""Trains a model that offers the terms of a glossary, and nothing else."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from serendex_models.progress import log
from serendex_models.terms.design import Design
from serendex_models.terms.paper.training import train_paper
from serendex_models.terms.sources.glossary import Glossary, make_glossary
from serendex_models.terms.sources.log import is_contact
from serendex_models.terms.stored import Contents, checksums
from serendex_models.terms.train.network import seeded
from serendex_models.terms.train.sda import GLOSSARY, learn_glossary
from serendex_models.terms.train.silence import calibrate_on_unrelated
from serendex_models.terms.words import singulars

_SAMPLED_ROWS = 1_000


def train_on_glossary(
    rows: Iterable[tuple[str, str]], *, unlabelled: list[str], encoder: str | None, design: Design, seed: int
) -> Contents:
    glossary = make_glossary(_without_contacts(rows), seed=seed)
    texts = [text for _, text in glossary.rows()]
    with seeded(seed):
        if design.method == "default":
            naming, encoder = _names_its_terms(glossary), GLOSSARY.encoder_for(encoder, texts)
            contents = learn_glossary(
                glossary, unlabelled, encoder, hold_out=not naming, design=design, seed=seed
            )
            if naming:
                calibrate_on_unrelated(contents)
        else:
            contents = train_paper(glossary, unlabelled, design=design, seed=seed)
    return replace(contents, trained=checksums([*texts, *unlabelled]))


def _names_its_terms(glossary: Glossary) -> bool:
    """Texts that do, as clicked titles do, are far easier than what people type."""
    rows = glossary.rows()
    some = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    return (
        sum(set(singulars(glossary.terms[term])) < set(singulars(text)) for term, text in some)
        > len(some) / 2
    )


def _without_contacts(rows: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The terms may be the queries of a log."""
    dropped = 0
    for term, text in rows:
        if is_contact(term):
            dropped += 1
        else:
            yield term, text
    if dropped:
        log.warning("Left out %s rows whose term is an address or a long number", f"{dropped:,}")
