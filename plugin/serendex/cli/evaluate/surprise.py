"""`evaluate`, for a surprise model."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import print_table
from serendex.cli.surprise import columns, model_argument, seed_option, text_option

if TYPE_CHECKING:
    pass


@click.command("evaluate")
@model_argument
@source_options
@text_option
@click.option(
    "--group", help="A column of categories: splices across them are held against splices within one."
)
@click.option("--label", help="A column of 1 (surprising) and 0, to use in place of made-up surprises.")
@seed_option
@report_option("surprise-report.html")
def evaluate_surprise(
    *,
    folder: Path,
    source: Source,
    fields: tuple[str, ...],
    group: str | None,
    label: str | None,
    seed: int,
    out: Path,
) -> None:
    """Measure the model on rows that it was not trained on, and write an HTML report."""
    from serendex_indexer.fields import text_of
    from serendex_models.progress import log
    from serendex_models.surprise.evaluate.evaluation import MAX_TEXTS, evaluate
    from serendex_models.surprise.evaluate.report import auc_rows, render
    from serendex_models.surprise.model import SurpriseModel
    from serendex_models.surprise.train.sampling import example

    model = SurpriseModel.load(folder)
    fields = fields or model.fields
    rows = source.rows(columns(fields, group, label), size=MAX_TEXTS, seed=seed)
    examples = (example(text_of(row, fields), group and row[group], label and row[label]) for row in rows)
    evaluation = evaluate(model, examples, seed=seed)
    out.write_text(render(evaluation, source.name), encoding="utf-8")
    header, measures = auc_rows(evaluation)
    print_table(header, [[name, *(f"{value:.3f}" for value in values)] for name, *values in measures])
    log.info("Wrote %s", out)
