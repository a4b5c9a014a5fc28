"""`reindex`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from serendex.cli.options import Connect, cluster_options
from serendex.cli.output import count_of, plain, print_json
from serendex_indexer.reindex.options import SIDE_EFFECTS
from serendex_indexer.reindex.summary import Copied, Rescored

_ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGBREAK")  # Only POSIX has the second, and only Windows the third.


@click.command()
@click.option("--index", required=True, help="The index, alias, data stream or pattern.")
@click.option("--to", metavar="NEW", help="Copy into this index, which then takes the name and the aliases.")
@click.option("--rollback", is_flag=True, help="Undo --to, carrying later writes back to the old index.")
@click.option("--watch", is_flag=True, help="Keep running, and score new writes that the pipeline could not.")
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
@click.option(
    "--allow",
    type=click.Choice(SIDE_EFFECTS),
    multiple=True,
    help="Accept a side effect that the job otherwise avoids or refuses.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@cluster_options
def reindex(folder: Path | None, as_json: bool, cluster: Connect, **options: Any) -> None:
    """Score the documents that an index holds, beside its writers. If it is interrupted, run it again."""
    from serendex_indexer.reindex.job import reindex

    if folder:
        from serendex_models.surprise.model import SurpriseModel

        options["model"] = SurpriseModel.load(folder)
    with _signals_as_interrupts():
        done = reindex(cluster(), **options)
    if as_json:
        print_json(asdict(done))
    elif isinstance(done, Rescored):
        _print_rescored(done)
    else:
        _print_copied(done, rollback=options["rollback"])
    if isinstance(done, Rescored) and done.refused:
        name, why = next(iter(done.refused.items()))
        number = count_of(len(done.refused), "document")
        raise click.ClickException(
            plain(f"{number} could not be scored (--json lists them), such as {name}: {why}")
        )


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """A plain `kill` or a closed terminal cleans up as Ctrl-C does, which lifts any write block."""
    known = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
    numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]  # Not under nohup.
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _print_rescored(done: Rescored) -> None:
    if done.scored:
        click.echo(f"Scored {count_of(done.scored, 'document')} in {done.seconds:.1f} s.")
    elif done.refused or done.contended or done.skipped:
        click.echo("Scored 0 documents.")
    else:
        click.echo("Scored 0 documents: none was out of date.")
    if done.failed:
        click.echo(f"Scoring failed on {count_of(done.failed, 'document')}; `serendex status` says why.")
    if done.contended:
        click.echo(f"Writers kept changing {count_of(done.contended, 'document')}, which may still be stale.")


def _print_copied(done: Copied, *, rollback: bool) -> None:
    if done.kept is None:
        click.echo(f"{done.name} leads to {done.index} already; nothing was done.")
        return
    click.echo(f"{done.name} now leads to {done.index}, with {count_of(done.documents, 'document')}.")
    click.echo(
        f"Copied {done.copied:,} in {done.seconds:.1f} s; writes blocked for {done.blocked_seconds:.2f} s."
    )
    undo = "" if rollback else f", for `serendex reindex --index {done.name} --rollback`"
    click.echo(f"{done.kept} is kept, hidden and with writes blocked{undo}. Delete it when you are sure.")
