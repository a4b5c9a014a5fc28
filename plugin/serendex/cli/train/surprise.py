"""`train surprise`."""

from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from serendex.cli.options import Source, source_options
from serendex.cli.surprise import columns, seed_option

if TYPE_CHECKING:
    pass

_PROBE = 500


@click.command("surprise")
@source_options
@click.option(
    "--text", "fields", multiple=True, required=True, help="A column of text; repeat to join several."
)
@click.option("--group", help="A column of categories. It improves the scores; rows may leave it empty.")
@click.option("--label", help="A column of 1 and 0: learn that taste, with an SVM, in place of surprise.")
@click.option(
    "--method", type=click.Choice(["default", "paper"]), default="default", help="paper is JSD-Sim-Con."
)
@seed_option
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="The folder to save the model in."
)
def train_surprise(
    *,
    source: Source,
    fields: tuple[str, ...],
    group: str | None,
    label: str | None,
    method: Literal["default", "paper"],
    seed: int,
    out: Path,
) -> None:
    """Learn which words go together in FILE, or in an index. No labels are needed."""
    from serendex_indexer.fields import text_of
    from serendex_models.folder import check_target
    from serendex_models.progress import log
    from serendex_models.surprise.train import training

    check_target(out)
    size = training.MAX_TEXTS
    if source.index:
        # A sample of an index arrives whole, so ask for no more long texts than training would keep.
        lengths = [len(text_of(row, fields)) for row in source.rows(fields, size=_PROBE, seed=seed)]
        size = min(size, 1 + training.MAX_TOTAL_CHARACTERS * len(lengths) // (1 + sum(lengths)))
    rows = source.rows(columns(fields, group, label), size=size, seed=seed)
    # The copies are read in step, so none of them buffers more than a row.
    copies = iter(tee(rows, 1 + bool(group) + bool(label)))
    model = training.train_surprise(
        (text_of(row, fields) for row in next(copies)),
        groups=(row[group] for row in next(copies)) if group else None,
        labels=(row[label] for row in next(copies)) if label else None,
        method=method,
        fields=fields,
        seed=seed,
    )
    model.save(out)
    learnt = "{words:,} words and {topics} topics from {texts:,} texts".format(**model.summary)
    log.info("Saved model %s in %s: %s", model.id, out, learnt)
