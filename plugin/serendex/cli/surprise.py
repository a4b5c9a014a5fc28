"""`score` and `explain`, and the options that all commands for a surprise model share."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.output import plain, print_json, print_json_lines, print_table

if TYPE_CHECKING:
    from serendex_models.surprise.explanation import Explanation

_BATCH = 4096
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
def score(folder: Path, file: Path, fields: tuple[str, ...], dense: bool) -> None:
    """Print each row of FILE as a JSON line, with the `surprise` object that indexing would add."""
    from serendex.files.rows import read_rows
    from serendex_indexer.processor import Processor
    from serendex_models.progress import bar
    from serendex_models.surprise.model import SurpriseModel

    processor = Processor(SurpriseModel.load(folder), fields=fields, dense=dense)
    rows = read_rows(file, processor.fields)

    def scored() -> Iterator[dict[str, Any]]:
        while batch := list(islice(rows, _BATCH)):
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
    from serendex_models.surprise.model import SurpriseModel

    explanation = SurpriseModel.load(folder).explain(text)
    if as_json:
        print_json(asdict(explanation))
    else:
        _print_explanation(explanation)


def columns(fields: Sequence[str], *others: str | None) -> list[str]:
    return list(dict.fromkeys([*fields, *filter(None, others)]))


def _print_explanation(explanation: "Explanation") -> None:
    if not explanation.sides:
        click.echo("Score 0: nothing to judge, as the text has fewer than two words that the model knows.")
    else:
        click.echo(f"Score {explanation.score:.3f}: {_verdict(explanation)}\n")
        heaviest = set(sorted(explanation.words, key=lambda word: -word.weight)[:_SHOWN_WORDS])
        words = [word for word in explanation.words if word in heaviest]
        print_table(
            ["Word", "Weight", "Side"],
            [[word.word, word.weight, "" if word.side is None else _SIDES[word.side]] for word in words],
        )
        if lighter := len(explanation.words) - len(words):
            click.echo(f"and {lighter:,} lighter words, which --json lists")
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


def _verdict(explanation: "Explanation") -> str:
    if explanation.stuffed:
        return "held down, as the text reads like a list of unrelated keywords."
    first, second = (" ".join(side.words) for side in explanation.sides)
    if explanation.score >= 0.8:
        return f'"{first}" clashes with "{second}".'
    return f'no strong clash; the sharpest division is between "{first}" and "{second}".'
