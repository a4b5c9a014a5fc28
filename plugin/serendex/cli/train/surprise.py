"""`train surprise`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import click

from serendex.cli.options import Source, source_options
from serendex.cli.output import print_table
from serendex.cli.surprise import SHOWN_CHARACTERS, SHOWN_TEXTS, labelled_rows, seed_option

_PROBE = 500  # documents of an index whose length is measured before the sample is drawn


@click.command("surprise")
@source_options
@click.option(
    "--text", "fields", multiple=True, required=True, help="A column of text; repeat to join several."
)
@click.option("--group", help="A column of categories. It improves the scores; rows may leave it empty.")
@click.option("--label", help="A column of 1 and 0: learn those labels, with an SVM, in place of surprise.")
@click.option(
    "--method", type=click.Choice(["default", "paper"]), default="default", help="paper is JSD-Sim-Con."
)
@click.option(
    "--encoder",
    metavar="NAME|none",
    default="auto",
    help="A Hugging Face model or a folder, which tells things from brands and filler words; "
    "`none` trains offline. [default: MiniLM, by the texts' language]",
)
@click.option(
    "--ignore",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Words and phrases that are never a surprise, one a line.",
)
@click.option(
    "--grades",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Rows of `text` and `grade` (0 to 2), as `review` saves them, to learn from on top of the default.",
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
    encoder: str,
    ignore: Path | None,
    grades: Path | None,
    seed: int,
    out: Path,
) -> None:
    """Learn which words go together in FILE, or in an index. No labels are needed.

    It ends with the ten highest texts, and says whether the catalogue suits surprise scoring.
    """
    from serendex.review.grades import read_grades
    from serendex_indexer.fields import text_of
    from serendex_models.folder import check_target
    from serendex_models.progress import log
    from serendex_models.surprise.evaluate.report import example_rows
    from serendex_models.surprise.highest import highest
    from serendex_models.surprise.train import training

    check_target(out)
    ignored = source.reader.lines(ignore) if ignore else []
    graded = read_grades(grades, source.reader.encoding) if grades else None
    size = training.MAX_TEXTS
    if source.index:
        # A sample of an index arrives whole, so ask for no more long texts than training would keep.
        lengths = [len(text_of(row, fields)) for row in source.rows(fields, size=_PROBE, seed=seed)]
        size = min(size, 1 + training.MAX_TOTAL_CHARACTERS * len(lengths) // (1 + sum(lengths)))
    texts, groups, labels = labelled_rows(source, fields, group, label, size=size, seed=seed)
    kept: list[str] = []
    model = training.train_surprise(
        _keeping(texts, kept, training.MAX_TEXTS, training.MAX_TOTAL_CHARACTERS),
        grades=graded,
        groups=groups,
        labels=labels,
        method=method,
        encoder=encoder,
        ignore=ignored,
        fields=fields,
        seed=seed,
    )
    model.save(out)
    learnt = "{words:,} words and {topics} topics from {texts:,} texts".format(**model.summary)
    log.info("Saved model %s in %s: %s", model.id, out, learnt)
    print_table(
        ["Score", "Text", "Clash"], example_rows(model, highest(model, kept, SHOWN_TEXTS), SHOWN_CHARACTERS)
    )
    click.echo("\n" + "\n".join(model.summary["verdict"]))


def _keeping(texts: Iterator[str], kept: list[str], count: int, characters: int) -> Iterator[str]:
    """The texts. As they pass, the first ones are added to `kept`, up to these limits."""
    for text in texts:
        characters -= len(text)
        if len(kept) < count and characters >= 0:
            kept.append(text)
        yield text
