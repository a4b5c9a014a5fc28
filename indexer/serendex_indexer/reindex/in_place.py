"""Scoring the out-of-date documents of each index behind a name, where they are.

The job keeps no state: what is out of date is what is left to do. The engine writes a document only if
nobody has changed it since it was read.
"""

from functools import partial

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, describe_again, find_indices
from serendex_indexer.cluster.reading import count, refresh
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import Installation
from serendex_indexer.reindex.client_side import ClientScorer
from serendex_indexer.reindex.engine_side import EngineScorer, stale_query
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.safety.checks import require_own_versions, require_scorable, why_unwritable
from serendex_indexer.reindex.state.lock import locked
from serendex_indexer.reindex.state.recovery import recover_index
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.rewriting import refuse_altered
from serendex_models.errors import ClusterError
from serendex_models.progress import log

_PASSES = 3
"""A writer's partial update can reach a document first and leave it stale, so such a pass is repeated."""


def rescore(cluster: Cluster, name: str, options: JobOptions) -> Rescored:
    result = Rescored()
    indices, skipped = scorable_indices(cluster, name)
    if not indices:
        first, why = next(iter(skipped.items()))
        raise ClusterError(f"cannot score {first}, because {why}; change that and run the job again")
    for index, installed in indices:  # Every index is checked before any is changed.
        with_retries(partial(_check, cluster, index, installed, options))
    for skipped_name, why in skipped.items():
        note_skipped(result, skipped_name, why)
    for index, installed in indices:
        with locked(cluster, index.name) as holding:
            recover_index(holding, index.name)
            try:
                _rescore_index(holding, index, installed, options, result)
            except ClusterError:  # A lifecycle policy may have blocked it since it was checked.
                if len(indices) == 1 or not (blocked := why_unwritable(describe_again(holding, index))):
                    raise
                note_skipped(result, index.name, blocked)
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


def scorer_for(
    cluster: Cluster, index: Index, installed: Installation, options: JobOptions, result: Rescored
) -> EngineScorer | ClientScorer:
    if options.model:
        return ClientScorer(cluster, index, installed, options.model, options.rate, result)
    return EngineScorer(cluster, index, installed, options.rate, result)


def _check(cluster: Cluster, index: Index, installed: Installation, options: JobOptions) -> None:
    require_scorable(cluster, index, installed, options)
    refresh(cluster, index.name)
    stale = stale_query(cluster, index, installed)
    if stale is None and options.model is None:
        log.warning(
            "This cluster forbids the query that finds documents edited after scoring, so those are left as "
            "they are. A job that is given the model finds them."
        )
    among = {"bool": {"should": [stale, fields.failed(installed)]}} if stale else {"match_all": {}}
    require_own_versions(cluster, index, among, options)
    refuse_altered(cluster, index, among, by_pipeline=options.model is None)


def _rescore_index(
    cluster: Cluster, index: Index, installed: Installation, options: JobOptions, result: Rescored
) -> None:
    scorer = scorer_for(cluster, index, installed, options, result)
    for _ in range(_PASSES):
        if not (conflicts := scorer.score_stale()):
            break
    result.contended += conflicts
    with_retries(partial(refresh, cluster, index.name))
    result.failed += with_retries(partial(count, cluster, index.name, fields.failed(installed)))
