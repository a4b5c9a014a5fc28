"""`evaluate`, for a surprise model."""

from pathlib import Path

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import print_table, save_report
from serendex.cli.surprise import (
    SHOWN_CHARACTERS,
    SHOWN_TEXTS,
    labelled_rows,
    model_argument,
    seed_option,
    text_option,
)


@click.command("evaluate")
@model_argument
@source_options
@text_option
@click.option(
    "--group", help="A column of categories: splices across them are held against splices within one."
)
@click.option(
    "--label", help="A column of 0 (ordinary) and 1 or higher grades, in place of made-up surprises."
)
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
    """Say whether the catalogue suits surprise scoring, and write an HTML report.

    Rows that the model was trained on are left out, so the training file will do.
    """
    from serendex_models.progress import log
    from serendex_models.surprise.evaluate.evaluation import MAX_TEXTS, evaluate
    from serendex_models.surprise.evaluate.report import auc_table, example_table, render
    from serendex_models.surprise.evaluate.verdict import verdict
    from serendex_models.surprise.model import SurpriseModel
    from serendex_models.surprise.train.examples import read_examples

    model = SurpriseModel.load(folder)
    rows = labelled_rows(source, fields or model.fields, group, label, size=MAX_TEXTS, seed=seed)
    evaluation = evaluate(model, read_examples(*rows), labelled=bool(label), seed=seed)
    save_report(out, render(evaluation, source.name))
    click.echo("\n".join(verdict(evaluation)) + "\n")
    print_table(*example_table(evaluation, SHOWN_TEXTS, characters=SHOWN_CHARACTERS))
    click.echo()
    print_table(*auc_table(evaluation))
    log.info("Wrote %s", out)
