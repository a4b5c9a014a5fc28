"""`install`, `uninstall` and `status`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serendex.cli.options import Connect, cluster_options
from serendex.cli.output import plain, print_json, print_table

if TYPE_CHECKING:
    from serendex_indexer.status import Status

_BAR = 30  # characters in the histogram's longest bar

_index = click.option("--index", required=True, help="An index, alias, data stream or pattern.")
_dry_run = click.option(
    "--dry-run", is_flag=True, help="Check everything and list the changes, but make none."
)


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@_index
@click.option(
    "--text", "fields", multiple=True, help="A field to score; repeat for several. [default: the model's]"
)
@click.option("--prefix", default="surprise", help="The object that holds the scores.")
@click.option("--dense", is_flag=True, help="Add the whole mixture vector, for kNN.")
@click.option("--client-side", is_flag=True, help="Map the fields only, for clusters that forbid scripts.")
@_dry_run
@cluster_options
def install(*, directory: Path, cluster: Connect, **options: Any) -> None:
    """Score every document written to an index from now on."""
    from serendex_indexer.install import install
    from serendex_models.progress import log
    from serendex_models.surprise.model import SurpriseModel

    model = SurpriseModel.load(directory)
    outcome = install(cluster(), model, **options)
    if outcome.tried:
        log.info("The pipeline agreed with Python on %d of the index's documents.", outcome.tried)
    _print_changes(outcome.changes, dry_run=options["dry_run"])
    if not options["dry_run"]:
        click.echo(f"Model {model.id} is installed on {options['index']}.")
        if options["client_side"]:
            log.info("No pipeline is attached: writers must score with serendex.Processor.")
        log.info("`serendex reindex` scores the documents that are already there.")


@click.command()
@_index
@_dry_run
@cluster_options
def uninstall(*, index: str, dry_run: bool, cluster: Connect) -> None:
    """Stop scoring, and restore the index's settings."""
    from serendex_indexer.install import uninstall

    _print_changes(uninstall(cluster(), index=index, dry_run=dry_run).changes, dry_run=dry_run)


@click.command()
@_index
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@cluster_options
def status(*, index: str, as_json: bool, cluster: Connect) -> None:
    """Show an index's model, and how current its scores are. Exits with 1 if it reports a problem."""
    from serendex_indexer.status import status

    found = status(cluster(), index=index)
    if as_json:
        print_json({"index": index, "model": found.installation.model, **asdict(found)})
    else:
        _print_status(found, index)
    if found.problems:
        raise SystemExit(1)


def _print_status(found: "Status", index: str) -> None:
    installed = found.installation
    how = (
        "by the writers (client-side)" if installed.client_side else f"by pipeline {installed.final_pipeline}"
    )
    click.echo(
        plain(f"Model {installed.model} scores {', '.join(installed.fields)} into {installed.prefix}.* {how}")
    )
    click.echo()
    _print_counts(found)
    for line in _remarks(found, index):
        click.echo(plain(line))


def _print_changes(changes: list[str], *, dry_run: bool) -> None:
    for change in changes:
        click.echo(plain(f"{'Would' if dry_run else 'Done:'} {change}"))
    if not changes:
        click.echo("Nothing to change.")


def _print_counts(found: "Status") -> None:
    counts = {"current": found.current, "stale": found.stale, "failed": found.failed}
    rows = [(name, f"{count:,}", f"{count / max(found.documents, 1):.1%}") for name, count in counts.items()]
    print_table(("State", "Documents (estimated)" if found.estimated else "Documents", "Share"), rows)
    click.echo()
    if most := max(found.histogram):
        bins = len(found.histogram)
        rows = [
            (f"{step / bins:.1f}-{(step + 1) / bins:.1f}", f"{count:,}", "#" * round(_BAR * count / most))
            for step, count in enumerate(found.histogram)
        ]
        print_table(("Score", "Documents", ""), rows)
        click.echo()


def _remarks(found: "Status", index: str) -> list[str]:
    shares = {
        "in training": found.installation.coverage,
        "in the index": found.coverage,
        "in the latest writes": found.recent_coverage,
    }
    known = ", ".join(f"{share:.0%} {where}" for where, share in shares.items() if share is not None)
    lines = [f"Words that the model knows: {known}."] if known else []
    if found.recent_high_share is not None:
        lines.append(
            f"Scores above 0.9: {found.recent_high_share:.0%} of the latest writes, where 10% is expected."
        )
    if found.words_drifted:
        lines.append(f"The text has drifted from the model's vocabulary: train again with --index {index}.")
    if found.scores_drifted:
        lines.append(f"The latest writes' scores have drifted: train again with --index {index}.")
    if not (found.installation.client_side or found.installation.restores_everywhere):
        lines.append(
            "An earlier release made this pipeline, which can fail dates sent as decimals: install again."
        )
    if found.stale:
        lines.append(f"`serendex reindex --index {index}` scores the stale documents.")
    lines += [f"Failed ({count:,}): {error}" for error, count in found.errors.items()]
    return lines + [f"Problem: {problem}." for problem in found.problems]
