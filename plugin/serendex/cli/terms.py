"""`suggest`, and what all commands for a terms model share."""

from collections.abc import Mapping, Sequence
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import file_options
from serendex.cli.output import print_json, print_json_lines, print_table

if TYPE_CHECKING:
    from serendex.files.rows import FileReader
    from serendex_models.terms.suggestion import Suggestion

PATH = click.Path(path_type=Path)


@click.command()
@click.argument("model", metavar="DIR", type=PATH)
@click.argument("text", required=False)
@click.option("--file", type=PATH, help="Suggest for each row of this file, in place of TEXT.")
@click.option("--text", "field", default="text", help="The file's column of text.")
@click.option("--top", type=click.IntRange(1), default=10, help="The most suggestions for one text.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    help="Keep suggestions this sure; 0 always guesses. Without it, there are none where nothing fits.",
)
@click.option("--blocked", type=PATH, help="A file of terms never to suggest, one a line.")
@click.option("--describe", is_flag=True, help="Add the description that each suggestion matched.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON for TEXT, in place of a table.")
@file_options
def suggest(
    *,
    reader: "FileReader",
    model: Path,
    text: str | None,
    file: Path | None,
    field: str,
    blocked: Path | None,
    describe: bool,
    as_json: bool,
    **limits: Any,
) -> None:
    """Complete, correct or understand what has been typed."""
    from serendex_models.terms.suggester import Suggester

    if (text is None) == (file is None):
        raise click.UsageError("give either TEXT or --file FILE")
    suggester = Suggester.load(model, blocked=reader.lines(blocked) if blocked else ())
    shown = ("term", "confidence", "kind", "description") if describe else ("term", "confidence", "kind")

    def entries(found: "list[Suggestion]") -> list[dict[str, Any]]:
        return [
            {name: getattr(one, name) for name in shown} | {"confidence": float(f"{one.confidence:.4g}")}
            for one in found
        ]

    if file:
        from serendex_indexer.fields import text_of

        rows, again = tee(reader.rows(file, [field]))
        answers = suggester.suggest_all((text_of(row, [field]) for row in again), **limits)
        print_json_lines(
            {**row, "suggestions": entries(found)} for found, row in zip(answers, rows, strict=True)
        )
        return
    found = suggester.suggest(text or "", **limits)
    if as_json:
        print_json({"suggestions": entries(found)})
    elif found:
        print_table(shown, ([getattr(one, name) for name in shown] for one in found))
    else:
        click.echo("No term fits this text.", err=True)


def cell_values(value: Any) -> list[str]:
    """A cell's values as text. A term may be a number, such as 404."""
    return [str(one) for one in (value if isinstance(value, list) else [value]) if one is not None]


def document_in(row: Mapping[str, Any], fields: Sequence[str]) -> str:
    """A line for each value of each field, so that no phrase crosses from one into the next."""
    from serendex_indexer.fields import values_of

    return "\n".join([value for field in fields for value in values_of(row, field) if isinstance(value, str)])


def term_in(row: Mapping[str, Any], column: str) -> str:
    from serendex_indexer.fields import value_of

    terms = cell_values(value_of(row, column))
    if len(terms) > 1:
        raise click.UsageError(f"a row has several values in {column}; name such a field with --keyword")
    return "".join(terms)
