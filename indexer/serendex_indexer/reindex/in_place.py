"""Scoring the out-of-date documents of each index behind a name, where they are.

The job keeps no state: what is out of date is what is left to do. The engine writes a document only if
nobody has changed it since it was read.
"""

from functools import partial
from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, describe_again, find_indices
from serendex_indexer.cluster.reading import count, refresh, search
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.pipelines import failures_are_curable
from serendex_indexer.reindex.engine_side import stale_query
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.passes import Passes
from serendex_indexer.reindex.safety.checks import require_scorable, why_unwritable
from serendex_indexer.reindex.shards import Marks, both, last_writes, scan_parts
from serendex_indexer.reindex.state.lock import locked
from serendex_indexer.reindex.state.recovery import recover_index
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.reindex.tasks import Tasks
from serendex_indexer.rewriting import refuse_altered
from serendex_models.errors import ClusterError
from serendex_models.progress import bar, log


def rescore(cluster: Cluster, name: str, options: JobOptions) -> Rescored:
    result = Rescored()
    indices, skipped = scorable_indices(cluster, name)
    if not indices:
        first, why = next(iter(skipped.items()))
        raise ClusterError(f"cannot score {first}, because {why}; change that and run the job again")
    # Every index is checked before any is changed.
    work = {
        index.name: with_retries(partial(_check, cluster, index, each, options)) for index, each in indices
    }
    for skipped_name, why in skipped.items():
        note_skipped(result, skipped_name, why)
    for index, installed in indices:
        with locked(cluster, index.name) as holding:
            recover_index(holding, index.name)
            try:
                if found := work[index.name]:
                    if not installed.client_side:  # A job that was killed may have left its task.
                        with_retries(Tasks(holding, index.uuid).stop)
                    passes = with_retries(partial(Passes, holding, index, installed, options, result))
                    result.contended += passes.run(*found)
                    with_retries(partial(refresh, holding, index.name))
            except ClusterError:  # A lifecycle policy may have blocked it since it was checked.
                if len(indices) == 1 or not (blocked := why_unwritable(describe_again(holding, index))):
                    raise
                note_skipped(result, index.name, blocked)
        result.failed += with_retries(partial(count, cluster, index.name, fields.failed(installed)))
    return result


def scorable_indices(cluster: Cluster, name: str) -> tuple[list[tuple[Index, Installation]], dict[str, str]]:
    """The indices behind a name that have a model and take writes, and why each of the others is left out."""
    found = find_indices(cluster, name)
    if not any(index.installed for index in found):
        raise fields.not_installed(name)
    scorable, skipped = [], {}
    for index in sorted(found, key=lambda index: index.installed is None):
        if (installed := index.installed) is None:
            skipped[index.name] = "no model is installed on it"
        elif why := why_unwritable(index):
            skipped[index.name] = why
        else:
            scorable.append((index, installed))
    return scorable, skipped


def note_skipped(result: Rescored, index: str, why: str) -> None:
    if result.skipped.get(index) != why:
        log.warning("Skipped %s: %s.", index, why)
    result.skipped[index] = why


def _check(
    cluster: Cluster, index: Index, installed: Installation, options: JobOptions
) -> tuple[dict[str, Any], Marks] | None:
    """Returns a query for the documents to score and the writes that were checked, or None for no work."""
    require_scorable(cluster, index, installed, options)
    marks = last_writes(cluster, index)
    pending, page = _pending(cluster, index, installed, options), index.largest_page
    found: list[str] = []
    # Finding edited documents reads every source. Where there are few, their ids spare later steps that.
    for part in bar(f"Checking {index.name}", scan_parts(cluster, index), unit="parts"):
        among = both(part, pending)
        body = {"query": among, "size": page, "_source": False, "sort": ["_doc"], "track_total_hits": False}
        if ids := [hit["_id"] for hit in search(cluster, index.name, body)["hits"]["hits"]]:
            among = among if len(ids) == page else both({"ids": {"values": ids}}, pending)
            refuse_altered(cluster, index, among, by_pipeline=not options.sends_partial_updates)
            found = (found + ids)[:page]
    if not found:
        return None
    return (pending if len(found) == page else both({"ids": {"values": found}}, pending)), marks


def _pending(cluster: Cluster, index: Index, installed: Installation, options: JobOptions) -> dict[str, Any]:
    """A query for the documents that need a score, or may."""
    unscored = {"bool": {"must_not": [fields.scored(installed), fields.failed(installed)]}}
    # Before the first job nothing can have been edited since scoring, and the query needs no script.
    any_scored = count(cluster, index.name, fields.scored(installed), terminate_after=1)
    stale = stale_query(cluster, index, installed) if any_scored else unscored
    if stale is None and options.model:
        return {"match_all": {}}
    if stale is None:
        log.warning(
            "This cluster forbids the query that finds documents edited after scoring, so those are left as "
            "they are; `model` finds them from here."
        )
        stale = unscored
    if options.model or failures_are_curable(cluster, index.name, installed):
        return {"bool": {"should": [stale, fields.failed(installed)]}}
    return stale
