"""`train terms`."""

from collections.abc import Sequence
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Source, source_options
from serendex.cli.terms import PATH, cell_values, term_in
from serendex_models.terms.design import METHODS

if TYPE_CHECKING:
    pass


def _widths(ctx: click.Context, option: click.Parameter, value: str | None) -> tuple[int, ...]:
    try:
        return tuple(int(width) for width in value.split(",")) if value else ()
    except ValueError:
        raise click.BadParameter("give widths with commas between them, such as 512,256") from None


@click.command("terms")
@source_options
@click.option(
    "--text", "fields", multiple=True, default=["text"], help="A column or field of text. Repeatable."
)
@click.option("--term", help="The column of the term that each text describes. Without it, terms are mined.")
@click.option(
    "--keyword", help="Take the terms from this field of the documents, in place of mining phrases."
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
    unlabelled: Path | None,
    gather: tuple[str, str] | None,
    encoder: str,
    seed: int,
    out: Path,
    **design: Any,
) -> None:
    """Learn to suggest search terms, from a glossary, a query log or documents alone."""
    from serendex_indexer.cluster.gather import gather_text
    from serendex_indexer.fields import text_of
    from serendex_models.folder import check_target
    from serendex_models.progress import log
    from serendex_models.terms.design import Design
    from serendex_models.terms.train import training

    if term and keyword:
        raise click.UsageError("give --term for texts that describe it or --keyword for documents, not both")
    if gather and not term:
        raise click.UsageError("--gather asks about the terms of --term; name that column")
    check_target(out)
    label = term or keyword
    rows, again = tee(source.rows([*fields, label] if label else fields, seed=seed))
    extra = (
        (text_of(row, fields) for row in source.reader.columns(unlabelled, fields))
        if unlabelled
        else iter(())
    )
    labels: dict[str, Any] = {}
    if keyword:
        labels["keywords"] = (cell_values(row[keyword]) for row in again)
    elif term:
        labels["terms"] = (term_in(row, term) for row in again)
        if gather:
            terms = labels["terms"] = list(labels["terms"])
            extra = chain(extra, gather_text(source.cluster(), terms, index=gather[0], field=gather[1]))
    del again  # or it would keep every row for a reader that never comes
    texts = (text_of(row, fields) for row in rows)
    model = training.train_terms(
        texts, **labels, unlabelled=extra, encoder=encoder, design=Design(**design), seed=seed
    )
    model.save(out)
    log.info("Saved model %s, of %s terms, in %s", model.id, f"{len(model.terms):,}", out)
