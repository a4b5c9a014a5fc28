"""`evaluate`, for a terms model."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import print_json, save_report
from serendex.cli.terms import PATH, document_in, term_in

_TERM = "term"


@click.command()
@click.argument("model", metavar="DIR", type=PATH)
@source_options
@click.option("--term", help="The column of the right term, if it is not `term`. Documents need none.")
@click.option("--text", "fields", multiple=True, default=["text"], help="A column of text. Repeatable.")
@click.option(
    "--search-as-you-type",
    "compare",
    is_flag=True,
    help="Also measure the engine's own completion, in a temporary index on the cluster.",
)
@report_option("terms-report.html")
def evaluate_terms(
    *, model: Path, source: Source, term: str | None, fields: Sequence[str], compare: bool, out: Path
) -> None:
    """Measure a terms model on new rows: descriptions with their terms, or documents alone."""
    from serendex_indexer.fields import text_of
    from serendex_indexer.type_ahead import search_as_you_type
    from serendex_models.progress import log
    from serendex_models.terms.evaluate.descriptions import evaluate_descriptions
    from serendex_models.terms.evaluate.documents import evaluate_typing
    from serendex_models.terms.evaluate.report import descriptions_report, typing_report
    from serendex_models.terms.suggester import Suggester

    suggester = Suggester.load(model)
    term, rows = _rows(source, term if term or suggester.settings["mined"] else _TERM, fields)
    title = f"Model {model.resolve().name} ({suggester.id}) on {source.name}"
    with search_as_you_type(source.cluster(), suggester.phrases()) if compare else nullcontext() as engine:
        if term:
            pairs = ((term_in(row, term), text_of(row, fields)) for row in rows)
            described = evaluate_descriptions(suggester, pairs, engine=engine)
            summary, page = described.summary(), descriptions_report(described, title)
        else:
            typed = evaluate_typing(suggester, (document_in(row, fields) for row in rows), engine=engine)
            summary, page = typed.summary(), typing_report(typed, title)
    print_json(summary)
    save_report(out, page)
    log.info("Wrote %s", out)


def _rows(
    source: Source, term: str | None, fields: Sequence[str]
) -> tuple[str | None, Iterator[dict[str, Any]]]:
    """The column of terms, which a file may have without being told, and the rows."""
    from more_itertools import spy

    if term or not source.file:
        return term, source.rows([term, *fields] if term else fields)
    first, rows = spy(source.reader.rows(source.file, fields, optional=[_TERM]))
    return _TERM if first and _TERM in first[0] else None, rows
