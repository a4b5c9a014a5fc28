"""`score` and `explain`, and the options that all commands for a surprise model share."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Source, file_options
from serendex.cli.output import plain, print_json, print_json_lines, print_table

if TYPE_CHECKING:
    from serendex.files.rows import FileReader
    from serendex_models.surprise.explanation import Explanation

SHOWN_TEXTS, SHOWN_CHARACTERS = 10, 70
"""Of the highest texts that `train` and `evaluate` print."""

_BATCH_ROWS, _BATCH_CHARACTERS = 4096, 4_000_000
_SHOWN_WORDS = 30
_SIDES = "AB"

model_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
text_option = click.option(
    "--text", "fields", multiple=True, help="A column of text; repeat to join several. [default: the model's]"
)
seed_option = click.option("--seed", default=0, help="The same rows and seed give the same result.")


@click.command()
@model_argument
@click.argument("file", type=click.Path(path_type=Path))
@text_option
@click.option("--dense", is_flag=True, help="Add the whole mixture vector.")
@file_options
def score(folder: Path, file: Path, fields: tuple[str, ...], dense: bool, reader: "FileReader") -> None:
    """Print each row of FILE as a JSON line, with the `surprise` object that indexing would add."""
    from more_itertools import constrained_batches

    from serendex_indexer.processor import Processor
    from serendex_models.progress import bar
    from serendex_models.surprise.model import SurpriseModel

    processor = Processor(SurpriseModel.load(folder), fields=fields, dense=dense)
    rows = reader.rows(file, processor.fields)

    def scored() -> Iterator[dict[str, Any]]:
        for batch in constrained_batches(rows, _BATCH_CHARACTERS, _BATCH_ROWS, _characters, strict=False):
            for row, found in zip(batch, processor.annotate(batch), strict=True):
                row[processor.prefix] = found
            yield from batch

    # On a terminal the rows themselves show progress, and a bar would be torn by them.
    print_json_lines(scored() if sys.stdout.isatty() else bar("Scoring", scored(), unit="rows"))


@click.command()
@model_argument
@click.argument("text")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def explain(folder: Path, text: str, as_json: bool) -> None:
    """Score TEXT, and show which of its words clash."""
    from serendex_models.surprise.grades import UNGRADED, grades_of
    from serendex_models.surprise.model import SurpriseModel

    model = SurpriseModel.load(folder)
    explanation = model.explain(text)
    if as_json:
        print_json(asdict(explanation))
    else:
        _print_explanation(explanation)
        (grade,) = grades_of(model.tables.graded, model.scored_words(model.vocabulary.encode([text])[0]))
        if grade != UNGRADED:
            click.echo(f"\nA text with these words was graded {grade}, and the score follows that grade.")


def labelled_rows(
    source: Source, fields: Sequence[str], group: str | None, label: str | None, *, size: int, seed: int
) -> tuple[Iterator[str], Iterator[object] | None, Iterator[object] | None]:
    """The source's texts, groups and labels. Read them in step, so that no more than a row is buffered."""
    from serendex_indexer.fields import text_of

    others = [column for column in (group, label) if column]
    rows = source.rows(list(dict.fromkeys([*fields, *others])), size=size, seed=seed)
    copies = iter(tee(rows, 1 + len(others)))
    return (
        (text_of(row, fields) for row in next(copies)),
        (row[group] for row in next(copies)) if group else None,
        (row[label] for row in next(copies)) if label else None,
    )


def _characters(value: object) -> int:
    """Roughly the memory that a row takes."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        return sum(map(_characters, value.values()))
    return sum(map(_characters, value)) if isinstance(value, list) else 8


def _print_explanation(explanation: "Explanation") -> None:
    if not explanation.score and len({word.word for word in explanation.words}) < 2:
        click.echo("Score 0: nothing to judge, as the text has fewer than two words or phrases that count.")
    else:
        click.echo(f"Score {explanation.score:.3f}: {_verdict(explanation)}\n")
        _print_words(explanation)
    if explanation.sides:
        click.echo()
        print_table(
            ["Side", "Weight", "Topic"],
            [
                [name, topic.weight, ", ".join(topic.words)]
                for name, side in zip(_SIDES, explanation.sides, strict=True)
                for topic in side.topics
            ],
        )
    if explanation.unknown:
        click.echo(f"\nIgnored as unknown: {plain(', '.join(explanation.unknown[:_SHOWN_WORDS]))}")


def _print_words(explanation: "Explanation") -> None:
    shown = set(sorted(explanation.words, key=lambda word: (word.side is None, -word.weight))[:_SHOWN_WORDS])
    columns = 3 if explanation.sides else 2
    rows = [
        [word.word, word.weight, "" if word.side is None else _SIDES[word.side]][:columns]
        for word in explanation.words
        if word in shown
    ]
    print_table(["Word", "Weight", "Side"][:columns], rows)
    if lighter := len(explanation.words) - len(rows):
        click.echo(f"and {lighter:,} lighter words, which --json lists")


def _verdict(explanation: "Explanation") -> str:
    if explanation.stuffed:
        return "held down, as the text reads like a list of unrelated keywords."
    if explanation.sides:
        return f'"{explanation.sides[0].name}" clashes with "{explanation.sides[1].name}".'
    return "no clash."
