"""What each kind of job requires of an index."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import WRITE_BLOCK, Index
from serendex_indexer.cluster.reading import Hit
from serendex_indexer.fields import Installation
from serendex_indexer.matching import searchable_fields
from serendex_indexer.pipeline.inventory import require_scoring
from serendex_indexer.reindex.options import LOST_UPDATES, NEW_EMBEDDINGS, NEW_VERSIONS, JobOptions
from serendex_indexer.reindex.safety.security import require_full_access
from serendex_indexer.reindex.safety.versions import has_external_versions
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.rewriting import find_altered, refuse_altered
from serendex_models.errors import ClusterError, InputError

_RECOMPUTES_EMBEDDINGS = ((8, 18), (9, 2))  # Elasticsearch from the first version to before the second.
_BLOCKS_THAT_STOP_A_SWAP = ("read_only", "read_only_allow_delete", "read", "metadata")


def why_unwritable(index: Index) -> str | None:
    if index.closed:
        return "it is closed"
    if index.read_only:
        return "its writes are blocked (index.blocks.read_only or read_only_allow_delete)"
    return f"its writes are blocked ({WRITE_BLOCK})" if index.write_blocked else None


def require_scorable(cluster: Cluster, index: Index, installed: Installation, options: JobOptions) -> None:
    """For a job in place. No document is read."""
    index.require_whole_source()
    model = options.model
    if model and model.id != installed.model:
        raise InputError(
            f"{index.name} has model {installed.model} installed, not {model.id}; "
            f"first run `serendex install DIR --index {index.name}`"
        )
    if installed.client_side and model is None:
        raise InputError(f"{index.name} is scored on the client's side; give its model as `model`")
    require_scoring(cluster, index)
    require_full_access(cluster, index, to_every_document=False)
    if model:
        require_sequence_numbers(index, "scoring with `model`")
        return
    _require_embeddings_kept(cluster, index, options, cure="score in place with `model`, which keeps them")
    is_append_only = index.data_stream or index.settings.get("index.mode") == "time_series"
    if not (index.has_sequence_numbers or is_append_only or LOST_UPDATES in options.allow):
        raise ClusterError(
            f"{index.name} has no sequence numbers, so the job could undo a writer's update or delete; "
            f"pause those writers, and add {LOST_UPDATES} to `allow`"
        )


def require_own_versions(cluster: Cluster, index: Index, options: JobOptions) -> None:
    """Scoring in place adds one to a document's version."""
    if (
        NEW_VERSIONS not in options.allow
        and index.has_sequence_numbers
        and has_external_versions(cluster, index)
    ):
        raise ClusterError(
            f"{index.name} has external versions. Scoring in place would raise them, and the engine would "
            "refuse a writer's next update; use `to`, which keeps them. If no writer sends a version any "
            f"more, add {NEW_VERSIONS} to `allow`"
        )


def require_copyable(cluster: Cluster, index: Index, options: JobOptions) -> None:
    index.require_whole_source()
    for block in _BLOCKS_THAT_STOP_A_SWAP:
        if index.settings.get(f"index.blocks.{block}") == "true":
            raise ClusterError(
                f"{index.name} has index.blocks.{block} set, which forbids the swap; lift that first"
            )
    require_sequence_numbers(index, "a copy")
    require_full_access(cluster, index, to_every_document=True)
    _require_embeddings_kept(cluster, index, options, cure="upgrade to 9.2")


def require_pipeline(cluster: Cluster, target: Index) -> None:
    """A copy names the target's pipeline in its requests, so that must score, but need not be attached."""
    if installed := target.installed:
        attached = target.settings | {"index.final_pipeline": installed.final_pipeline}
        require_scoring(cluster, replace(target, settings=attached))


def require_values_kept(cluster: Cluster, source: Index, target: Index, among: Mapping[str, Any]) -> None:
    """A copy through a pipeline rewrites the documents of `among`. One without copies their bytes."""
    installed = target.installed
    if installed and not installed.client_side:
        # Before its first document, a target that the user made may leave most fields to dynamic mapping.
        properties = source.mappings.get("properties", {}) | target.mappings.get("properties", {})
        as_indexed = replace(source, mappings=source.mappings | {"properties": properties})
        refuse_altered(cluster, as_indexed, among, by_pipeline=True, installed=installed)


def without_altered(
    cluster: Cluster, index: Index, hits: list[Hit], result: Rescored, *, by_pipeline: bool
) -> list[Hit]:
    """The hits that can be scored without altering a value. The others are named in `result`."""
    among = {"ids": {"values": [hit["_id"] for hit in hits]}}
    found = find_altered(cluster, index, among, by_pipeline=by_pipeline) if hits else ()
    altered = {each.id: f"scoring would alter {each}" for each in found}
    result.refused.update(altered)
    return [hit for hit in hits if hit["_id"] not in altered]


def require_sequence_numbers(index: Index, job: str) -> None:
    if not index.has_sequence_numbers:
        raise ClusterError(
            f"{index.name} has index.disable_sequence_numbers set, and {job} needs those numbers to follow "
            "writers; score it in place with its pipeline"
        )


def _require_embeddings_kept(cluster: Cluster, index: Index, options: JobOptions, *, cure: str) -> None:
    engine, (first, fixed) = cluster.engine, _RECOMPUTES_EMBEDDINGS
    if engine.opensearch or engine.serverless or NEW_EMBEDDINGS in options.allow:
        return
    semantic = (field.name for field in searchable_fields(index.mappings) if field.type == "semantic_text")
    if first <= engine.version < fixed and (field := next(semantic, None)):
        raise ClusterError(
            f"{engine} would compute the embeddings of the semantic_text field {field} in {index.name} "
            f"again, with one inference for each document; {cure}, or add {NEW_EMBEDDINGS} to `allow`"
        )
