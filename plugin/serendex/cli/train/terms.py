"""`train terms`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, tee
from pathlib import Path
from typing import Any

import click

from serendex.cli.options import Source, optional_source_options
from serendex.cli.terms import PATH, cell_values, document_in, term_in
from serendex_models.terms.design import METHODS


def _widths(ctx: click.Context, option: click.Parameter, value: str | None) -> tuple[int, ...]:
    try:
        return tuple(int(width) for width in value.split(",")) if value else ()
    except ValueError:
        raise click.BadParameter("give widths with commas between them, such as 512,256") from None


@click.command("terms")
@optional_source_options
@click.option(
    "--text", "fields", multiple=True, default=["text"], help="A column or field of text. Repeatable."
)
@click.option("--term", help="The column of the term that each text describes. Without it, terms are mined.")
@click.option(
    "--keyword", help="Take the terms from this field of the documents, in place of mining phrases."
)
@click.option("--names", multiple=True, help="A field of product or brand names, to complete. Repeatable.")
@click.option("--glossary", type=PATH, help="A file of terms to put first, with columns `term` and `text`.")
@click.option(
    "--log", type=PATH, help="A file of queries, with columns `query`, and perhaps `count` and `clicked`."
)
@click.option(
    "--dictionary",
    default="auto",
    metavar="FILE|wordnet|none",
    help="What words mean, with columns `term` and `text`. The default for English is WordNet.",
)
@click.option(
    "--unlabelled", type=PATH, help="A file of more text on the subject, in the same --text columns."
)
@click.option(
    "--gather",
    nargs=2,
    metavar="INDEX FIELD",
    help='Gather unlabelled text from an index, by asking it "what is X" of each term.',
)
@click.option("--encoder", default="auto", help="A model on Hugging Face, a folder, `none`, or by language.")
@click.option(
    "--method", type=click.Choice(METHODS), default="default", help="Ours, or the paper's SdA or DBN."
)
@click.option("--layers", callback=_widths, help="Widths of the hidden layers, such as 512,256.")
@click.option("--l1", default=0.0, help="Sparsity penalty on the weights.")
@click.option("--l2", default=0.0, help="Weight decay.")
@click.option("--dropout", default=0.0, help="Share of units left out at each step of fine-tuning.")
@click.option(
    "--search", is_flag=True, help="Choose a paper method's settings by five-fold cross-validation."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same model."
)
@click.option("--out", type=PATH, required=True, help="The folder to save the model in.")
def train_terms(
    *,
    source: Source,
    fields: Sequence[str],
    term: str | None,
    keyword: str | None,
    names: Sequence[str],
    glossary: Path | None,
    log: Path | None,
    dictionary: str,
    unlabelled: Path | None,
    gather: tuple[str, str] | None,
    encoder: str,
    seed: int,
    out: Path,
    **design: Any,
) -> None:
    """Learn to suggest searches, from documents, a glossary, a query log or all three."""
    from serendex_indexer.cluster.gather import gather_text
    from serendex_indexer.fields import text_of
    from serendex_models import progress
    from serendex_models.folder import check_target
    from serendex_models.terms.design import Design
    from serendex_models.terms.train import training

    if not (source.file or source.index or log or glossary):
        raise click.UsageError("give either FILE or --index NAME")
    if term and (keyword or names or glossary or log or dictionary not in ("auto", "none")):
        raise click.UsageError(
            "give --term for texts that describe it, or documents with --keyword, --names, --glossary, --log "
            "and --dictionary; not both"
        )
    if gather and not term:
        raise click.UsageError("--gather asks about the terms of --term; name that column")
    check_target(out)
    reader, label = source.reader, term or keyword
    columns = list(dict.fromkeys([*fields, *names, *([label] if label else [])]))
    # A copy of the stream keeps every row until it is read, so there is one only for each reader.
    rows, *copies = tee(
        source.rows(columns, seed=seed) if source.file or source.index else (), 1 + bool(label) + bool(names)
    )
    extra = (text_of(row, fields) for row in reader.columns(unlabelled, fields)) if unlabelled else iter(())
    given: dict[str, Any] = {"dictionary": dictionary}
    if names:
        given["names"] = (
            [name for field in names for name in cell_values(row[field])] for row in copies.pop()
        )
    if keyword:
        given["keywords"] = (cell_values(row[keyword]) for row in copies.pop())
    elif term:
        given["terms"] = (term_in(row, term) for row in copies.pop())
        if gather:
            terms = given["terms"] = list(given["terms"])
            extra = chain(extra, gather_text(source.cluster(), terms, index=gather[0], field=gather[1]))
    if glossary:
        given["glossary"] = _pairs(reader.rows(glossary, ["term"], optional=["text"]))
    if dictionary not in ("auto", "none", "wordnet"):
        given["dictionary"] = list(_pairs(reader.rows(Path(dictionary), ["term", "text"])))
    if log:
        searches = reader.rows(log, ["query"], optional=["count", "clicked"])
        given["log"] = ((row.get("query"), row.get("count"), row.get("clicked")) for row in searches)
    texts = ((text_of if term else document_in)(row, fields) for row in rows)
    model = training.train_terms(
        texts, **given, unlabelled=extra, encoder=encoder, design=Design(**design), seed=seed
    )
    if source.file or source.index:
        model.summary = {**model.summary, "fields": list(fields)}  # `evaluate` knows a training row by them.
    model.save(out)
    progress.log.info("Saved model %s, of %s terms, in %s", model.id, f"{len(model.terms):,}", out)


def _pairs(rows: Iterable[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    return ((term_in(row, "term"), text) for row in rows for text in cell_values(row.get("text")) or [""])
