"""Reading a user's mapping, and the part that Serendex adds to it."""

from collections.abc import Mapping
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import mapped_fields
from serendex_indexer.fields import PROPERTIES
from serendex_models.errors import InputError

Json = dict[str, Any]

_KEYWORD_QUERIES_ON_DOC_VALUES = (2, 12)


def fields_for(cluster: Cluster, *, vector_size: int | None) -> dict[str, Json]:
    """The fields under the prefix, as this engine maps them."""
    properties = dict(PROPERTIES)
    # `more_like_this` takes terms from every indexed keyword, and the model's id is in every document.
    # Elasticsearch could do the same, but counts a query on doc values as expensive, and may forbid it.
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


def lacking(mappings: Mapping[str, Any], prefix: str, wanted: Mapping[str, Json]) -> dict[str, Json]:
    mapped = mapped_fields(mappings)
    return {name: field for name, field in wanted.items() if f"{prefix}.{name}" not in mapped}


def refuse_clash(place: str, mappings: Mapping[str, Any], prefix: str, wanted: Mapping[str, Json]) -> None:
    """Fields under the prefix are ours only if all of ours are there, as an earlier install leaves them."""
    mapped = mapped_fields(mappings) | mappings.get("runtime", {}) | mappings.get("derived", {})
    if not any(name.partition(".")[0] == prefix for name in mapped):
        return
    if any(
        mapped.get(f"{prefix}.{name}", {}).get("type") != field["type"] for name, field in PROPERTIES.items()
    ):
        raise InputError(
            f"{place} already has a field named {prefix}, which scoring would overwrite; "
            "choose another name with --prefix"
        )
    found, vector = mapped.get(f"{prefix}.vector"), wanted.get("vector")
    if found and vector and (size := found.get("dims", found.get("dimension"))) not in (None, _size(vector)):
        raise InputError(
            f"{prefix}.vector in {place} holds {size} topics, this model has {_size(vector)}, and a mapped "
            "size cannot change; leave out --dense, or choose another --prefix"
        )


def _size(vector: Json) -> Any:
    return vector.get("dims", vector.get("dimension"))
