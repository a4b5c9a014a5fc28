"""The fields that Serendex adds to a user's mapping, and whether they fit in."""

import secrets
from collections.abc import Mapping
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import mapped_fields
from serendex_indexer.fields import PROPERTIES
from serendex_models.errors import ClusterError, InputError

Json = dict[str, Any]

FIELD_LIMIT = "index.mapping.total_fields.limit"

_DEFAULT_FIELD_LIMIT = 1000
_KEYWORD_QUERIES_ON_DOC_VALUES = (2, 12)  # The first OpenSearch that has them.
_DERIVED_SOURCE = "index.derived_source.enabled"
# The settings that decide which fields an index can have.
_FIELD_SETTINGS = ("index.mode", "index.routing_path", "index.mapping.", "index.knn")
_FRACTIONS = ("float", "double", "half_float")


def fields_for(cluster: Cluster, *, vector_size: int | None) -> dict[str, Json]:
    """The fields under the prefix, as this engine maps them."""
    properties = dict(PROPERTIES)
    # `more_like_this` takes terms from every indexed keyword, and the model's id is in every document.
    # Elasticsearch counts a query on doc values as expensive, and may forbid it, so there they stay indexed.
    if cluster.engine.opensearch and cluster.engine.version >= _KEYWORD_QUERIES_ON_DOC_VALUES:
        properties |= {name: {**PROPERTIES[name], "index": False} for name in ("model", "error")}
    return properties | ({"vector": vector_field(cluster, vector_size)} if vector_size else {})


def vector_field(cluster: Cluster, size: int) -> Json:
    if not cluster.engine.opensearch:
        return {"type": "dense_vector", "dims": size, "index": True, "similarity": "cosine"}
    if cluster.engine.serverless or any(
        plugin["component"] == "opensearch-knn"
        for plugin in cluster.request("GET", "/_cat/plugins", params={"format": "json"})
    ):
        return {"type": "knn_vector", "dimension": size}
    return {"type": "float", "index": False, "doc_values": False}


def additions(mappings: Mapping[str, Any], prefix: str, wanted: Mapping[str, Json]) -> dict[str, Json]:
    """The properties to put under the prefix of an index that has these mappings."""
    ours = _under(mappings, prefix)
    new = {name: field for name, field in wanted.items() if name not in ours}
    topics = ours.get("topics", {})
    if "properties" in topics and str(topics.get("dynamic")).lower() != "false":
        # Mapped dynamically. Each further topic would take up a field, or be refused by a strict mapping.
        new["topics"] = {"type": "object", "dynamic": "false"}
    return new


def has_rank_features(mappings: Mapping[str, Any], prefix: str) -> bool:
    """False where `rank` or `topics` is already mapped as plain numbers, which cannot be changed."""
    ours = _under(mappings, prefix)
    return all(
        ours.get(name, PROPERTIES[name]).get("type") == PROPERTIES[name]["type"]
        for name in ("rank", "topics")
    )


def refuse_clash(place: str, mappings: Mapping[str, Any], prefix: str, wanted: Mapping[str, Json]) -> None:
    """Refuse fields under the prefix, unless an install mapped them or the engine did from our documents."""
    every = mapped_fields(mappings) | mappings.get("runtime", {}) | mappings.get("derived", {})
    if not any(name.partition(".")[0] == prefix for name in every):
        return
    ours = _under(mappings, prefix)
    installed = all(ours.get(name, {}).get("type") == field["type"] for name, field in PROPERTIES.items())
    if not (installed or {"score", "model", "digest"} <= ours.keys() <= {*PROPERTIES, "vector"}):
        raise InputError(
            f"{place} already has a field named {prefix}, which scoring would overwrite; "
            "choose another `prefix`"
        )
    if (kind := ours["score"].get("type")) not in _FRACTIONS:
        raise InputError(
            f"{prefix}.score in {place} is mapped as {kind}, which cannot hold a score; "
            "install on the new index before you fill it, or choose another `prefix`"
        )
    found, vector = ours.get("vector"), wanted.get("vector")
    if found and vector and (size := _size(found)) not in (None, _size(vector)):
        raise InputError(
            f"{prefix}.vector in {place} holds {size} topics, this model has {_size(vector)}, and a mapped "
            "size cannot change; leave out `dense`, or choose another `prefix`"
        )


def refuse_overflow(
    place: str, mappings: Mapping[str, Any], settings: Json, prefix: str, wanted: Mapping[str, Json]
) -> None:
    """Refuse what the engine would: more fields than the limit, counting objects and multi-fields."""
    mapped = mapped_fields(mappings)
    added = len({prefix, *(f"{prefix}.{name}" for name in wanted)} - mapped.keys())
    total = added + len(mappings.get("runtime", {})) + sum(map(_with_multi_fields, mapped.values()))
    if added and total > (allowed := int(settings.get(FIELD_LIMIT) or _DEFAULT_FIELD_LIMIT)):
        raise InputError(
            f"{place} may have {allowed:,} fields, and the {added} of {prefix} would make {total:,}; "
            f"raise {FIELD_LIMIT} to {total} or more"
        )


def refuse_unsupported(
    cluster: Cluster,
    place: str,
    mappings: Mapping[str, Any],
    settings: Json,
    prefix: str,
    wanted: Mapping[str, Json],
) -> None:
    """Refuse fields that this kind of index cannot have. If it may, the engine tries them out."""
    cure = "install on a new, ordinary index, and move the documents there with `serendex reindex --to`"
    if str(settings.get(_DERIVED_SOURCE)).lower() == "true":
        raise InputError(f"{place} has {_DERIVED_SOURCE} set, which rules out rank_feature fields; {cure}")
    kind = {key: value for key, value in settings.items() if key.startswith(_FIELD_SETTINGS)}
    if not (kind and (new := additions(mappings, prefix, wanted))):
        return

    def refusal(properties: Json) -> ClusterError | None:
        template = {"settings": kind, "mappings": {"properties": properties}}
        # The priority keeps it from clashing with a template for every name.
        body = {
            "index_patterns": [f"serendex-{secrets.token_hex(8)}"],
            "priority": 2**31 - 1,
            "template": template,
        }
        try:
            cluster.request("POST", "/_index_template/_simulate", body=body)
        except ClusterError as error:
            return error
        return None

    # If it also fails without the fields, the user may not simulate, or the settings need more than is here.
    if (why := refusal({prefix: {"properties": new}})) and why.status == 400 and not refusal({}):
        raise InputError(f"{place} cannot have the fields of {prefix} ({why}); {cure}")


def _under(mappings: Mapping[str, Any], prefix: str) -> dict[str, Json]:
    """The fields directly under the prefix, which Elasticsearch may also list under dotted names."""
    split = {name.partition("."): field for name, field in mapped_fields(mappings).items()}
    return {
        rest: field
        for (first, _, rest), field in split.items()
        if first == prefix and rest and "." not in rest
    }


def _with_multi_fields(field: Json) -> int:
    return 1 + sum(map(_with_multi_fields, field.get("fields", {}).values()))


def _size(vector: Json) -> Any:
    return vector.get("dims", vector.get("dimension"))
