"""What each kind of job requires of an index."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import WRITE_BLOCK, Index, mapped_fields
from serendex_indexer.cluster.reading import Hit
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.inventory import require_scoring
from serendex_indexer.reindex.options import LOST_UPDATES, NEW_EMBEDDINGS, NEW_VERSIONS, JobOptions
from serendex_indexer.reindex.safety.security import require_full_access
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.rewriting import find_altered, refuse_altered
from serendex_models.errors import ClusterError, InputError

_RECOMPUTES_EMBEDDINGS = ((8, 18), (9, 2))  # Elasticsearch from the first version to before the second.
_HIDES_VECTORS = (9, 2)  # From this version, Elasticsearch leaves these types out of the `_source` of a hit.
_VECTORS = ("dense_vector", "sparse_vector", "rank_vectors")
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
    require_full_access(cluster, index)
    if model:
        require_sequence_numbers(index, "scoring with `model`")
    if options.sends_partial_updates:
        return
    if installed.client_side:
        _require_resendable(cluster, index, installed)
    if (field := _embedded_again(cluster, index, resent=installed.client_side)) and (
        NEW_EMBEDDINGS not in options.allow
    ):
        cure = f"keep them with `model` and {NEW_VERSIONS} in `allow`, if no writer sends versions"
        raise _new_embeddings(cluster, index, field, cure)
    is_append_only = index.data_stream or index.settings.get("index.mode") == "time_series"
    if not (index.has_sequence_numbers or is_append_only or LOST_UPDATES in options.allow):
        raise ClusterError(
            f"{index.name} has no sequence numbers, so the job could undo a writer's update or delete; "
            f"pause those writers, and add {LOST_UPDATES} to `allow`"
        )


def require_copyable(cluster: Cluster, index: Index, options: JobOptions) -> None:
    index.require_whole_source()
    for block in _BLOCKS_THAT_STOP_A_SWAP:
        if index.settings.get(f"index.blocks.{block}") == "true":
            raise ClusterError(
                f"{index.name} has index.blocks.{block} set, which forbids the swap; lift that first"
            )
    require_sequence_numbers(index, "a copy")
    with_retries(lambda: require_full_access(cluster, index))
    if (field := _embedded_again(cluster, index, copied=True)) and NEW_EMBEDDINGS not in options.allow:
        raise _new_embeddings(cluster, index, field, "score the index in place")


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
    cluster: Cluster, index: Index, hits: list[Hit], result: Rescored, options: JobOptions
) -> list[Hit]:
    """The hits that can be scored without altering a value. The others are named in `result`."""
    among = {"ids": {"values": [hit["_id"] for hit in hits]}}
    found = find_altered(cluster, index, among, by_pipeline=not options.sends_partial_updates) if hits else ()
    altered = {each.id: f"scoring would alter {each}" for each in found}
    result.refused.update(altered)
    return [hit for hit in hits if hit["_id"] not in altered]


def require_sequence_numbers(index: Index, job: str) -> None:
    if not index.has_sequence_numbers:
        raise ClusterError(
            f"{index.name} has index.disable_sequence_numbers set, and {job} needs those numbers to follow "
            "writers; score it in place with its pipeline"
        )


def _require_resendable(cluster: Cluster, index: Index, installed: Installation) -> None:
    """To keep its version without a scoring pipeline, a document is read and sent again whole."""
    engine = cluster.engine
    hides_vectors = not engine.opensearch and (
        engine.serverless or not (0,) < engine.version < _HIDES_VECTORS
    )
    vectors = [
        name
        for name, field in _every_field(index)
        if hides_vectors and field.get("type") in _VECTORS and name.partition(".")[0] != installed.prefix
    ]
    if index.final_pipeline not in (None, "_none"):
        harm = f"run the final pipeline {index.final_pipeline} on them a second time"
    elif vectors:
        harm = f"lose the vectors in {vectors[0]}"
    else:
        return
    raise ClusterError(
        f"keeping the versions in {index.name} means sending its documents again, which would {harm}; "
        f"install with a pipeline or, if no writer sends versions, add {NEW_VERSIONS} to `allow`"
    )


def _embedded_again(
    cluster: Cluster, index: Index, *, resent: bool = False, copied: bool = False
) -> str | None:
    """A field whose embeddings the engine would compute again, with its type."""
    engine, (first, fixed) = cluster.engine, _RECOMPUTES_EMBEDDINGS
    recomputes = resent or (not engine.serverless and first <= engine.version < fixed)
    for name, field in _every_field(index):
        # OpenSearch's option looks for the embedding in the index that is written to, where a copy has none.
        skips = str(field.get("skip_existing_embedding")).lower() == "true" and not copied
        kind = field.get("type")
        if (kind == "semantic" and not skips) or (kind == "semantic_text" and recomputes):
            return f"{kind} field {name}"
    return None


def _new_embeddings(cluster: Cluster, index: Index, field: str, cure: str) -> ClusterError:
    return ClusterError(
        f"{cluster.engine} would compute the embeddings of the {field} in {index.name} again, with one "
        f"inference for each document; add {NEW_EMBEDDINGS} to `allow`, or {cure}"
    )


def _every_field(index: Index) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, field in mapped_fields(index.mappings).items():
        yield name, field
        yield from ((f"{name}.{key}", sub) for key, sub in field.get("fields", {}).items())
