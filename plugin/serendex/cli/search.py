"""`search`, `boost`, `discover` and `similar`."""

import functools
import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, get_args

import click

from serendex.cli.options import Command, Connect, cluster_options
from serendex.cli.output import plain, print_json, print_json_lines, print_table
from serendex_indexer.multiplier import STRENGTH, Form
from serendex_models.errors import InputError

if TYPE_CHECKING:
    from serendex.query.results import Hit, Results

LIFTED_NOTE = "* lifted for its surprise"
_SHOWN_CHARACTERS = 200

log = logging.getLogger("serendex")


def _load_terms(_context: click.Context, _option: click.Parameter, folder: Path | None) -> Any:
    if folder:
        from serendex_models.terms.suggester import Suggester

        return Suggester.load(folder)
    return None


_terms_option = click.option(
    "--terms",
    type=click.Path(path_type=Path),
    metavar="DIR",
    callback=_load_terms,
    help="A terms model, which reads sizes, misspellings and descriptions.",
)


def _finds_hits(*, needs_model: bool) -> Command:
    """Adds the options that the three searches share, passes them on as arguments, and prints the hits."""

    def decorate(command: Command) -> Command:
        @click.option("--index", required=True, help="The index or alias to search.")
        @click.option(
            "--field", "fields", multiple=True, help="A text field; repeatable. [default: those scored]"
        )
        @click.option("--filter", "allowed", metavar="JSON", help="A query that the hits must also match.")
        @click.option("--size", default=10, help="How many hits.")
        @click.option("--offset", default=0, help="How many hits to skip.")
        @click.option(
            "--json", "as_json", is_flag=True, help="Print each hit, with its source, as a JSON line."
        )
        @cluster_options
        @functools.wraps(command)
        def run(
            *,
            cluster: Connect,
            index: str,
            fields: tuple[str, ...],
            allowed: str | None,
            as_json: bool,
            **rest: Any,
        ) -> None:
            from serendex.query.target import resolve
            from serendex_indexer.fields import installation, not_installed

            query = _parsed(allowed, "--filter") if allowed else None
            if needs_model and not installation(cluster(), index):
                raise not_installed(index)
            target = resolve(cluster(), index, fields)
            if not target.installed:
                log.warning("%s", not_installed(index))
            _print(command(client=cluster(), index=target, filter=query, source=as_json, **rest), as_json)

        return run

    return decorate


@click.command()
@click.argument("text")
@click.option(
    "--strength",
    default=STRENGTH,
    help="Higher lifts more; 0 is the plain search; below 0, ordinary hits first.",
)
@_terms_option
@click.option(
    "--partial/--no-partial",
    default=None,
    help="Also list the documents with only some of the words. [default: if under ten have all]",
)
@_finds_hits(needs_model=False)
def search(**arguments: Any) -> "Results":
    """Search an index, with a few surprises placed among the first ten hits."""
    from serendex.query.search import search

    found = search(**arguments)
    if found.missing:
        log.info("No document has %s.", plain(", ".join(found.missing)))
    if found.rescue:
        log.info(
            "Showing results for %s. Leave out --terms for your own words.",
            plain(", ".join(found.rescue.terms)),
        )
    if found.did_you_mean:
        log.info("Did you mean %s?", plain(found.did_you_mean))
    if any(hit.near for hit in found.hits) and not (found.rescue and found.rescue.kind == "terms"):
        log.info("Documents with all the words: %s. Those with some follow.", f"{found.with_all_words:,}")
    return found


@click.command()
@click.option("--text", default="", help="Words that the documents must all hold.")
@click.option("--seed", type=int, help="Each seed gives another selection. [default: the most surprising]")
@_terms_option
@_finds_hits(needs_model=True)
def discover(**arguments: Any) -> "Results":
    """List surprising documents, spread across topics."""
    from serendex.query.discover import discover

    found = discover(**arguments)
    if not found.more:
        log.info("No more documents are surprising enough.")
    return found


@click.command()
@click.argument("id")
@click.option("--within", metavar="INDEX", help="Its own index, where several behind an alias have this ID.")
@click.option("--strength", default=0.0, help="Above 0, favour the surprising neighbours.")
@_finds_hits(needs_model=False)
def similar(**arguments: Any) -> "Results":
    """List the documents most like the one with this ID, in words and topics."""
    from serendex.query.similar import similar

    return similar(**arguments)


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--strength", default=STRENGTH, help="Below 0, ordinary hits come first.")
@click.option(
    "--form", type=click.Choice(get_args(Form)), default="multiply", help="The others add to the score."
)
@click.option(
    "--exhaustive", is_flag=True, help="Boost every match, not each shard's best; a scroll needs it."
)
@click.option("--prefix", default="surprise", help="The prefix that the model was installed with.")
def boost(file: BinaryIO, **options: Any) -> None:
    """Print the boosted form of the search body in FILE, or on standard input."""
    from serendex.query.boost import boost

    print_json(boost(_parsed(file.read(), "the search body"), **options))


def _parsed(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON ({error}); write it as you would send it to _search") from None


def _print(results: "Results", as_json: bool) -> None:
    if not results.hits:
        log.info("Nothing found.")
    elif as_json:
        print_json_lines(asdict(hit) for hit in results.hits)
    else:
        rows = [
            (hit.score, marked_surprise(hit), hit.id, hit.text[:_SHOWN_CHARACTERS]) for hit in results.hits
        ]
        print_table(("score", "surprise", "id", "text"), rows)
        if any(hit.lifted for hit in results.hits):
            log.info(LIFTED_NOTE)


def marked_surprise(hit: "Hit") -> str:
    return "-" if hit.surprise is None else f"{hit.surprise:.2f}{'*' if hit.lifted else ''}"
