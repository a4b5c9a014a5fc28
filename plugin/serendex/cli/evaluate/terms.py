"""`evaluate`, for a terms model."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import print_json
from serendex.cli.terms import PATH, term_in

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("model", metavar="DIR", type=PATH)
@source_options
@click.option("--term", default="term", help="The column of the right term.")
@click.option("--text", "fields", multiple=True, default=["text"], help="A column of text. Repeatable.")
@report_option("terms-report.html")
def evaluate_terms(*, model: Path, source: Source, term: str, fields: Sequence[str], out: Path) -> None:
    """Measure a terms model on rows of a text and its term that it was not trained on."""
    from serendex_indexer.fields import text_of
    from serendex_models.progress import log
    from serendex_models.terms.evaluate.evaluation import evaluate
    from serendex_models.terms.evaluate.report import report
    from serendex_models.terms.suggester import Suggester

    suggester = Suggester.load(model)
    results = evaluate(
        suggester, ((term_in(row, term), text_of(row, fields)) for row in source.rows([term, *fields]))
    )
    print_json(results.summary())
    out.write_text(report(results, f"Term suggestion on {source.name}"), encoding="utf-8")
    log.info("Wrote %s", out)
