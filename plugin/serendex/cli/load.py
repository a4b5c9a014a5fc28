"""`load`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Connect, cluster_options, file_options
from serendex.cli.output import count_of, plain

if TYPE_CHECKING:
    from serendex.files.rows import FileReader
    from serendex_indexer.cluster.connection import Cluster
    from serendex_indexer.load import Loaded

_SHOWN_TYPES = 100


def _types(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [each.rpartition("=") for each in given]
    if not all(name and kind for name, _, kind in pairs):
        raise click.BadParameter("write it like price=double or zip=keyword")
    return {name: kind for name, _, kind in pairs}


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--index", required=True, help="The index, alias or data stream. It is created if it is missing."
)
@click.option("--id", "id_field", metavar="FIELD", help="The column, or dotted path, of each document's id.")
@click.option(
    "--type",
    "types",
    metavar="FIELD=TYPE",
    multiple=True,
    callback=_types,
    help="A new field's type. Repeatable.",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if FILE does not show it.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="How to read 01/02/2024, if FILE does not show it.",
)
@click.option(
    "--rejects",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Where rejected rows go. [default: FILE's name + .rejected.jsonl]",
)
@file_options
@cluster_options
def load(
    *, file: Path, index: str, rejects: Path | None, reader: "FileReader", cluster: Connect, **options: Any
) -> None:
    """Index the rows of FILE, with types that fit its columns. Loading it again duplicates nothing.

    Exits with 1 if any row was rejected.
    """
    from serendex.files.input_file import InputFile
    from serendex.files.rows import FileRows
    from serendex_indexer.load import load

    rejects = rejects or Path(f"{file.name}.rejected.jsonl")
    if rejects.exists() and file.exists() and rejects.samefile(file):
        raise click.UsageError("--rejects would overwrite FILE; give another name")
    required = list(dict.fromkeys(filter(None, [options["id_field"], *options["types"]])))
    rows = FileRows(InputFile(file, reader, required, _known_fields(cluster(), index)))
    _report(load(cluster(), rows, index=index, rejects=rejects, cells=rows.is_table, **options), index)


def _known_fields(cluster: "Cluster", index: str) -> list[str]:
    """How the index spells its fields, the write index first, so that a column `Title` fills `title`."""
    from serendex_indexer.cluster.indices import describe_all

    names: list[str] = []
    for found in reversed(describe_all(cluster, index, missing_ok=True)):
        names += [*(found.installed.fields if found.installed else ()), *found.mappings.get("properties", ())]
    return list(dict.fromkeys(names))


def _report(done: "Loaded", index: str) -> None:
    replaced = f" ({done.replaced:,} replaced a document with the same id)" if done.replaced else ""
    click.echo(f"Loaded {count_of(done.loaded, 'row')} into {index}{replaced}.")
    if done.skipped:
        click.echo(
            f"Skipped {count_of(done.skipped, 'row')}, as `_bulk` would: the id was taken before a create, "
            "or the index had that version or a newer one."
        )
    if done.types:
        shown = [f"{name} ({kind})" for name, kind in list(done.types.items())[:_SHOWN_TYPES]]
        more = f" and {len(done.types) - len(shown):,} more" if len(done.types) > len(shown) else ""
        click.echo(plain(f"New fields: {', '.join(shown)}{more}."))
    if done.rejected:
        raise click.ClickException(
            f"{count_of(done.rejected, 'row')} rejected; the reasons are in {done.rejects}. "
            f"The first: {plain(done.first_reason)}"
        )
