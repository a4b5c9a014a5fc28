"""`load`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Connect, cluster_options
from serendex.cli.output import count_of

if TYPE_CHECKING:
    from serendex_indexer.cluster.connection import Cluster


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--index", required=True, help="The index, alias or data stream. It is created if it is missing."
)
@click.option("--id", "id_field", metavar="FIELD", help="The column that holds each document's id.")
@click.option(
    "--rejects",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Where rejected rows go. [default: FILE's name + .rejected.jsonl]",
)
@cluster_options
def load(file: Path, index: str, id_field: str | None, rejects: Path | None, cluster: Connect) -> None:
    """Index the rows of FILE. Loading the same file again duplicates nothing.

    Exits with 1 if any row was rejected.
    """
    from serendex_indexer.load import load

    rejects = rejects or Path(f"{file.name}.rejected.jsonl")
    if rejects.exists() and file.exists() and rejects.samefile(file):
        raise click.UsageError("--rejects would overwrite FILE; give another name")
    rows = _rows(file, id_field, _known_fields(cluster(), index))
    prefix = None if id_field else _fingerprint(file)
    done = load(cluster(), rows, index=index, id_field=id_field, id_prefix=prefix, rejects=rejects)
    replaced = f" ({done.replaced:,} replaced a document with the same id)" if done.replaced else ""
    click.echo(f"Loaded {count_of(done.loaded, 'row')} into {index}{replaced}.")
    if done.rejected:
        raise click.ClickException(
            f"{count_of(done.rejected, 'row')} rejected; the reasons are in {done.rejects}"
        )


def _rows(file: Path, id_field: str | None, known: list[str]) -> Iterator[Any]:
    """The file's rows, with each broken one in its place."""
    from serendex.files.rows import read_rows
    from serendex_indexer.load import Unreadable

    broken: list[Unreadable] = []
    rows = read_rows(
        file,
        [id_field] if id_field else [],
        optional=known,
        on_broken=lambda row: broken.append(Unreadable(f"line {row.line}: {row.reason}", row.text)),
    )

    def merged() -> Iterator[Any]:
        for row in rows:
            if broken:
                yield from broken
                broken.clear()
            yield row
        yield from broken

    return merged()


def _known_fields(cluster: "Cluster", index: str) -> list[str]:
    """How the index spells its fields, so that a column `Title` fills `title`."""
    from serendex_indexer.cluster.indices import describe_all

    names: list[str] = []
    for found in describe_all(cluster, index, missing_ok=True):
        names += [*(found.installed.fields if found.installed else ()), *found.mappings.get("properties", ())]
    return list(dict.fromkeys(names))


def _fingerprint(file: Path) -> str:
    """Rows get the same ids whenever this file is loaded, so a load that broke off can simply be repeated."""
    import hashlib

    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]
