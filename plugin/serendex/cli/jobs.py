"""`load` and `reindex`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Connect, cluster_options
from serendex.cli.output import plain, print_json

if TYPE_CHECKING:
    from serendex_indexer.connection import Cluster
    from serendex_indexer.reindex.summary import Copied, Rescored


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
    click.echo(f"Loaded {_many(done.loaded, 'row')} into {index}{replaced}.")
    if done.rejected:
        raise click.ClickException(
            f"{_many(done.rejected, 'row')} rejected; the reasons are in {done.rejects}"
        )


@click.command()
@click.option("--index", required=True, help="The index, alias or data stream.")
@click.option("--to", metavar="NEW", help="Copy into this index, which then takes the name and the aliases.")
@click.option("--rollback", is_flag=True, help="Undo --to, carrying later writes back to the old index.")
@click.option("--rate", type=float, help="The most documents to write per second.")
@click.option(
    "--max-block", type=float, default=10.0, help="The most seconds for which writes may be blocked."
)
@click.option(
    "--model",
    "folder",
    type=click.Path(path_type=Path),
    help="Score here with this model, as a --client-side installation needs.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@cluster_options
def reindex(folder: Path | None, as_json: bool, cluster: Connect, **options: Any) -> None:
    """Score the documents that an index holds, beside its writers. If it is interrupted, run it again."""
    import signal

    from serendex_indexer.reindex.job import reindex
    from serendex_indexer.reindex.summary import Rescored

    if folder:
        from serendex_models.surprise.model import SurpriseModel

        options["model"] = SurpriseModel.load(folder)
    # A plain `kill` or a closed terminal then tidies up as Ctrl-C does, lifting any write block.
    ending = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in ending:
        signal.signal(number, signal.default_int_handler)
    try:
        done = reindex(cluster(), **options)
    finally:
        for number in ending:
            signal.signal(number, signal.SIG_DFL)
    if as_json:
        print_json(asdict(done))
    elif isinstance(done, Rescored):
        _print_rescored(done)
    else:
        _print_copied(done, rollback=options["rollback"])
    if isinstance(done, Rescored) and done.refused:
        name, why = next(iter(done.refused.items()))
        raise click.ClickException(
            plain(
                f"the index refuses {len(done.refused):,} of its own documents (--json lists them), "
                f"such as {name}: {why}"
            )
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
    from serendex_indexer.reindex.indices import describe_all

    names: list[str] = []
    for found in describe_all(cluster, index, missing_ok=True):
        names += [*(found.installed.fields if found.installed else ()), *found.mappings.get("properties", ())]
    return list(dict.fromkeys(names))


def _fingerprint(file: Path) -> str:
    """Rows get the same ids whenever this file is loaded, so a load that broke off can simply be repeated."""
    import hashlib

    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def _print_rescored(done: "Rescored") -> None:
    if done.scored:
        click.echo(f"Scored {_many(done.scored, 'document')} in {done.seconds:.1f} s.")
    else:
        click.echo(
            "Scored 0 documents: none was out of date."
            if not (done.refused or done.contended)
            else "Scored 0 documents."
        )
    if done.failed:
        click.echo(f"Scoring failed on {_many(done.failed, 'document')}; `serendex status` says why.")
    if done.contended:
        click.echo(f"Writers kept changing {_many(done.contended, 'document')}, which may still be stale.")


def _print_copied(done: "Copied", *, rollback: bool) -> None:
    if done.kept is None:
        click.echo(f"{done.name} leads to {done.index} already; nothing was done.")
        return
    click.echo(f"{done.name} now leads to {done.index}, with {_many(done.documents, 'document')}.")
    click.echo(
        f"Copied {done.copied:,} in {done.seconds:.1f} s; writes blocked for {done.blocked_seconds:.2f} s."
    )
    undo = "" if rollback else f", for `serendex reindex --index {done.name} --rollback`"
    click.echo(f"{done.kept} is kept, with writes blocked{undo}. Delete it when you are sure.")


def _many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
