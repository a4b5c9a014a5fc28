"""`train terms`, `suggest`, and `evaluate` for a terms model."""

from collections.abc import Mapping, Sequence
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import print_json, print_json_lines, print_table
from serendex_models.terms.design import METHODS

if TYPE_CHECKING:
    from serendex_models.terms.suggester import Suggestion

_PATH = click.Path(path_type=Path)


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
    "--unlabelled", type=_PATH, help="A file of more text on the subject, in the same --text columns."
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
@click.option("--out", type=_PATH, required=True, help="The folder to save the model in.")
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
    from serendex.files.rows import read_columns
    from serendex_indexer.fields import text_of
    from serendex_indexer.gather import gather_text
    from serendex_models.folder import check_target
    from serendex_models.progress import log
    from serendex_models.terms import training
    from serendex_models.terms.design import Design

    if term and keyword:
        raise click.UsageError("give --term for texts that describe it or --keyword for documents, not both")
    if gather and not term:
        raise click.UsageError("--gather asks about the terms of --term; name that column")
    check_target(out)
    label = term or keyword
    rows, again = tee(source.rows([*fields, label] if label else fields, seed=seed))
    extra = (text_of(row, fields) for row in read_columns(unlabelled, fields)) if unlabelled else iter(())
    labels: dict[str, Any] = {}
    if keyword:
        labels["keywords"] = (_strings(row[keyword]) for row in again)
    elif term:
        labels["terms"] = (_term(row, term) for row in again)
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


@click.command()
@click.argument("model", metavar="DIR", type=_PATH)
@click.argument("text", required=False)
@click.option("--file", type=_PATH, help="Suggest for each row of this file, in place of TEXT.")
@click.option("--text", "field", default="text", help="The file's column of text.")
@click.option("--top", type=click.IntRange(1), default=10, help="The most suggestions for one text.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    help="Keep suggestions this sure; 0 always guesses. Without it, there are none where nothing fits.",
)
@click.option("--blocked", type=_PATH, help="A UTF-8 file of terms never to suggest, one a line.")
@click.option("--describe", is_flag=True, help="Add the description that each suggestion matched.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON for TEXT, in place of a table.")
def suggest(
    *,
    model: Path,
    text: str | None,
    file: Path | None,
    field: str,
    blocked: Path | None,
    describe: bool,
    as_json: bool,
    **limits: Any,
) -> None:
    """Suggest search terms for a description."""
    from serendex_models.terms.suggester import Suggester, read_blocked

    if (text is None) == (file is None):
        raise click.UsageError("give either TEXT or --file FILE")
    suggester = Suggester.load(model, blocked=read_blocked(blocked) if blocked else ())
    shown = ("term", "confidence", "description") if describe else ("term", "confidence")

    def entries(found: "list[Suggestion]") -> list[dict[str, Any]]:
        rounded = (one._replace(confidence=float(f"{one.confidence:.4g}")) for one in found)
        return [dict(zip(shown, one, strict=False)) for one in rounded]

    if file:
        from serendex.files.rows import read_rows
        from serendex_indexer.fields import text_of

        rows, again = tee(read_rows(file, [field]))
        answers = suggester.suggest_all((text_of(row, [field]) for row in again), **limits)
        print_json_lines(
            {**row, "suggestions": entries(found)} for found, row in zip(answers, rows, strict=True)
        )
        return
    found = suggester.suggest(text or "", **limits)
    if as_json:
        print_json({"suggestions": entries(found)})
    elif found:
        print_table(shown, (one[: len(shown)] for one in found))
    else:
        click.echo("No term fits this text.", err=True)


@click.command()
@click.argument("model", metavar="DIR", type=_PATH)
@source_options
@click.option("--term", default="term", help="The column of the right term.")
@click.option("--text", "fields", multiple=True, default=["text"], help="A column of text. Repeatable.")
@report_option("terms-report.html")
def evaluate_terms(*, model: Path, source: Source, term: str, fields: Sequence[str], out: Path) -> None:
    """Measure a terms model on rows of a text and its term that it was not trained on."""
    from serendex_indexer.fields import text_of
    from serendex_models.progress import log
    from serendex_models.terms.evaluation import evaluate
    from serendex_models.terms.report import report
    from serendex_models.terms.suggester import Suggester

    suggester = Suggester.load(model)
    results = evaluate(
        suggester, ((_term(row, term), text_of(row, fields)) for row in source.rows([term, *fields]))
    )
    print_json(results.summary())
    out.write_text(report(results, f"Term suggestion on {source.name}"), encoding="utf-8")
    log.info("Wrote %s", out)


def _strings(value: Any) -> list[str]:
    """A cell's values as text. A term may be a number, such as 404."""
    return [str(one) for one in (value if isinstance(value, list) else [value]) if one is not None]


def _term(row: Mapping[str, Any], column: str) -> str:
    terms = _strings(row[column])
    if len(terms) > 1:
        raise click.UsageError(f"a row has several values in {column}; name such a field with --keyword")
    return "".join(terms)
