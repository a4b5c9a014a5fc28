"""`train surprise`, `score`, `explain`, and `evaluate` for a surprise model."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from serendex.cli.options import Source, report_option, source_options
from serendex.cli.output import plain, print_json, print_json_lines, print_table

if TYPE_CHECKING:
    from serendex_models.surprise.explanation import Explanation

_BATCH = 4096
_PROBE = 500
_SHOWN_WORDS = 30
_SIDES = "AB"

_model = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
_fields = click.option(
    "--text", "fields", multiple=True, help="A column of text; repeat to join several. [default: the model's]"
)
_seed = click.option("--seed", default=0, help="The same rows and seed give the same result.")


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
@_seed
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
    from serendex_models.surprise import training

    check_target(out)
    size = training.MAX_TEXTS
    if source.index:
        # A sample of an index arrives whole, so ask for no more long texts than training would keep.
        lengths = [len(text_of(row, fields)) for row in source.rows(fields, size=_PROBE, seed=seed)]
        size = min(size, 1 + training.MAX_TOTAL_CHARACTERS * len(lengths) // (1 + sum(lengths)))
    rows = source.rows(_columns(fields, group, label), size=size, seed=seed)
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


@click.command()
@_model
@click.argument("file", type=click.Path(path_type=Path))
@_fields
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
@_model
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


@click.command("evaluate")
@_model
@source_options
@_fields
@click.option(
    "--group", help="A column of categories: splices across them are held against splices within one."
)
@click.option("--label", help="A column of 1 (surprising) and 0, to use in place of made-up surprises.")
@_seed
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
    from serendex_models.surprise.evaluation import MAX_TEXTS, evaluate
    from serendex_models.surprise.model import SurpriseModel
    from serendex_models.surprise.report import auc_rows, render
    from serendex_models.surprise.sampling import example

    model = SurpriseModel.load(folder)
    fields = fields or model.fields
    rows = source.rows(_columns(fields, group, label), size=MAX_TEXTS, seed=seed)
    examples = (example(text_of(row, fields), group and row[group], label and row[label]) for row in rows)
    evaluation = evaluate(model, examples, seed=seed)
    out.write_text(render(evaluation, source.name), encoding="utf-8")
    header, measures = auc_rows(evaluation)
    print_table(header, [[name, *(f"{value:.3f}" for value in values)] for name, *values in measures])
    log.info("Wrote %s", out)


def _columns(fields: Sequence[str], *others: str | None) -> list[str]:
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
