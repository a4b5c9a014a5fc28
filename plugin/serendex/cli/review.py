"""`review`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from serendex.cli.options import Source, source_options
from serendex.cli.output import count_of
from serendex.cli.surprise import model_argument, text_option

_STORED_HIGHEST = 2_000


@click.command()
@model_argument
@source_options
@text_option
@click.option(
    "--grades",
    "--out",
    "grades",
    metavar="FILE",
    default="grades.jsonl",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to add the grades to. Texts that it holds are not shown again.",
)
@click.option("--top", type=click.IntRange(1, 5_000), default=200, help="How many texts to show.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes any free port.")
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def review(
    *, folder: Path, source: Source, fields: tuple[str, ...], grades: Path, top: int, port: int, browser: bool
) -> None:
    """Grade the highest documents on a local page, for `train surprise --grades`."""
    import threading
    import webbrowser

    import uvicorn

    from serendex.review.app import create_app
    from serendex.review.grades import GradeFile
    from serendex.service.server import listen
    from serendex_models.errors import InputError
    from serendex_models.progress import bar
    from serendex_models.surprise.highest import highest
    from serendex_models.surprise.model import SurpriseModel

    model = SurpriseModel.load(folder)
    with listen("127.0.0.1", port) as listener:
        file = GradeFile(grades)
        candidates = bar("Scoring", _texts(source, fields or model.fields), unit="texts")
        if not (texts := highest(model, candidates, top, without=list(file.grades))):
            raise InputError(
                f"{source.name} has no text left that scores above 0 and has no grade in {grades}; "
                "give other documents, or another file for `grades`"
            )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        click.echo(f"Grade {count_of(len(texts), 'text')} on {url} (Ctrl-C stops it)", err=True)
        if browser:  # On a thread, because some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(create_app(texts, file), log_level="error")).run([listener])
    click.echo(f"{grades} holds {count_of(len(file.grades), 'grade')}. Train again with --grades {grades}")


def _texts(source: Source, fields: Sequence[str]) -> Iterator[str]:
    """A file's texts or a sample of an index's. A large index's highest are found by their stored scores."""
    from serendex_indexer.cluster.reading import search
    from serendex_indexer.fields import installation, scored, text_of

    yield from (text_of(row, fields) for row in source.rows(fields))
    if source.index and (installed := installation(source.cluster(), source.index)):
        order = {f"{installed.prefix}.score": {"order": "desc", "unmapped_type": "float"}}
        body = {"query": scored(installed), "sort": [order], "size": _STORED_HIGHEST, "_source": list(fields)}
        hits = search(source.cluster(), source.index, body)["hits"]["hits"]
        yield from (text_of(hit.get("_source", {}), fields) for hit in hits)
