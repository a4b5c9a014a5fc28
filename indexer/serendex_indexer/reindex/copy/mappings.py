"""Giving a copy's target the fields of its source, so that it does not guess their types from the values.

Only what differs is sent, since an engine may refuse a field that it already has: OpenSearch 2.19 does so for
a `knn_vector`.
"""

from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, acknowledged, describe_again, put_settings
from serendex_indexer.reindex.copy import settings
from serendex_models.errors import ClusterError

Json = dict[str, Any]

_CHILDREN = ("properties", "fields")
_COMPUTED_FIELDS = ("runtime", "derived")
_DEFINITIONS = ("index.analysis.", "index.similarity.")
_LIMITS = {"total_fields": 1000, "depth": 20, "nested_fields": 50}  # With their defaults.


def follow_source(cluster: Cluster, source: Index, twin: Index) -> None:
    """Give a twin the source's present mappings, after the settings that those may need."""
    settings.update(cluster, twin, settings.while_copying(source))
    changed = {key: value for key, value in source.mappings.items() if twin.mappings.get(key) != value}
    if "properties" in changed:
        changed["properties"] = _differing(changed["properties"], twin.mappings.get("properties", {}))
    _put(cluster, twin, changed)


def carry_back(cluster: Cluster, source: Index, kept: Index) -> Index:
    """Add the fields that the old index lacks, and return it as it is then. Its own fields do not change."""
    kept = describe_again(cluster, kept)
    if kept.closed:  # By a job that died in `_define`.
        _open(cluster, kept)
    new = {"properties": _missing(source.mappings.get("properties", {}), kept.mappings.get("properties", {}))}
    for kind in _COMPUTED_FIELDS:
        has = kept.mappings.get(kind, {})
        new[kind] = {name: field for name, field in source.mappings.get(kind, {}).items() if name not in has}
    if new := {kind: fields for kind, fields in new.items() if fields}:
        put_settings(cluster, kept.name, _higher_limits(source, kept))
        try:
            _put_with_definitions(cluster, source, kept, new)
        except ClusterError as error:
            if error.status != 400:
                raise
            raise ClusterError(
                f"{kept.name} cannot take the fields that {source.name} has gained ({error}); nothing was "
                f"swapped, so map them on {kept.name} yourself and run the job again"
            ) from error
    return describe_again(cluster, kept)


def _differing(wanted: Json, present: Json) -> Json:
    """The fields that differ, and of each object only the children that do."""
    fields = {name: field for name, field in wanted.items() if field != present.get(name)}
    for name, field in fields.items():
        if "properties" in field and name in present:
            children = _differing(field["properties"], present[name].get("properties", {}))
            fields[name] = field | {"properties": children}
    return fields


def _missing(wanted: Json, present: Json) -> Json:
    """The fields and multi-fields that are not present, each under its parent as that is present."""
    fields = {}
    for name, field in wanted.items():
        if (own := present.get(name)) is None:
            fields[name] = field
        elif own.get("type", "object") == field.get("type", "object"):
            children = {key: _missing(field.get(key, {}), own.get(key, {})) for key in _CHILDREN}
            if children := {key: found for key, found in children.items() if found}:
                fields[name] = own | children
    return fields


def _higher_limits(source: Index, kept: Index) -> Json:
    defaults = {f"index.mapping.{name}.limit": default for name, default in _LIMITS.items()}
    return {
        key: limit
        for key, default in defaults.items()
        if (limit := int(source.settings.get(key, default))) > int(kept.settings.get(key, default))
    }


def _put_with_definitions(cluster: Cluster, source: Index, kept: Index, mappings: Json) -> None:
    """A new field may name an analyser, a normaliser or a similarity that only the source defines."""
    try:
        _put(cluster, kept, mappings)
    except ClusterError as error:
        known = {_defined_by(key) for key in kept.settings if key.startswith(_DEFINITIONS)}
        lacking = {
            key: value
            for key, value in source.settings.items()
            # A default would change how the old index's own fields are searched.
            if key.startswith(_DEFINITIONS) and _defined_by(key) not in known and not _is_default(key)
        }
        if error.status != 400 or not lacking:
            raise
        _define(cluster, kept, lacking)
        _put(cluster, kept, mappings)


def _defined_by(key: str) -> tuple[str, ...]:
    """The part of a setting's name that says what it defines, such as index.analysis.analyzer.plain."""
    return tuple(key.split(".")[: 4 if key.startswith("index.analysis.") else 3])


def _is_default(key: str) -> bool:
    return _defined_by(key)[-1] in ("default", "default_search", "default_search_quoted")


def _define(cluster: Cluster, kept: Index, definitions: Json) -> None:
    """Only a closed index takes them. The old index is out of use, so closing it disturbs no one."""
    acknowledged(cluster.request("POST", path(kept.name, "_close")), f"the closing of {kept.name}")
    try:
        put_settings(cluster, kept.name, definitions)
    finally:
        _open(cluster, kept)


def _open(cluster: Cluster, index: Index) -> None:
    acknowledged(cluster.request("POST", path(index.name, "_open")), f"the opening of {index.name}")


def _put(cluster: Cluster, index: Index, mappings: Json) -> None:
    if mappings:
        answer = cluster.request("PUT", path(index.name, "_mapping"), body=mappings)
        acknowledged(answer, f"the mapping of {index.name}")
