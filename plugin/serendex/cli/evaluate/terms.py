"""`evaluate`, for a terms model."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import print_json, save_report
from serendex.cli.terms import PATH, document_in, term_in
from serendex_models.errors import InputError

_TERM, _TEXT = "term", "text"
_ROWS_FOR_COLUMNS = 100


@click.command()
@click.argument("model", metavar="DIR", type=PATH)
@source_options
@click.option("--term", help="The column of the right term, if it is not `term`. Documents need none.")
@click.option(
    "--text", "fields", multiple=True, help="A column of text, if not `text` or the model's own. Repeatable."
)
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
    from serendex_models.terms.evaluate.common import Row
    from serendex_models.terms.evaluate.descriptions import evaluate_descriptions
    from serendex_models.terms.evaluate.documents import evaluate_typing
    from serendex_models.terms.evaluate.report import descriptions_report, typing_report
    from serendex_models.terms.suggester import Suggester

    suggester = Suggester.load(model)
    own = suggester.summary.get("fields", [])
    term, fields, rows = _rows(source, term if term or suggester.settings["mined"] else _TERM, fields, own)
    cases = (
        Row(
            term_in(row, term) if term else "",
            (text_of if term else document_in)(row, fields),
            [document_in(row, columns) for columns in (fields, own)],
        )
        for row in rows
    )
    title = f"Model {model.resolve().name} ({suggester.id}) on {source.name}"
    with search_as_you_type(source.cluster(), suggester.phrases()) if compare else nullcontext() as engine:
        if term:
            described = evaluate_descriptions(suggester, cases, engine=engine)
            summary, page, counts = described.summary(), descriptions_report(described, title), described.rows
        else:
            typed = evaluate_typing(suggester, cases, engine=engine)
            summary, page, counts = typed.summary(), typing_report(typed, title), typed.rows
    print_json(summary)
    for warning in counts.warnings():
        log.warning("%s", warning)
    save_report(out, page)
    log.info("Wrote %s", out)


def _rows(
    source: Source, term: str | None, fields: Sequence[str], own: Sequence[str]
) -> tuple[str | None, Sequence[str], Iterator[dict[str, Any]]]:
    """The column of terms, those of text, and the rows, with the model's `own` columns if they have them."""
    from more_itertools import spy

    from serendex_indexer.fields import values_of

    label = [term] if term else []
    if not source.file:
        for texts, more in ((fields or [_TEXT], own), (fields or own, [])) if own else ():
            with suppress(InputError):  # The index lacks one of these fields.
                return term, texts, source.rows(list(dict.fromkeys([*label, *texts, *more])))
        return term, fields or [_TEXT], source.rows([*label, *(fields or [_TEXT])])
    needed = [*label, *(fields or ([] if own else [_TEXT]))]
    optional = [column for column in dict.fromkeys([_TERM, _TEXT, *own]) if column not in needed]
    first, rows = spy(source.reader.rows(source.file, needed, optional=optional), _ROWS_FOR_COLUMNS)

    def has(column: str) -> bool:
        return any(values_of(row, column) for row in first)

    if not fields:
        fields = own if own and not has(_TEXT) else [_TEXT]
        if not any(map(has, fields)):
            rows = source.rows([*label, *fields])  # This names the missing column, if it is in no later row.
    return term or (_TERM if has(_TERM) else None), fields, rows
